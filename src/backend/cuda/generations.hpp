// What to do about a GPU that a build has no code for.
#pragma once

#include <string>

namespace graft::cuda {

// The generation is ten times the compute capability. Graft's sweeps need threads that wait for each other within a
// warp, which came with 70. CUDA 13 has dropped all before 75.
inline std::string lack_of_code(const std::string& name, int generation, int cuda_major) {
  const std::string lack = "this build has no code for the " + name;
  if (generation < 70) return lack + ", which is too old: use a GPU of compute capability 7.0 or later";
  return lack + ": rebuild with " + (generation < 75 && cuda_major > 12 ? "CUDA 12 and " : "") +
         "CUDA_ARCH=" + std::to_string(generation);
}

}  // namespace graft::cuda
