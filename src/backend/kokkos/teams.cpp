// Each team is one thread, with its scratch in the device's memory.
#include "backend/kokkos/kernels.hpp"
// After Kokkos, whose atomics the bodies use.
#include "backend/kernels/team_list.hpp"

namespace graft::kokkos {
namespace {

template <class Body>
struct TeamWorker {
  Body body;
  Index items, workers;
  char* scratch;
  std::size_t scratch_bytes;

  GRAFT_BODY void operator()(Index worker) const {
    const SoloTeam team{scratch + worker * scratch_bytes};
    for (std::int64_t i = worker; i < items; i += workers) body(static_cast<Index>(i), team);
  }
};

}  // namespace

void for_teams(const TeamLaunch& teams, const Workspace& workspace) {
  const std::size_t bytes = teams.scratch_bytes;
  const Index workers = bytes > 0 ? teams.workers(static_cast<Index>(Space().concurrency())) : teams.launch.count;
  char* scratch = bytes > 0 ? static_cast<char*>(workspace(workers * bytes)) : nullptr;
  TeamKernels::dispatch(teams.launch.kernel, teams.launch.body, [&](const auto& body) {
    launch("Graft teams", workers,
           TeamWorker<std::decay_t<decltype(body)>>{body, teams.launch.count, workers, scratch, bytes});
  });
}

}  // namespace graft::kokkos
