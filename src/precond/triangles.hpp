// A square matrix's two triangles on the device, laid out for sweeps.
#pragma once

#include "precond/block_diagonal.hpp"
#include "precond/levels.hpp"

namespace graft {

class Triangle {
 public:
  Triangle(Device& device, DeviceLevels levels, const CsrPattern& pattern);

  // From the whole matrix's values in CSR order. `scale` is null for ones. It has a value for each row, by which the
  // row's result is multiplied; or a block for each node, by which its entries are, and by which the caller must
  // multiply the right-hand side.
  void fill(const Scalar* values, const Scalar* scale, Precision precision);

  // With its own scale, unless another is given.
  void substitute(Substitution io) const;
  // rest = b - T*x
  void subtract(const Scalar* b, const Scalar* x, Scalar* rest) const;

  Index rows() const { return static_cast<Index>(row_.size()); }
  Index block_size() const { return block_size_; }
  bool is_single() const { return value_.is_single(); }
  Schedule schedule() const;
  const std::vector<Index>& level_start() const { return level_start_; }
  const Index* row_of_slot() const { return row_.data(); }
  const Index* slot_of_row() const { return slot_.data(); }
  // For each slot, what the list has for its row.
  Buffer<Index> by_slots(const Index* by_rows) const;

 private:
  TriangleView view() const { return {block_size_, row_.data(), start_.data(), needed_.data()}; }
  TriangleSource source() const { return {view(), is_lower_, row_start_->data()}; }
  void link_strands();

  Device& device_;
  bool is_lower_;
  Index block_size_;
  Index widest_;
  SharedIndices row_start_;
  std::vector<Index> level_start_;
  Buffer<Bundle> bundles_;
  Buffer<Index> strand_start_;
  Buffer<Index> row_, slot_, start_, needed_;
  Buffer<Index> needed_in_strands_;
  StoredValues value_;
  Buffer<Scalar> scale_, result_;
};

struct Triangles {
  Triangles(Device& device, DeviceAnalysis analysis, const CsrPattern& pattern);

  Index block_size() const { return lower.block_size(); }

  // Of that part of each diagonal block. Lowers `first_singular`, on the device, to the first node that has none.
  Buffer<Scalar> inverse_blocks(const Scalar* values, BlockPart part, Index* first_singular) const;

  Device& device;
  SharedIndices row_start;
  Buffer<Index> diagonal;  // where each node's block starts in the CSR arrays
  Triangle lower, upper;
};

}  // namespace graft
