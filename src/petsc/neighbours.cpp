#include "petsc/neighbours.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <climits>

#include "petsc/boundary.hpp"
#include "petsc/visible_gpus.hpp"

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

// What a rank tells the others of its node.
struct Seen {
  int rank, place;
  cpu_set_t cores;
  std::uint64_t files;
  std::size_t count;
  std::array<std::uint64_t, kMostGpuFiles> shown;
};

OwnedComm ranks_of_node(const Pretence& pretence) {
  OwnedComm node;
  const int pretended =
      static_cast<int>(std::int64_t{rank_in(PETSC_COMM_WORLD)} * pretence.nodes / size_of(PETSC_COMM_WORLD));
  check_mpi(pretence.nodes > 0
                ? MPI_Comm_split(PETSC_COMM_WORLD, pretended, 0, node.out())
                : MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node.out()),
            "find the node");
  return node;
}

// A GPU's number is its place among the files that any rank may open. Those with UUIDs are numbered as they come.
std::vector<GpuView> views_of(const std::vector<Seen>& all) {
  std::uint64_t files = 0;
  std::vector<std::uint64_t> uuids;
  for (const Seen& one : all) files |= one.files;
  const auto number_of = [&](std::uint64_t gpu) {
    if (gpu < kMostGpuFiles) return std::bitset<kMostGpuFiles>(files & ((std::uint64_t{1} << gpu) - 1)).count();
    if (std::count(uuids.begin(), uuids.end(), gpu) == 0) uuids.push_back(gpu);
    return static_cast<std::size_t>(std::find(uuids.begin(), uuids.end(), gpu) - uuids.begin());
  };
  std::vector<GpuView> views;
  for (const Seen& one : all) {
    GpuView& view = views.emplace_back(GpuView{{}, one.place});
    for (std::size_t g = 0; g < one.count; ++g) view.gpus.push_back(static_cast<int>(number_of(one.shown[g])));
  }
  return views;
}

}  // namespace

Seat Neighbours::seat(int ranks_a_group) const {
  Seat found = place_ranks(views, ranks_on_node, ranks_a_group)[own];
  found.leader = on_node[found.leader];
  return found;
}

std::string name_of_node() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  (void)gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

Neighbours find_neighbours(const Options& options) {
  Neighbours found{rank_in(PETSC_COMM_WORLD), size_of(PETSC_COMM_WORLD)};
  const OwnedComm node = ranks_of_node(options.pretence);
  found.own = found.rank_on_node = rank_in(node);
  found.ranks_on_node = size_of(node);
  // The other parts of a split world cannot be asked, since they need not call PETSc.
  if (found.ranks < size_of(MPI_COMM_WORLD)) {
    found.rank_on_node = from_launcher(kRankVariables).value_or(rank_in(MPI_COMM_WORLD));
    found.ranks_on_node = greatest(from_launcher(kSizeVariables).value_or(found.ranks_on_node), 1);
  }

  const VisibleGpus gpus(options);
  found.gpu_words = gpus.words;
  Seen own{found.rank, found.rank_on_node, {}, gpus.files, gpus.shown.size(), {}};
  (void)sched_getaffinity(0, sizeof own.cores, &own.cores);
  std::copy(gpus.shown.begin(), gpus.shown.end(), own.shown.begin());
  // One that the user has named is the only one.
  if (options.device >= 0 && own.count > 0) {
    own.shown[0] = gpus.shown[least<std::size_t>(options.device, own.count - 1)];
    found.gpu_words = {gpus.words[least<std::size_t>(options.device, std::exchange(own.count, 1) - 1)]};
  }
  std::vector<Seen> all(static_cast<std::size_t>(size_of(node)));
  check_mpi((MPI_Allgather)(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, node), "compare GPUs");
  found.views = views_of(all);
  found.on_node.clear();
  bool is_isolated = false;
  for (const Seen& other : all) {
    found.on_node.push_back(other.rank);
    CPU_OR(&found.cores, &found.cores, &other.cores);
    is_isolated = is_isolated || other.files != own.files;
  }

  const std::vector<Seat> seats = place_ranks(found.views, found.ranks_on_node, 0);
  const Seat& seat = seats[found.own];
  const auto sharers =
      std::count_if(seats.begin(), seats.end(), [&](const Seat& other) { return other.leader == seat.leader; });
  const bool has_gpu = seat.gpu >= 0;
  std::array<int, 6> most{has_gpu ? 1 : 0,           has_gpu && !options.pretence.has_gpus() ? 1 : 0,
                          is_isolated ? 1 : 0,       size_of(node),
                          static_cast<int>(sharers), has_gpu ? INT_MIN : -found.rank};
  check_mpi(
      (MPI_Allreduce)(MPI_IN_PLACE, most.data(), static_cast<int>(most.size()), MPI_INT, MPI_MAX, PETSC_COMM_WORLD),
      "compare nodes");
  found.any_sees_gpu = most[0] > 0;
  found.have_gpus = most[1] > 0;
  found.are_isolated = most[2] > 0;
  found.may_share = found.any_sees_gpu && most[3] > 1;
  found.ranks_a_gpu = most[4];
  if (found.any_sees_gpu && most[5] == -found.rank) {
    (void)std::fprintf(
        stderr, "Graft: rank %d on %s sees no GPU, though other ranks do; solves that it takes part in gain nothing\n",
        found.rank, name_of_node().c_str());
  }
  return found;
}

}  // namespace graft
