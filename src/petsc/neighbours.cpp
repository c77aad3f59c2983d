#include "petsc/neighbours.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "petsc/boundary.hpp"

namespace graft {
namespace {

// Where Open MPI, MPICH, MVAPICH, PALS and Slurm tell a rank its number on its node, and how many ranks are there.
constexpr std::array<const char*, 5> kRankVariables = {
    "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"};
constexpr std::array<const char*, 5> kSizeVariables = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                                       "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE",
                                                       "SLURM_NTASKS_PER_NODE"};

std::optional<int> from_launcher(const std::array<const char*, 5>& variables) {
  for (const char* name : variables) {
    if (const char* value = std::getenv(name)) return std::abs(std::atoi(value));
  }
  return std::nullopt;
}

struct VisibleGpus {
  explicit VisibleGpus(const Options& options) : description(std::to_string(options.device)) {
    if (options.backend == "host" || options.backend == "checked") return;
    add_files("/dev/nvidia[0-9]*");
    if (most == 0 && options.backend == "kokkos") add_files("/dev/dri/renderD*");
    if (options.device >= 0) most = least(most, 1);
    for (const char* name :
         {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
      const char* list = std::getenv(name);
      description.append(" ").append(list != nullptr ? list : "all");
      if (list != nullptr) most = least(most, 1 + static_cast<int>(std::count(list, list + std::strlen(list), ',')));
    }
  }

  // A scheduler may keep a rank from the others' GPUs by a control group, which access() respects.
  void add_files(const char* pattern) {
    glob_t found{};
    const std::size_t count = glob(pattern, 0, nullptr, &found) == 0 ? found.gl_pathc : 0;
    for (std::size_t f = 0; f < count; ++f) {
      if (access(found.gl_pathv[f], R_OK | W_OK) != 0) continue;
      description += found.gl_pathv[f];
      ++most;
    }
    globfree(&found);
  }

  std::string description;
  int most = 0;
};

}  // namespace

Neighbours find_neighbours(const Options& options) {
  Neighbours found{rank_in(PETSC_COMM_WORLD), size_of(PETSC_COMM_WORLD)};
  OwnedComm node;
  check_mpi(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node.out()), "find the node");
  found.rank_on_node = rank_in(node);
  found.ranks_on_node = size_of(node);
  // The other parts of a split world cannot be asked, since they need not call PETSc.
  if (found.ranks < size_of(MPI_COMM_WORLD)) {
    found.rank_on_node = from_launcher(kRankVariables).value_or(rank_in(MPI_COMM_WORLD));
    found.ranks_on_node = greatest(from_launcher(kSizeVariables).value_or(found.ranks_on_node), 1);
  }

  const VisibleGpus gpus(options);
  struct Seen {
    std::size_t gpus;
    int rank;
    cpu_set_t cores;
  } own{std::hash<std::string>()(gpus.description), found.rank, {}};
  (void)sched_getaffinity(0, sizeof own.cores, &own.cores);
  std::vector<Seen> all(static_cast<std::size_t>(size_of(node)));
  check_mpi((MPI_Allgather)(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, node), "compare GPUs");
  int alike = 0;
  for (const Seen& other : all) {
    if (other.gpus != own.gpus) continue;
    if (alike++ == 0) found.first_alike = other.rank;
    CPU_OR(&found.cores, &found.cores, &other.cores);
  }
  std::array<int, 3> most{gpus.most == 0 ? 1 : 0, alike, ceil_div(alike, greatest(gpus.most, 1))};
  check_mpi((MPI_Allreduce)(MPI_IN_PLACE, most.data(), 3, MPI_INT, MPI_MAX, PETSC_COMM_WORLD), "compare nodes");
  found.have_gpus = most[0] == 0;
  found.may_share = found.have_gpus && most[1] > 1;
  found.ranks_a_gpu = found.have_gpus ? most[2] : 1;
  return found;
}

}  // namespace graft
