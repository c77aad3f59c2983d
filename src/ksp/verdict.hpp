// Whether a solve is adopted, and if not, why.
#pragma once

#include <optional>

#include "ksp/inspection.hpp"
#include "vec/device_scope.hpp"

namespace graft {

struct Verdict {
  enum class Way {
    named,  // all its objects are on the device in any case
    adopt,
    leave,
  };

  Way way = Way::leave;
  std::string reason;  // for leaving it
};

// What a Krylov method adds to the question. A preconditioner does not know its method, so it is told this.
struct Method {
  // `nested` says that another solver is using it.
  Method(KSP ksp, bool nested);

  bool named_vectors;    // or none yet
  bool default_vectors;  // likewise: such as the options or a DM give
  std::string on_host;   // each is an obstacle, or empty; the last alone may differ between ranks
  std::string brief;
  std::string odd_vector;
};

// What is kept with a preconditioner from one solve to the next.
struct Adoption {
  static Adoption& of(PC pc);

  std::optional<Method> method;        // none until a solver has used it
  Verdict verdict;                     // the last
  std::shared_ptr<SolverStore> store;  // null until the first that adopts
};

// Collective, for a preconditioner that has its operators and has been told its method.
const Verdict& judge(PC pc);

}  // namespace graft
