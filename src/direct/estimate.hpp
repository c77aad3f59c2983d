// A guess at the work of a factorisation, for the cost of one pass over the pattern.
#pragma once

#include "sparse/host_csr.hpp"

namespace graft::direct {

// It is for a symmetric factorisation. On meshes its flops mostly lie between a tenth of the truth and ten times that,
// or lower if they are huge.
struct Estimate {
  double rows = 0, nonzeros = 0;
  double flops = 0;
  double separator = 0;         // the rows of the largest one
  double unknowns_a_point = 1;  // that have the same columns
};

Estimate estimate_work(const HostCsr& matrix);
// Finds that number from a sample of the rows.
double unknowns_a_point(const HostCsr& matrix);

// Whether many rows have neither a diagonal entry nor any entry with a mirror image. Such a matrix needs its rows
// permuted first, which leaves far less work than its own pattern suggests. The solver does not do that.
bool needs_matching(const HostCsr& matrix);

}  // namespace graft::direct
