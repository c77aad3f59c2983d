#include "device/queue.hpp"

#include <algorithm>

#include "device/batch.hpp"
#include "device/device.hpp"
#include "device/lookahead.hpp"

namespace graft {
namespace {

bool is_product(const Operation& operation) { return operation.matrix != nullptr; }
bool has(unsigned selection, std::size_t i) { return (selection >> i & 1U) != 0; }

}  // namespace

template <class Test>
Queue::Selection Queue::select(Test test) const {
  Selection chosen = 0;
  for (std::size_t i = 0; i < pending_.size(); ++i) chosen |= test(pending_[i]) ? 1U << i : 0;
  return with_connected(chosen);
}

Queue::Selection Queue::with_connected(Selection chosen) const {
  for (Selection fresh = chosen; fresh != 0;) {
    const Selection before = chosen;
    for (std::size_t i = 0; i < pending_.size(); ++i) {
      for (std::size_t j = 0; j < pending_.size() && has(fresh, i); ++j) {
        if (!has(chosen, j) && pending_[i].touches(pending_[j])) chosen |= 1U << j;
      }
    }
    fresh = chosen & ~before;
  }
  return chosen;
}

void Queue::remove(Selection chosen) {
  for (std::size_t i = pending_.size(); i-- > 0;) {
    if (has(chosen, i)) pending_.erase(pending_.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

// What fails to launch stays queued, so that no result is lost.
void Queue::run(Selection chosen, const Reductions& reductions) {
  Selection launched = 0;
  Selection batched = 0;
  Batch batch;
  const auto launch = [&] {
    batch.launch(device_, reductions.results);
    launched = batched;
  };
  const auto finish = [&] {
    running_ = false;
    remove(launched);
  };
  running_ = true;
  try {
    for (std::size_t i = 0; i < pending_.size(); ++i) {
      if (!has(chosen, i)) continue;
      if (!batch.accepts(pending_[i])) {
        launch();
        batch = Batch();
      }
      batch.add(pending_[i]);
      batched |= 1U << i;
    }
    if (reductions.count > 0) {
      if (!batch.accepts(reductions.size, reductions.list, reductions.count)) {
        launch();
        batch = Batch();
      }
      batch.add(reductions.name, reductions.size, reductions.list, reductions.count);
    }
    if (!batch.empty()) launch();
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

template <class Test>
void Queue::run_or_drop(Test test) noexcept {
  const Selection chosen = select(test);
  if (chosen == 0) return;
  try {
    run(chosen, {});
  } catch (const Error& error) {
    // They refer to memory that is going.
    remove(select(test));
    lost_work_ = error;
  }
}

void Queue::report_lost_work() {
  if (!lost_work_) return;
  const std::string message = std::string("deferred work was lost ") + lost_work_->what();
  const Cause cause = lost_work_->cause();
  lost_work_.reset();
  throw Error(cause, message);
}

void Queue::set_fusion(bool on) {
  flush();
  forecast_ = Forecast();
  // The application may hold a pointer into memory that it shares with the back end.
  fusion_ = on && !device_.info().shares_host_memory;
}

void Queue::push(const Operation& operation) {
  if (operation.size == 0) return;
  forecast_.note_write();
  if (pending_.size() == kSelectionBits) flush();  // only after many failures
  // A product begins a kernel, so what it waits for may as well start now.
  const bool full = pending_.size() >= kCapacity;
  const Selection before = select([&](const Operation& op) {
    return full || (is_product(operation) && (is_product(op) || op.touches(operation)));
  });
  // Queued whatever fails next, since its output already counts as written.
  pending_.push_back(operation);
  report_lost_work();
  if (!fusion_) return flush();
  if (before != 0 && (full || input_to_combine(pending_) == nullptr)) run(before, {});
}

void Queue::reduce(const char* name, Index size, const Reduction* wanted, int count, Scalar* results) {
  report_lost_work();
  for (int first = 0; first < count; first += Program::kMaxReductions) {
    reduce_at_once(name, size, wanted + first, least(count - first, Program::kMaxReductions), results + first);
  }
}

void Queue::reduce_at_once(const char* name, Index size, const Reduction* wanted, int count, Scalar* results) {
  if (size == 0) {
    std::transform(wanted, wanted + count, results, [](const Reduction& r) { return identity(r.kind); });
    return;
  }
  if (fusion_ && forecast_.recall(size, wanted, count, results)) return;
  std::array<Reduction, Program::kMaxReductions> list;
  std::array<Scalar, Program::kMaxReductions> values;
  std::copy_n(wanted, count, list.begin());
  const int total = fusion_ ? forecast_.extend(size, list.data(), count, ShortProgram::kMaxReductions) : count;
  const Operation* input = total == 1 ? input_to_combine(pending_) : nullptr;
  if (input != nullptr && is_of_input_and_output(pending_.back(), size, list[0])) {
    const ProfilerRange range(device_, pending_.back().name);
    pending_.back() = multiply_ahead(pending_.back(), *input, list[0], values.data());
  } else {
    const Selection needed = select([&](const Operation& op) {
      return std::any_of(list.begin(), list.begin() + total, [&](const Reduction& r) {
        return op.touches(Region::of(r.x, size)) || op.touches(Region::of(r.y, size));
      });
    });
    run(needed, {name, size, list.data(), total, values.data()});
  }
  std::copy_n(values.begin(), count, results);
  if (fusion_) forecast_.remember(size, list.data(), values.data(), count, total);
}

void Queue::settle(const Region& region, Intent intent) {
  report_lost_work();
  const bool writes = intent != Intent::read;
  if (writes) forecast_.note_write();
  const Selection needed =
      select([&](const Operation& op) { return writes ? op.touches(region) : op.output().overlaps(region); });
  if (needed != 0) run(needed, {});
}

void Queue::retire(const Region& region) noexcept {
  forecast_.forget(region);
  run_or_drop([&](const Operation& op) { return op.touches(region); });
}

void Queue::flush_products() {
  if (const Selection products = select(is_product)) run(products, {});
}

void Queue::retire_products() noexcept { run_or_drop(is_product); }

void Queue::flush() {
  report_lost_work();
  if (!pending_.empty()) run(select([](const Operation&) { return true; }), {});
}

}  // namespace graft
