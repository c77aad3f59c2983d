// The CUDA context that Graft works in. Which one is current is a matter of each thread, and the application may choose
// another, or destroy this one.
#pragma once

#include <cuda.h>

#include "backend/backend.hpp"

namespace graft::cuda {

// Takes the primary context of the chosen GPU, and gives the GPU's index. It becomes current only if none was.
int take_context(const DeviceChoice& choice);

// Null while the context lasts. Otherwise all its memory and handles are gone, and must not be freed.
const char* why_context_is_lost() noexcept;

// Makes it current for a lifetime, or throws if it is lost.
class InContext {
 public:
  InContext();
  ~InContext();
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  CUcontext before_ = nullptr;
};

}  // namespace graft::cuda
