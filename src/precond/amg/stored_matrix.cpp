#include "precond/amg/stored_matrix.hpp"

#include <limits>

#include "sparse/rows.hpp"

namespace graft::amg {
namespace {

// A large matrix is read fastest with many entries for each lane, and a small one with many lanes.
int product_lanes(const CsrPattern& pattern) {
  constexpr double kLanesAtOnce = 1 << 18;
  return lanes_for(mean_length(pattern.view()) / std::clamp(pattern.nonzeros / kLanesAtOnce, 2.0, 12.0));
}

}  // namespace

StoredMatrix::StoredMatrix(const DistributedCsr& matrix, bool single_precision)
    : pattern_(matrix.local.pattern),
      columns_(matrix.columns),
      full_(matrix.local.values),
      lanes_(product_lanes(pattern_)) {
  if (single_precision && GRAFT_SINGLE == 0) narrow();
  cut_pieces();
  if (columns_->size() > columns_->owned()) find_boundary();
}

void StoredMatrix::find_boundary() {
  is_boundary_ = Buffer<bool>(device(), pattern_.rows);
  boundary_list_ = Buffer<Index>::filled(device(), pattern_.rows + 1, 0);
  for_items(device(), pattern_.rows,
            FindBoundaryRows{pattern_.view(), columns_->owned() * pattern_.column_block_size, is_boundary_.data(),
                             boundary_list_.data()});
  boundary_rows_ = boundary_list_.fetch(0);
}

void StoredMatrix::narrow() {
  const Index count = pattern_.nonzeros;
  const auto ends = Buffer<Index>::filled(device(), 2, kMaxIndex);
  for_teams(device(), ceil_div(count, FindExponents::kRun), kMostLanes,
            FindExponents{full_->data(), count, ends.data()});
  const std::vector<Index> found = ends.fetch();
  const Index lowest = found[0] == kMaxIndex ? 0 : found[0];
  const Index highest = found[1] == kMaxIndex ? 0 : -found[1];
  using Limits = std::numeric_limits<float>;
  const Index middle = (lowest + highest) / 2;
  const Real scale = std::ldexp(Real(1), middle);
  if (lowest - middle < Limits::min_exponent || highest - middle >= Limits::max_exponent - 1 || !is_finite(1 / scale))
    return;
  single_ = Buffer<Single>(device(), static_cast<std::size_t>(count));
  for_items(device(), count, ConvertValues{1 / scale, full_->data(), single_.data()});
  scale_ = scale;
  full_.reset();
}

void StoredMatrix::cut_pieces() {
  constexpr Index kEntriesALane = 64;
  while (Index{1} << piece_bits_ < kEntriesALane * lanes_) ++piece_bits_;
  const Index longest_uncut = Index{4} << piece_bits_;
  if (pattern_.columns <= longest_uncut || longest_row(device(), pattern_) <= longest_uncut) return;
  const Index pieces = pattern_.nonzeros >> piece_bits_;
  piece_list_ = Buffer<Index>::filled(device(), pieces + 1, 0);
  piece_sums_ = Buffer<Scalar>(device(), static_cast<std::size_t>(pieces));
  for_items(device(), pieces, ListWholePieces{pattern_.view(), piece_bits_, piece_list_.data()});
  whole_pieces_ = piece_list_.fetch(0);
}

DistributedCsr StoredMatrix::matrix() const {
  if (full_) return {{pattern_, full_}, columns_};
  Buffer<Scalar> values(device(), single_.size());
  for_items(device(), pattern_.nonzeros, ConvertValues{scale_, nullptr, nullptr, single_.data(), values.data()});
  return {{pattern_, shared(std::move(values))}, columns_};
}

template <class Value>
void StoredMatrix::update_rows(const Value* values, const RowUpdate& update, Part part) const {
  const LevelEntries<Value> entries{pattern_.column->data(), values};
  const Pieces pieces{piece_bits_, piece_sums_.data()};
  const Index* row_start = pattern_.row_start->data();
  if (whole_pieces_ == 0 || update.x == nullptr) {
    const int lanes = update.x != nullptr ? lanes_ : 1;
    ChosenRows chosen;
    if (part == Part::interior) chosen.is_left_out = is_boundary_.data();
    if (part == Part::boundary && boundary_rows_ > 0) chosen.listed = boundary_list_.data() + 1;
    return for_teams(device(), part == Part::boundary ? boundary_rows_ : pattern_.rows, lanes,
                     UpdateRows<Value, false>{row_start, entries, {}, update, chosen});
  }
  // Any piece may have ghosts.
  if (part == Part::interior) return;
  for_teams(device(), whole_pieces_, kMostLanes, SumPieces<Value>{entries, piece_list_.data() + 1, pieces, update.x});
  for_teams(device(), pattern_.rows, lanes_, UpdateRows<Value, true>{row_start, entries, pieces, update, {}});
}

void StoredMatrix::update_rows(RowUpdate update, Part part) const {
  update.sign *= scale_;
  full_ ? update_rows(full_->data(), update, part) : update_rows(single_.data(), update, part);
}

Changes StoredMatrix::changes(const SharedValues& values, const float* first_slack, Real negligible_slack) const {
  const Buffer<Changes> changed = zeroed<Changes>(device());
  const auto compare = [&](const auto* old) {
    using Old = std::decay_t<decltype(*old)>;
    for_teams(device(), pattern_.rows, lanes_,
              CountChangedRows<Old>{pattern_.view(values->data()), old, first_slack, negligible_slack, changed.data()});
  };
  full_ ? compare(full_->data()) : compare(single_.data());
  return changed.fetch(0);
}

}  // namespace graft::amg
