// The pattern of a sliced matrix: everything but its values.
#pragma once

#include <optional>

#include "sparse/format.hpp"

namespace graft {

class SliceLayout {
 public:
  // Empty if the indices alone would pass `max_bytes`, or the values what an Index can address.
  static std::optional<SliceLayout> build(Device& device, const CsrPattern& pattern, const SliceFeatures& features,
                                          std::size_t max_bytes);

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

  bool code_indices(const CsrView& csr, bool narrow_allowed, std::size_t max_bytes);

  Device* device_;
  Index rows_;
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
