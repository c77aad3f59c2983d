#include "plugin/summary.hpp"

#include <algorithm>
#include <iomanip>
#include <numeric>
#include <sstream>

#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"

namespace graft {
namespace {

double seconds_before_run = 0;

// Writes values as text, or reads them back.
template <class Stream, class T, class... More>
void pass(Stream& text, T& value, More&... more) {
  constexpr bool kWrites = std::is_same_v<Stream, std::ostringstream>;
  using Plain = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Plain, SolveKind>) {
    pass(text, value.prefix, value.method, value.preconditioner, value.matrix, value.rows, value.where, value.served_by,
         value.multigrid);
    for (auto& one : value.blockers) pass(text, one.reason, one.detail, one.prefix);
  } else if constexpr (std::is_same_v<Plain, OperatorKind>) {
    pass(text, value.rows, value.columns, value.nonzeros, value.format, value.bytes);
  } else if constexpr (std::is_same_v<Plain, std::string>) {
    if constexpr (kWrites) text << std::quoted(value);
    if constexpr (!kWrites) text >> std::quoted(value);
  } else if constexpr (std::is_trivially_copyable_v<Plain>) {
    if constexpr (kWrites) text.write(reinterpret_cast<const char*>(&value), sizeof value);
    if constexpr (!kWrites) text.read(reinterpret_cast<char*>(&value), sizeof value);
  } else {
    std::vector<std::pair<typename T::key_type, typename T::mapped_type>> entries(value.begin(), value.end());
    std::size_t count = entries.size();
    pass(text, count);
    entries.resize(count);
    for (auto& [key, mapped] : entries) pass(text, key, mapped);
    value.insert(entries.begin(), entries.end());
  }
  (pass(text, more), ...);
}

// This is for the summary of one rank.
template <class Stream>
void pass_summary(Stream& text, Summary& own) {
  RankSummary& rank = own.ranks.at(0);
  pass(text, rank.node, rank.backend, rank.device, rank.gpu, rank.identity, rank.peak_device_bytes, rank.serving_gpu,
       own.times, own.counters, own.fallbacks, own.journal.solves, own.journal.operators, own.journal.reallocations);
}

std::string describe_this_rank() {
  finish_early_start();
  const bool started = running_device() != nullptr;
  const BackendInfo info = started ? device().info() : BackendInfo{};
  const auto peak = static_cast<std::int64_t>(started ? device().pool().peak_bytes() : 0);
  Summary own{{{name_of_node(), info.name, info.device, info.is_gpu ? info.device_index : -1, info.device_identity,
                peak, serving_gpu()}},
              times(),
              started ? device().counters() : Counters{},
              fallbacks(),
              journal()};
  std::ostringstream text;
  pass_summary(text, own);
  return text.str();
}

void add_rank(Summary& summary, const std::string& description) {
  std::istringstream text(description);
  Summary own;
  own.ranks.resize(1);
  pass_summary(text, own);
  summary.ranks.emplace_back(own.ranks[0]).solves = own.journal.solves;
  for (const auto counter : {&Counters::bytes_to_device, &Counters::bytes_to_host, &Counters::kernel_launches,
                             &Counters::host_waits, &Counters::evictions})
    summary.counters.*counter += own.counters.*counter;
  for (std::size_t t = 0; t < own.times.seconds.size(); ++t)
    summary.times.seconds[t] = greatest(summary.times.seconds[t], own.times.seconds[t]);
  summary.journal.merge(own.journal);
  for (const auto& [name, more] : own.fallbacks) {
    Fallback& all = summary.fallbacks[name];
    all = {all.count + more.count, all.bytes + more.bytes, all.avoidable + more.avoidable};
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

void note_start_of_run() { seconds_before_run = options().estimate ? age_of_process() : 0; }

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
  summary.stands_in = options().amg;
  for (std::size_t r = 0; r < lengths.size(); ++r) {
    add_rank(summary, all.substr(static_cast<std::size_t>(starts[r]), static_cast<std::size_t>(lengths[r])));
  }
  if (options().estimate && !lengths.empty()) add_estimate(summary, options().estimate->card, seconds_before_run);
  return summary;
}

}  // namespace graft
