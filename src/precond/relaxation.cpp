#include "precond/relaxation.hpp"

namespace graft {
namespace {

// Appends the rows of one block, multiplied by the inverse of its diagonal block.
void scale_block(const HostCsr& matrix, Index first, Index size, const Scalar* inverse, HostPattern& pattern,
                 std::vector<Scalar>& values) {
  const HostIndex* column = matrix.column + matrix.row_start[first];
  const Scalar* value = matrix.value + matrix.row_start[first];
  const Index length = matrix.length(first);
  const auto before = static_cast<Index>(std::lower_bound(column, column + length, first) - column);
  const auto after = static_cast<Index>(std::lower_bound(column, column + length, first + size) - column);
  const auto append = [&](Index i, Index begin, Index end) {
    for (Index e = begin; e < end; ++e) {
      Scalar sum = 0;
      for (Index k = 0; k < size; ++k) sum += inverse[k * size + i] * value[std::int64_t{k} * length + e];
      pattern.column.push_back(column[e]);
      values.push_back(sum);
    }
  };
  for (Index i = 0; i < size; ++i) {
    append(i, 0, before);
    pattern.column.push_back(first + i);
    values.emplace_back(1);
    append(i, after, length);
    pattern.end_row();
  }
}

}  // namespace

OwnedCsr scaled_by_blocks(const HostCsr& matrix, const std::vector<HostIndex>& sizes, const Scalar* inverses) {
  OwnedCsr scaled;
  scaled.column.reserve(static_cast<std::size_t>(matrix.nonzeros()));
  scaled.value.reserve(static_cast<std::size_t>(matrix.nonzeros()));
  Index first = 0;
  for (const HostIndex size : sizes) {
    scale_block(matrix, first, static_cast<Index>(size), inverses, scaled, scaled.value);
    first += static_cast<Index>(size);
    inverses += static_cast<std::ptrdiff_t>(size) * size;
  }
  return scaled;
}

Relaxation::Sweeper::Sweeper(Device& device, DeviceAnalysis analysis, const CsrPattern& pattern)
    : triangles(device, std::move(analysis), pattern),
      diagonal(Buffer<Scalar>::filled(device, pattern.rows, 1)),
      rest(device, diagonal.size()) {}

void Relaxation::take_pattern(const CsrPattern& own, const CsrPattern& swept, Buffer<Index> order,
                              DeviceAnalysis analysis) {
  auto sweeper = std::make_unique<Sweeper>(device_, std::move(analysis), swept);
  if (order.size() > 0 || sweeper->triangles.block_size() > 1)
    sweeper->right = Buffer<Scalar>(device_, sweeper->rest.size());
  if (order.size() > 0) {
    sweeper->x = Buffer<Scalar>(device_, order.size());
    sweeper->order = std::move(order);
    sweeper->own = own;
    sweeper->swept = swept;
  }
  sweeper_ = std::move(sweeper);
}

bool Relaxation::fill(SharedValues values, const Settings& settings) {
  omega_ = settings.omega;
  Sweeper& sweeper = *sweeper_;
  Triangles& triangles = sweeper.triangles;
  const Index rows = triangles.lower.rows();
  if (const Index* order = sweeper.order.data()) {
    Buffer<Scalar> reordered(device_, static_cast<std::size_t>(sweeper.swept.nonzeros));
    device_.for_each(rows, LoadFactorRow{sweeper.own.view(values->data()), sweeper.swept.view(), order, order, false,
                                         reordered.data()});
    values = shared(std::move(reordered));
  }
  const auto first_singular = Buffer<Index>::filled(device_, 1, kMaxIndex);
  const auto fill_with = [&](const Scalar* inverses) {
    for (Triangle* triangle : {&triangles.lower, &triangles.upper})
      triangle->fill(values->data(), inverses, settings.precision);
  };
  if (triangles.block_size() > 1) {
    Buffer<Scalar> inverses = triangles.inverse_blocks(values->data(), {true, true, true}, first_singular.data());
    fill_with(inverses.data());
    sweeper.node_inverses.emplace(device_, triangles.block_size(), std::move(inverses), settings.precision);
  } else {
    Scalar* diagonal = sweeper.diagonal.data();
    device_.for_each(rows, MoveEntries{values->data(), Places::listed(triangles.diagonal.data()), diagonal, {}});
    device_.for_each(rows,
                     InvertDiagonal{diagonal, omega_, settings.shift, sweeper.rest.data(), first_singular.data()});
    fill_with(sweeper.rest.data());
  }
  return first_singular.fetch(0) == kMaxIndex;
}

// Blocks are relaxed as the rows of a matrix that is scaled by their inverses, so b is scaled too.
const Scalar* Relaxation::prepared(const Scalar* b) const {
  const Sweeper& sweeper = *sweeper_;
  if (sweeper.right.size() == 0) return b;
  if (sweeper.node_inverses) {
    sweeper.node_inverses->multiply(b, sweeper.order.data(), sweeper.right.data());
  } else {
    device_.for_each(sweeper.swept.rows,
                     MoveEntries{b, Places::listed(sweeper.order.data()), sweeper.right.data(), {}});
  }
  return sweeper.right.data();
}

void Relaxation::relax(const Scalar* b, Scalar* x, const Passes& passes) const {
  const Sweeper& sweeper = *sweeper_;
  if (sweeper.order.size() == 0) return sweep(prepared(b), x, passes);
  const Places order = Places::listed(sweeper.order.data());
  if (!passes.from_zero) device_.for_each(sweeper.swept.rows, MoveEntries{x, order, sweeper.x.data(), {}});
  sweep(prepared(b), sweeper.x.data(), passes);
  device_.for_each(sweeper.swept.rows, MoveEntries{sweeper.x.data(), {}, x, order});
}

// A sweep through one triangle solves for b less the other triangle's share, which a sweep the other way leaves behind.
void Relaxation::sweep(const Scalar* b, Scalar* x, const Passes& passes) const {
  const Triangles& triangles = sweeper_->triangles;
  Scalar* rest = sweeper_->rest.data();
  const bool alternates = passes.forward && passes.backward;
  const std::int64_t sweeps = passes.count * (alternates ? 2 : 1);
  for (std::int64_t s = 0; s < sweeps; ++s) {
    const bool forward = alternates ? s % 2 == 0 : passes.forward;
    const Triangle& own = forward ? triangles.lower : triangles.upper;
    const bool from_zero = s == 0 && passes.from_zero;
    if (!from_zero && (s == 0 || !alternates)) (forward ? triangles.upper : triangles.lower).subtract(b, x, rest);
    const bool hands_on = alternates && s + 1 < sweeps;
    Substitution io{from_zero ? b : rest, own.row_of_slot(), x, own.row_of_slot(), from_zero ? 0 : 1 - omega_, b};
    if (hands_on) io.rest = rest;
    if (hands_on && omega_ == 1) io.x = nullptr;
    own.substitute(io);
  }
}

void Relaxation::eisenstat(const Scalar* b, Scalar* x) const {
  const Triangle& lower = sweeper_->triangles.lower;
  const Triangle& upper = sweeper_->triangles.upper;
  Scalar* rest = sweeper_->rest.data();
  b = prepared(b);
  upper.substitute({b, upper.row_of_slot(), x, upper.row_of_slot()});
  device_.for_each(lower.rows(), SubtractDiagonal{sweeper_->diagonal.data(), 2 / omega_ - 1, b, x, rest});
  lower.substitute({rest, lower.row_of_slot()});
  device_.for_each(lower.rows(),
                   MoveEntries{lower.schedule().result, Places::listed(lower.slot_of_row()), x, {}, Combine::add});
}

}  // namespace graft
