#include <vector>

#include "backend/host/loops.hpp"
#include "backend/kernels/team_list.hpp"
#include "backend/traps.hpp"

namespace graft::loops {

void for_teams(const TeamLaunch& teams, int threads) {
  const Index count = teams.launch.count;
  const int workers = teams.workers(threads_for(threads, count));
  // A NaN in any precision, and -1 as an index.
  std::vector<unsigned char> scratch(workers * teams.scratch_bytes, 0xFF);
  const auto bound = [=](int w) { return static_cast<Index>(std::int64_t{count} * w / workers); };
  TeamKernels::dispatch(teams.launch.kernel, teams.launch.body, [&](const auto& body) {
#pragma omp parallel for num_threads(workers) schedule(static) if (workers > 1)
    for (int worker = 0; worker < workers; ++worker) {
      const NoTraps as_on_a_gpu;
      const SoloTeam team{scratch.data() + worker * teams.scratch_bytes};
      // Backwards, so that a body which relies on the order fails here as it would on a GPU.
      for (Index i = bound(worker + 1) - 1, first = bound(worker); i >= first; --i) body(i, team);
    }
  });
}

std::function<void()> deferred(const TeamLaunch& teams) {
  std::function<void()> work;
  TeamKernels::dispatch(teams.launch.kernel, teams.launch.body, [&](const auto& body) {
    work = [teams = teams, body]() mutable {
      teams.launch.body = &body;
      for_teams(teams, 1);
    };
  });
  return work;
}

}  // namespace graft::loops
