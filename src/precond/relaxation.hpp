// SOR on the device, in the matrix's own order of rows.
#pragma once

#include "precond/block_diagonal.hpp"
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
  explicit Relaxation(Device& device) : device_(device) {}

  // The analysis is kept while the pattern stays. False if a diagonal entry is missing or zero, or if the rows form a
  // chain; only this function is of use then.
  bool load(const HostCsr& matrix, Real omega, Real shift);
  // The same for relaxing whole blocks of rows with equal patterns, given the inverses of their diagonal blocks.
  bool load(const HostCsr& matrix, const std::vector<HostIndex>& sizes, const Scalar* inverses);
  // The two steps of the first, for a matrix that is on the device already.
  void take_pattern(const CsrPattern& pattern, DeviceAnalysis analysis);
  bool fill(const SharedValues& values, Real omega, Real shift);

  void relax(const Scalar* b, Scalar* x, const Passes& passes) const;
  // x = (L + E)^-1 A (U + E)^-1 b, where E = D/omega.
  void eisenstat(const Scalar* b, Scalar* x) const;

 private:
  struct Sweeper {
    Sweeper(Device& device, DeviceAnalysis analysis, const CsrPattern& pattern);

    Triangles triangles;
    Buffer<Index> diagonal_place;
    Buffer<Scalar> diagonal, rest;
  };

  const Scalar* scaled(const Scalar* b) const;

  Device& device_;
  std::optional<std::uint64_t> hash_;
  std::unique_ptr<Sweeper> sweeper_;
  Real omega_ = 1;
  std::optional<BlockDiagonal> inverses_;
  Buffer<Scalar> scaled_;
};

}  // namespace graft
