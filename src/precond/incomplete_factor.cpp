#include "precond/incomplete_factor.hpp"

#include "precond/block_diagonal.hpp"

namespace graft {
namespace {

template <class T>
std::vector<T> fetched(const Buffer<T>& buffer) {
  std::vector<T> host(buffer.size());
  device().download(host.data(), buffer.data(), buffer.bytes());
  return host;
}

Buffer<Scalar> gathered(const Buffer<Scalar>& values, const Buffer<Index>& places) {
  Buffer<Scalar> result(places.size());
  device().for_each(static_cast<Index>(places.size()), Pack{places.data(), values.data(), result.data()});
  return result;
}

}  // namespace

IncompleteFactor::Solver::Solver(const Analysis& analysis, const OwnedPattern& pattern,
                                 const std::vector<Index>& b_order, const std::vector<Index>& x_order)
    : triangles(analysis, pattern), link(triangles.upper.by_slots(triangles.lower.slot_of_row())) {
  if (b_order.empty()) return;
  reordered_source = triangles.lower.by_slots(Buffer<Index>(b_order).data());
  reordered_target = triangles.upper.by_slots(Buffer<Index>(x_order).data());
}

const Index* IncompleteFactor::Solver::source() const {
  return reordered_source.size() > 0 ? reordered_source.data() : triangles.lower.row_of_slot();
}

const Index* IncompleteFactor::Solver::target() const {
  return reordered_target.size() > 0 ? reordered_target.data() : triangles.upper.row_of_slot();
}

void IncompleteFactor::Solver::solve(const Scalar* b, Scalar* x) const {
  triangles.lower.substitute({b, source()});
  triangles.upper.substitute({triangles.lower.schedule().result, link.data(), x, target()});
}

std::unique_ptr<IncompleteFactor> IncompleteFactor::analyse(const HostCsr& matrix, FactorPlan plan) {
  std::optional<std::vector<Index>> diagonal = find_diagonal(matrix);
  std::optional<HostPattern> made;
  if (diagonal && !plan.is_plain()) {
    made = factor_pattern(matrix, plan);
    diagonal = find_diagonal(made->view());
  }
  if (!diagonal) return nullptr;
  const HostCsr pattern = made ? made->view() : matrix;
  const Analysis analysis(pattern, std::move(*diagonal));
  if (analysis.is_chain()) return nullptr;
  auto factor = std::make_unique<IncompleteFactor>(std::move(plan), pattern, analysis);
  if (!made) factor->matrix_hash_ = matrix.pattern_hash();
  factor->host_pattern_ = std::move(made);
  return factor;
}

IncompleteFactor::IncompleteFactor(FactorPlan plan, const HostCsr& pattern, const Analysis& analysis)
    : plan_(std::move(plan)),
      pattern_(pattern),
      diagonal_(analysis.diagonal),
      value_(pattern_.column.size()),
      inverse_(diagonal_.size()),
      direct_(analysis, pattern_, plan_.rows, plan_.columns) {}

void IncompleteFactor::load_values(const HostCsr& matrix) {
  const std::uint64_t hash = matrix.pattern_hash();
  if (hash != matrix_hash_) {
    origin_ = factor_origins(pattern().view(), matrix, plan_);
    matrix_hash_ = hash;
  }
  if (origin_.empty()) return device().upload(value_.data(), matrix.value, value_.bytes());
  device().upload(value_.data(), value_.bytes(), [&](void* to, std::size_t offset, std::size_t bytes) {
    auto* value = static_cast<Scalar*>(to);
    const Index* origin = &origin_[offset / sizeof(Scalar)];
    for (std::size_t e = 0; e < bytes / sizeof(Scalar); ++e) {
      value[e] = origin[e] < 0 ? Scalar(0) : matrix.value[origin[e]];
    }
  });
}

std::optional<RefusedPivots> IncompleteFactor::factor(const HostCsr& matrix, PivotRule rule) {
  roots_.reset();
  if (transposed_) transposed_->filled = false;
  load_values(matrix);
  rule.upper_only = plan_.symmetric;
  Triangle& lower = direct_.triangles.lower;
  const auto refused = Buffer<Index>::filled(2, kMaxIndex);
  device().sweep(lower.schedule(),
                 FactorRow{lower.row_of_slot(), lower.slot_of_row(), pattern_.row_start.data(), pattern_.column.data(),
                           diagonal_.data(), value_.data(), inverse_.data(), rule, refused.data()});
  lower.fill(value_.data(), nullptr);
  direct_.triangles.upper.fill(value_.data(), inverse_.data());
  const std::vector<Index> found = fetched(refused);
  if (found[0] == kMaxIndex) return std::nullopt;
  return RefusedPivots{found[0], -found[1]};
}

void IncompleteFactor::solve(const Scalar* b, Scalar* x) const { direct_.solve(b, x); }

void IncompleteFactor::solve_transposed(const Scalar* b, Scalar* x) {
  if (plan_.symmetric) return solve(b, x);
  if (!transposed_) {
    const HostTranspose transpose(pattern().view());
    const HostCsr host{rows(), rows(), 1, transpose.row_start.data(), transpose.column.data()};
    const Analysis analysis(host, find_diagonal(host).value());
    transposed_ = {Solver(analysis, OwnedPattern(host), plan_.columns, plan_.rows), Buffer<Index>(transpose.origin)};
  }
  if (!transposed_->filled) {
    const Buffer<Scalar> values = gathered(value_, transposed_->origin);
    transposed_->solver.triangles.lower.fill(values.data(), inverse_.data());
    transposed_->solver.triangles.upper.fill(values.data(), nullptr);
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
  return roots_.emplace(Roots{Buffer<Scalar>(direct), Buffer<Scalar>(inverse)});
}

void IncompleteFactor::solve_forward(const Scalar* b, Scalar* x) {
  const Scalar* scale = roots().inverse.data();
  const Triangle& lower = direct_.triangles.lower;
  lower.substitute({b, direct_.source(), x, lower.row_of_slot()});
  multiply_pointwise(rows(), scale, x, x);
}

void IncompleteFactor::solve_backward(const Scalar* b, Scalar* x) {
  const Triangle& upper = direct_.triangles.upper;
  Scalar* scaled = direct_.triangles.lower.schedule().result;
  multiply_pointwise(rows(), roots().direct.data(), b, scaled);
  upper.substitute({scaled, upper.row_of_slot(), x, direct_.target()});
}

const HostPattern& IncompleteFactor::pattern() {
  if (host_pattern_) return *host_pattern_;
  const std::vector<Index> row_start = fetched(pattern_.row_start);
  const std::vector<Index> column = fetched(pattern_.column);
  return host_pattern_.emplace(HostPattern{{row_start.begin(), row_start.end()}, {column.begin(), column.end()}});
}

std::vector<Scalar> IncompleteFactor::pivots() const { return fetched(gathered(value_, diagonal_)); }

}  // namespace graft
