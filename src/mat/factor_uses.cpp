// Solves with a factor, and queries about it. PETSc builds MatSolveAdd from these.
#include "mat/factor_mat.hpp"
#include "petsc/type_name.hpp"
#include "vec/call.hpp"

namespace graft {
namespace {

IncompleteFactor& finished(Mat F) {
  if (F->assembled == PETSC_FALSE) throw Error(Cause::wrong_state, "the numeric factorization has not been done");
  return factor_of(F);
}

template <class Method>
PetscErrorCode solve_with(const char* name, Method method, double triangles, Mat F, Vec b, Vec x) {
  return device_call(name,
                     [&](Call& call) {
                       const ProfilerRange range(device(), name);
                       IncompleteFactor& factor = finished(F);
                       const Scalar* from = call.direct(b, factor.rows(), Intent::read);
                       (factor.*method)(from, call.direct(x, factor.rows(), Intent::write));
                       check(PetscLogFlops(triangles * factor.nonzeros() - (triangles - 1) * factor.rows()));
                     },
                     {name, __FILE__, __LINE__});
}

// A PETSc that was built for a GPU would convert the matrices to its own dense type.
template <auto Solve>
PetscErrorCode MatMatSolve_GraftFactor(Mat F, Mat B, Mat X) {
  return guarded([&] {
    if (F->factorerrortype != MAT_FACTOR_NOERROR) return check(compat::mark_as_failed(X));
    for (PetscInt j = 0; j < B->cmap->N; ++j) {
      Vec b = nullptr;
      Vec x = nullptr;
      check(MatDenseGetColumnVecRead(B, j, &b));
      check(MatDenseGetColumnVecWrite(X, j, &x));
      const PetscErrorCode code = (F->ops[0].*Solve)(F, b, x);
      check(MatDenseRestoreColumnVecWrite(X, j, &x));
      check(MatDenseRestoreColumnVecRead(B, j, &b));
      check(code);
    }
  });
}

PetscErrorCode MatGetDiagonal_GraftFactor(Mat F, Vec v) {
  return device_call("MatGetDiagonal", [&](Call& call) {
    const std::vector<Scalar> pivots = finished(F).pivots();
    device().upload(call.direct(v, F->rmap->n, Intent::write), pivots.data(), pivots.size() * sizeof(Scalar));
  });
}

PetscErrorCode MatGetInertia_GraftFactor(Mat F, PetscInt* negative, PetscInt* zero, PetscInt* positive) {
  return guarded([&] {
    const std::vector<Scalar> pivots = finished(F).pivots();
    const auto below = std::count_if(pivots.begin(), pivots.end(), [](Scalar p) { return real_part(p) < 0; });
    const auto above = std::count_if(pivots.begin(), pivots.end(), [](Scalar p) { return real_part(p) > 0; });
    if (negative != nullptr) *negative = static_cast<PetscInt>(below);
    if (positive != nullptr) *positive = static_cast<PetscInt>(above);
    if (zero != nullptr) *zero = F->rmap->n - static_cast<PetscInt>(below + above);
  });
}

// PETSc lets only the brief text formats view a factor.
PetscErrorCode MatView_GraftFactor(Mat F, PetscViewer viewer) {
  return guarded([&] {
    const Triangles& triangles = factor_of(F).triangles();
    if (device_factor_of(F)->stock_ops) {
      if (has_type(F, MATSEQAIJ)) {
        check(PetscViewerASCIIPrintf(viewer, "not using I-node routines\n"));
      } else if (compat::kViewsBlockSize) {
        check(PetscViewerASCIIPrintf(viewer, "  block size is %d\n", factor_of(F).pivot_block()));
      }
      return;
    }
    check(PetscViewerASCIIPrintf(viewer, "solved on the device, in %d and %d levels\n",
                                 triangles.lower.schedule().levels, triangles.upper.schedule().levels));
  });
}

}  // namespace

PetscErrorCode MatGetInfo_GraftFactor(Mat F, MatInfoType /*kind*/, MatInfo* info) {
  *info = F->info;
  info->block_size = 1;
  if (device_factor_of(F) == nullptr) return PETSC_SUCCESS;
  const IncompleteFactor& factor = factor_of(F);
  const double nonzeros = factor.nonzeros();
  const double size = factor.pivot_block();
  info->block_size = size * size;
  info->nz_used = info->nz_allocated = factor.is_symmetric() ? (nonzeros + factor.rows() * size) / 2 : nonzeros;
  return PETSC_SUCCESS;
}

void install_factor_uses(_MatOps& ops, const IncompleteFactor& factor) {
  using Factor = IncompleteFactor;
  ops.solve = [](Mat F, Vec b, Vec x) { return solve_with("MatSolve", &Factor::solve, 2, F, b, x); };
  ops.solvetranspose = [](Mat F, Vec b, Vec x) {
    return solve_with("MatSolveTranspose", &Factor::solve_transposed, 2, F, b, x);
  };
  ops.matsolve = MatMatSolve_GraftFactor<&_MatOps::solve>;
  ops.matsolvetranspose = MatMatSolve_GraftFactor<&_MatOps::solvetranspose>;
  if (factor.pivot_block() == 1) ops.getdiagonal = MatGetDiagonal_GraftFactor;
  ops.view = MatView_GraftFactor;
  if (!factor.is_symmetric()) return;
  ops.forwardsolve = [](Mat F, Vec b, Vec x) {
    return solve_with("MatForwardSolve", &Factor::solve_forward, 1, F, b, x);
  };
  ops.backwardsolve = [](Mat F, Vec b, Vec x) {
    return solve_with("MatBackwardSolve", &Factor::solve_backward, 1, F, b, x);
  };
  if (factor.pivot_block() == 1) ops.getinertia = MatGetInertia_GraftFactor;
}

}  // namespace graft
