// The pattern of a sliced matrix: everything but its values.
#pragma once

#include "sparse/format.hpp"

namespace graft {

class SliceLayout {
 public:
  static constexpr Index kLongestStride = 8;

  // The two steps of making one. The second fails if the indices alone would pass `max_bytes`, or the values what an
  // Index can address.
  static SliceLayout find_diagonals(Device& device, const CsrPattern& pattern, const SliceFeatures& features);
  bool code_indices(const CsrView& csr, bool narrow_allowed, std::size_t max_bytes);

  // Waits for the device.
  bool is_mostly_diagonal() const { return diagonal_nonzeros_.fetch(0) >= ceil_div(nonzeros_, 2); }

  // Decides where each value goes, and returns the runs (one for each lane) that they take. May be repeated.
  Index place_values(ValueCoding coding);
  // After the last place_values().
  void share_diagonals();

  SlicedView view() const;
  Index slots() const { return slices_ * kSliceHeight; }
  bool uses(IndexCoding coding) const { return census_.slices_by_coding[static_cast<int>(coding)] > 0; }
  std::size_t bytes() const { return slice_.bytes() + diagonal_.bytes() + index_.bytes(); }

 private:
  SliceLayout(Device& device, const CsrView& csr, Index stride, bool diagonal_allowed);

  Device* device_;
  Index rows_, nonzeros_;
  Index stride_;
  Index slices_;
  Buffer<Index> diagonal_nonzeros_;
  SliceCensus census_{};
  ValueCoding coding_ = ValueCoding::plain;
  Buffer<Slice> slice_;
  Buffer<Diagonal> diagonal_;
  Buffer<Index> first_diagonal_;  // until they are shared
  Buffer<std::uint32_t> index_;
};

}  // namespace graft
