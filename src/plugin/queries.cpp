// The public functions that ask about the back end.
#include "graft.h"
#include "petsc/boundary.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/runtime.hpp"
#include "plugin/summary.hpp"

using namespace graft;

PetscErrorCode GraftGetBackend(const char** name) {
  return guarded([&] { *name = start_device().info().name.c_str(); });
}

PetscErrorCode GraftSynchronize() {
  return guarded([] {
    if (running_device()) device().synchronize();
  });
}

PetscErrorCode GraftSynchronizeAllStreams() {
  return guarded([] {
    start_device().synchronize();
    device().backend().finish_foreign_work();
  });
}

PetscErrorCode GraftGetDevice(int* number) {
  return guarded([&] { *number = start_device().info().is_gpu ? device().info().device_index : -1; });
}

PetscErrorCode GraftGetReport(const char** json) {
  return guarded([&] {
    struct Last {
      std::string json;
    };
    *json = (lasting<Last>().json = report_on_all_ranks()).c_str();
  });
}

PetscErrorCode GraftGetCounters(GraftCounters* counters) {
  return guarded([&] {
    *counters = {};
    for (const auto& [name, fallback] : fallbacks()) counters->host_fallbacks += fallback.count;
    if (!running_device()) return;
    const Counters& counted = device().counters();
    counters->bytes_to_device = counted.bytes_to_device;
    counters->bytes_to_host = counted.bytes_to_host;
    counters->kernel_launches = counted.kernel_launches;
    counters->host_waits = counted.host_waits;
    counters->device_bytes = static_cast<PetscInt64>(device().pool().bytes_in_use());
    counters->peak_device_bytes = static_cast<PetscInt64>(device().pool().peak_bytes());
  });
}
