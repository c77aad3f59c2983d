// SOR on the device.
#pragma once

#include <tuple>

#include "precond/triangles.hpp"

namespace graft {

struct Passes {
  bool forward;
  bool backward;
  bool from_zero;  // then x is not read
  std::int64_t count;
};

// Relaxing blocks of rows with equal patterns is relaxing single rows of this matrix, which has no more entries.
OwnedCsr scaled_by_blocks(const HostCsr& matrix, const std::vector<HostIndex>& sizes, const Scalar* inverses);

class Relaxation {
 public:
  struct Settings {
    Real omega = 1;  // these two must stay as they are for blocks
    Real shift = 0;
    bool multicolor = false;  // otherwise rows are relaxed in their own order
    Precision precision = Precision::full;

    bool operator==(const Settings& other) const {
      return std::tie(omega, shift, multicolor, precision) ==
             std::tie(other.omega, other.shift, other.multicolor, other.precision);
    }
  };

  explicit Relaxation(Device& device) : device_(device) {}

  // It relaxes whole nodes, of the size that the analysis has. That is of the `swept` pattern, which has the matrix's
  // rows and columns in that order, if one is given.
  void take_pattern(const CsrPattern& own, const CsrPattern& swept, Buffer<Index> order, DeviceAnalysis analysis);
  // Returns false if a diagonal block is singular.
  bool fill(SharedValues values, const Settings& settings);

  void relax(const Scalar* b, Scalar* x, const Passes& passes) const;
  // x = (L + E)^-1 A (U + E)^-1 b, where E = D/omega. The rows are in their own order.
  void eisenstat(const Scalar* b, Scalar* x) const;

 private:
  struct Sweeper {
    Sweeper(Device& device, DeviceAnalysis analysis, const CsrPattern& pattern);

    Triangles triangles;
    Buffer<Scalar> diagonal, rest;
    std::optional<BlockDiagonal> node_inverses;
    Buffer<Scalar> right;  // b as the sweeps take it

    // With another order.
    Buffer<Index> order;
    CsrPattern own, swept;
    Buffer<Scalar> x;
  };

  const Scalar* prepared(const Scalar* b) const;
  void sweep(const Scalar* b, Scalar* x, const Passes& passes) const;

  Device& device_;
  std::unique_ptr<Sweeper> sweeper_;
  Real omega_ = 1;
};

}  // namespace graft
