#include "sparse/slice_layout.hpp"

namespace graft {

SliceLayout::SliceLayout(Device& device, const CsrView& csr, Index stride, bool diagonal_allowed)
    : device_(&device),
      rows_(csr.rows),
      nonzeros_(csr.nonzeros),
      stride_(stride),
      slices_(ceil_div(csr.rows / stride, kSliceHeight) * stride),
      diagonal_nonzeros_(Buffer<Index>::filled(*device_, 1, 0)),
      slice_(device, static_cast<std::size_t>(slices_)) {
  device_->for_each(
      slices_, FindDiagonalSlices{{csr, slices_, stride}, diagonal_allowed, slice_.data(), diagonal_nonzeros_.data()});
}

SliceLayout SliceLayout::find_diagonals(Device& device, const CsrPattern& pattern, const SliceFeatures& features) {
  const Index stride = features.block_size <= kLongestStride ? features.block_size : 1;
  SliceLayout layout(device, pattern.view(), stride, features.diagonal);
  // Blocks pay only where they line the diagonals up. Elsewhere neighbouring rows read x better.
  if (stride > 1 && !layout.is_mostly_diagonal()) return {device, pattern.view(), 1, features.diagonal};
  return layout;
}

bool SliceLayout::code_indices(const CsrView& csr, bool narrow_allowed, std::size_t max_bytes) {
  const SliceSource source{csr, slices_, stride_};
  const Buffer<std::uint32_t> tags(*device_, static_cast<std::size_t>(slots()));
  device_->for_each(slots(), SortRows{source, slice_.data(), tags.data()});

  first_diagonal_ = Buffer<Index>(*device_, static_cast<std::size_t>(slices_) + 1);
  const Buffer<Index> first_unit(*device_, first_diagonal_.size());
  const Buffer<SliceCensus> census(*device_, 1);
  device_->for_each(sizeof(SliceCensus) / sizeof(Index), Fill<Index>{reinterpret_cast<Index*>(census.data()), 0});
  device_->for_each(slices_, MeasureSlices{source, narrow_allowed, tags.data(), slice_.data(), first_diagonal_.data(),
                                           first_unit.data(), census.data()});
  census_ = census.fetch(0);
  if (std::int64_t{census_.runs} * SliceCensus::kRunUnit * kSliceHeight > kMaxIndex) return false;

  const auto diagonals = static_cast<std::size_t>(scan_to_total(*device_, first_diagonal_));
  const std::size_t words = static_cast<std::size_t>(scan_to_total(*device_, first_unit)) * IndexBlock::kUnit;
  if (words * sizeof(std::uint32_t) > max_bytes) return false;
  diagonal_ = Buffer<Diagonal>(*device_, diagonals);
  index_ = Buffer<std::uint32_t>(*device_, words);
  device_->for_each(slices_, DescribeSlices{source, tags.data(), first_diagonal_.data(), first_unit.data(),
                                            slice_.data(), diagonal_.data(), index_.data()});
  if (words > 0) device_->for_each(slots(), WriteColumns{csr, slice_.data(), index_.data()});
  return true;
}

Index SliceLayout::place_values(ValueCoding coding) {
  coding_ = coding;
  const Buffer<Index> first_run(*device_, static_cast<std::size_t>(slices_) + 1);
  device_->for_each(slices_, CountValueRuns{view(), diagonal_.data(), first_run.data()});
  const Index runs = scan_to_total(*device_, first_run);
  device_->for_each(slices_, PlaceValues{view(), first_run.data(), slice_.data(), diagonal_.data()});
  return runs;
}

void SliceLayout::share_diagonals() {
  const Buffer<Index> first_diagonal = std::move(first_diagonal_);
  if (diagonal_.size() == 0) return;
  const DiagonalLists lists{first_diagonal.data(), diagonal_.data(), least(DiagonalLists::kBuckets, 8 * slices_ + 1)};
  const auto first_in_bucket = Buffer<Index>::filled(*device_, lists.buckets, kMaxIndex);
  const Buffer<Index> owner(*device_, static_cast<std::size_t>(slices_));
  const Buffer<Index> kept(*device_, first_diagonal.size());
  device_->for_each(slices_, ClaimBuckets{lists, first_in_bucket.data()});
  device_->for_each(slices_, ChooseLists{lists, first_in_bucket.data(), owner.data(), kept.data()});
  Buffer<Diagonal> distinct(*device_, static_cast<std::size_t>(scan_to_total(*device_, kept)));
  device_->for_each(slices_, ShareLists{lists, owner.data(), kept.data(), slice_.data(), distinct.data()});
  diagonal_ = std::move(distinct);
}

SlicedView SliceLayout::view() const {
  return {rows_, slices_, stride_, coding_, slice_.data(), diagonal_.data(), index_.data()};
}

}  // namespace graft
