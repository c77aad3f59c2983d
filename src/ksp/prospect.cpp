// The figures are those of an H100 beside cores of a recent server, rounded against the device.
#include "ksp/prospect.hpp"

#include <array>

#include "backend/traps.hpp"
#include "comm/group.hpp"
#include "pc/stand_in.hpp"
#include "ksp/inspection.hpp"
#include "ksp/outer_solvers.hpp"
#include "mat/block_storage.hpp"
#include "mat/operators.hpp"
#include "mat/types.hpp"
#include "precond/levels.hpp"
#include "sparse/blocks.hpp"

namespace graft {
namespace {

// In seconds, for a core and for the device.
struct Speeds {
  double nonzero;    // in a product
  double row;        // in a short recurrence
  double basis_row;  // in a method that keeps a basis
  double launches;   // of a product and its vector operations
};
constexpr Speeds kCore{1.5e-9, 6e-9, 30e-9, 0};
constexpr Speeds kDevice{5e-12, 4e-11, 1.2e-10, 30e-6};
constexpr double kLevel = 1e-6;             // of a sweep
constexpr double kByte = 1 / 15e9;          // between host and device
constexpr double kAnalysis = 15e-9;         // of a nonzero, for sweeps
constexpr double kStockMultigrid = 0.8e-6;  // of a nonzero, set up and solved with
constexpr double kGrids = 7;
constexpr double kFormat = 4e-3;
constexpr double kStart = 0.4;     // and the end
constexpr double kFirstUse = 0.1;  // of a device that was started early

// Of what earlier solves would have gained. The program may end at any time, so all of it would be too bold.
constexpr double kTrust = 0.25;

double forgone = 0;

// Of the rank's own block; only the rows unless the matrix can be adopted.
struct Extent {
  std::int64_t rows = 0, nonzeros = 0, levels = 0;
};

Extent extent_of(Mat A, bool with_levels) {
  if (is_composed(A)) {
    Extent sum{A->rmap->n};
    for (Mat part : parts_of(A)) {
      const Extent own = extent_of(part, with_levels && part->rmap->N == part->cmap->N);
      sum.nonzeros += own.nonzeros;
      sum.levels += own.levels;
    }
    return sum;
  }
  if (!is_adoptable(A) || A->assembled == PETSC_FALSE) return {A->rmap->n};
  Mat block = sequential_blocks_of(A).diagonal;
  const HostBlocks stored = is_block_matrix(block) ? stored_blocks(block) : HostBlocks{host_pattern(block), 1};
  const std::int64_t nonzeros = std::int64_t{stored.nodes.nonzeros()} * stored.size * stored.size;
  if (!stores_upper_triangle(block)) {
    return {block->rmap->n, nonzeros, with_levels ? least_levels(stored.nodes, detect_block_size(stored.nodes)) : 0};
  }
  // A grid has about so many levels.
  return {block->rmap->n, 2 * nonzeros - block->rmap->n * stored.size,
          with_levels ? std::llround(2 * std::sqrt(stored.nodes.rows)) : 0};
}

// That of the finest level, if it has been made.
PC smoother_of(PC pc) {
  const std::vector<KSP> smoothers = has_type(pc, PCMG) ? inner_solvers(pc, false) : std::vector<KSP>();
  return smoothers.empty() ? nullptr : smoothers.back()->pc;
}

bool has_sweeps(PC pc) {
  if (PC smoother = smoother_of(pc)) pc = smoother;
  return !is_point_jacobi(pc) && !has_type_among(pc, {PCNONE, PCGAMG});
}

// An iteration's work, in products.
double passes_of(PC pc) {
  const double plain = has_sweeps(pc) ? 2.2 : 1;
  // Four steps of a smoother, a residual and the transfers; the coarser grids add a third.
  if (has_type(pc, PCMG)) return 1 + (4 * plain + 1.5) * 4 / 3;
  return has_type_among(pc, {PCGAMG, PCFIELDSPLIT, PCKSP, PCCOMPOSITE}) ? 6 : plain;
}

bool adopts_only_if_faster() { return options().if_faster < 0 ? neighbours().have_gpus : options().if_faster > 0; }

// Without a group, it is not known yet whether this rank has a GPU of its own.
bool is_sure_to_have_device() {
  return ranks_a_device() > 1 ? may_lead() : neighbours().first_alike == neighbours().rank || !may_share();
}

bool asks_for_direct_solver(Mat A) {
  std::array<char, 16> type{};
  check(PetscOptionsGetString(header(A)->options, nullptr, "-pc_type", type.data(), type.size(), nullptr));
  return is_direct(type.data());
}

}  // namespace

bool weighs_solves() { return adopts_only_if_faster() && !options().require_device; }

void expect_matrix(Mat A) {
  // Stock multigrid takes about as long for these as the device does to start.
  constexpr double kManyRows = 80000;
  const PetscInt rows = greatest(A->rmap->n, A->rmap->N / size_of(comm_of(A)));
  // One solve with multigrid takes as long as a few without.
  const double solves = greatest(1.0, solves_ahead() / 4);
  if (static_cast<double>(rows) * solves < kManyRows || !options().adopt || !adopts_only_if_faster()) return;
  if (is_sure_to_have_device() && !asks_for_direct_solver(A)) start_device_early();
}

void Prospect::start_during_set_up(double iterations) const {
  Prospect hidden = *this;
  hidden.investment_ -= kStart / 2;
  if (hidden.iterations_pay(iterations) && is_sure_to_have_device()) start_device_early();
}

struct Prospect::Step {
  double passes;       // over the matrix
  double rows, basis;  // the vector work, in short recurrences and in those of GMRES
  double transfers;    // of a vector
  bool sweeps;
  bool asks_for_hypre;
};

Prospect::Prospect(PC pc, Work work, int sharers, bool prepared) {
  const bool alone = work == Work::preconditioner;
  const double on_host = share_on_host(pc);
  // Multigrid's residuals may be those of the program's product.
  const double host_products =
      alone && has_type_among(pc, {PCMG, PCGAMG}) && !uses_graft_multigrid(pc) && pc->useAmat ? 5 : 0;
  const double passes = greatest(1.0, (passes_of(pc) - (alone ? 1 : 0)) * (1 - on_host) - host_products / 2);
  estimate(pc->pmat,
           {passes, work == Work::recurrence ? 1.0 : 0, work == Work::basis ? 1.0 : 0,
            2 * ((alone ? 1 : 0) + on_host + host_products), has_sweeps(pc), has_type(pc, PCHYPRE)},
           sharers, prepared);
}

Prospect::Prospect(Mat A, PetscInt basis, bool is_matrix_free, int sharers) {
  constexpr double kGmresBasis = 30;
  estimate(A, {1, 0, static_cast<double>(basis) / kGmresBasis, is_matrix_free ? 2.0 : 0, false, false}, sharers, false);
  const double rows = static_cast<double>(A->rmap->N) / size_of(comm_of(A));
  cost_a_solve_ += kByte * sharers * rows * static_cast<double>(basis) * sizeof(Scalar);
}

void Prospect::estimate(Mat A, const Step& step, int sharers, bool prepared) {
  const Extent block = extent_of(A, step.sweeps);
  const int readiness = running_device() != nullptr ? 2 : static_cast<int>(starts_early());
  std::array<std::int64_t, 6> most{
      block.rows, block.nonzeros, block.levels, readiness, std::llround(forgone * 1e6), std::llround(solves_ahead())};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, most.data(), 6, MPI_INT64_T, MPI_MAX, comm_of(A)), "weigh a solve");
  // Ranks may differ in their inner solvers.
  std::array<double, 2> worst{-step.passes, step.transfers};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, worst.data(), 2, MPI_DOUBLE, MPI_MAX, comm_of(A)), "weigh a solve");
  const auto rows = static_cast<double>(most[0]);
  const auto nonzeros = static_cast<double>(most[1]);
  const double passes = -worst[0];
  const auto iteration = [&](const Speeds& speeds, double ranks) {
    // The more elaborate a preconditioner, the more of its kernels are small, up to those of a multigrid's levels.
    return passes * least(passes, kGrids) * speeds.launches +
           ranks *
               (passes * nonzeros * speeds.nonzero + rows * (step.basis * speeds.basis_row + step.rows * speeds.row));
  };
  const double sweeps = static_cast<double>(most[2]) * kLevel * passes;
  const double vector = kByte * sharers * rows * sizeof(Scalar);
  gain_an_iteration_ = iteration(kCore, 1) - iteration(kDevice, sharers) - sweeps - worst[1] * vector;
  // hypre is quick on a plane's 5-point stencil.
  multigrid_gain_ = nonzeros * kStockMultigrid / (step.asks_for_hypre && nonzeros < 6 * rows ? 4 : 1);
  const double matrix_bytes = sharers * nonzeros * (step.sweeps ? 2 : 1) * sizeof(Scalar);
  cost_a_solve_ = 3 * vector + kByte * matrix_bytes + 10 * kDevice.launches;
  const double preparation = kFormat + kByte * matrix_bytes / 2 + (step.sweeps ? nonzeros * kAnalysis : 0);
  investment_ = std::array{kStart, kFirstUse, 0.0}[most[3]] + (prepared ? 0 : preparation);
  later_solves_ = static_cast<double>(most[5]);
  credit_ = kTrust * static_cast<double>(most[4]) * 1e-6;
}

