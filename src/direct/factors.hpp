// The numeric factorisation on the device, and unchecked solves with it.
#pragma once

#include "backend/kernels/front_pivots.hpp"
#include "backend/kernels/wide_solves.hpp"
#include "direct/scaled_matrix.hpp"
#include "direct/schedule.hpp"

namespace graft::direct {

// All that a factorisation needs beside the values. Solvers with the same pattern and weak rows can share it.
class Structure {
 public:
  Structure(Device& device, Placement placement, Fronts fronts, const ScheduleRules& rules);

  FrontsView view() const;
  const Tile* tiles(TileRange range) const { return tiles_.data() + range.first; }
  const Front& end() const { return front.back(); }
  std::size_t bytes() const;

  Placement placement;
  Schedule schedule;
  double flops;
  std::vector<Front> front;

 private:
  Buffer<Front> front_;
  Buffer<Tile> tiles_;
  Buffer<Index> unknown_at_, position_of_, front_at_, front_of_, position_, row_in_parent_, source_start_, source_;
};

class Factors {
 public:
  Factors(Device& device, std::shared_ptr<const Structure> structure, const ScaledMatrix& matrix, Precision precision);

  // Waits for the device.
  PivotCounts factor(const ScaledMatrix& matrix, PivotRule rule);

  // Adds the solutions for up to kWidestSolve right-hand sides to x; or if they are the first, sets x to them.
  void correct(const ScaledMatrix& matrix, bool transposed, Columns<const Scalar> b, Columns<Scalar> x, Index count,
               bool is_first, Measures* measures, Greatest* scaled_correction) const;

  std::vector<Index> null_rows() const;
  int sides() const { return sides_; }
  Precision precision() const { return precision_; }

 private:
  template <class T>
  FactorsView<T> view(const ScaledMatrix& matrix, T* contributions = nullptr) const;

  Device& device_;
  std::shared_ptr<const Structure> structure_;
  int sides_;
  Precision precision_;
  Buffer<char> panels_, inverse_pivot_;
};

}  // namespace graft::direct
