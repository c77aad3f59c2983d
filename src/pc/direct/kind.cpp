// A package such as MUMPS lays vectors over its own arrays, and writes to those unannounced. So no vector moves to the
// device while a direct solver is applied.
#include "pc/direct/request.hpp"
#include "pc/kinds.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

struct Direct : Kind {
  Direct() {
    on_host = Reason::direct_solver;
    is_leaf = true;
  }

  template <class Function, class... Arguments>
  static PetscErrorCode call(Function stock, Arguments... arguments) {
    const DeviceScope::Suspension on_host;
    return stock(arguments...);
  }
  void after_creation(PC pc) const override { wrap_stock<Direct, 4>(pc->ops->matapply); }
  PetscErrorCode apply(const Application& one) const override {
    const PetscErrorCode code = call(one.stock, one.pc, one.b, one.x);
    // A package that takes over in a solve may find only then that the matrix is singular.
    return code != PETSC_SUCCESS ? code : guarded([&] {
      if (Mat F = complete_factor_of(one.pc); F != nullptr && F->factorerrortype != MAT_FACTOR_NOERROR)
        one.pc->failedreason = static_cast<PCFailedReason>(F->factorerrortype);
    });
  }

  Service service(PC pc) const override {
    Mat F = pc->setupcalled ? complete_factor_of(pc) : nullptr;
    const DirectFactor* factor = F != nullptr ? DirectFactor::of(F) : nullptr;
    return factor == nullptr ? Service() : Service{factor->serves() ? kDirectSolverName : "", factor->trouble};
  }
};

}  // namespace

Mat complete_factor_of(PC pc) {
  if (!has_type_among(pc, {PCLU, PCCHOLESKY})) return nullptr;
  PetscBool is_in_place = PETSC_FALSE;
  Mat F = nullptr;
  check(PCFactorGetUseInPlace(pc, &is_in_place));
  if (is_in_place == PETSC_FALSE) check(PCFactorGetMatrix(pc, &F));
  return F;
}

const Kind& direct_kind() { return the<Direct>(); }

}  // namespace graft
