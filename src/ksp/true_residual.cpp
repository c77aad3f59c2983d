#include "ksp/true_residual.hpp"

#include <petsc/private/kspimpl.h>

#include "backend/traps.hpp"
#include "petsc/arrays.hpp"
#include "petsc/attachment.hpp"
#include "petsc/type_name.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

// By this factor a residual may exceed what the tolerance promises.
constexpr PetscReal kSlack = 30;
// A smooth solution is far larger than its load, and a sound solve by a preconditioned norm leaves a residual that is
// up to so many times the tolerance.
constexpr PetscReal kSmoothness = 1e4;
// Of the load. A residual above this shows a solution that has blown up along a null vector.
constexpr PetscReal kGross = 1e-2;
// Of the solution: what rounding leaves of a residual at best, and after a long solve.
constexpr PetscReal kRounding = 10 * PETSC_MACHINE_EPSILON;
constexpr PetscReal kDrift = 1000 * PETSC_MACHINE_EPSILON;

// What a solver keeps from one check to the next.
struct Kept {
  static constexpr const char* kName = "GraftTrueResidual";

  OwnedVec work, row_weights;
  std::pair<PetscObjectId, PetscObjectState> weighed{-1, -1};  // the matrix
  bool has_weights = false;
};

// Raises each of `sizes` to the largest magnitude in its row, as far as the matrix stores entries. Collective.
void raise_to_row_sizes(Mat A, PetscReal* sizes) {
  if (A == nullptr) return;
  if (has_type(A, MATNEST)) {
    PetscInt rows = 0;
    PetscInt columns = 0;
    Mat** blocks = nullptr;
    check(MatNestGetSubMats(A, &rows, &columns, &blocks));
    std::vector<IS> fields(static_cast<std::size_t>(rows));
    check(MatNestGetISs(A, fields.data(), nullptr));
    for (PetscInt i = 0; i < rows; ++i) {
      const std::vector<PetscInt> indices = indices_of(fields[i]);
      std::vector<PetscReal> own(indices.size());
      for (PetscInt j = 0; j < columns; ++j) raise_to_row_sizes(blocks[i][j], own.data());
      for (std::size_t k = 0; k < own.size(); ++k) {
        const PetscInt row = indices[k] - A->rmap->rstart;
        if (row >= 0 && row < A->rmap->n) sizes[row] = greatest(sizes[row], own[k]);
      }
    }
  } else if (A->ops->getrowmaxabs != nullptr) {
    const OwnedVec largest = standard_vector(A->rmap);
    check(MatGetRowMaxAbs(A, largest, nullptr));
    const PetscScalar* values = parent_data(largest).array;
    for (PetscInt row = 0; row < A->rmap->n; ++row) sizes[row] = greatest(sizes[row], PetscAbsScalar(values[row]));
  }
}

// Collective. False unless every row has a size.
bool find_row_weights(Mat A, Vec weights) {
  std::vector<PetscReal> sizes(static_cast<std::size_t>(A->rmap->n));
  {
    const OutsideScopes on_host;
    raise_to_row_sizes(A, sizes.data());
  }
  const auto has_size = [](PetscReal size) { return std::isnormal(size); };
  if (!all_ranks(comm_of(A), std::all_of(sizes.begin(), sizes.end(), has_size))) return false;
  leave_scope(weights, Intent::write);
  const OutsideScopes on_host;
  const PetscReal* next = sizes.data();
  for (Vec leaf : leaves_of(weights)) {
    std::generate_n(HostArray(leaf, Intent::write).data(), leaf->map->n, [&] { return 1 / *next++; });
  }
  return true;
}

}  // namespace

TrueResidual::TrueResidual(KSP ksp, StandIn* stand_in, Vec guess) : ksp_(ksp), stand_in_(stand_in), guess_(guess) {
  auto& kept = attached<Kept>(header(ksp), Kept::kName);
  keep_duplicate(ksp->vec_rhs, kept.work);
  work_ = kept.work;
  enter_scope(work_);
  if (stand_in == nullptr) {
    Mat A =
        ksp->pc->mat->ops->getrowmaxabs != nullptr || has_type(ksp->pc->mat, MATNEST) ? ksp->pc->mat : ksp->pc->pmat;
    const std::pair version(header(A)->id, header(A)->state);
    Vec before = kept.row_weights;
    keep_duplicate(ksp->vec_rhs, kept.row_weights);
    if (any_rank(comm_of(ksp), std::exchange(kept.weighed, version) != version || before != kept.row_weights))
      kept.has_weights = find_row_weights(A, kept.row_weights);
    if (kept.has_weights) enter_scope(row_weights_ = kept.row_weights);
  }
  reference_ = norms_of(ksp->vec_rhs);
}

// It overwrites the work vector.
TrueResidual::Norms TrueResidual::norms_of(Vec v) {
  const PetscReal plain = two_norm(v);
  if (stand_in_ == nullptr && row_weights_ == nullptr) return {plain, plain};
  stand_in_ != nullptr ? stand_in_->scale_rows(v, work_) : check(VecPointwiseMult(work_, row_weights_, v));
  return {plain, two_norm(work_)};
}

TrueResidual::Norms TrueResidual::residual_of(Vec x) {
  check(KSP_MatMult(ksp_, ksp_->pc->mat, x, work_));
  check(VecAYPX(work_, -1, ksp_->vec_rhs));
  return norms_of(work_);
}

Grade TrueResidual::grade(Vec x, const Claim& claim) {
  const Norms residual = residual_of(x);
  const PetscReal solution = two_norm(x);
  const Grade by_load = grade(residual, solution, claim);
  if (by_load.excess <= 1 || guess_ == nullptr) return by_load;
  const Norms first = residual_of(std::exchange(guess_, nullptr));
  const NoTraps quietly;
  reference_ = {greatest(reference_.plain, first.plain), greatest(reference_.scaled, first.scaled)};
  return grade(residual, solution, claim);
}

Grade TrueResidual::grade(const Norms& residual, PetscReal solution, const Claim& claim) const {
  const NoTraps quietly;
  if (residual.plain == 0) return {0, true};
  if (!std::isfinite(residual.plain + residual.scaled + solution)) return {infinity(), false};
  const PetscReal load = reference_.scaled;
  const PetscReal reduction = greatest(claim.reduction, claim.absolute > 0 ? claim.absolute / reference_.plain : 0);
  const PetscReal promised = kSlack * reduction;
  const PetscReal lenient = kSmoothness * reduction;

  // An error within the tolerance leaves no more than this. With no sizes of rows, the solution is no measure.
  const bool is_scaled = stand_in_ != nullptr || row_weights_ != nullptr;
  const PetscReal backward =
      is_scaled ? (promised + kDrift) * (solution + load) : (lenient + kSmoothness * kDrift) * load;

  // A solution that has blown up passes that test, so the load has a say too, unless the plain residual is as promised.
  const PetscReal gross = greatest(kGross, claim.test == Claim::Test::program ? lenient : promised) * load;
  const bool is_plainly_small = residual.plain <= promised * reference_.plain;
  PetscReal wanted = is_plainly_small ? backward : least(backward, gross);
  // Another smoother leaves a rougher error, and so a larger residual for the same norm. Iterations make up for that.
  if (claim.test == Claim::Test::preconditioned)
    wanted = least(wanted, greatest(promised * load, kRounding * solution));
  const PetscReal bearable = least(10 * kGross * load, greatest(lenient * load, kDrift * solution));
  const PetscReal tolerable = greatest(wanted, is_plainly_small ? backward : least(backward, bearable));
  return {residual.scaled / wanted, residual.scaled <= tolerable};
}

}  // namespace graft
