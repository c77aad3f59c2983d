// The operations of a Mat that has a DirectFactor.
#include "mat/direct/direct_factor.hpp"
#include "petsc/frames.hpp"
#include "petsc/journal.hpp"
#include "petsc/stopwatch.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

// A KSP reports its own solves, and so does a PC.
void report_bare_solve(Mat F, const DirectFactor& factor, std::int64_t solves) {
  if (Frame::current_phase() != Phase::outside || is_clock_on(Timed::solver) || factor.is_part()) return;
  const SolveTally tally = take_solves(solves, solves);
  if (rank_in(comm_of(F)) != 0) return;
  journal().add(SolveKind{prefix_of(F),
                          "MatSolve",
                          F->factortype == MAT_FACTOR_LU ? "lu" : "cholesky",
                          type_name(F),
                          F->rmap->N,
                          factor.serves() ? Where::device : Where::left_alone,
                          {factor.trouble},
                          factor.serves() ? kDirectSolverName : ""},
                tally);
}

template <class Operand>
PetscErrorCode solve(PetscErrorCode (*by_package)(Mat, Operand, Operand), bool transposed, Mat F, Operand b,
                     Operand x) {
  return guarded([&] {
    DirectFactor& factor = *DirectFactor::of(F);
    std::int64_t solves = 1;
    if constexpr (std::is_same_v<Operand, Mat>) {
      if (F->factorerrortype != MAT_FACTOR_NOERROR) return check(compat::mark_as_failed(x));
      solves = b->cmap->N;
    }
    {
      const Timing solving(Timed::solver);
      if (!factor.solve(F, b, x, transposed)) check(by_package(factor.package(F), b, x));
    }
    report_bare_solve(F, factor, solves);
  });
}

template <class... Arguments>
PetscErrorCode ask_package(const char* what, PetscErrorCode (*function)(Mat, Arguments...), Mat F,
                           std::common_type_t<Arguments>... arguments) {
  return guarded([&] {
    check(function(DirectFactor::of(F)->package(F, {Reason::package_needed, what}), arguments...));
  });
}

PetscErrorCode MatFactorNumeric_Direct(Mat F, Mat A, const MatFactorInfo* info) {
  return guarded([&] {
    const Timing solving(Timed::solver);
    const Timing setting_up(Timed::set_up);
    DirectFactor::of(F)->factor(F, A, *info);
  });
}

PetscErrorCode MatGetInertia_Direct(Mat F, PetscInt* negative, PetscInt* zero, PetscInt* positive) {
  const DirectFactor& factor = *DirectFactor::of(F);
  const std::optional<direct::Inertia>& inertia = factor.facts().inertia;
  // A package's own count goes with its own solutions, but it may have none for a singular matrix.
  if (!inertia || (!factor.serves() && F->factorerrortype == MAT_FACTOR_NOERROR && !has_type(F, "graft")))
    return ask_package("this inertia", MatGetInertia, F, negative, zero, positive);
  for (const auto& [to, count] : {std::pair(negative, inertia->negative), std::pair(zero, inertia->zero),
                                  std::pair(positive, inertia->positive)}) {
    if (to != nullptr) *to = count;
  }
  return PETSC_SUCCESS;
}

PetscErrorCode MatView_Direct(Mat F, PetscViewer viewer) {
  return guarded([&] {
    DirectFactor& factor = *DirectFactor::of(F);
    PetscViewerFormat format = PETSC_VIEWER_DEFAULT;
    check(PetscViewerGetFormat(viewer, &format));
    const bool is_brief = has_type(viewer, PETSCVIEWERASCII) &&
                          (format == PETSC_VIEWER_ASCII_INFO || format == PETSC_VIEWER_ASCII_INFO_DETAIL);
    if (is_brief && (factor.serves() || factor.is_served_as_part())) {
      const bool is_single = factor.facts().needs.precision == Precision::single;
      const char* kind = factor.facts().symmetry == direct::Symmetry::none ? "LU" : "LDL'";
      check(PetscViewerASCIIPrintf(viewer, "served by %s: %s on the device%s, with each solution checked\n",
                                   kDirectSolverName, kind, is_single ? " in single precision" : ""));
      return;
    }
    Mat other = is_brief ? factor.serving_package(F)
                         : factor.package(F, {Reason::package_needed, "a view of the factor's entries"});
    if (other != nullptr && other->ops->view != nullptr) check(other->ops->view(other, viewer));
  });
}

}  // namespace

PetscErrorCode MatGetInfo_DirectFactor(Mat F, MatInfoType kind, MatInfo* info) {
  return guarded([&] {
    DirectFactor& factor = *DirectFactor::of(F);
    if (Mat other = factor.is_served_as_part() ? nullptr : factor.serving_package(F))
      return check(MatGetInfo(other, kind, info));
    const direct::Needs& needs = factor.facts().needs;
    *info = {};
    info->block_size = 1;
    info->memory = static_cast<double>(needs.factor_bytes());
    info->nz_allocated = info->nz_used = static_cast<double>(needs.entries);
    info->fill_ratio_given = info->fill_ratio_needed =
        greatest(1.0, info->nz_used / greatest(1.0, factor.facts().nonzeros));
  });
}

void install_direct_operations(Mat F) {
  _MatOps& ops = *F->ops;
  ops.lufactornumeric = ops.choleskyfactornumeric = MatFactorNumeric_Direct;
  ops.solve = [](Mat of, Vec b, Vec x) { return solve(MatSolve, false, of, b, x); };
  ops.solvetranspose = [](Mat of, Vec b, Vec x) { return solve(MatSolveTranspose, true, of, b, x); };
  ops.matsolve = [](Mat of, Mat B, Mat X) { return solve(MatMatSolve, false, of, B, X); };
  ops.matsolvetranspose = [](Mat of, Mat B, Mat X) { return solve(MatMatSolveTranspose, true, of, B, X); };
  // PETSc builds these from the above.
  ops.solveadd = ops.solvetransposeadd = nullptr;
  ops.getinfo = MatGetInfo_DirectFactor;
  ops.view = MatView_Direct;
  ops.getinertia = MatGetInertia_Direct;
  ops.forwardsolve = [](Mat of, Vec b, Vec x) { return ask_package("MatForwardSolve", MatForwardSolve, of, b, x); };
  ops.backwardsolve = [](Mat of, Vec b, Vec x) { return ask_package("MatBackwardSolve", MatBackwardSolve, of, b, x); };
  ops.mattransposesolve = [](Mat of, Mat B, Mat X) {
    return ask_package("MatMatTransposeSolve", MatMatTransposeSolve, of, B, X);
  };
  ops.solves = [](Mat of, Vecs b, Vecs x) {
    return guarded([&] {
      Mat other = DirectFactor::of(of)->package(of, {Reason::package_needed, "MatSolves"});
      if (other->ops->solves == nullptr) throw Error(Cause::unsupported, "this factor has no MatSolves");
      check(other->ops->solves(other, b, x));
    });
  };
  ops.getdiagonal = [](Mat of, Vec v) { return ask_package("the factor's diagonal", MatGetDiagonal, of, v); };
}

}  // namespace graft
