// The operations of a stock AIJ matrix, which are PETSc's own outside a DeviceScope.
#include <petscdm.h>

#include "comm/coo_plan.hpp"
#include "mat/block_storage.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/type_name.hpp"
#include "vec/types.hpp"

namespace graft {
namespace {

// A subclass that the matrix has become since keeps those that it did not replace, and gets AIJ's.
template <bool Parallel>
const _MatOps& present_ops(Mat A) {
  if (Parallel && SharedScope::around(comm_of(A)) != nullptr && is_stock_aij(A)) return shared_ops();
  return (Parallel ? is_parallel_graft(A) : is_sequential_graft(A)) ? device_ops(Parallel) : parent_ops(Parallel);
}

template <bool Parallel, auto Operation, class... Arguments>
PetscErrorCode MatOperation_Adoptable(Mat A, Arguments... arguments) {
  if (sizeof...(Arguments) > 0 && !DeviceScope::any_is_open() && !SharedScope::any_is_open())
    return (parent_ops(Parallel).*Operation)(A, arguments...);
  const _MatOps* ops = nullptr;
  const PetscErrorCode code = guarded([&] {
    // A product's operation is given its result.
    if constexpr (sizeof...(Arguments) == 0) {
      ops = &present_ops<Parallel>(A->product->A);
    } else {
      ops = &(multiplies_at_rest(A) ? parent_ops(Parallel) : present_ops<Parallel>(A));
    }
  });
  return code != PETSC_SUCCESS ? code : (ops->*Operation)(A, arguments...);
}

// PETSc gives a duplicate its original's coordinates.
template <bool Parallel>
PetscErrorCode MatDuplicate_Adoptable(Mat A, MatDuplicateOption option, Mat* duplicate) {
  return guarded([&] {
    check(parent_ops(Parallel).duplicate(A, option, duplicate));
    if (const auto* count = attachment<PetscCount>(header(A), CooCount::kName))
      CooCount::of(header(*duplicate)) = *count;
  });
}

template <bool Parallel, auto... Operations>
void exchange_operations(_MatOps& ops, bool adoptable) {
  const _MatOps& stock = parent_ops(Parallel);
  const auto exchange = [&](auto& operation, auto stock_operation, decltype(stock_operation) ours) {
    if (operation == (adoptable ? stock_operation : ours)) operation = adoptable ? ours : stock_operation;
  };
  (exchange(ops.*Operations, stock.*Operations, MatOperation_Adoptable<Parallel, Operations>), ...);
  if (!Parallel) exchange(ops.getvecs, stock.getvecs, MatCreateVecs_Announced);
  exchange(ops.duplicate, stock.duplicate, MatDuplicate_Adoptable<Parallel>);
}

template <bool Parallel, auto... More>
void exchange_with_products(_MatOps& ops, bool adoptable) {
  exchange_operations<Parallel, &_MatOps::mult, &_MatOps::multadd, &_MatOps::multtranspose, &_MatOps::multtransposeadd,
                      &_MatOps::getdiagonal, &_MatOps::sor, More...>(ops, adoptable);
}

void exchange(Mat A, bool adoptable) {
  if (has_type(A, MATMPIAIJ)) return exchange_with_products<true>(*A->ops, adoptable);
  exchange_with_products<false, &_MatOps::transpose, &_MatOps::productsetfromoptions>(*A->ops, adoptable);
}

}  // namespace

// PETSc's does not raise the state.
PetscErrorCode MatRetrieveValues_Watched(Mat A) {
  return guarded([&] {
    call_aij(A, "MatRetrieveValues_C", A);
    state_of(A).copies.touch();
  });
}

void make_adoptable(Mat A) {
  if (is_block_matrix(A)) make_block_matrix_adoptable(A);
  if (!is_stock_aij(A)) return;
  const auto before = A->ops->duplicate;
  exchange(A, true);
  if (A->ops->duplicate == before) return;
  accept_device_coo(A);
  if (has_type(A, MATSEQAIJ))
    check(PetscObjectComposeFunction(header(A), "MatRetrieveValues_C", MatRetrieveValues_Watched));
}

void make_unadoptable(Mat A) {
  exchange(A, false);
  drop_stock_state(A);
}

}  // namespace graft
