// Graft's global options.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace graft {

enum class PrecisionChoice { automatic, full, mixed };

// The machine that the back end `checked` plays.
struct Pretence {
  bool has_gpus() const { return gpus >= 0 || !dev.empty(); }

  int gpus = -1;                    // on each node; negative for a device on each rank
  int nodes = 0;                    // 0 for the real ones
  std::string dev;                  // a folder in the place of /dev
  std::vector<std::string> states;  // of the GPUs
};

// With an estimate all runs on the host, so these keep what the other options have asked for.
struct EstimateOptions {
  std::string card;
  bool amg = false;
  bool direct = false;
};

struct Options {
  std::string backend;  // empty to take the best that can run
  int device = -1;
  bool fuse = true;
  double memory_limit = 0;
  Pretence pretence;
  std::int64_t fault = 0;
  std::int64_t fault_length = INT32_MAX;
  std::optional<bool> gpu_aware_mpi;  // empty to ask MPI
  bool adopt = false;
  long adopt_rows = -1;  // negative for what suits the back end
  bool amg = false;
  long amg_rows = -1;  // likewise
  bool direct = false;
  bool share = false;
  std::optional<bool> assembly;  // empty for Graft's own types alone
  int ranks_per_device = 0;      // 0 to group ranks by their GPUs
  int if_faster = -1;            // negative for whether there are GPUs
  PrecisionChoice precision = PrecisionChoice::automatic;
  bool require_device = false;
  bool redirects = true;
  bool strict = false;
  bool view = false;
  std::string report;
  std::optional<EstimateOptions> estimate;
  bool gathers_summary = false;  // for either of those two
};

// Reads them from PETSc's options database, and throws if one is wrong. It is collective over PETSC_COMM_WORLD.
Options read_options();

}  // namespace graft
