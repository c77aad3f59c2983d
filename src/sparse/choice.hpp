// Which format a matrix gets. A product is bound by memory, so that is the one with the fewest bytes and no loss.
//
//   csr         load-balanced tiles; always for an off-diagonal block
//   sell, narrow, diagonal, block, symmetric, dictionary
//               the codings of backend/kernels/slices.hpp. The last two each include `block`
//   block off a grid, packed
//               backend/kernels/jagged.hpp
//   cusparse, kokkos
//               CSR through that library, on its own back end
//
// `auto` takes slices with every coding that applies, unless a row is very long or they would be larger than CSR. Off a
// grid, and with too many values for a dictionary, it takes `block` for a pattern of blocks and `packed` for another
// large one. New values that no longer fit a coding get the next best, until the pattern changes.
//
// Every format computes y = alpha*A*x + beta*z in one pass, never reads y, and loads nothing for padding, so a NaN in x
// reaches only the rows that refer to it. A transposed product has a copy of its own, and so needs no atomics.
#pragma once

#include "sparse/format.hpp"

namespace graft {

// The values of -mat_graft_format. From `sell` on, each names the codings that slices may use; one that does not
// apply to a matrix gives way to a simpler one.
enum class FormatRequest { automatic, tune, vendor, csr, sell, narrow, diagonal, block, symmetric, dictionary, packed };

struct Storage {
  Storage(FormatRequest format, Precision precision = Precision::full) : format(format), precision(precision) {}

  FormatRequest format;
  Precision precision;  // of slices; CSR keeps the full one
};

// Throws if there is none of that name, or the back end lacks it.
FormatRequest parse_format(const BackendInfo& backend, const std::string& name);
std::string format_names();

// The rows may come in groups of `block_size` with equal columns.
std::unique_ptr<Format> build_format(Device& device, Storage storage, const CsrPattern& pattern, Index block_size,
                                     const ValueSource& values);

}  // namespace graft
