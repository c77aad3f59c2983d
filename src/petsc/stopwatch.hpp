// Where this rank's time goes, for the summary. Nothing is decided by it.
#pragma once

#include <array>
#include <cstddef>

#include "petsc/guards.hpp"

namespace graft {

// They overlap, and `on_device` counts only within `solver`. An estimate has `spared` for the parts of set-ups that a
// GPU would take over, and `inner` for the linear solves of an eigensolver.
enum class Timed { run, solver, on_device, start_up, set_up, transfers, spared, inner };

struct Times {
  double& operator[](Timed what) { return seconds[static_cast<std::size_t>(what)]; }
  double operator[](Timed what) const { return seconds[static_cast<std::size_t>(what)]; }

  std::array<double, 8> seconds{};
};

// Turns one of the clocks on or off, for its own lifetime.
class Timing : Immovable {
 public:
  explicit Timing(Timed what, bool on = true);
  ~Timing();

 private:
  Timed what_;
  bool before_;
};

// The same for code that is told of a beginning and an end. Gives what it was.
bool switch_clock(Timed what, bool on);

bool is_clock_on(Timed what);
// Credits a clock with time that has passed while it was off.
void add_seconds(Timed what, double seconds);

struct SetUpSeconds {
  double all = 0, spared = 0;
};

void restart_clocks();
Times times();
// These give the time since they were last asked.
double take_solver_seconds();
SetUpSeconds take_set_up_seconds();

// Each step of a solve on the device adds the time that the cost model gives it, to be set beside the true one.
void add_predicted_seconds(double seconds);
double take_predicted_seconds();

}  // namespace graft
