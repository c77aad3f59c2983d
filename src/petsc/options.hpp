// Graft's global options.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace graft {

struct Options {
  std::string backend;  // empty to take the best that can run
  int device = -1;
  bool fuse = true;
  std::size_t memory_limit = 0;
  std::int64_t fault = 0;
  std::int64_t fault_length = 0;
  std::optional<bool> gpu_aware_mpi;  // empty to ask MPI
  bool adopt = false;
  long adopt_rows = -1;  // negative for what suits the back end
  bool amg = false;
  long amg_rows = -1;  // likewise
  bool share = false;
  int ranks_per_device = 0;       // 0 to group ranks by their GPUs
  std::optional<bool> if_faster;  // empty for whether there are GPUs
  bool mixed_precision = false;
  bool require_device = false;
  bool redirects = true;
  bool strict = false;
  bool view = false;
  std::string report;
};

// From PETSc's options database. Throws if one is wrong.
Options read_options();

}  // namespace graft
