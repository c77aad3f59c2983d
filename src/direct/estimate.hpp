// A guess at the work of a factorisation, for the cost of one pass over the pattern.
#pragma once

#include "sparse/host_csr.hpp"

namespace graft::direct {

// It errs on the low side, and is for a symmetric factorisation.
struct Estimate {
  double flops = 0;
  double separator = 0;  // the rows of the largest one
};

Estimate estimate_work(const HostCsr& matrix);

}  // namespace graft::direct
