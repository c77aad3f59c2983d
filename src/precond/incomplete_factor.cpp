#include "precond/incomplete_factor.hpp"

#include "precond/block_diagonal.hpp"
#include "sparse/transpose.hpp"

namespace graft {

IncompleteFactor::Solver::Solver(Device& device, DeviceAnalysis& analysis, const CsrPattern& pattern,
                                 const Buffer<Index>& b_order, const Buffer<Index>& x_order)
    : triangles(device, analysis, pattern), link(triangles.upper.by_slots(triangles.lower.slot_of_row())) {
  if (b_order.size() == 0) return;
  reordered_source = triangles.lower.by_slots(b_order.data());
  reordered_target = triangles.upper.by_slots(x_order.data());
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

std::unique_ptr<IncompleteFactor> IncompleteFactor::analyse(Device& device, RepeatedUpload& source,
                                                            const HostCsr& on_host, const FactorPlan& plan) {
  std::optional<std::vector<Index>> diagonal = find_diagonal(on_host);
  std::optional<HostPattern> made;
  if (diagonal && !plan.is_plain()) {
    made = factor_pattern(on_host, plan);
    diagonal = find_diagonal(made->view());
  }
  if (!diagonal) return nullptr;
  const Analysis analysis(made ? made->view() : on_host, std::move(*diagonal));
  if (analysis.is_chain()) return nullptr;
  return std::make_unique<IncompleteFactor>(
      device, plan, made ? upload_pattern(device, made->view()) : source.pattern(device, on_host),
      upload(device, analysis));
}

IncompleteFactor::IncompleteFactor(Device& device, const FactorPlan& plan, CsrPattern pattern, DeviceAnalysis analysis)
    : device_(device),
      symmetric_(plan.symmetric),
      row_order_(device, plan.rows),
      column_order_(device, plan.columns),
      pattern_(std::move(pattern)),
      diagonal_(std::move(analysis.diagonal)),
      value_(device, static_cast<std::size_t>(pattern_.nonzeros)),
      inverse_(device, diagonal_.size()),
      direct_(device, analysis, pattern_, row_order_, column_order_) {}

void IncompleteFactor::load_values(const Csr& matrix) {
  if (matrix.pattern.rows != rows()) throw Error(Cause::bad_size, "the matrix has another size than its factors");
  if (matrix.pattern.column == pattern_.column) {
    return device_.copy(value_.data(), matrix.values->data(), value_.bytes(), Direction::within_device);
  }
  device_.for_each(rows(), LoadFactorRow{matrix.view(), pattern_.view(), row_order_.data(), column_order_.data(),
                                         symmetric_, value_.data()});
}

std::optional<RefusedPivots> IncompleteFactor::factor(const Csr& matrix, PivotRule rule) {
  roots_.reset();
  if (transposed_) transposed_->filled = false;
  load_values(matrix);
  rule.upper_only = symmetric_;
  Triangle& lower = direct_.triangles.lower;
  const auto refused = Buffer<Index>::filled(device_, 2, kMaxIndex);
  device_.sweep(lower.schedule(),
                FactorRow{lower.row_of_slot(), lower.slot_of_row(), pattern_.row_start->data(), pattern_.column->data(),
                          diagonal_.data(), value_.data(), inverse_.data(), rule, refused.data()});
  lower.fill(value_.data(), nullptr);
  direct_.triangles.upper.fill(value_.data(), inverse_.data());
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
    DeviceAnalysis analysis = upload(device_, Analysis(host.view(), find_diagonal(host.view()).value()));
    transposed_.emplace(Transposed{Solver(device_, analysis, transposition.pattern, column_order_, row_order_),
                                   std::move(transposition.origin)});
  }
  if (!transposed_->filled) {
    const Buffer<Scalar> values = gather(device_, value_.data(), transposed_->origin);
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
  return roots_.emplace(Roots{Buffer<Scalar>(device_, direct), Buffer<Scalar>(device_, inverse)});
}

void IncompleteFactor::solve_forward(const Scalar* b, Scalar* x) {
  const Scalar* scale = roots().inverse.data();
  const Triangle& lower = direct_.triangles.lower;
  lower.substitute({b, direct_.source(), x, lower.row_of_slot()});
  multiply_pointwise(device_, rows(), scale, x, x);
}

void IncompleteFactor::solve_backward(const Scalar* b, Scalar* x) {
  const Triangle& upper = direct_.triangles.upper;
  Scalar* scaled = direct_.triangles.lower.schedule().result;
  multiply_pointwise(device_, rows(), roots().direct.data(), b, scaled);
  upper.substitute({scaled, upper.row_of_slot(), x, direct_.target()});
}

std::vector<Scalar> IncompleteFactor::pivots() const { return gather(device_, value_.data(), diagonal_).fetch(); }

}  // namespace graft
