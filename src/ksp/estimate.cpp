#include "ksp/estimate.hpp"

#include "ksp/decision.hpp"
#include "ksp/rehearsal.hpp"
#include "ksp/supervision.hpp"
#include "mat/direct/gathered_solver.hpp"
#include "mat/operators.hpp"
#include "mat/types.hpp"
#include "pc/amg/request.hpp"
#include "pc/blocks.hpp"
#include "pc/describe.hpp"
#include "pc/direct/request.hpp"
#include "petsc/stopwatch.hpp"
#include "plan/hardware.hpp"

namespace graft {
namespace {

const EstimateOptions& wishes() { return options().estimate.value(); }

bool asks_for_multigrid(PC pc) { return wishes().amg && is_multigrid_request(pc) && pc->pmat != nullptr; }

bool would_be_direct(PC pc) { return wishes().direct && is_complete_factor(pc) && is_adoptable(pc->pmat); }

// Collective. Gives what would keep Graft's multigrid from standing in.
Blocker multigrid_blocker(PC pc, bool is_vouched_for) {
  if (pc->pmat->rmap->N < fewest_rows_to_serve()) return too_small_to_serve(type_name(pc));
  RequestOptions given;
  amg::Settings chosen;
  return first_of({translate(pc, may_fetch_levels_unanswered(pc), {}, given, chosen),
                   is_vouched_for ? Blocker() : Blocker{Reason::result_depends_on_method}});
}

// What earlier estimates have counted of a preconditioner and its method.
struct Counted {
  static constexpr const char* kName = "GraftCounted";

  PatternVersion pattern{};
  double set_up_number = 0;
  PetscInt iterations = 0;
  Workload sizes;
  std::optional<DirectWork> factor;
};

// Adds up the work of a solver and of all inside it.
class Walk {
 public:
  Walk(MPI_Comm comm, bool is_vouched_for)
      : machine_(machine_of_estimate(comm)), rehearsal_(machine_), is_vouched_for_(is_vouched_for) {}

  void note(const Blocker& found) { result_.blocker = first_of({result_.blocker, found}); }

  // Collective.
  SolveEstimate end(MPI_Comm comm, const SetUpSeconds& set_ups) {
    const Blocker found = rehearsal_.end(comm, result_.blocker);
    if (found && found.reason != Reason::no_gain) return {found};
    return {found, result_.seconds + set_ups.all - (keeps_a_multigrid_ ? 0 : set_ups.spared)};
  }

  // The outermost one also sends its matrix and its vectors.
  void add_solver(KSP ksp, PC pc, double iterations, bool is_outermost) {
    Counted& counted = attached<Counted>(pc);
    const PatternVersion pattern = pattern_version(pc->pmat);
    const bool is_new = std::exchange(counted.pattern, pattern) != pattern;
    const double set_up_number = PcRecord::of(pc).set_up_number;
    const bool was_set_up = std::exchange(counted.set_up_number, set_up_number) != set_up_number;
    if (is_new) counted.factor.reset();

    std::optional<Method> method;
    if (ksp != nullptr) method.emplace(ksp, Role::none, false);
    const double applications = method ? method->applications : 1;
    const std::vector<Inner> inner = kind_of(pc).inner(pc);
    const std::vector<PC> factors = factors_in(pc, inner);
    const ScopedValue within(is_vouched_for_,
                             is_vouched_for_ || (ksp != nullptr && ksp->reason > 0 && method_may_vouch(ksp)));
    const bool is_request = asks_for_multigrid(pc);
    const Blocker of_stand_in = is_request ? multigrid_blocker(pc, is_vouched_for_) : Blocker();
    const bool is_multigrid = is_request && !of_stand_in;
    keeps_a_multigrid_ = keeps_a_multigrid_ || (of_stand_in && would_spare_set_up(pc));
    PcWork own{1, false};
    if (is_multigrid) {
      own = kind_named(PCGAMG).work;
      rehearsal_.weigh_multigrid(pc, was_set_up);
    } else if (!factors.empty()) {
      add_factors(pc, factors, was_set_up, applications * iterations);
    } else if (!inner.empty() && !kind_of(pc).has_parts() && inner[0].role != Role::coarse) {
      for (const Inner& one : inner) add_inner(one, applications * iterations);
    } else {
      own = work_of(describe(pc, false));
      // GAMG itself may run on the device, and the other multigrids may not.
      if (const Blocker found = type_blocker(pc)) note(first_of({of_stand_in, found}));
      note(kind_of(pc).settings_blocker(pc));
      for (const Inner& one : inner) note(blocker_of_inner(one));
    }
    const bool is_shared = machine_.sharers > 1;
    if (is_shared && kind_of(pc).inner_role == Role::block) {
      note(kind_of(pc).arrangement_blocker(pc));
      for (const Inner& one : inner) note(block_form_blocker(one.ksp));
    }
    if (ksp != nullptr) {
      make_operator_adoptable(pc->mat);
      // The levels of a multigrid that Graft stands in for would not exist, and those of ML are shells.
      note(first_of({method_blocker(ksp, is_shared && !is_multigrid), product_blocker(pc->mat)}));
    }

    if (is_new) counted.sizes = sizes_of(pc->pmat, own.sweeps);
    Workload work = counted.sizes;
    const bool iterates = method && method->brief.reason != Reason::no_iterations;
    work.matrix_passes = own.matrix_passes - (iterates ? 0 : 1);
    work.applications = applications;
    work.vector_passes = iterates ? method->vector_passes : 0;
    if (is_multigrid && was_set_up) add(multigrid_set_up(work.nonzeros, !is_new && has_type(pc, PCGAMG)));
    if (!is_outermost) return add(Cost().add(work.iteration(), iterations));
    if (method && !would_be_direct(pc)) note(method->brief);
    if (!iterates) return;
    require_room(work.solve());
    result_.seconds += CostEstimate(work, {}, machine_, !is_new).seconds(iterations);
    rehearsal_.add_outermost(pc, method.value(), work, iterations, is_new);
  }

