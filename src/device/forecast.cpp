#include "device/forecast.hpp"

#include <algorithm>

namespace graft {
namespace {

constexpr std::size_t kMaxSuccessions = 64;
constexpr std::size_t kMaxAnswers = 64;

template <class T, class Test>
void remove_where(std::vector<T>& list, Test test) {
  list.erase(std::remove_if(list.begin(), list.end(), test), list.end());
}

}  // namespace

bool Forecast::Question::operator==(const Question& other) const {
  return size == other.size && reduction.x == other.reduction.x && reduction.y == other.reduction.y &&
         reduction.kind == other.reduction.kind;
}

bool Forecast::Question::touches(const Region& region) const {
  return Region::of(reduction.x, size).overlaps(region) || Region::of(reduction.y, size).overlaps(region);
}

Forecast::Answer* Forecast::find(const Question& question) {
  const auto found =
      std::find_if(answers_.begin(), answers_.end(), [&](const Answer& answer) { return answer.question == question; });
  return found == answers_.end() ? nullptr : &*found;
}

bool Forecast::recall(Index size, const Reduction* wanted, int count, Scalar* results) {
  for (int r = 0; r < count; ++r) {
    Answer* answer = find({size, wanted[r]});
    if (answer == nullptr) return false;
    results[r] = answer->value;
    answer->unused_guess = false;
  }
  return true;
}

int Forecast::extend(Index size, Reduction* list, int count, int capacity) const {
  const Question leader{size, list[0]};
  for (const Succession& succession : successions_) {
    if (count < capacity && succession.leader == leader) list[count++] = succession.follower.reduction;
  }
  return count;
}

void Forecast::remember(Index size, const Reduction* list, const Scalar* results, int asked, int count) {
  if (answers_.size() > kMaxAnswers) note_write();
  for (int r = 0; r < count; ++r) {
    const Question question{size, list[r]};
    answers_.push_back({question, results[r], r >= asked});
    if (!leader_ || leader_->size != size || r >= asked) continue;
    const auto same = [&](const Succession& succession) {
      return succession.leader == *leader_ && succession.follower == question;
    };
    if (std::any_of(successions_.begin(), successions_.end(), same)) continue;
    if (successions_.size() == kMaxSuccessions) successions_.erase(successions_.begin());
    successions_.push_back({*leader_, question});
  }
  if (!leader_) leader_ = Question{size, list[0]};
}

void Forecast::note_write() {
  for (const Answer& answer : answers_) {
    if (answer.unused_guess)
      remove_where(successions_, [&](const Succession& succession) { return succession.follower == answer.question; });
  }
  answers_.clear();
  leader_.reset();
}

void Forecast::forget(const Region& region) {
  note_write();
  remove_where(successions_, [&](const Succession& succession) {
    return succession.leader.touches(region) || succession.follower.touches(region);
  });
}

}  // namespace graft
