#include "comm/gpu_aware_mpi.hpp"

#include <dlfcn.h>

#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"

namespace graft {
namespace {

bool takes_cuda_memory = false;

// By name, since the MPI that runs need not be the one that Graft was built with.
bool claims_cuda_support() {
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  // Open MPI 4 answers for how it was built, even where its parameter of this name has turned the support off.
  const auto* enabled = static_cast<const bool*>(dlsym(RTLD_DEFAULT, "opal_cuda_support"));
  return query != nullptr && query() == 1 && (enabled == nullptr || *enabled);
}

}  // namespace

void detect_gpu_aware_mpi() { takes_cuda_memory = everywhere(PETSC_COMM_WORLD, claims_cuda_support()); }

bool mpi_takes_device_memory() {
  const BackendInfo& info = device().info();
  if (info.shares_host_memory) return true;
  if (options().gpu_aware_mpi) return *options().gpu_aware_mpi;
  // Kokkos names its execution space, which may be another vendor's.
  return takes_cuda_memory && (info.name == "cuda" || info.device.find("Cuda") != std::string::npos);
}

}  // namespace graft
