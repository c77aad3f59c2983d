// The check of a solve that a stand-in has served. A preconditioned norm can be small
// while the solution is wrong, so this takes the residual itself. It divides each row by its size, so that penalty rows
// neither hide a fault nor raise one.
#pragma once

#include <petscksp.h>

#include <optional>

#include "pc/stand_in.hpp"

namespace graft {

// What a solve says of its iterate.
struct Claim {
  enum class Test {
    preconditioned,  // PETSc's, of the norm that the stand-in itself defines, in a solve that can go on
    other,           // PETSc's otherwise
    program,         // the program's own, whose tolerance is not known
  };

  Test test;
  PetscReal reduction;     // of the norm
  PetscReal absolute = 0;  // a plain residual this small will do as well
};

struct Grade {
  // Another iterate would be better to have if this is above 1: the residual is so many times too large.
  PetscReal excess;
  // It is no wrong answer, if no better can be had.
  bool is_tolerable;
};

// Its calls are collective. Each costs a product; so does a guess, once, and only if an iterate would fail without it.
class TrueResidual {
 public:
  // `stand_in` was made from one of the solver's matrices, or is null. `guess` is null for zero.
  TrueResidual(KSP ksp, StandIn* stand_in, Vec guess);

  Grade grade(Vec x, const Claim& claim);

 private:
  struct Norms {
    PetscReal plain, scaled;
  };

  Norms norms_of(Vec v);
  Norms residual_of(Vec x);
  Grade grade(const Norms& residual, PetscReal solution, const Claim& claim) const;

  KSP ksp_;
  StandIn* stand_in_;
  Vec guess_;
  Vec work_;
  Vec row_weights_ = nullptr;  // if there is no stand-in, and the rows' sizes are known
  Norms reference_{};          // the right-hand side's, or the first residual's if those are larger
};

}  // namespace graft
