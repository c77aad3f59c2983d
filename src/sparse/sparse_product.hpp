// Products of sparse matrices on the device: the pattern once, and then the values as often as they change.
#pragma once

#include "sparse/csr_arrays.hpp"

namespace graft {

// The kernels search and compare within rows, which pays only while the factors' rows are no longer than this.
constexpr Index kLongestFactorRow = 8192;

// The pattern of left*right, with ascending columns. The workspace is at most twice the size of the factors' patterns,
// or what the longest row needs. `left_row_start` is on the host.
DevicePattern product_pattern(const HostIndex* left_row_start, const DevicePattern& left, const DevicePattern& right);

// In the order of `product`, which may have more entries than the product needs.
Buffer<Scalar> product_values(const CsrView& left, const CsrView& right, const DevicePattern& product);

}  // namespace graft
