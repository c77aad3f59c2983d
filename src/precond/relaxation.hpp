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

  // Relaxes whole nodes, of a matrix that is made of blocks of that size. The analysis is kept while the pattern stays.
  // False if a diagonal block is missing or singular, or if the nodes form a chain; only this function is of use then.
  bool load(const HostCsr& matrix, Index size, const Settings& settings);
  // The same for any groups of rows with equal patterns, given the inverses of their diagonal blocks.
  bool load(const HostCsr& matrix, const std::vector<HostIndex>& sizes, const Scalar* inverses,
            const Settings& settings);

  // The two steps of the first, for a matrix that is on the device already. The analysis is of the `swept` pattern,
  // which has the matrix's rows and columns in that order, if one is given.
  void take_pattern(const CsrPattern& own, const CsrPattern& swept, Buffer<Index> order, DeviceAnalysis analysis);
  bool fill(SharedValues values, const Settings& settings);

  // After either, for single rows in their own order. A backward sweep from a zero guess then divides each row by the
  // diagonal entry of the row that is listed for it.
  void misplace_diagonal(const Buffer<Index>& rows);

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

    Buffer<Scalar> misplaced;  // by the upper triangle's slots

    // With another order.
    Buffer<Index> order;
    CsrPattern own, swept;
    Buffer<Scalar> x;
  };

  const Scalar* prepared(const Scalar* b) const;
  void sweep(const Scalar* b, Scalar* x, const Passes& passes) const;

  Device& device_;
  std::optional<std::tuple<std::uint64_t, Index, bool>> analysed_;
  std::unique_ptr<Sweeper> sweeper_;
  Real omega_ = 1;
  std::optional<BlockDiagonal> group_inverses_;
  Buffer<Scalar> scaled_;
};

}  // namespace graft