void Prospect::forgo(double gain) { forgone += greatest(gain, 0.0); }

double likely_iterations(KSP ksp) {
  const auto most = static_cast<double>(ksp->max_it);
  if (ksp->normtype == KSP_NORM_NONE) return most;
  // A Laplacian on a solid grid takes about twice these.
  const double digits = -std::log10(std::clamp<double>(ksp->rtol, 1e-12, 0.1));
  const double side = std::cbrt(static_cast<double>(ksp->pc->pmat->rmap->N));
  const double passes = passes_of(ksp->pc);
  return least(most, digits * (passes > 3 ? 2 : side / 2 / passes));
}

// By the rate since the last power of two but one, as the first iterations are often the best.
double Progress::remaining(KSP ksp, PetscInt iteration, PetscReal norm) {
  const auto most = static_cast<double>(ksp->max_it - iteration);
  if (ksp->normtype == KSP_NORM_NONE) return most;
  const NoTraps quietly;
  if (newer_.iteration < 0) first_norm_ = norm;
  if (iteration >= 2 * newer_.iteration && iteration != newer_.iteration)
    older_ = std::exchange(newer_, {iteration, norm});
  if (older_.iteration < 0 || iteration <= older_.iteration) return 0;
  const double rate = std::log(norm / older_.norm) / static_cast<double>(iteration - older_.iteration);
  const double needed = std::log(greatest<double>(ksp->rtol * first_norm_, ksp->abstol) / norm) / rate;
  // A residual may stand still for a while, and then fall fast.
  constexpr double kFarthest = 10;
  return least(most,
               least(rate < 0 && !std::isnan(needed) ? needed : most, kFarthest * static_cast<double>(iteration)));
}

}  // namespace graft
