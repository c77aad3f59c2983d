#include "plugin/summary.hpp"

#include <algorithm>
#include <array>
#include <iomanip>
#include <numeric>
#include <sstream>

#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"

namespace graft {
namespace {

std::string describe_this_rank() {
  std::array<char, MPI_MAX_PROCESSOR_NAME> node{};
  int length = 0;
  check_mpi(MPI_Get_processor_name(node.data(), &length), "name the node");
  finish_early_start();
  const bool started = running_device() != nullptr;
  const BackendInfo info = started ? device().info() : BackendInfo{};
  const Counters counters = started ? device().counters() : Counters{};
  std::ostringstream text;
  text << std::quoted(node.data()) << ' ' << std::quoted(info.name) << ' ' << std::quoted(info.device) << ' '
       << (info.is_gpu ? info.device_index : -1) << ' ' << std::quoted(info.device_identity) << ' '
       << (started ? device().pool().peak_bytes() : 0) << ' ' << counters.bytes_to_device << ' '
       << counters.bytes_to_host << ' ' << counters.kernel_launches << ' ' << counters.host_waits << ' '
       << counters.evictions;
  for (const double seconds : times().seconds) text << ' ' << seconds;
  text << ' ' << std::quoted(journal().serialized());
  for (const auto& [name, fallback] : fallbacks()) {
    text << ' ' << std::quoted(name) << ' ' << fallback.count << ' ' << fallback.bytes << ' ' << fallback.avoidable;
  }
  return text.str();
}

void add_rank(Summary& summary, const std::string& description) {
  std::istringstream text(description);
  RankSummary& rank = summary.ranks.emplace_back();
  text >> std::quoted(rank.node) >> std::quoted(rank.backend) >> std::quoted(rank.device) >> rank.gpu >>
      std::quoted(rank.identity) >> rank.peak_device_bytes;
  const auto add_next = [&](std::int64_t& total) {
    std::int64_t value = 0;
    text >> value;
    total += value;
  };
  Counters& sum = summary.counters;
  for (std::int64_t* total :
       {&sum.bytes_to_device, &sum.bytes_to_host, &sum.kernel_launches, &sum.host_waits, &sum.evictions}) {
    add_next(*total);
  }
  for (double& longest : summary.times.seconds) {
    double seconds = 0;
    text >> seconds;
    longest = greatest(longest, seconds);
  }
  std::string journal;
  text >> std::quoted(journal);
  summary.journal.merge(journal);
  for (std::string name; text >> std::quoted(name);) {
    add_next(summary.fallbacks[name].count);
    add_next(summary.fallbacks[name].bytes);
    add_next(summary.fallbacks[name].avoidable);
  }
}

// Null if none has started a back end.
const RankSummary* first_started(const std::vector<RankSummary>& ranks) {
  const auto first = std::find_if(ranks.begin(), ranks.end(), [](auto& rank) { return !rank.backend.empty(); });
  return first != ranks.end() ? &*first : nullptr;
}

}  // namespace

std::string Summary::backend() const {
  const RankSummary* first = first_started(ranks);
  return first != nullptr ? first->backend : "none";
}

std::string Summary::device() const {
  const RankSummary* first = first_started(ranks);
  return first != nullptr ? first->device : "";
}

std::int64_t Summary::peak_device_bytes() const {
  return std::accumulate(ranks.begin(), ranks.end(), std::int64_t{0},
                         [](std::int64_t sum, const RankSummary& rank) { return sum + rank.peak_device_bytes; });
}

Summary gather_summary() {
  const std::string mine = describe_this_rank();
  const int length = static_cast<int>(mine.size());
  std::vector<int> lengths(rank_in(PETSC_COMM_WORLD) == 0 ? static_cast<std::size_t>(size_of(PETSC_COMM_WORLD)) : 0);
  // In parentheses, past PETSc's logging macros: its log has been closed by now.
  check_mpi((MPI_Gather)(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, PETSC_COMM_WORLD), "gather the summary");
  std::vector<int> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string all(static_cast<std::size_t>(starts.back()), ' ');
  check_mpi((MPI_Gatherv)(mine.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, 0,
                          PETSC_COMM_WORLD),
            "gather the summary");
  Summary summary;
  for (std::size_t r = 0; r < lengths.size(); ++r) {
    add_rank(summary, all.substr(static_cast<std::size_t>(starts[r]), static_cast<std::size_t>(lengths[r])));
  }
  return summary;
}

}  // namespace graft
