#include "mat/direct/gathered_solver.hpp"

#include <numeric>

#include "device/mirror.hpp"
#include "direct/estimate.hpp"
#include "mat/direct/analyses.hpp"
#include "petsc/hardware.hpp"
#include "petsc/stopwatch.hpp"

namespace graft {
namespace {

Displacements displacements_over(MPI_Comm comm, std::int64_t count) {
  Displacements displs(size_of(comm) + 1);
  check_mpi(MPI_Allgather(&count, 1, MPI_INT64_T, displs.data() + 1, 1, MPI_INT64_T, comm), "gather sizes");
  std::partial_sum(displs.begin(), displs.end(), displs.begin());
  return displs;
}

template <class T>
MPI_Datatype datatype_of() {
  return std::is_same_v<T, Scalar> ? MPIU_SCALAR : std::is_same_v<T, Index> ? MPI_INT32_T : MPIU_INT;
}

double steps_allowed_in_single(const direct::Needs& needs) {
  if (options().precision != PrecisionChoice::automatic)
    return options().precision == PrecisionChoice::mixed ? HUGE_VAL : 0;
  return steps_saved_by_single(needs.flops, static_cast<double>(needs.entries), own_machine());
}

}  // namespace

GatheredSolver::GatheredSolver(MPI_Comm comm)
    : comm_(comm),
      is_root_(rank_in(comm) == 0),
      group_(size_of(comm) <= ranks_a_device() ? &Group::of(comm) : &Group::alone(comm)) {}

GatheredSolver::GatheredSolver(Group& group)
    : comm_(group.members()),
      is_root_(group.leads()),
      is_forest_(true),
      group_(&group),
      has_own_memory_(!any_rank(group.comm(), is_root_ && device().info().shares_host_memory)) {}

template <class Work>
void GatheredSolver::on_root(Work work) {
  if (is_root_) group_->lead(work);
}

// Lets work(result) run on all ranks, and gives them the root's result or its failure.
template <class Result, class Work>
Result GatheredSolver::agreed(Work work) {
  const Group::Trial trial(*group_);
  Result result{};
  work(result);
  if (!group_->is_shared()) wait_asleep(comm_);
  group_->raise_failure();
  check_mpi(MPI_Bcast(&result, sizeof result, MPI_BYTE, 0, comm_), "tell of a direct solve");
  return result;
}

template <class T>
Uncleared<T> GatheredSolver::gather_to_root(const Displacements& displs, const T* own) const {
  const MpiCounts counts(displs);
  Uncleared<T> all(is_root_ ? displs.back() : 0);
  check_mpi(MPI_Gatherv(own, counts.count[rank_in(comm_)], datatype_of<T>(), all.data(), counts.count.data(),
                        counts.first.data(), datatype_of<T>(), 0, comm_),
            "gather for a direct solve");
  return all;
}

void GatheredSolver::upload(const Displacements& displs, Scalar* array, const Scalar* own) {
  if (group_->is_shared()) return group_->upload(displs, array, own);
  const Uncleared<Scalar> all = size_of(comm_) > 1 ? gather_to_root(displs, own) : Uncleared<Scalar>();
  on_root([&] { device().upload(array, all.empty() ? own : all.data(), sizeof(Scalar) * displs.back()); });
}

void GatheredSolver::download(const Displacements& displs, const Scalar* array, Scalar* own) {
  if (group_->is_shared()) return group_->download(displs, array, own);
  Uncleared<Scalar> all(is_root_ && size_of(comm_) > 1 ? displs.back() : 0);
  on_root([&] { device().download(all.empty() ? own : all.data(), array, sizeof(Scalar) * displs.back()); });
  if (size_of(comm_) == 1) return;
  const MpiCounts counts(displs);
  check_mpi(MPI_Scatterv(all.data(), counts.count.data(), counts.first.data(), MPIU_SCALAR, own,
                         counts.count[rank_in(comm_)], MPIU_SCALAR, 0, comm_),
            "scatter a direct solve's result");
}

void GatheredSolver::read(Mat A) {
  if (rows_.read(A)) take_new_pattern();
}

// The groups go through each analysis together, and so must all refuse one that is too large.
void GatheredSolver::read(const std::vector<HostCsr>& blocks) {
  if (!any_rank(group_->comm(), rows_.read(comm_, blocks))) return;
  take_new_pattern();
  std::int64_t most = greatest(row_displs_.back(), entry_displs_.back());
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &most, 1, MPI_INT64_T, MPI_MAX, group_->comm()), "compare sizes");
  Group::size_for_device(most);
}

