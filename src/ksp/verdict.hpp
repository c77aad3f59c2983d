// Whether a solve is adopted, and if not, why.
#pragma once

#include <petsc/private/kspimpl.h>

#include <string>

namespace graft {

struct Verdict {
  enum class Way {
    native,  // all its objects are Graft's already
    adopt,
    leave,
  };

  Way way;
  std::string reason;  // for leaving it
};

// Collective, for a solver that has its type and its operators. `nested` says that another solver is using it.
Verdict judge(KSP ksp, bool nested);

}  // namespace graft
