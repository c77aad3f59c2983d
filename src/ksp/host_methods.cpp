// IBCGS and FBCGSR keep pointers into their vectors' arrays from one operation to the next, and so refuse all but
// standard vectors. They get those.
#include <petsc/private/kspimpl.h>

#include <utility>

#include "ksp/preconditioners.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "vec/device_scope.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

// Puts a standard copy in the place of a Graft vector, for a scope.
class StandardCopy : Immovable {
 public:
  explicit StandardCopy(Vec& place) : place_(place), original_(place) {
    if (state_of(original_) == nullptr) return;
    check(VecCreate(comm_of(original_), copy_.out()));
    check(VecSetLayout(copy_, original_->map));
    check(VecSetType(copy_, parent_type_of(original_)));
    check(VecCopy(original_, copy_));
    place_ = copy_;
  }
  ~StandardCopy() { place_ = original_; }

  void write_back() const {
    if (copy_ != nullptr) check(VecCopy(copy_, original_));
  }

 private:
  Vec& place_;
  Vec original_;
  Handle<Vec, VecDestroy> copy_;
};

struct Method {
  const char* name;
  PetscErrorCode (*create)(KSP) = nullptr;
  PetscErrorCode (*solve)(KSP) = nullptr;
};

Method improved{KSPIBCGS};
Method flexible{KSPFBCGSR};

template <Method& Of>
PetscErrorCode KSPSolve_OnHost(KSP ksp) {
  return guarded([&] {
    const DeviceScope::Suspension on_host;
    if (is_attached(ksp->vec_sol)) note_fallback(std::string("KSPSolve_") + Of.name, 0);
    StandardCopy right_hand_side(ksp->vec_rhs);
    StandardCopy solution(ksp->vec_sol);
    for (PetscInt i = 0; i < ksp->nwork; ++i) {
      if (state_of(ksp->work[i]) == nullptr) continue;
      check(VecDestroy(&ksp->work[i]));
      check(VecDuplicate(ksp->vec_sol, &ksp->work[i]));
    }
    check(Of.solve(ksp));
    solution.write_back();
  });
}

template <Method& Of>
void wrap() {
  Of.create = constructor_in<KSP>(KSPList, Of.name);
  check(KSPRegister(Of.name, [](KSP ksp) {
    return guarded([&] {
      check(Of.create(ksp));
      Of.solve = std::exchange(ksp->ops->solve, KSPSolve_OnHost<Of>);
    });
  }));
}

}  // namespace

void wrap_host_methods() {
  check(KSPInitializePackage());
  wrap<improved>();
  wrap<flexible>();
}

}  // namespace graft
