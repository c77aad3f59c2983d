#include "mat/product_plan.hpp"

#include "mat/types.hpp"
#include "sparse/sparse_product.hpp"

namespace graft {
namespace {

// The square of a symmetric matrix needs no transpose.
MatProductType work_of(const Factors& factors) {
  const bool square = factors.A == factors.B && factors.A->symmetric == PETSC_BOOL3_TRUE;
  return factors.type == MATPRODUCT_AtB && square ? MATPRODUCT_AB : factors.type;
}

Index longest_row(const HostCsr& host) {
  Index longest = 0;
  for (Index row = 0; row < host.rows; ++row) longest = greatest(longest, host.length(row));
  return longest;
}

bool has_long_column(const HostCsr& host) {
  std::vector<Index> length(static_cast<std::size_t>(host.columns));
  return std::any_of(host.column, host.column + host.nonzeros(),
                     [&](HostIndex column) { return ++length[column] > kLongestFactorRow; });
}

// A factor that is only that gets no format and no lasting copy.
const DeviceCopies* warm_copies(Mat A) {
  return is_sequential_graft(A) && state_of(A).copies.is_warm(A) ? &state_of(A).copies : nullptr;
}

DevicePattern pattern_of(Mat A) {
  const DeviceCopies* copies = warm_copies(A);
  return copies != nullptr ? copies->pattern() : DevicePattern::upload(host_pattern(A));
}

SharedValues values_of(Mat A) {
  const DeviceCopies* copies = warm_copies(A);
  return copies != nullptr ? copies->values() : upload_values(host_csr(A));
}

}  // namespace

bool Factors::suit_device() const {
  constexpr std::int64_t kFewestNonzeros = 4096;
  const HostCsr a = host_pattern(A);
  const HostCsr b = host_pattern(B);
  if (std::int64_t{a.nonzeros()} + b.nonzeros() < kFewestNonzeros) return false;
  if (greatest(longest_row(a), longest_row(b)) > kLongestFactorRow) return false;
  return work_of(*this) == MATPRODUCT_AB || !has_long_column(type == MATPRODUCT_AtB ? a : b);
}

ProductPlan::Key ProductPlan::key_of(const Factors& factors) {
  Key key{work_of(factors)};
  std::size_t next = 1;
  for (Mat factor : {factors.A, factors.B}) {
    key[next++] = header(factor)->id;
    key[next++] = factor->nonzerostate;
    key[next++] = factor->cmap->n;
    key[next++] = host_pattern(factor).nonzeros();
  }
  return key;
}

ProductPlan::ProductPlan(const Factors& factors) : key_(key_of(factors)), b_(pattern_of(factors.B)) {
  const MatProductType work = work_of(factors);
  if (work != MATPRODUCT_AtB) {
    a_ = factors.A == factors.B ? b_ : pattern_of(factors.A);
    result_ = ab_ = product_pattern(host_pattern(factors.A).row_start, a_, b_);
  }
  if (work == MATPRODUCT_AB) return;
  const HostCsr source = host_pattern(work == MATPRODUCT_AtB ? factors.A : factors.B);
  const HostTranspose transpose(source);
  transpose_ =
      DevicePattern::upload({source.columns, source.rows, 1, transpose.row_start.data(), transpose.column.data()});
  origin_ = Buffer<Index>(transpose.origin);
  result_ = product_pattern(transpose.row_start.data(), transpose_, work == MATPRODUCT_AtB ? b_ : ab_);
}

bool ProductPlan::serves(const Factors& factors) const { return key_ == key_of(factors); }

void ProductPlan::widen_to(const HostCsr& result) {
  std::vector<Index> start(static_cast<std::size_t>(result_.rows) + 1);
  std::vector<Index> column(static_cast<std::size_t>(result_.nonzeros));
  device().download(start.data(), result_.row_start->data(), result_.row_start->bytes());
  device().download(column.data(), result_.column->data(), result_.column->bytes());
  bool covered = result.rows == result_.rows && result.columns == result_.columns;
  for (Index row = 0; covered && row < result.rows; ++row) {
    covered = std::includes(result.column + result.row_start[row], result.column + result.row_start[row + 1],
                            column.begin() + start[row], column.begin() + start[row + 1]);
  }
  if (!covered) {
    throw Error(Cause::wrong_state,
                "a reused product lacks entries that its factors now give; make it anew with MAT_INITIAL_MATRIX");
  }
  if (result.nonzeros() != result_.nonzeros) result_ = DevicePattern::upload(result);
}

Buffer<Scalar> ProductPlan::values(const Factors& factors) const {
  const MatProductType work = work_of(factors);
  const SharedValues a = values_of(factors.A);
  const SharedValues b = factors.A == factors.B ? a : values_of(factors.B);
  if (work == MATPRODUCT_AB) return product_values(a_.view(a->data()), b_.view(b->data()), result_);

  const Buffer<Scalar> transposed(origin_.size());
  const Scalar* source = (work == MATPRODUCT_AtB ? a : b)->data();
  device().for_each(transpose_.nonzeros, MoveEntries{source, {0, 1, origin_.data()}, transposed.data(), {}});
  if (work == MATPRODUCT_AtB) return product_values(transpose_.view(transposed.data()), b_.view(b->data()), result_);

  const Buffer<Scalar> ab = product_values(a_.view(a->data()), b_.view(b->data()), ab_);
  return product_values(transpose_.view(transposed.data()), ab_.view(ab.data()), result_);
}

}  // namespace graft
