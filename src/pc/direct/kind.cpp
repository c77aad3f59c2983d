// A package such as MUMPS lays vectors over its own arrays, and writes to those unannounced. So no vector moves to the
// device while a direct solver is applied.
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
  PetscErrorCode apply(const Application& one) const override { return call(one.stock, one.pc, one.b, one.x); }
};

}  // namespace

const Kind& direct_kind() { return the<Direct>(); }

}  // namespace graft
