// A square matrix's two triangles on the device, laid out for sweeps.
#pragma once

#include "precond/levels.hpp"

namespace graft {

class Triangle {
 public:
  Triangle(Device& device, DeviceLevels levels, const CsrPattern& pattern);

  // From the whole matrix's values in CSR order. `scale` is by rows, and null for ones.
  void fill(const Scalar* values, const Scalar* scale);

  void substitute(const Substitution& io) const;
  // rest = b - T*x
  void subtract(const Scalar* b, const Scalar* x, Scalar* rest) const;

  Index size() const { return static_cast<Index>(row_.size()); }
  Schedule schedule() const;
  const Index* row_of_slot() const { return row_.data(); }
  const Index* slot_of_row() const { return slot_.data(); }
  // For each slot, what the list has for its row.
  Buffer<Index> by_slots(const Index* by_rows) const;

 private:
  TriangleView view() const { return {row_.data(), start_.data(), needed_.data(), value_.data()}; }

  Device& device_;
  Index step_;
  Index widest_;
  std::vector<Index> level_start_;
  Buffer<Bundle> bundles_;
  Buffer<Index> row_, slot_, start_, origin_, needed_;
  Buffer<Scalar> value_, scale_, result_;
};

struct Triangles {
  // It takes the analysis's levels.
  Triangles(Device& device, DeviceAnalysis& analysis, const CsrPattern& pattern)
      : lower(device, std::move(analysis.lower), pattern), upper(device, std::move(analysis.upper), pattern) {}

  Triangle lower, upper;
};

}  // namespace graft
