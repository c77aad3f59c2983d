#include "precond/triangular_solver.hpp"

namespace graft {

TriangularSolver::TriangularSolver(Device& device, DeviceAnalysis analysis, const CsrPattern& pattern)
    : triangles_(device, std::move(analysis), pattern) {
  if (has_blocks()) {
    divided_ = Buffer<Scalar>(device, static_cast<std::size_t>(pattern.rows));
  } else {
    link_ = triangles_.upper.by_slots(triangles_.lower.slot_of_row());
  }
}

void TriangularSolver::set_orders(const Index* in_b, const Index* in_x) {
  in_b_ = in_b;
  if (in_b != nullptr && !has_blocks()) source_ = triangles_.lower.by_slots(in_b);
  if (in_x != nullptr) target_ = triangles_.upper.by_slots(in_x);
}

// With its rows divided by their diagonal block, a node's rows do not wait for each other.
void TriangularSolver::fill(const Scalar* values, const Scalar* reciprocals, Side with_diagonal, Precision precision) {
  Device& device = triangles_.device;
  for (const Side side : {Side::lower, Side::upper}) {
    const bool is_lower = side == Side::lower;
    Triangle& triangle = is_lower ? triangles_.lower : triangles_.upper;
    if (!has_blocks()) {
      triangle.fill(values, side == with_diagonal ? reciprocals : nullptr, precision);
      continue;
    }
    Buffer<Scalar> inverses = triangles_.inverse_blocks(values, {is_lower, side == with_diagonal, !is_lower}, nullptr);
    triangle.fill(values, inverses.data(), precision);
    (is_lower ? lower_inverses_ : upper_inverses_)
        .emplace(device, triangles_.block_size(), std::move(inverses), precision);
  }
}

void TriangularSolver::solve(const Scalar* b, Scalar* x) const {
  const Triangle& lower = triangles_.lower;
  const Triangle& upper = triangles_.upper;
  solve_lower(b, nullptr);
  if (!has_blocks()) {
    return upper.substitute(
        {lower.schedule().result, link_.data(), x, target_.size() > 0 ? target_.data() : upper.row_of_slot()});
  }
  upper_inverses_.value().multiply(lower.schedule().result, lower.slot_of_row(), divided_.data());
  solve_divided(divided_.data(), x);
}

void TriangularSolver::solve_lower(const Scalar* b, Scalar* between) const {
  const Triangle& lower = triangles_.lower;
  if (has_blocks()) lower_inverses_.value().multiply(b, in_b_, divided_.data());
  lower.substitute({has_blocks() ? divided_.data() : b, source_.size() > 0 ? source_.data() : lower.row_of_slot(),
                    between, between != nullptr ? lower.row_of_slot() : nullptr});
}

void TriangularSolver::solve_upper(const Scalar* between, Scalar* x) const {
  if (has_blocks()) divide_by_blocks(between, divided_.data());
  solve_divided(has_blocks() ? divided_.data() : between, x);
}

void TriangularSolver::divide_by_blocks(const Scalar* between, Scalar* divided) const {
  upper_inverses_.value().multiply(between, divided);
}

void TriangularSolver::solve_divided(const Scalar* divided, Scalar* x) const {
  const Triangle& upper = triangles_.upper;
  upper.substitute({divided, upper.row_of_slot(), x, target_.size() > 0 ? target_.data() : upper.row_of_slot()});
}

}  // namespace graft