 private:
  // The factor of a block is not looked at, since the host has made it otherwise than a GPU would.
  Blocker blocker_of_inner(const Inner& inner) const {
    if (inner.role == Role::coarse) return {};
    if (inner.pc->pmat != nullptr && inner.pc->pmat->factortype != MAT_FACTOR_NONE)
      return {Reason::host_factor, "the matrix is factored in place"};
    if (Blocker found = kind_of(inner.pc).settings_blocker(inner.pc)) return found;
    if (inner.role == Role::block && machine_.sharers > 1) return kind_of(inner.pc).Kind::block_blocker(inner.pc);
    const Blocker found = type_blocker(inner.pc);
    return found && asks_for_multigrid(inner.pc) ? multigrid_blocker(inner.pc, is_vouched_for_) : found;
  }

  // Collective. Gives the preconditioner if it comes down to one complete factor, or its blocks if they all are such.
  static std::vector<PC> factors_in(PC pc, const std::vector<Inner>& inner) {
    const bool moves_to_direct = kind_of(pc).inner_role == Role::whole && is_adoptable(pc->pmat) &&
                                 all_ranks(comm_of(pc), inner.empty() || would_be_direct(inner[0].pc));
    if (moves_to_direct || would_be_direct(pc)) return {pc};
    std::vector<PC> factors;
    for (const Inner& one : inner) {
      const bool is_own_block = one.role == Role::block && one.pc->pmat != nullptr && !is_parallel(one.pc->pmat);
      if (is_own_block && would_be_direct(one.pc)) factors.push_back(one.pc);
    }
    return factors.size() == inner.size() ? factors : std::vector<PC>();
  }

  // One that has never been applied has no matrix yet.
  void add_inner(const Inner& inner, double applications) {
    if (!inner.pc->setupcalled) return;
    if (inner.ksp != nullptr) {
      const PetscInt total = inner.ksp->totalits;
      applications = static_cast<double>(total - std::exchange(attached<Counted>(inner.pc).iterations, total));
    }
    add_solver(inner.ksp, inner.pc, applications, false);
  }

  // Returns whether the packages of the preconditioner's factors work on dense blocks.
  bool look_at_packages(PC pc) {
    bool is_supernodal = true;
    for_each_pc(pc, [&](PC one) {
      Mat F = one->setupcalled ? complete_factor_of(one) : nullptr;
      if (F == nullptr) return;
      const Package* package = package_of(F);
      note(package != nullptr ? package->read_options(F, *package->new_settings())
                              : Blocker{Reason::direct_solver, F->solvertype});
      is_supernodal = package != nullptr && package->is_supernodal;
    });
    return is_supernodal;
  }

