#include "petsc/stopwatch.hpp"

#include <chrono>
#include <utility>

namespace graft {
namespace {

using Clock = std::chrono::steady_clock;

struct Stopwatch {
  bool& is_on(Timed what) { return on[static_cast<std::size_t>(what)]; }

  void advance() {
    const Clock::time_point before = std::exchange(last, Clock::now());
    for (std::size_t t = 0; t < on.size(); ++t) {
      if (on[t] && (static_cast<Timed>(t) != Timed::on_device || is_on(Timed::solver)))
        total.seconds[t] += std::chrono::duration<double>(last - before).count();
    }
  }

  Times total;
  std::array<bool, std::tuple_size_v<decltype(Times::seconds)>> on{true};
  Clock::time_point last = Clock::now();
  double taken = 0;
  SetUpSeconds taken_of_set_up;
  double predicted = 0;
} stopwatch;

}  // namespace

bool switch_clock(Timed what, bool on) {
  if (stopwatch.is_on(what) != on) stopwatch.advance();
  return std::exchange(stopwatch.is_on(what), on);
}

Timing::Timing(Timed what, bool on) : what_(what), before_(switch_clock(what, on)) {}
Timing::~Timing() { switch_clock(what_, before_); }

bool is_clock_on(Timed what) { return stopwatch.is_on(what); }
void add_seconds(Timed what, double seconds) { stopwatch.total[what] += seconds; }

void restart_clocks() { stopwatch = {}; }

Times times() {
  stopwatch.advance();
  return stopwatch.total;
}

double take_solver_seconds() {
  const double now = (stopwatch.is_on(Timed::solver) ? times() : stopwatch.total)[Timed::solver];
  return now - std::exchange(stopwatch.taken, now);
}

SetUpSeconds take_set_up_seconds() {
  const SetUpSeconds now{stopwatch.total[Timed::set_up], stopwatch.total[Timed::spared]};
  const SetUpSeconds before = std::exchange(stopwatch.taken_of_set_up, now);
  return {now.all - before.all, now.spared - before.spared};
}

void add_predicted_seconds(double seconds) { stopwatch.predicted += seconds; }
double take_predicted_seconds() { return std::exchange(stopwatch.predicted, 0); }

}  // namespace graft
