#include "mat/direct/direct_factor.hpp"

#include "mat/dense/dense.hpp"
#include "mat/types.hpp"
#include "petsc/arrays.hpp"
#include "petsc/type_name.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

// Calls solve(first, count) for all columns, while it returns true. A batch that the device has no room for is halved.
template <class Solve>
bool in_batches(Index columns, Index most, Solve solve) {
  for (Index first = 0; first < columns;) {
    const Index count = ceil_div(columns - first, ceil_div(columns - first, most));
    try {
      if (!solve(first, count)) return false;
      first += count;
    } catch (const Error& failure) {
      if (failure.cause() != Cause::out_of_memory || count == 1) throw;
      most = count / 2;
    }
  }
  return true;
}

}  // namespace

void DirectFactor::remember(IS rows, IS columns, const MatFactorInfo& info) {
  row_order_ = referenced<ISDestroy>(rows);
  column_order_ = referenced<ISDestroy>(columns);
  info_ = info;
}

void DirectFactor::begin(Mat F) {
  package_ = {};
  copy_ = {};
  facts_ = {};
  trouble = {};
  failures_ = 0;
  package_is_current_ = is_served_as_part_ = false;
  check(PetscLayoutSetUp(F->rmap));
  check(PetscLayoutSetUp(F->cmap));
  F->assembled = PETSC_FALSE;
  install_direct_operations(F);
}

void DirectFactor::forget(const Blocker& why) {
  solver_.reset();
  package_ = {};
  copy_ = {};
  facts_ = {};
  is_part_ = false;
  trouble = why;
}

Blocker DirectFactor::objection_to(const DirectFacts& facts) const {
  if (facts.outcome == direct::Outcome::failed) return {Reason::direct_solver_failed, "it has found no stable pivots"};
  if (facts.null_pivots != 0) return {Reason::direct_solver_failed, "the matrix is singular, or nearly so"};
  return {};
}

// Makes trouble of the work's blocker or failure, and returns whether it had none.
template <class Work>
bool DirectFactor::attempt(Work work) {
  if (trouble) return false;
  try {
    trouble = work();
  } catch (const Error& failure) {
    if (!failure.has_remedy_on_host()) throw;
    trouble = Blocker::from(failure);
  }
  return !trouble;
}

void DirectFactor::predict_needs(Mat A) {
  // The numeric factorisation will meet any failure again.
  attempt([&] {
    facts_.needs = solver().take_values(declared_symmetry(A));
    return Blocker();
  });
  if (std::exchange(trouble, {})) solver().release();
}

void DirectFactor::factor(Mat F, Mat A, const MatFactorInfo& info) {
  // Values that have failed this often are likely to be followed by more of their kind.
  constexpr int kMostFailures = 2;
  const OutsideScopes on_host;
  info_ = info;
  serial_ = ++serials_;
  failures_ = trouble ? failures_ + 1 : 0;
  if (failures_ < kMostFailures || !stands_in()) trouble = {};
  facts_ = {};
  package_is_current_ = is_served_as_part_ = false;
  F->factorerrortype = MAT_FACTOR_NOERROR;
  if (is_part_) return keep_part(F, A);
  if (!stands_in()) solver().read(A);
  if (factor_on_device(F, A)) {
    package_ = {};
    copy_ = {};
  } else {
    factor_by_package(F, stands_in() ? A : nullptr);
  }
}

bool DirectFactor::factor_on_device(Mat F, Mat A) {
  raises_errors_ = A->erroriffailure == PETSC_TRUE;
  F->assembled = PETSC_TRUE;
  return attempt([&] {
    if (stands_in()) solver().read(A);
    if (Blocker found = objection()) return found;
    solver().take_values(declared_symmetry(A));
    if (stands_in() && !solver().start()) return Blocker{Reason::host_back_end, "with a direct solver"};
    facts_ = solver().factor(factor_type_ == MAT_FACTOR_CHOLESKY);
    return objection_to(facts_);
  });
}

void DirectFactor::keep_part(Mat F, Mat A) {
  raises_errors_ = A->erroriffailure == PETSC_TRUE;
  F->assembled = PETSC_TRUE;
  attempt([&] {
    solver().read(A);
    return objection();
  });
  // One rank may ask a factor questions by itself, and a parallel one could not begin then.
  if (trouble || size_of(comm_) > 1 || !may_wait(A)) return factor_by_package(F, A);
  source_ = watch(attached<std::shared_ptr<Mat>>(header(A), "GraftSource"), A);
  source_version_ = state_of(A).copies.version(A);
}

Mat DirectFactor::unchanged_source() const {
  Mat A = if_alive(source_);
  return A != nullptr && is_adoptable(A) && state_of(A).copies.version(A) == source_version_ ? A : nullptr;
}

void DirectFactor::note_share_of(const DirectFacts& whole) {
  facts_.symmetry = whole.symmetry;
  facts_.nonzeros = rows().csr().nonzeros();
  const double share = facts_.nonzeros / greatest(1.0, whole.nonzeros);
  facts_.needs.entries = static_cast<std::size_t>(share * static_cast<double>(whole.needs.entries));
  facts_.needs.precision = whole.needs.precision;
  is_served_as_part_ = true;
}

Mat DirectFactor::serving_package(Mat F) {
  if (is_part_ && F->assembled == PETSC_TRUE) return package(F);
  return trouble ? static_cast<Mat>(package_) : nullptr;
}

