// The orderings "multicolor" and "graftnd", for PETSc's factors and Graft's alike.
#include <numeric>
#include <vector>

#include "direct/ordering/dissection.hpp"
#include "graft.h"
#include "mat/types.hpp"
#include "petsc/runtime.hpp"
#include "petsc/type_name.hpp"
#include "precond/factor_pattern.hpp"
#include "sparse/blocks.hpp"

namespace graft {
namespace {

// Gives order(graph) for the rows, or for the inodes or rows of blocks that PETSc compresses them to.
template <class Order>
std::vector<Index> order_of(Mat A, MatOrderingType type, PetscBool compressed, Order order) {
  PetscInt count = 0;
  const PetscInt* start = nullptr;
  const PetscInt* column = nullptr;
  PetscBool done = PETSC_FALSE;
  if (!is_parallel(A)) check(MatGetRowIJ(A, 0, PETSC_FALSE, compressed, &count, &start, &column, &done));
  if (done == PETSC_FALSE) {
    throw Error(Cause::unsupported, std::string("a ") + type +
                                        " ordering needs a sequential sparse matrix, not one of type " + type_name(A));
  }
  const ScopeExit restore(
      [&] { (void)MatRestoreRowIJ(A, 0, PETSC_FALSE, compressed, &count, &start, &column, &done); });
  const Index rows = to_index(count, "rows");
  to_index(start[count], "nonzeros");
  return order(HostCsr{rows, rows, compressed == PETSC_TRUE ? 1 : static_cast<Index>(PetscAbs(A->rmap->bs)),
                       indices(start), indices(column)});
}

void give(const std::vector<Index>& order, IS* rows, IS* columns) {
  const std::vector<PetscInt> list(order.begin(), order.end());
  for (IS* is : {rows, columns})
    check(ISCreateGeneral(PETSC_COMM_SELF, static_cast<PetscInt>(list.size()), list.data(), PETSC_COPY_VALUES, is));
}

// Inodes have at most 5 rows and may straddle blocks, so AIJ's whole blocks come first.
PetscErrorCode MatGetOrdering_Multicolor(Mat A, MatOrderingType type, IS* rows, IS* columns) {
  return guarded([&] {
    const auto of_blocks = [](const HostCsr& graph) {
      const Index size = whole_block_size(graph);
      return size > 1 ? multicolor_order(graph, size) : std::vector<Index>();
    };
    std::vector<Index> order;
    if (is_named(A) || is_stock_aij(A)) order = order_of(A, type, PETSC_FALSE, of_blocks);
    if (order.empty())
      order = order_of(A, type, PETSC_TRUE,
                       [](const HostCsr& graph) { return multicolor_order(graph, whole_block_size(graph)); });
    give(order, rows, columns);
  });
}

// PETSc's factors keep the zeros within a leaf, and nothing else orders its rows, so leaves are small.
std::vector<Index> nested_dissection(const HostCsr& graph) {
  constexpr Index kLeafSize = 4;
  const int threads = direct::threads_for(graph.nonzeros(), threads_for_ranks(1, neighbours().ranks_on_node));
  const direct::Dissection dissection = dissect(direct::SymmetricPattern(graph, threads), kLeafSize, threads);
  std::vector<Index> order(graph.rows);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return dissection.node_of[a] < dissection.node_of[b]; });
  return order;
}

PetscErrorCode MatGetOrdering_GraftND(Mat A, MatOrderingType type, IS* rows, IS* columns) {
  return guarded([&] { give(order_of(A, type, PETSC_TRUE, nested_dissection), rows, columns); });
}

}  // namespace

void register_ordering() {
  check(MatOrderingRegister(MATORDERINGMULTICOLOR, MatGetOrdering_Multicolor));
  check(MatOrderingRegister(MATORDERINGGRAFTND, MatGetOrdering_GraftND));
}

}  // namespace graft
