// MatSetValuesStencil goes through three public functions and two mappings, which cost more than a short row itself.
// This takes a call to the matrix's own operation in one step. PETSc makes the first call of each assembly, which
// changes the matrix's flags, and any call that has an error.
#include <petsc/private/isimpl.h>

#include "mat/assembly/hooks.hpp"
#include "petsc/hooks.hpp"
#include "petsc/runtime.hpp"

namespace graft {
namespace {

constexpr PetscInt kMostPoints = 256;

// Gives the global indices of points with so many coordinates, and returns false if the mapping lacks one.
template <int Dimensions>
bool map_points(const MatStencilInfo& grid, ISLocalToGlobalMapping mapping, PetscInt count, const MatStencil* points,
                PetscInt* global) {
  // A point has the coordinates k, j, i and c, of which the last counts only if there are several components.
  const int first = 4 - Dimensions - (grid.noc == PETSC_TRUE ? 1 : 0);
  const PetscInt block = mapping->bs;
  for (PetscInt p = 0; p < count; ++p) {
    const PetscInt* coordinates = reinterpret_cast<const PetscInt*>(points + p) + first;
    PetscInt local = 0;
    PetscInt signs = 0;
    for (int d = 0; d < Dimensions; ++d) {
      const PetscInt offset = coordinates[d] - grid.starts[d];
      signs |= offset;
      local = signs < 0 ? -1 : local * grid.dims[d] + offset;
    }
    if (local >= block * mapping->n) return false;
    global[p] = local < 0    ? -1
                : block == 1 ? mapping->indices[local]
                             : mapping->indices[local / block] * block + local % block;
  }
  return true;
}

template <int Dimensions>
std::optional<PetscErrorCode> set_points(Mat A, PetscInt row_count, const MatStencil* row_points, PetscInt column_count,
                                         const MatStencil* column_points, const PetscScalar* values) {
  std::array<PetscInt, kMostPoints> rows;
  std::array<PetscInt, kMostPoints> columns;
  if (!map_points<Dimensions>(A->stencil, A->rmap->mapping, row_count, row_points, rows.data()) ||
      !map_points<Dimensions>(A->stencil, A->cmap->mapping, column_count, column_points, columns.data()))
    return {};
  return A->ops->setvalues(A, row_count, rows.data(), column_count, columns.data(), values, A->insertmode);
}

PetscErrorCode MatSetValuesStencil_Graft(Mat A, PetscInt row_count, const MatStencil* rows, PetscInt column_count,
                                         const MatStencil* columns, const PetscScalar* values, InsertMode mode) {
  static constexpr std::array kByDimensions{set_points<1>, set_points<2>, set_points<3>, set_points<4>};
  const bool is_short = least(row_count, column_count) > 0 && greatest(row_count, column_count) <= kMostPoints;
  const bool is_under_way = is_short && is_being_refilled(A) && mode != NOT_SET_VALUES && A->insertmode == mode;
  if (is_under_way && is_in_graft(reinterpret_cast<void*>(A->ops->setvalues)) && A->stencil.dim > 0 &&
      A->ops->setvalueslocal == nullptr && A->rmap->mapping != nullptr && A->cmap->mapping != nullptr) {
    if (const auto code = kByDimensions[A->stencil.dim - 1](A, row_count, rows, column_count, columns, values))
      return *code;
  }
  return original<MatSetValuesStencil_Graft>(A, row_count, rows, column_count, columns, values, mode);
}

}  // namespace

void redirect_stencils() {
  // A debugging PETSc checks the arguments on its way.
  if (PetscDefined(USE_DEBUG) != 0 || options().assembly == false) return;
  GRAFT_REDIRECT(MatSetValuesStencil, MatSetValuesStencil_Graft);
}

}  // namespace graft
