// Learns which reductions follow which with no write between, so that they can be computed along with the first.
#pragma once

#include <optional>
#include <vector>

#include "backend/kernels/program.hpp"
#include "device/region.hpp"

namespace graft {

class Forecast {
 public:
  // Answers from the last pass, if it computed all of them.
  bool recall(Index size, const Reduction* wanted, int count, Scalar* results);

  // Appends what is likely to be asked next, up to `capacity` in all, and returns the new count.
  int extend(Index size, Reduction* list, int count, int capacity) const;

  // The first `asked` were asked for, the rest were guesses.
  void remember(Index size, const Reduction* list, const Scalar* results, int asked, int count);

  // Any write ends the results; a region that is freed also ends the successions that name it.
  void note_write();
  void forget(const Region& region);

 private:
  struct Question {
    Index size;
    Reduction reduction;

    bool operator==(const Question& other) const;
    bool touches(const Region& region) const;
  };
  struct Answer {
    Question question;
    Scalar value;
    bool unused_guess;
  };
  struct Succession {
    Question leader, follower;
  };

  Answer* find(const Question& question);

  std::optional<Question> leader_;  // the first question since the last write
  std::vector<Answer> answers_;
  std::vector<Succession> successions_;
};

}  // namespace graft
