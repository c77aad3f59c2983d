// Which format a matrix gets.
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