  void add_factors(PC whole, const std::vector<PC>& factors, bool was_set_up, double solves) {
    Counted& counted = attached<Counted>(whole);
    // One GPU factors a parallel matrix, and orders it on all cores. Blocks are ordered by their own ranks.
    Machine machine = machine_;
    if (is_parallel(factors[0]->pmat)) machine.sharers = 1;
    const bool is_new = !counted.factor;
    for (PC pc : is_new ? factors : std::vector<PC>()) {
      GatheredSolver solver(comm_of(pc));
      solver.read(pc->pmat);
      DirectWork work = solver.estimate();
      work.threads = work.ranks;
      if (!has_type(pc, PCCHOLESKY)) work.flops *= 2;
      if (counted.factor) work += counted.factor.value();
      counted.factor = work;
    }
    DirectWork& work = counted.factor.value();
    work.is_supernodal = look_at_packages(whole);
    factors[0] == whole ? rehearsal_.weigh_factor(whole, work, is_new, was_set_up, solves)
                        : rehearsal_.add_blocks(work, was_set_up);
    const DirectTimes times(work, machine);
    // The leader then goes through the patterns of all its ranks' blocks.
    DirectWork gathered = work;
    gathered.nonzeros *= machine.sharers;
    if (is_new) result_.seconds += DirectTimes(gathered, machine).analysis;
    result_.seconds += (was_set_up ? times.factorisation : 0) + solves * times.solve;
    Cost held;
    held.peak_bytes = 2 * work.entries * sizeof(Scalar) * machine.sharers / machine_.sharers;
    require_room(held);
  }

  void add(const Cost& cost) {
    result_.seconds += machine_.device_seconds(cost);
    require_room(cost);
  }
  void require_room(const Cost& cost) {
    if (!machine_.holds(cost)) note({Reason::out_of_memory, "it would run out of device memory"});
  }

  Machine machine_;
  Rehearsal rehearsal_;
  bool is_vouched_for_;  // See supervision.hpp.
  // Which set-ups would be spared is settled before the solve is known. If a multigrid is not, none count as spared.
  bool keeps_a_multigrid_ = false;
  SolveEstimate result_;
};

int ranks_a_gpu() { return options().ranks_per_device > 0 ? options().ranks_per_device : neighbours().ranks_on_node; }

}  // namespace

Blocker screen_for_estimate(Mat A, bool has_stand_in) {
  const int ranks = size_of(comm_of(A));
  const std::int64_t fewest_rows = options().adopt_rows < 0 ? kFewRowsForGpu : options().adopt_rows;
  if (!has_stand_in && A->rmap->N / ranks < fewest_rows) return Blocker::too_few_rows(fewest_rows);
  return ranks == 1 && ranks_a_gpu() > 1 ? Blocker{Reason::few_ranks} : Blocker();
}

Machine machine_of_estimate(MPI_Comm comm) {
  Machine machine;
  fit_to_card(machine, card_named(wishes().card));
  machine.sharers = least(size_of(comm), ranks_a_gpu());
  return machine;
}

bool would_spare_set_up(PC pc) {
  if (asks_for_multigrid(pc)) return pc->pmat->rmap->N >= fewest_rows_to_serve();
  return pc->pmat != nullptr && (would_be_direct(pc) || (has_type_among(pc, {PCILU, PCICC}) && pc->setupcalled));
}

SolveEstimate estimate_solve(KSP ksp, const SetUpSeconds& set_ups, bool is_part_of_another) {
  PC pc = ksp->pc;
  const bool has_stand_in = asks_for_multigrid(pc) && !multigrid_blocker(pc, true);
  if (const Blocker found = screen_for_estimate(pc->mat, has_stand_in)) return {found};
  // This work is no part of the program's.
  const Timing not_running(Timed::run, false);
  const Timing not_solving(Timed::solver, false);
  Walk walk(comm_of(ksp), is_part_of_another);
  try {
    walk.add_solver(ksp, pc, static_cast<double>(ksp->its), true);
  } catch (const Error& failure) {
    if (!failure.has_remedy_on_host()) throw;
    walk.note(Blocker::from(failure));
  }
  return walk.end(comm_of(ksp), set_ups);
}

}  // namespace graft
