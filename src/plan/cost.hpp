// The cost model: whether a solve gains from the device, start-up and transfers included. It goes by sizes and the
// method and never by the clock, so that two runs decide alike.
#pragma once

#include <cstdint>

namespace graft {

// With fewer rows a rank, a GPU's latency outweighs its speed.
constexpr long kFewRowsForGpu = 2000;

struct Cost {
  // Adds work that comes after this, so many times.
  Cost& add(const Cost& more, double times = 1);

  double bytes = 0;  // read and written in the memory where the work is done
  double flops = 0;
  double launches = 0;
  double levels = 0;      // of sweeps, each of which waits for the one before
  double link_bytes = 0;  // between host and device
  double peak_bytes = 0;  // that the device must hold at once, at the least
};

// The default rates are those of an H100 beside cores of a recent server, rounded against the device. hardware.hpp fits
// them to another machine.
struct Machine {
  double core_seconds(const Cost& cost) const;
  // The cost is that of one rank, and the device does the work of all its sharers.
  double device_seconds(const Cost& cost) const;
  bool holds(const Cost& cost) const { return memory_bytes == 0 || sharers * cost.peak_bytes <= memory_bytes; }

  double core_bytes_a_second = 8e9;
  double core_flops_a_second = 8e9;
  double device_bytes_a_second = 2.4e12;
  double device_flops_a_second = 3e13;
  double single_speedup = 1;  // of its flops in single precision
  double link_bytes_a_second = 15e9;
  double launch_seconds = 10e-6;
  double level_seconds = 1e-6;
  double context_seconds = 0.4;    // to start the device and to end it
  double first_use_seconds = 0.1;  // of a device that was started in the background
  double library_seconds = 0.1;    // to load the vendor's dense products
  double memory_bytes = 0;         // This is 0 if it is not known.
  bool lacks_gpu = false;          // on some rank, which all others would wait for
  int sharers = 1;                 // ranks for each device

  // The user's options decide these.
  bool adopts = true;
  bool weighs = true;  // Otherwise all that can run on the device does.
  std::int64_t fewest_rows = 0;
};

// What the direct solvers inside a preconditioner change, in seconds, if it moves.
struct DirectSavings {
  double host_set_up = 0;    // This is spared, unless the host has begun.
  double device_set_up = 0;  // This is spent.
  double each = 0;           // This is saved in each application.
};

// What a solve does on one rank. Krylov methods, eigensolvers, matrix-free solves and stand-ins all come down to this.
struct Workload {
  // These are the sizes of the rank's part of the matrix. It has levels only if it is swept.
  double rows = 0, nonzeros = 0, levels = 0;
  // Each application of the preconditioned operator comes with so many passes over the matrix and over a vector, and
  // so many transfers of a vector.
  double matrix_passes = 0, vector_passes = 0, transfers = 0;
  // With graftamg, the host is spared the equal of so many passes over the matrix. Its whole solve counts as one
  // iteration.
  double saved_passes = 0;
  // So many vectors cross once in a solve, and the device holds them all.
  double vectors = 3;
  DirectSavings direct{};
  double iterations = 0;    // This is a guess, from before the solve.
  double applications = 1;  // in an iteration
  double node_size = 1;     // A sweep takes so many rows together.

  Cost iteration() const;
  Cost solve() const;
};

// Reads a matrix with so many nonzeros so many times.
Cost passes_over(double nonzeros, double passes);
// The work of graftamg on the device, for a matrix with so many nonzeros on one rank.
Cost multigrid_set_up(double nonzeros, bool keeps_interpolations);

// What the program's past and future add to the gain of one solve.
struct Outlook {
  // Whether the gain of this solve, and that of each one ahead, are worth an investment. All are in seconds.
  bool repays(double now, double each_ahead, double investment) const;

  double start_seconds = 0;      // that are still to be paid for the device
  double solves_ahead = 0;       // like this one, on the low side
  double missed_gain = 0;        // in seconds, of the solves that were left to the host
  double uses = 1;               // of each factorisation, on the low side
  bool changes_pattern = false;  // Each solve has a new one, as with an active set.
};

class CostEstimate {
 public:
  // A device `is_prepared` if it has had this matrix's pattern before.
  CostEstimate(const Workload& work, const Outlook& outlook, const Machine& machine, bool is_prepared);

  // Gives the estimate of the same solve, with as many sharers, on another machine.
  CostEstimate at_rates_of(Machine machine) const {
    machine.sharers = sharers_;
    return {work_, outlook_, machine, is_prepared_};
  }

  // Gives the seconds that a solve of so many iterations would save, which may be negative.
  double gain(double iterations) const { return iterations * gain_an_iteration_ - seconds_a_solve_; }
  // This is less the work for a new pattern, if each solve has one.
  double lasting_gain(double iterations) const {
    return gain(iterations) - (outlook_.changes_pattern ? preparation_ : 0);
  }
  // The solves ahead count too, each with the iterations that are `done` as well as those that remain.
  bool pays(double remaining, double done = 0) const;
  // Gives the seconds that it takes on the device, apart from the device's start and from the work of direct solvers.
  double seconds(double iterations) const { return preparation_ + once_ + iterations * each_; }

 private:
  Workload work_;
  Outlook outlook_;
  int sharers_;
  bool is_prepared_, lacks_gpu_;
  double preparation_ = 0, once_, each_;
  double gain_an_iteration_, seconds_a_solve_;
};

// A method's test of convergence.
struct Goal {
  bool has_norm = true;
  double relative = 0, absolute = 0, most_iterations = 0;
};

// Guesses the iterations of a solve that has not begun, on the low side.
double likely_iterations(const Goal& goal, double global_rows, double matrix_passes);

// Guesses the iterations that a solve still needs, on the low side.
class Progress {
 public:
  // It must be told each residual norm.
  double remaining(const Goal& goal, double iteration, double norm);

 private:
  struct Mark {
    double iteration = -1, norm = 0;
  };
  double first_norm_ = 0;
  Mark older_, newer_;
};

}  // namespace graft
