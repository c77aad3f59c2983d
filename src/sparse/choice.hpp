// Which format a matrix gets.
#pragma once

#include "sparse/format.hpp"

namespace graft {

// The values of -mat_graft_format. From `sell` on, each names the codings that slices may use; one that does not
// apply to a matrix gives way to a simpler one.
enum class FormatRequest { automatic, tune, vendor, csr, sell, narrow, diagonal, block, symmetric, dictionary };

// Throws if there is none of that name, or the back end lacks it.
FormatRequest parse_format(const std::string& name);
std::string format_names();

// What the choice needs to know of a pattern.
struct Structure {
  explicit Structure(const HostCsr& host);

  Index longest_row = 0;
  Index block_size = 1;  // declared, or else detected
};

std::unique_ptr<Format> build_format(FormatRequest request, const Structure& structure, const DevicePattern& pattern,
                                     const ValueSource& values);

}  // namespace graft
