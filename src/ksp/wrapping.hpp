// Steps into one of PETSc's own preconditioner types, whose data is private.
#pragma once

#include <petsc/private/pcimpl.h>

#include <utility>

#include "petsc/attachment.hpp"
#include "petsc/hooks.hpp"

namespace graft {

using StockSetUp = PetscErrorCode (*)(PC);

// From now on, new preconditioners of this type are set up by SetUp, which is given the type's own function.
template <void (*SetUp)(PC, StockSetUp)>
void wrap_setup(const char* type) {
  static PetscErrorCode (*stock_create)(PC) = nullptr;
  static StockSetUp stock_setup = nullptr;
  check(PCInitializePackage());
  stock_create = constructor_in<PC>(PCList, type);
  check(PCRegister(type, [](PC created) {
    return guarded([&] {
      check(stock_create(created));
      stock_setup = created->ops->setup;
      created->ops->setup = [](PC pc) { return guarded([&] { SetUp(pc, stock_setup); }); };
    });
  }));
}

// What Graft keeps with a preconditioner, under the name State::kName; made on first use.
template <class State>
State& attached(PC pc) {
  return attached<State>(header(pc), State::kName);
}

using Apply = PetscErrorCode (*)(PC, Vec, Vec);

}  // namespace graft
