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

Relaxation::Sweeper::Sweeper(Device& device, DeviceAnalysis analysis, const CsrPattern& pattern)
    : triangles(device, analysis, pattern),
      diagonal_place(std::move(analysis.diagonal)),
      diagonal(device, diagonal_place.size()),
      rest(device, diagonal_place.size()) {}

void Relaxation::take_pattern(const CsrPattern& pattern, DeviceAnalysis analysis) {
  sweeper_ = std::make_unique<Sweeper>(device_, std::move(analysis), pattern);
}

bool Relaxation::load(const HostCsr& matrix, Real omega, Real shift) {
  const ProfilerRange range(device_, "GraftLoadSOR");
  if (const std::uint64_t hash = matrix.pattern_hash(); hash != hash_) {
    hash_.reset();
    sweeper_.reset();
    if (std::optional<std::vector<Index>> diagonal = find_diagonal(matrix)) {
      const Analysis analysis(matrix, std::move(*diagonal));
      if (!analysis.is_chain())
        take_pattern(upload_pattern(device_, matrix, Ownership::borrow), upload(device_, analysis));
    }
    hash_ = hash;
  }
  return sweeper_ && fill(upload_values(device_, matrix, Ownership::borrow), omega, shift);
}

bool Relaxation::fill(const SharedValues& values, Real omega, Real shift) {
  inverses_.reset();
  omega_ = omega;
  const Index rows = sweeper_->triangles.lower.size();
  const auto first_zero = Buffer<Index>::filled(device_, 1, kMaxIndex);
  Scalar* diagonal = sweeper_->diagonal.data();
  Scalar* inverse = sweeper_->rest.data();
  device_.for_each(rows, MoveEntries{values->data(), Places::listed(sweeper_->diagonal_place.data()), diagonal, {}});
  device_.for_each(rows, InvertDiagonal{diagonal, omega, shift, inverse, first_zero.data()});
  sweeper_->triangles.lower.fill(values->data(), inverse);
  sweeper_->triangles.upper.fill(values->data(), inverse);
  return first_zero.fetch(0) == kMaxIndex;
}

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

bool Relaxation::load(const HostCsr& matrix, const std::vector<HostIndex>& sizes, const Scalar* inverses) {
  if (!load(scaled_by_blocks(matrix, sizes, inverses).view(), 1, 0)) return false;
  if (scaled_.size() != sweeper_->rest.size()) scaled_ = Buffer<Scalar>(device_, sweeper_->rest.size());
  inverses_.emplace(device_, sizes, inverses);
  return true;
}

const Scalar* Relaxation::scaled(const Scalar* b) const {
  if (!inverses_) return b;
  inverses_->multiply(b, scaled_.data());
  return scaled_.data();
}

// A sweep through one triangle solves for b less the other triangle's share, which a sweep the other way leaves behind.
void Relaxation::relax(const Scalar* b, Scalar* x, const Passes& passes) const {
  const Triangles& triangles = sweeper_->triangles;
  Scalar* rest = sweeper_->rest.data();
  b = scaled(b);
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
  b = scaled(b);
  upper.substitute({b, upper.row_of_slot(), x, upper.row_of_slot()});
  device_.for_each(lower.size(), SubtractDiagonal{sweeper_->diagonal.data(), 2 / omega_ - 1, b, x, rest});
  lower.substitute({rest, lower.row_of_slot()});
  device_.for_each(lower.size(),
                   MoveEntries{lower.schedule().result, Places::listed(lower.slot_of_row()), x, {}, Combine::add});
}

}  // namespace graft
