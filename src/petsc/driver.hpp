// Questions to NVIDIA's driver, if the process has loaded that. They start nothing. A GPU-aware MPI loads it on every
// rank, so its presence alone says nothing about the program.
#pragma once

namespace graft {

// Whether the calling thread has a context.
bool application_uses_gpu();
// False only if the address is not in a GPU's memory, so that there is no need to start the device and ask.
bool may_be_on_gpu(const void* address);

}  // namespace graft