void GatheredSolver::take_new_pattern() {
  is_analysed_ = is_gathered_ = false;
  row_displs_ = displacements_over(comm_, rows_.csr().rows);
  entry_displs_ = displacements_over(comm_, rows_.csr().nonzeros());
}

// The result is of use on the root.
HostCsr GatheredSolver::whole_pattern() {
  const HostCsr own = rows_.csr();
  const Index rows = Group::size_for_device(row_displs_.back());
  const Index nonzeros = Group::size_for_device(entry_displs_.back());
  if (size_of(comm_) == 1) return own;
  if (!std::exchange(is_gathered_, true)) {
    std::vector<HostIndex> start(own.row_start, own.row_start + own.rows);
    for (HostIndex& entry : start) entry += static_cast<HostIndex>(entry_displs_[rank_in(comm_)]);
    whole_start_ = gather_to_root(row_displs_, start.data());
    whole_start_.push_back(nonzeros);
    whole_column_ = gather_to_root(entry_displs_, own.column);
  }
  return {rows, rows, 1, whole_start_.data(), whole_column_.data()};
}

// The result is of use on the root.
direct::Dissection GatheredSolver::order_apart() {
  const int rank = rank_in(comm_);
  direct::Dissection own;
  MpiRanks(group_->comm()).together([&] {
    HostCsr blocks = rows_.csr();
    Uncleared<HostIndex> column(blocks.column, blocks.column + blocks.nonzeros());
    for (HostIndex& entry : column) entry -= static_cast<HostIndex>(row_displs_[rank]);
    std::tie(blocks.columns, blocks.column) = std::pair(blocks.rows, column.data());
    const int cores = threads_for_ranks(1, neighbours().ranks_on_node);
    own = direct::order(blocks, {direct::threads_for(blocks.nonzeros(), cores)});
  });
  const Displacements nodes = displacements_over(comm_, static_cast<std::int64_t>(own.parent.size()));
  const auto joined = [&](const Displacements& displs, std::vector<Index>& list) {
    for (Index& node : list) node += node == direct::Dissection::kNoParent ? 0 : static_cast<Index>(nodes[rank]);
    const Uncleared<Index> all = gather_to_root(displs, list.data());
    return std::vector<Index>(all.begin(), all.end());
  };
  return {joined(nodes, own.parent), joined(row_displs_, own.node_of)};
}

// Other ranks lend their cores only if none of them can be at work on something else.
int GatheredSolver::threads() const {
  const int lenders = size_of(comm_) == neighbours().ranks ? neighbours().ranks_on_node : 1;
  return direct::threads_for(entry_displs_.back(), threads_for_ranks(lenders, neighbours().ranks_on_node));
}

DirectWork GatheredSolver::estimate() {
  const HostCsr pattern = whole_pattern();
  return agreed<DirectWork>([&](DirectWork& work) {
    on_root([&] {
      const OnCores borrowed(neighbours().cores);
      work = DirectWork::of(direct::estimate_work(pattern));
      work.ranks = size_of(comm_);
      work.threads = threads();
      work.needs_matching = direct::needs_matching(pattern);
      work.is_analysed = find_analysis(rows_.pattern_hash()) != nullptr;
    });
  });
}

bool GatheredSolver::start() {
  if (has_own_memory_) return *has_own_memory_;
  if (group_->is_shared() && (group_->start() || !group_->is_only_one())) group_ = &Group::alone(comm_);
  struct Started {
    bool has_own_memory;
    int gpu;
  };
  const auto root = agreed<Started>([&](Started& found) {
    on_root([&] { found = {!start_device().info().shares_host_memory, own_gpu()}; });
  });
  note_serving_gpu(root.gpu);
  return has_own_memory_.emplace(root.has_own_memory);
}

// The ordering needs no device, which may be starting meanwhile.
bool GatheredSolver::analyse() {
  solver_.reset();
  // Blocks that were ordered apart have another ordering than the same matrix would get as a whole.
  const std::uint64_t key = rows_.pattern_hash() + (is_forest_ ? 1 : 0);
  std::shared_ptr<direct::Analysis> analysis = is_root_ ? find_analysis(key) : nullptr;
  const bool is_new = any_rank(group_->comm(), is_root_ && !analysis);
  if (is_new) {
    const HostCsr pattern = whole_pattern();
    std::optional<direct::Dissection> ordered;
    if (is_forest_) ordered = order_apart();
    agreed<bool>([&](bool& /*nothing*/) {
      on_root([&] {
        drop_spare_analysis();
        const OnCores borrowed(neighbours().cores);
        analysis = std::make_shared<direct::Analysis>(pattern, direct::Settings{threads()}, std::move(ordered));
      });
    });
  }
  whole_start_ = {};
  whole_column_ = {};
  is_gathered_ = false;
  start();
  if (is_root_) {
    keep_analysis(key, analysis);
    solver_.emplace(device(), analysis);
  }
  return is_new;
}

