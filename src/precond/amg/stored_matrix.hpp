// A matrix as a cycle reads it: in single precision, where that is asked for and holds all its values.
#pragma once

#include "backend/kernels/amg_cycle.hpp"
#include "sparse/distributed.hpp"

namespace graft::amg {

class StoredMatrix {
 public:
  StoredMatrix(const DistributedCsr& matrix, bool single_precision);

  const CsrPattern& pattern() const { return pattern_; }
  const SharedNodes& columns() const { return columns_; }
  bool is_single() const { return full_ == nullptr; }

  // The values as stored, in full precision.
  DistributedCsr matrix() const;

  // The interior's rows need no ghosts. The boundary's are the rest, for which update.x has its ghosts' entries.
  enum class Part { all, interior, boundary };
  void update_rows(RowUpdate update, Part part = Part::all) const;

  // Counts the rows that are unlike its own with these values; see CountChangedRows.
  Changes changes(const SharedValues& values, const float* first_slack, Real negligible_slack) const;

 private:
  Device& device() const { return columns_->device(); }
  void narrow();
  void cut_pieces();
  void find_boundary();
  template <class Value>
  void update_rows(const Value* values, const RowUpdate& update, Part part) const;

  CsrPattern pattern_;
  SharedNodes columns_;
  SharedValues full_;
  Buffer<Single> single_;
  Real scale_ = 1;  // of those; a power of two
  int lanes_;
  int piece_bits_ = 0;
  Index whole_pieces_ = 0;
  Buffer<Index> piece_list_;
  Buffer<Scalar> piece_sums_;
  Index boundary_rows_ = 0;
  Buffer<bool> is_boundary_;
  Buffer<Index> boundary_list_;
};

}  // namespace graft::amg
