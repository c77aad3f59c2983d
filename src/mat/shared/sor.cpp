// SOR within each rank's own block, as PETSc does it, in a SharedScope.
#include "mat/gathered_sor.hpp"
#include "mat/relaxed_rows.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"

namespace graft {
namespace {

struct SharedSor {
  static constexpr const char* kName = "GraftSharedSOR";

  GatheredSor sweeps;
  Watch watch;
  GatheredMatrix off_diagonal;
};

GatheredMatrix& off_diagonal_of(SharedScope& scope, Mat A, SharedSor& state) {
  if (state.watch.sees_change(scope.group(), {blocks_of(A).off_diagonal}, {static_cast<double>(header(A)->state)})) {
    LocalRows rows = LocalRows::of(A);
    const std::vector<HostIndex> no_entries(static_cast<std::size_t>(rows.inner.rows) + 1);
    rows.inner.row_start = no_entries.data();
    state.off_diagonal.update(scope.group(), rows, FormatRequest::csr);
  }
  return state.off_diagonal;
}

}  // namespace

// Each sweep takes the other ranks' part of x as it was before.
PetscErrorCode MatSOR_Shared(Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its,
                             PetscInt local_its, Vec x) {
  SharedScope* scope = SharedScope::of(b);
  if (scope == nullptr || SharedScope::of(x) == nullptr || (type & SOR_LOCAL_SYMMETRIC_SWEEP) == 0 ||
      (type & SOR_EISENSTAT) != 0 || !device_can_relax(A, omega, shift, type, local_its)) {
    return stock_ops(A).sor(A, b, omega, type, shift, its, local_its, x);
  }
  return guarded([&] {
    auto& state = attached<SharedSor>(header(A), SharedSor::kName);
    GatheredSor::Settings local{omega, shift, type, local_its, 1};
    state.sweeps.update(scope->group(), {blocks_of(A).diagonal}, local);
    const auto sweep = [&](Vec right, Intent intent) {
      const Span* whole = span_of(scope->use(right, Intent::read));
      state.sweeps.relax(scope->group(), local, whole, span_of(scope->use(x, intent)));
    };
    if ((type & SOR_ZERO_INITIAL_GUESS) != 0) {
      sweep(b, Intent::write);
      --its;
    }
    local.type = static_cast<MatSORType>(type & ~SOR_ZERO_INITIAL_GUESS);
    OwnedVec rest;
    if (its > 0) check(VecDuplicate(b, rest.out()));
    for (; its > 0; --its) {
      multiply(*scope, off_diagonal_of(*scope, A, state), false, x, b, rest, -1);
      sweep(rest, Intent::update);
    }
    A->factorerrortype = MAT_FACTOR_NOERROR;
  });
}

}  // namespace graft
