// A package such as MUMPS lays vectors over its own arrays, and writes to those unannounced. So no vector moves to the
// device while a direct solver is applied.
#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "petsc/wrappers.hpp"
#include "vec/device_scope.hpp"

namespace graft {
namespace {

struct Suspended {
  template <class Function, class... Arguments>
  static PetscErrorCode call(Function stock, Arguments... arguments) {
    const DeviceScope::Suspension on_host;
    return stock(arguments...);
  }
};

constexpr std::size_t kTypes = 3;

void take_over_applications(PC pc) {
  _PCOps& ops = *pc->ops;
  for (Apply* apply : {&ops.apply, &ops.applytranspose}) wrap_stock<Suspended, 2 * kTypes>(*apply);
  wrap_stock<Suspended, kTypes>(ops.matapply);
}

}  // namespace

void wrap_direct_solvers() {
  WrappedConstructors<PC, take_over_applications, kTypes>::install(PCList, {PCLU, PCCHOLESKY, PCQR});
}

}  // namespace graft
