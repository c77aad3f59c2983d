// A guess at the work of a factorisation, for the cost of one pass over the pattern.
#pragma once

#include "sparse/host_csr.hpp"

namespace graft::direct {

// It is for a symmetric factorisation. On meshes it lies between a fifteenth of the truth and three times that, or
// lower if it is huge.
struct Estimate {
  double flops = 0;
  double separator = 0;  // the rows of the largest one
};

Estimate estimate_work(const HostCsr& matrix);

// Whether many rows have neither a diagonal entry nor any entry with a mirror image. Such a matrix needs its rows
// permuted first, which leaves far less work than its own pattern suggests. The solver does not do that.
bool needs_matching(const HostCsr& matrix);

}  // namespace graft::direct
