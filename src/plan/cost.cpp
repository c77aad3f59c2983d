#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backend/scalar.hpp"
#include "backend/traps.hpp"

namespace graft {
namespace {

constexpr double kScalarBytes = sizeof(Scalar);
constexpr double kEntryBytes = sizeof(Scalar) + sizeof(Index);
constexpr double kLaunchesAProduct = 3;  // with the vector operations around it

}  // namespace

Cost& Cost::add(const Cost& more, double times) {
  for (const auto part : {&Cost::bytes, &Cost::flops, &Cost::launches, &Cost::levels, &Cost::link_bytes})
    this->*part += times * more.*part;
  peak_bytes = std::max(peak_bytes, more.peak_bytes);
  return *this;
}

Cost passes_over(double nonzeros, double passes) { return {passes * nonzeros * kEntryBytes}; }

Cost multigrid_set_up(double nonzeros, bool keeps_interpolations) {
  Cost cost = passes_over(nonzeros, keeps_interpolations ? 60 : 190);
  cost.launches = keeps_interpolations ? 300 : 900;
  // The levels and their products take nearly four times the matrix's bytes.
  cost.peak_bytes = 3 * nonzeros * kEntryBytes;
  return cost;
}

double Machine::core_seconds(const Cost& cost) const {
  return std::max(cost.bytes / core_bytes_a_second, cost.flops / core_flops_a_second);
}

double Machine::device_seconds(const Cost& cost) const {
  const double work = std::max(cost.bytes / device_bytes_a_second, cost.flops / device_flops_a_second);
  return sharers * (work + cost.link_bytes / link_bytes_a_second) + cost.launches * launch_seconds +
         cost.levels * level_seconds;
}

Cost Workload::iteration() const {
  Cost cost;
  cost.bytes = matrix_passes * nonzeros * kEntryBytes + vector_passes * rows * kScalarBytes;
  cost.flops = 2 * matrix_passes * nonzeros + vector_passes * rows;
  // The more elaborate a preconditioner, the more of its kernels are small.
  cost.launches = kLaunchesAProduct * matrix_passes * std::sqrt(matrix_passes);
  // A level takes longer the longer its rows are. Entries that come in dense blocks share their waits.
  constexpr double kUsualLength = 15;
  const double length = nonzeros / std::max(rows, 1.0) / std::sqrt(node_size);
  cost.levels = matrix_passes * levels * std::clamp(length / kUsualLength, 0.3, 1.5);
  cost.link_bytes = transfers * rows * kScalarBytes;
  return Cost().add(cost, applications);
}

// Sweeps have a second copy of the values.
Cost Workload::solve() const {
  Cost cost;
  cost.launches = 10 * kLaunchesAProduct;
  cost.link_bytes = (vectors * rows + (levels > 0 ? 2 : 1) * nonzeros) * kScalarBytes;
  cost.peak_bytes = std::max(vectors * rows * kScalarBytes, nonzeros * kEntryBytes);
  if (saved_passes == 0) return cost;
  constexpr double kCycles = 13;
  constexpr double kPassesOfCycle = 9;
  return cost.add(multigrid_set_up(nonzeros, false)).add({kPassesOfCycle * nonzeros * kEntryBytes, 0, 40}, kCycles);
}

CostEstimate::CostEstimate(const Workload& work, const Outlook& outlook, const Machine& machine, bool is_prepared)
    : work_(work),
      outlook_(outlook),
      sharers_(machine.sharers),
      is_prepared_(is_prepared),
      lacks_gpu_(machine.lacks_gpu),
      once_(machine.device_seconds(work.solve())),
      each_(machine.device_seconds(work.iteration())),
      seconds_a_solve_(once_ + work.direct.device_set_up - work.direct.host_set_up) {
  Cost on_host = work.iteration();
  on_host.add(passes_over(work.nonzeros, work.saved_passes));
  // Each row of a sweep waits for the one before, for as long as a core takes to read so many bytes.
  constexpr double kBytesOfWait = 64;
  if (work.levels > 0) on_host.bytes += work.applications * (1 + work.matrix_passes / 2) * work.rows * kBytesOfWait;
  gain_an_iteration_ = machine.core_seconds(on_host) - each_ + work.applications * work.direct.each;
  if (is_prepared) return;
  // Each rank hashes and packs its pattern, which goes up and gets a format. The analysis of sweeps takes far longer.
  Cost format;
  format.launches = 400;
  format.link_bytes = (work.levels > 0 ? 2 : 1) * work.nonzeros * sizeof(Index);
  const Cost analysis = passes_over(work.nonzeros, work.levels > 0 ? 24 : 4);
  preparation_ = machine.device_seconds(format) + machine.core_seconds(analysis);
}

bool Outlook::repays(double now, double each_ahead, double investment) const {
  // The program may end at any time, so it would be too bold to count on all of the missed gain again.
  constexpr double kTrust = 0.25;
  return now + solves_ahead * each_ahead + kTrust * missed_gain > investment;
}

bool CostEstimate::pays(double remaining, double done) const {
  return !lacks_gpu_ && gain(remaining) > 0 &&
         outlook_.repays(gain(remaining), std::max(0.0, lasting_gain(remaining + done)),
                         outlook_.start_seconds + preparation_);
}

// A Laplacian on a solid grid takes about twice as many.
double likely_iterations(const Goal& goal, double global_rows, double matrix_passes) {
  if (!goal.has_norm) return goal.most_iterations;
  const double digits = -std::log10(std::clamp(goal.relative, 1e-12, 0.1));
  return std::min(goal.most_iterations, digits * (matrix_passes > 3 ? 2 : std::cbrt(global_rows) / 2 / matrix_passes));
}

// The rate is taken since the last power of two but one, because the first iterations are often the best.
double Progress::remaining(const Goal& goal, double iteration, double norm) {
  const double most = goal.most_iterations - iteration;
  if (!goal.has_norm) return most;
  const NoTraps quietly;
  if (newer_.iteration < 0) first_norm_ = norm;
  if (iteration >= 2 * newer_.iteration && iteration != newer_.iteration)
    older_ = std::exchange(newer_, {iteration, norm});
  if (older_.iteration < 0 || iteration <= older_.iteration) return 0;
  const double rate = std::log(norm / older_.norm) / (iteration - older_.iteration);
  const double needed = std::log(std::max(goal.relative * first_norm_, goal.absolute) / norm) / rate;
  // A residual may stand still for a while, and then fall fast.
  constexpr double kFarthest = 10;
  return std::min({most, rate < 0 && !std::isnan(needed) ? needed : most, kFarthest * iteration});
}

}  // namespace graft
