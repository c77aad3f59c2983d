// The ordering "multicolor", for PETSc's factors and Graft's alike.
#include <vector>

#include "graft.h"
#include "mat/types.hpp"
#include "petsc/type_name.hpp"
#include "precond/factor_pattern.hpp"
#include "sparse/blocks.hpp"

namespace graft {
namespace {

// Of the rows, or of the inodes or rows of blocks that PETSc compresses them to. Empty if they are not compressed,
// and the pattern is not made of blocks either.
std::vector<Index> order_of(Mat A, PetscBool compressed) {
  PetscInt count = 0;
  const PetscInt* start = nullptr;
  const PetscInt* column = nullptr;
  PetscBool done = PETSC_FALSE;
  if (!is_parallel(A)) check(MatGetRowIJ(A, 0, PETSC_FALSE, compressed, &count, &start, &column, &done));
  if (done == PETSC_FALSE) {
    throw Error(Cause::unsupported,
                std::string("a multicolor ordering needs a sequential sparse matrix, not one of type ") + type_name(A));
  }
  const Index rows = to_index(count, "rows");
  to_index(start[count], "nonzeros");
  const HostCsr graph{rows, rows, compressed == PETSC_TRUE ? 1 : static_cast<Index>(PetscAbs(A->rmap->bs)),
                      indices(start), indices(column)};
  const Index size = whole_block_size(graph);
  std::vector<Index> order;
  if (size > 1 || compressed == PETSC_TRUE) order = multicolor_order(graph, size);
  check(MatRestoreRowIJ(A, 0, PETSC_FALSE, compressed, &count, &start, &column, &done));
  return order;
}

// Inodes have at most 5 rows and may straddle blocks, so AIJ's whole blocks come first.
PetscErrorCode MatGetOrdering_Multicolor(Mat A, MatOrderingType /*type*/, IS* rows, IS* columns) {
  return guarded([&] {
    std::vector<Index> order = is_named(A) || is_stock_aij(A) ? order_of(A, PETSC_FALSE) : std::vector<Index>();
    if (order.empty()) order = order_of(A, PETSC_TRUE);
    const std::vector<PetscInt> list(order.begin(), order.end());
    for (IS* is : {rows, columns}) {
      check(ISCreateGeneral(PETSC_COMM_SELF, static_cast<PetscInt>(list.size()), list.data(), PETSC_COPY_VALUES, is));
    }
  });
}

}  // namespace

void register_ordering() { check(MatOrderingRegister(MATORDERINGMULTICOLOR, MatGetOrdering_Multicolor)); }

}  // namespace graft
