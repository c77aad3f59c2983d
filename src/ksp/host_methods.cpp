// FBCGSR keeps pointers into its vectors' arrays from one operation to the next, and so refuses all but standard
// vectors. It gets those.
#include <petsc/private/kspimpl.h>

#include "ksp/hooks.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "petsc/type_name.hpp"
#include "petsc/wrappers.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

// Gives null for a vector that is standard already.
OwnedVec standard_copy(Vec original) {
  if (state_of(original) == nullptr) return {};
  OwnedVec copy = standard_vector(original->map);
  check(VecCopy(original, copy));
  return copy;
}

struct OnHost {
  static PetscErrorCode call(PetscErrorCode (*stock)(KSP), KSP ksp) {
    return guarded([&] {
      const DeviceScope::Suspension on_host;
      if (is_attached(ksp->vec_sol)) note_fallback(std::string("KSPSolve_") + type_name(ksp), 0);
      const OwnedVec b = standard_copy(ksp->vec_rhs);
      const OwnedVec x = standard_copy(ksp->vec_sol);
      const ScopedValue rhs(ksp->vec_rhs, b != nullptr ? b : ksp->vec_rhs);
      const ScopedValue solution(ksp->vec_sol, x != nullptr ? x : ksp->vec_sol);
      for (PetscInt i = 0; i < ksp->nwork; ++i) {
        if (state_of(ksp->work[i]) == nullptr) continue;
        check(VecDestroy(&ksp->work[i]));
        check(VecDuplicate(ksp->vec_sol, &ksp->work[i]));
      }
      check(stock(ksp));
      if (x != nullptr) check(VecCopy(x, solution.before()));
    });
  }
};

void keep_on_host(KSP ksp) { wrap_stock<OnHost, 2>(ksp->ops->solve); }

}  // namespace

void hook_host_methods() { WrappedConstructors<KSP, keep_on_host, 2>::install(KSPList, {KSPFBCGSR}); }

}  // namespace graft