void GatheredSolver::predict(const direct::Needs& needs, bool is_new) {
  DirectWork work{static_cast<double>(row_displs_.back()), static_cast<double>(entry_displs_.back())};
  work.point_nonzeros = work.nonzeros / std::pow(direct::unknowns_a_point(rows_.csr()), 2);
  work.flops = needs.flops;
  work.entries = static_cast<double>(needs.entries) / (solver_.value().symmetry() == direct::Symmetry::none ? 2 : 1);
  work.separator = std::cbrt(needs.flops / 3);
  work.threads = threads();
  const DirectTimes times(work, own_machine());
  add_predicted_seconds((is_new ? times.analysis : 0) + times.factorisation);
  seconds_a_solve_ = times.solve;
}

direct::Needs GatheredSolver::take_values(direct::Symmetry declared) {
  const Timing on_device(Timed::on_device);
  const bool is_new = !std::exchange(is_analysed_, false) && analyse();
  const auto needs = agreed<direct::Needs>([&](direct::Needs& found) {
    Buffer<Scalar> values;
    on_root([&] { values = Buffer<Scalar>(device(), entry_displs_.back()); });
    upload(entry_displs_, values.data(), rows_.csr().value);
    on_root([&] {
      const OnCores borrowed(neighbours().cores);
      direct::Solver& solver = solver_.value();
      solver.allow_single(steps_allowed_in_single(solver.take_values(std::move(values), declared)));
      found = solver.needs();
      predict(found, is_new);
    });
  });
  is_analysed_ = true;
  return needs;
}

DirectFacts GatheredSolver::factor(bool wants_inertia) {
  const Timing on_device(Timed::on_device);
  return agreed<DirectFacts>([&](DirectFacts& found) {
    on_root([&] {
      const OnCores borrowed(neighbours().cores);
      direct::Solver& solver = solver_.value();
      const bool is_plain = solver.factor() == direct::Outcome::regular && !solver.has_small_pivots();
      if (wants_inertia) found.inertia = solver.inertia();
      found.null_pivots = found.inertia ? found.inertia->zero : is_plain && !wants_inertia ? 0 : solver.null_pivots();
      found.outcome = solver.outcome();
      found.symmetry = solver.symmetry();
      found.needs = solver.needs();
      found.nonzeros = static_cast<double>(entry_displs_.back());
      found.is_definite = found.symmetry == direct::Symmetry::hermitian && solver.has_only_positive_pivots();
      found.least_pivot = solver.least_pivot();
      check(PetscLogFlops(found.needs.flops));
    });
  });
}

bool GatheredSolver::solve(direct::Columns<const Scalar> b, direct::Columns<Scalar> x, Index count, bool transposed) {
  const Timing on_device(Timed::on_device);
  add_predicted_seconds(seconds_a_solve_ * count);
  const std::int64_t rows = row_displs_.back();
  Buffer<Scalar> given;
  Buffer<Scalar> found;
  const auto column = [&](const Buffer<Scalar>& of, Index k) {
    return of.data() == nullptr ? nullptr : of.data() + k * rows;
  };
  const bool is_solved = agreed<bool>([&](bool& passes) {
    on_root([&] {
      std::tie(given, found) =
          std::pair(Buffer<Scalar>(device(), rows * count), Buffer<Scalar>(device(), rows * count));
    });
    for (Index k = 0; k < count; ++k) upload(row_displs_, column(given, k), b.from(k).data);
    on_root([&] { passes = solver_.value().solve({given.data(), rows}, {found.data(), rows}, count, transposed); });
  });
  if (!is_solved) return false;
  const Group::Trial trial(*group_);
  for (Index k = 0; k < count; ++k) download(row_displs_, column(found, k), x.from(k).data);
  group_->raise_failure();
  return true;
}

bool GatheredSolver::solve_on_device(direct::Columns<const Scalar> b, direct::Columns<Scalar> x, Index count,
                                     bool transposed) {
  const Timing on_device(Timed::on_device);
  add_predicted_seconds(seconds_a_solve_ * count);
  return solver_.value().solve(b, x, count, transposed);
}

bool GatheredSolver::solve(const Span& b, const Span& x, bool transposed) {
  const Scalar* given = b.device(Intent::read);
  return solve_on_device({given, b.size()}, {x.device(Intent::write), x.size()}, 1, transposed);
}

}  // namespace graft
