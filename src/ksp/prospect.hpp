// Whether a solve will gain from the device, start-up and transfers included. It goes by sizes and the method, and
// never by the clock, so that two runs decide alike.
#pragma once

#include <petscksp.h>

namespace graft {

// Whether solves are weighed at all. Otherwise all that can run on the device do.
bool weighs_solves();

// Begins to start the device in the background, if this rank is to have it and a matrix of these rows a rank may gain.
void expect_matrix(Mat A);

// What an iteration would do on the device.
enum class Work {
  recurrence,      // all of it, for a method with few vectors
  basis,           // the same, for one that keeps a basis
  preconditioner,  // that alone, with a transfer each way
};

inline Work work_of(bool keeps_basis, bool is_matrix_free) {
  return is_matrix_free ? Work::preconditioner : keeps_basis ? Work::basis : Work::recurrence;
}

class Prospect {
 public:
  // Collective. `sharers` ranks would use each device; it has `prepared` this preconditioner if it has had it before.
  Prospect(PC pc, Work work, int sharers, bool prepared);
  // The same for the steps of an eigensolver, each with a product and a basis of so many vectors.
  Prospect(Mat A, PetscInt basis, bool is_matrix_free, int sharers);

  // These give the same on all ranks. Solves that are sure to follow count too, each with the iterations that are done
  // as well.
  bool iterations_pay(double iterations, double done = 0) const {
    return pays(gain_of(iterations), gain_of(iterations + done));
  }
  bool multigrid_pays() const { return pays(multigrid_gain_, multigrid_gain_); }

  // Before a long set-up, which hides a part of the start: begins that in the background, if it then pays.
  void start_during_set_up(double iterations) const;

  // Tell what was left to the host. A program with many solves gains where none of them would alone.
  void forgo_iterations(double iterations) const { forgo(gain_of(iterations)); }
  void forgo_multigrid() const { forgo(multigrid_gain_); }

 private:
  struct Step;

  void estimate(Mat A, const Step& step, int sharers, bool prepared);
  double gain_of(double iterations) const { return iterations * gain_an_iteration_ - cost_a_solve_; }
  bool pays(double now, double later) const { return now > 0 && now + later_solves_ * later + credit_ > investment_; }
  static void forgo(double gain);

  // In seconds.
  double gain_an_iteration_ = 0, multigrid_gain_ = 0, cost_a_solve_ = 0, investment_ = 0, credit_ = 0;
  double later_solves_ = 0;
};

// Of a solve that has not begun, on the low side.
double likely_iterations(KSP ksp);

// Of one that is under way.
class Progress {
 public:
  // Is told each residual norm, and gives the iterations still to come, on the low side.
  double remaining(KSP ksp, PetscInt iteration, PetscReal norm);

 private:
  struct Mark {
    PetscInt iteration = -1;
    double norm = 0;
  };

  double first_norm_ = 0;
  Mark older_, newer_;
};

}  // namespace graft