// Null stands for the copy of the values.
void DirectFactor::factor_by_package(Mat F, Mat A) {
  const OutsideScopes on_host;
  const bool is_copy = A == nullptr;
  solver().release();
  if (is_copy || copy_ != nullptr) package_ = {};
  copy_ = is_copy ? rows().to_matrix(stands_in()) : OwnedMat();
  if (is_copy) check(MatSetErrorIfFailure(A = copy_, raises_errors_ ? PETSC_TRUE : PETSC_FALSE));
  if (package_ == nullptr) {
    const GettingPackage itself;
    OwnedMat made = get_package(A);
    if (made == nullptr) {
      if (trouble.reason != Reason::direct_solver_failed || raises_errors_ || facts_.null_pivots == 0)
        throw Error(Cause::unsupported, trouble.text() + "; and this PETSc has no other solver for such a matrix");
      F->factorerrortype = MAT_FACTOR_NUMERIC_ZEROPIVOT;
      return;
    }
    Mat other = made;
    check(MatSetOptionsPrefix(other, header(F)->prefix));
    const bool lacks_order = !stands_in() || is_deferred(row_order_);
    Handle<IS, ISDestroy> own_rows;
    Handle<IS, ISDestroy> own_columns;
    if (lacks_order && other->canuseordering == PETSC_TRUE)
      check(MatGetOrdering(A, other->preferredordering[other->factortype], own_rows.out(), own_columns.out()));
    IS row_order = lacks_order ? own_rows : row_order_;
    check(other->factortype == MAT_FACTOR_LU
              ? MatLUFactorSymbolic(other, A, row_order, lacks_order ? own_columns : column_order_, &info_)
              : MatCholeskyFactorSymbolic(other, A, row_order, &info_));
    package_ = std::move(made);
  }
  Mat other = package_;
  if (other->factorerrortype == MAT_FACTOR_NUMERIC_ZEROPIVOT) check(MatFactorClearError(other));
  if (other->factorerrortype == MAT_FACTOR_NOERROR)
    check((other->factortype == MAT_FACTOR_LU ? MatLUFactorNumeric : MatCholeskyFactorNumeric)(other, A, &info_));
  package_is_current_ = true;
  F->factorerrortype = other->factorerrortype;
  F->factorerror_zeropivot_row = other->factorerror_zeropivot_row;
  F->factorerror_zeropivot_value = other->factorerror_zeropivot_value;
}

Mat DirectFactor::package(Mat F, const Blocker& why) {
  if (F->assembled == PETSC_FALSE) throw Error(Cause::wrong_state, "the numeric factorization has not been done");
  if (!trouble) trouble = why;
  if (!package_is_current_) factor_by_package(F, unchanged_source());
  if (package_ == nullptr) throw Error(Cause::wrong_state, "the factorization has failed: " + trouble.text());
  return package_;
}

// solve() returns whether its solutions have passed their check.
template <class Solve>
bool DirectFactor::attempt_solve(bool are_operands_fit, Solve solve) {
  const auto checked = [&]() -> Blocker {
    if (Blocker found = objection()) return found;
    if (any_rank(comm_, !are_operands_fit))
      return {Reason::package_needed, "right-hand sides that are sparse, or spread in another way than the matrix"};
    return solve() ? Blocker() : Blocker{Reason::direct_solver_failed, "a solution has failed its check"};
  };
  return serves() && attempt(checked);
}

bool DirectFactor::solve(Mat F, Vec b, Vec x, bool transposed) {
  return attempt_solve(b->map->n == F->rmap->n && x->map->n == F->rmap->n, [&] {
    if (size_of(comm_) == 1 && is_named(b) && is_named(x))
      return solver().solve(state_of(b)->span, state_of(x)->span, transposed);
    const HostArray given(b, Intent::read);
    const HostArray found(x, Intent::write);
    return solver().solve({scalars(given.data()), 0}, {scalars(found.data()), 0}, 1, transposed);
  });
}

bool DirectFactor::solve(Mat F, Mat B, Mat X, bool transposed) {
  if (B == X && serves()) {
    // The package must still find B as it was if a later column fails.
    OwnedMat kept;
    check(MatDuplicate(B, MAT_COPY_VALUES, kept.out()));
    if (solve(F, kept, X, transposed)) return true;
    check(MatCopy(kept, B, SAME_NONZERO_PATTERN));
    return false;
  }
  const auto is_fit = [&](Mat M) {
    return composed(header(M), "MatDenseGetLDA_C") != nullptr && M->rmap->n == F->rmap->n;
  };
  return attempt_solve(is_fit(B) && is_fit(X), [&] {
    const auto columns = static_cast<Index>(B->cmap->N);
    if (size_of(comm_) == 1 && is_dense_graft(B) && is_dense_graft(X)) {
      const DenseAccess b(B, Intent::read);
      DenseAccess x(X, Intent::write);
      const bool passes = in_batches(columns, facts_.needs.columns_at_once, [&](Index first, Index count) {
        return solver().solve_on_device({b.column(first), b.ld()}, {x.column(first), x.ld()}, count, transposed);
      });
      x.finish();
      return passes;
    }
    PetscInt ld_b = 0;
    PetscInt ld_x = 0;
    check(MatDenseGetLDA(B, &ld_b));
    check(MatDenseGetLDA(X, &ld_x));
    const HostArray given(B, Intent::read);
    const HostArray found(X, Intent::write);
    const direct::Columns<const Scalar> b{scalars(given.data()), ld_b};
    const direct::Columns<Scalar> x{scalars(found.data()), ld_x};
    return in_batches(columns, facts_.needs.columns_at_once, [&](Index first, Index count) {
      return solver().solve(b.from(first), x.from(first), count, transposed);
    });
  });
}

}  // namespace graft
