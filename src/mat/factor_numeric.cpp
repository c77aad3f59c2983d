// The numeric factorisation, with PETSc's rules for small pivots and shifts.
#include "mat/factor_mat.hpp"
#include "mat/submatrices.hpp"
#include "mat/usage.hpp"

namespace graft {
namespace {

// A little more than makes every row diagonally dominant.
Real ample_shift(const HostCsr& matrix, Real least_shift) {
  Real shift = least_shift;
  for (Index row = 0; row < matrix.rows; ++row) {
    Real lack = 0;
    for (HostIndex e = matrix.row_start[row]; e < matrix.row_start[row + 1]; ++e) {
      lack += matrix.column[e] == row ? -real_part(matrix.value[e]) : magnitude(matrix.value[e]);
    }
    shift = greatest(shift, lack);
  }
  return shift * Real(1.1);
}

// PETSc's own check chooses each next shift. All it needs to hear is that some pivot failed.
void shift_until_factored(Mat F, Mat A, const Csr& matrix, const MatFactorInfo& info, PivotRule rule) {
  constexpr PetscInt kBisections = 5;
  const bool bisects = rule.test == PivotRule::Test::positive;
  FactorShiftCtx search{};
  if (bisects) {
    search.shift_top = ample_shift(host_csr(A), info.zeropivot);
    search.shift_hi = 1;
    search.nshift_max = kBisections;
  }
  // ILU goes on to look for a smaller shift, and ICC takes the first that works.
  const bool refines = bisects && !factor_of(F).is_symmetric();
  for (bool failed = true; failed || (refines && search.nshift < kBisections);) {
    if (failed) {
      check(MatPivotCheck(F, A, &info, &search, 0));
      if (search.shift_amount == rule.shift) {
        throw Error(Cause::wrong_state, "a pivot is still too small with a shift of " + std::to_string(rule.shift) +
                                            ", and this -pc_factor_shift_type tries no larger one");
      }
    } else {
      search.shift_hi = search.shift_fraction;
      search.shift_fraction = (search.shift_lo + search.shift_hi) / 2;
      search.shift_amount = search.shift_fraction * search.shift_top;
      ++search.nshift;
    }
    rule.shift = search.shift_amount;
    failed = factor_of(F).factor(matrix, rule, preconditioner_precision()).has_value();
  }
  check(PetscInfo(A, "The diagonal was shifted by %g, after %" PetscInt_FMT " tries\n", static_cast<double>(rule.shift),
                  search.nshift));
}

// PETSc stops at the first small pivot if failures are errors, and else records the last.
void report_zero_pivot(Mat F, Mat A, MatFactorInfo info, RefusedPivots refused) {
  info.shifttype = static_cast<PetscReal>(MAT_SHIFT_NONE);
  const Index row = A->erroriffailure == PETSC_TRUE ? refused.first : refused.last;
  FactorShiftCtx pivot{};
  pivot.pv = to_petsc(factor_of(F).pivots()[row]);
  check(MatPivotCheck(F, A, &info, &pivot, row));
}

void compute_factor(Mat F, Mat A, const MatFactorInfo& info, const PivotRule& rule) {
  const CsrPattern& pattern = device_factor_of(F)->source.pattern(device(), host_csr(A));
  const Extraction extract = extraction_of(A);
  const Csr matrix{pattern, extract ? extract(pattern) : upload_values(device(), host_csr(A))};
  if (const std::optional<RefusedPivots> refused = factor_of(F).factor(matrix, rule, preconditioner_precision())) {
    if (rule.test == PivotRule::Test::absolute || rule.test == PivotRule::Test::in_blocks) {
      report_zero_pivot(F, A, info, *refused);
    } else {
      shift_until_factored(F, A, matrix, info, rule);
    }
  }
}

}  // namespace

PivotRule rule_from(const MatFactorInfo& info, Index pivot_block, bool symmetric) {
  PivotRule rule;
  const auto shift = static_cast<MatFactorShiftType>(static_cast<int>(info.shifttype));
  if (pivot_block > 1) {
    // PETSc's kernels for blocks differ in this, and those for other sizes shift nothing.
    const bool shifts = pivot_block != 4 || symmetric || shift != MAT_SHIFT_NONE;
    rule.test = PivotRule::Test::in_blocks;
    if (pivot_block <= 7 && shifts) rule.trace_nudge = info.shiftamount * Real(pivot_block == 3 ? 0.333 : 0.25);
    if (pivot_block == 15 && !symmetric) rule.nudge = info.shiftamount;
    return rule;
  }
  rule.tolerance = info.zeropivot;
  rule.nudge = info.shiftamount;
  if (shift == MAT_SHIFT_INBLOCKS) rule.test = PivotRule::Test::nudged;
  if (shift == MAT_SHIFT_NONZERO) rule.test = PivotRule::Test::relative;
  if (shift == MAT_SHIFT_POSITIVE_DEFINITE) rule.test = PivotRule::Test::positive;
  return rule;
}

PetscErrorCode MatFactorNumeric_Graft(Mat F, Mat A, const MatFactorInfo* info) {
  return guarded([&] {
    if (F->factortype == MAT_FACTOR_ICC && pivot_block_of(A) > 1 && !against_stock_factor(F, A).empty()) {
      repeat_symbolic_icc(F, A);
      return check(F->ops->choleskyfactornumeric(F, A, info));
    }
    const ProfilerRange range(device(), "GraftFactor");
    IncompleteFactor& factor = factor_of(F);
    const PivotRule rule = rule_from(*info, factor.pivot_block(), factor.is_symmetric());
    F->assembled = PETSC_FALSE;
    // After a failure that a group takes, the factor is solved with in vain until the host makes it again.
    unless_failed([&] { compute_factor(F, A, *info, rule); }, !device_factor_of(F)->stock_ops);
    install_factor_uses(*F->ops, factor);
    F->assembled = PETSC_TRUE;
  });
}

}  // namespace graft
