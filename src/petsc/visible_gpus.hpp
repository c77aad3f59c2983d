// The GPUs that this process may use. They are found without a word to any driver, which would take long.
#pragma once

#include "petsc/options.hpp"

namespace graft {

struct VisibleGpus {
  explicit VisibleGpus(const Options& options);

  // A bit for the number of each GPU's file that it may open. A scheduler's control group may keep it from the others.
  std::uint64_t files = 0;
  // Those that the driver will show it, in that order: each a file's number, or else a hash of a UUID, which is larger.
  std::vector<std::uint64_t> shown;
  // What CUDA_VISIBLE_DEVICES or its like calls each of those.
  std::vector<std::string> words;
};

constexpr std::uint64_t kMostGpuFiles = 64;

}  // namespace graft
