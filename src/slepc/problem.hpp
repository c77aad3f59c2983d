// What SLEPc's solvers have in common, and what the cost model makes of it.
#pragma once

#include <petscksp.h>

#include "plan/blocker.hpp"
#include "plan/cost.hpp"
#include "slepc/bases.hpp"

namespace graft {

// The first solve on a GPU loads the vendor's dense products, and then sets this to 0.
inline double loading_seconds = Machine().library_seconds;

struct SpectralProblem {
  // Gives the work of one step.
  Workload work() const;
  double steps_of(PetscInt restarts) const;
  // These guess the steps that remain, on the low side: before the solve has begun, and after so many restarts.
  double likely_steps() const;
  double steps_after(PetscInt restarts) const;

  PetscObject solver;
  std::string method, transformation;  // The report gives these.
  Mat matrix;                          // This is the first of the program's.
  std::vector<Mat> operators{};        // The method takes their products, and those of what SLEPc makes of them.
  std::vector<BV> bases{};
  std::vector<Vec> vectors{};  // It works in these.
  KSP inner = nullptr;
  bool vouches = false;  // The inner solver only preconditions it; see ksp/supervision.hpp.
  bool works_by_blocks = false;
  bool is_watched = false;  // A monitor or a test is the program's own.
  PetscInt basis_size = 0, initial_vectors = 0, most_iterations = 0;
  Blocker obstacle{};  // This is about its method or its callbacks.
};

}  // namespace graft
