#include "precond/incomplete_factor.hpp"

#include "sparse/blocks.hpp"
#include "sparse/transpose.hpp"

namespace graft {

Index sweep_block_size(const HostCsr& factors, const FactorPlan& plan) {
  return plan.pivot_block > 1 ? plan.pivot_block : whole_block_size(factors);
}

IncompleteFactor::IncompleteFactor(Device& device, const FactorPlan& plan, CsrPattern pattern, DeviceAnalysis analysis)
    : device_(device),
      symmetric_(plan.symmetric),
      pivots_in_blocks_(plan.pivot_block > 1),
      row_order_(device, plan.rows),
      column_order_(device, plan.columns),
      pattern_(std::move(pattern)),
      value_(device, static_cast<std::size_t>(pattern_.nonzeros)),
      inverse_(device, static_cast<std::size_t>(pattern_.rows)),
      pivoted_order_(device, pivots_in_blocks_ ? inverse_.size() : 0),
      direct_(device, std::move(analysis), pattern_) {
  direct_.set_orders(row_order(), column_order_.data());
  bundle_nodes();
}

// A node's lanes share the updates by one earlier row, which has about half of a mean row above its diagonal.
void IncompleteFactor::bundle_nodes() {
  const Index size = triangles().block_size();
  const Index shift = lane_shift(pattern_.nonzeros / greatest(rows(), 1) / 2 * size * (size > 1 ? kSweepBatch : 1));
  for (const Index slot : triangles().lower.level_start()) level_start_.push_back(slot / size);
  std::vector<Bundle> bundles;
  for (Index level = 0; level + 1 < static_cast<Index>(level_start_.size()); ++level) {
    const Index begin = level_start_[level];
    const Index end = level_start_[level + 1];
    const Index most = Bundle::kLanes >> shift;
    for (Index slot = begin; slot < end; slot += most) {
      bundles.push_back({slot, least(most, end - slot), shift, gate_of(level_start_, 1, level, slot)});
    }
    widest_ = greatest(widest_, ceil_div(end - begin, most));
  }
  bundles_ = Buffer<Bundle>(device_, bundles);
}

void IncompleteFactor::load_values(const Csr& matrix) {
  if (matrix.pattern.rows != rows()) throw Error(Cause::bad_size, "the matrix has another size than its factors");
  if (matrix.pattern.column == pattern_.column) {
    return device_.copy(value_.data(), matrix.values->data(), value_.bytes(), Direction::within_device);
  }
  device_.for_each(rows(), LoadFactorRow{matrix.view(), pattern_.view(), row_order_.data(), column_order_.data(),
                                         symmetric_, value_.data()});
}

std::optional<RefusedPivots> IncompleteFactor::factor(const Csr& matrix, PivotRule rule, Precision precision) {
  roots_.reset();
  if (transposed_) transposed_->filled = false;
  precision_ = precision;
  load_values(matrix);
  if (pivots_in_blocks_ && row_order_.size() > 0) {
    device_.copy(pivoted_order_.data(), row_order_.data(), row_order_.bytes(), Direction::within_device);
  } else if (pivots_in_blocks_) {
    device_.for_each(rows(), Enumerate{pivoted_order_.data()});
  }
  rule.upper_only = symmetric_;
  const Triangle& lower = triangles().lower;
  const Schedule by_nodes{
      level_start_.back(), lower.schedule().levels, static_cast<Index>(bundles_.size()), widest_, level_start_.data(),
      bundles_.data(),     lower.schedule().result};
  const auto refused = Buffer<Index>::filled(device_, 2, kMaxIndex);
  device_.sweep(by_nodes, FactorNode{lower.block_size(), lower.row_of_slot(), lower.slot_of_row(),
                                     pattern_.row_start->data(), pattern_.column->data(), triangles().diagonal.data(),
                                     value_.data(), inverse_.data(), pivoted_order_.data(), rule, refused.data()});
  direct_.fill(value_.data(), inverse_.data(), Side::upper, precision);
  const std::vector<Index> found = refused.fetch();
  if (found[0] == kMaxIndex) return std::nullopt;
  return RefusedPivots{found[0], -found[1]};
}

void IncompleteFactor::solve(const Scalar* b, Scalar* x) const { direct_.solve(b, x); }

void IncompleteFactor::solve_transposed(const Scalar* b, Scalar* x) {
  if (symmetric_) return solve(b, x);
  if (!transposed_) {
    Transposition transposition(device_, pattern_);
    const HostPattern host = download(device_, transposition.pattern);
    const Index size = triangles().block_size();
    const Analysis analysis(host.view(), size, find_diagonal(host.view(), size).value());
    transposed_.emplace(Transposed{TriangularSolver(device_, upload(device_, analysis), transposition.pattern),
                                   std::move(transposition.origin)});
  }
  if (!transposed_->filled) {
    const Buffer<Scalar> values = gather(device_, value_.data(), transposed_->origin);
    transposed_->solver.set_orders(column_order_.data(), row_order());
    transposed_->solver.fill(values.data(), inverse_.data(), Side::lower, precision_);
    transposed_->filled = true;
  }
  transposed_->solver.solve(b, x);
}

const IncompleteFactor::Roots& IncompleteFactor::roots() {
  if (roots_) return *roots_;
  std::vector<Scalar> direct = pivots();
  std::vector<Scalar> inverse(direct.size());
  for (std::size_t i = 0; i < direct.size(); ++i) {
    const Real pivot = real_part(direct[i]);
    if (direct[i] != Scalar(pivot) || pivot < 0) {
      throw Error(Cause::unsupported,
                  "half a solve needs real pivots that are not negative, unlike that of row " + std::to_string(i));
    }
    direct[i] = std::sqrt(pivot);
    inverse[i] = 1 / std::sqrt(pivot);
  }
  return roots_.emplace(Roots{Buffer<Scalar>(device_, direct), Buffer<Scalar>(device_, inverse)});
}

void IncompleteFactor::solve_forward(const Scalar* b, Scalar* x) {
  const Buffer<Scalar> between(device_, inverse_.size(), Reuse::likely);
  direct_.solve_lower(b, between.data());
  pivots_in_blocks_ ? direct_.divide_by_blocks(between.data(), x)
                    : multiply_pointwise(device_, rows(), roots().inverse.data(), between.data(), x);
}

void IncompleteFactor::solve_backward(const Scalar* b, Scalar* x) {
  if (pivots_in_blocks_) return direct_.solve_divided(b, x);
  const Buffer<Scalar> between(device_, inverse_.size(), Reuse::likely);
  multiply_pointwise(device_, rows(), roots().direct.data(), b, between.data());
  direct_.solve_upper(between.data(), x);
}

std::vector<Scalar> IncompleteFactor::pivots() const {
  const Buffer<Scalar> diagonal(device_, inverse_.size());
  device_.for_each(rows(), CsrDiagonal{pattern_.view(value_.data()), diagonal.data()});
  return diagonal.fetch();
}

}  // namespace graft
