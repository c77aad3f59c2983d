// Which format a matrix gets.
#pragma once

#include "sparse/format.hpp"

namespace graft {

// The values of -mat_graft_format. From `sell` on, each names the codings that slices may use; one that does not
// apply to a matrix gives way to a simpler one.
enum class FormatRequest { automatic, tune, vendor, csr, sell, narrow, diagonal, block, symmetric, dictionary };

// Throws if there is none of that name, or the back end lacks it.
FormatRequest parse_format(const BackendInfo& backend, const std::string& name);
std::string format_names();

// The size of the groups of rows with equal columns: the declared one, or else one that is detected.
Index detect_block_size(const HostCsr& host);

// Slices try to line up the diagonals of blocks of `block_size` rows.
std::unique_ptr<Format> build_format(Device& device, FormatRequest request, const CsrPattern& pattern, Index block_size,
                                     const ValueSource& values);

}  // namespace graft
