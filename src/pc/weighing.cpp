#include "pc/weighing.hpp"

#include <strings.h>

#include "pc/kinds.hpp"
#include "petsc/linker.hpp"

namespace graft {
namespace {

constexpr const char* kExpectedUses = "GraftExpectedUses";
double missed_gain = 0;
// An estimate starts no device. This would remain to be paid for it.
double pretended_start_seconds = Machine().context_seconds;

double start_seconds() {
  if (options().estimate) return pretended_start_seconds;
  return running_device() != nullptr ? 0 : starts_early() ? Machine().first_use_seconds : Machine().context_seconds;
}

Machine with_options(Machine own) {
  const double limit = options().memory_limit;
  if (limit > 0) own.memory_bytes = own.memory_bytes > 0 ? least(own.memory_bytes, limit) : limit;
  own.sharers = ranks_a_device();
  own.adopts = options().adopt;
  own.weighs = weighs_solves() && options().adopt_rows < 0;
  own.fewest_rows =
      options().adopt_rows < 0 && (neighbours().have_gpus || weighs_solves()) ? kFewRowsForGpu : options().adopt_rows;
  return own;
}

// A program with a Krylov method of its own, or with no solver at all, refers to none of these. Fortran's names for
// them are in lower case. A program that looks all of PETSc's functions up as it runs tells nothing.
bool may_solve() {
  static constexpr auto kBegins = [](const char* name, std::string_view start) {
    return strncasecmp(name, start.data(), start.size()) == 0;
  };
  const auto is_solve = [](const char* name) {
    const auto starts = {"KSPSolve", "KSPMatSolve", "SNESSolve", "TSSolve", "TSStep", "TaoSolve"};
    return std::any_of(starts.begin(), starts.end(), [&](const char* start) { return kBegins(name, start); });
  };
  const auto is_start = [](const char* name) { return kBegins(name, "PetscInitialize"); };
  static const bool found =
      application_imports(is_solve, Bindings::count) || !application_imports(is_start, Bindings::count);
  return found;
}

}  // namespace

bool weighs_solves() { return adopts_only_if_faster() && !options().require_device; }

Machine machine() { return with_options({}); }
Machine machine(MPI_Comm comm) { return with_options(rates_of(comm)); }

bool is_worth_moving(MPI_Comm comm, CostEstimate& estimate, double remaining, double done) {
  if (!estimate.pays(remaining, done)) return false;
  learn_rates(comm);
  estimate = estimate.at_rates_of(rates_of(comm));
  return estimate.pays(remaining, done);
}

Blocker lack_of_gain(MPI_Comm comm) { return rates_of(comm).lacks_gpu ? lack_of_gpus() : Blocker{Reason::no_gain}; }

Outlook outlook() {
  Outlook ahead{start_seconds(), 0, missed_gain};
  for (auto* outer = Frame::find<Repetition>(); outer != nullptr; outer = Frame::find<Repetition>(outer->outer()))
    ahead.solves_ahead += outer->solves_ahead();
  if (const Frame* own = Frame::innermost()) ahead.uses = expected_uses(own->solver());
  return ahead;
}

double expected_uses(PetscObject solver) {
  const auto* uses = attachment<double>(solver, kExpectedUses);
  return uses != nullptr ? *uses : 1;
}

void expect_uses(PC pc, double uses) { attached<double>(header(pc), kExpectedUses) = uses; }

void record_missed_gain(double seconds) { missed_gain += greatest(seconds, 0.0); }

Plan agree(MPI_Comm comm, Plan plan) {
  if (size_of(comm) == 1) return plan;
  Ballot ballot(plan, rank_in(comm));
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, ballot.numbers.data(), static_cast<int>(ballot.numbers.size()), MPI_DOUBLE,
                          MPI_MAX, comm),
            "agree on a solve");
  for (std::size_t b = 0; b < Ballot::kBlockers.size(); ++b) {
    if (ballot.teller_of(b) < 0) continue;
    Blocker& told = plan.*Ballot::kBlockers[b];
    check_mpi(MPI_Bcast(&told.reason, sizeof told.reason, MPI_BYTE, ballot.teller_of(b), comm), "tell of a blocker");
    for (std::string* text : {&told.detail, &told.prefix}) broadcast(comm, ballot.teller_of(b), *text);
  }
  ballot.apply_to(plan);
  return plan;
}

bool takes_turns(MPI_Comm comm) {
  if (ranks_a_device() == 1) return false;
  const int ranks = size_of(comm);
  const auto is_wider = [&](const Frame& frame) {
    return size_of(frame.solver()->comm) > ranks && is_within(comm, frame.solver()->comm) &&
           dynamic_cast<const Repetition*>(&frame) == nullptr;
  };
  return (ranks == 1 && !may_lead()) || Frame::find<Frame>(is_wider) != nullptr;
}

void start_own_device_early() {
  pretended_start_seconds = least(pretended_start_seconds, Machine().first_use_seconds);
  if (may_lead() && !options().estimate) start_device_early();
}

void pretend_start() { pretended_start_seconds = 0; }

void expect_matrix(Mat A) {
  // Stock multigrid takes about as long for these as the device does to start.
  constexpr double kManyRows = 80000;
  if (!(options().adopt || options().estimate) || !adopts_only_if_faster()) return;
  const PetscInt rows = greatest(A->rmap->n, A->rmap->N / size_of(comm_of(A)));
  // One solve with multigrid takes as long as a few without.
  if (static_cast<double>(rows) * greatest(1.0, outlook().solves_ahead / 4) < kManyRows) return;
  std::array<char, 16> type{};
  check(PetscOptionsGetString(header(A)->options, nullptr, "-pc_type", type.data(), type.size(), nullptr));
  if (kind_named(type.data()).on_host != Reason::direct_solver && may_solve()) start_own_device_early();
}

}  // namespace graft
