#include "ksp/reporting.hpp"

#include "ksp/estimate.hpp"
#include "mat/types.hpp"
#include "pc/direct/parts.hpp"
#include "petsc/option_reader.hpp"

namespace graft {
namespace {

// Whether the command line or PETSC_OPTIONS has this option, and not only the program's own code.
bool is_given_by_user(const std::string& name) {
  int count = 0;
  char** words = nullptr;
  check(PetscGetArgs(&count, &words));
  const char* variable = std::getenv("PETSC_OPTIONS");
  return std::find(words, words + count, name) != words + count ||
         (variable != nullptr && std::strstr(variable, name.c_str()) != nullptr);
}

// Multigrid is a safe bet only for a definite matrix, which conjugate gradients vouch for. With several unknowns at
// each point, it needs the rigid motions too.
MultigridChoice multigrid_choice(KSP ksp) {
  PC pc = ksp->pc;
  const bool is_simple = has_type_among(pc, {PCNONE, PCJACOBI, PCPBJACOBI, PCSOR, PCILU, PCICC, PCBJACOBI, PCASM});
  const bool is_definite = has_type_among(ksp, {KSPCG, KSPPIPECG, KSPGROPPCG}) && ksp->reason > 0;
  if (ksp->its < kManyIterations || !is_simple || !is_definite || !is_stock_aij(pc->pmat) ||
      (PetscAbs(pc->pmat->rmap->bs) > 1 && pc->pmat->nearnullsp == nullptr))
    return MultigridChoice::none;
  const std::string prefix = prefix_of(pc);
  const bool reads_options = pc->setfromoptionscalled > 0 && !PcRecord::of(pc).overrides_options;
  const bool is_free = options_for(header(pc)).count("pc_type") == 0 || is_given_by_user("-" + prefix + "pc_type");
  return reads_options && is_free && steady_prefix(prefix) == prefix ? MultigridChoice::by_option
                                                                     : MultigridChoice::in_program;
}

std::uint64_t shortcut_for(PC pc, const char* prefix, const char* method) {
  std::uint64_t hash = mix_hash(header(pc)->id, pc->mat->rmap->N);
  for (const char* word : {prefix, method, type_name(pc), type_name(pc->mat)})
    hash = mix_hash(hash, std::hash<std::string_view>()(word));
  return hash;
}

// Returns false if the journal does not know that kind of solve yet.
bool add_by_shortcut(std::uint64_t shortcut, std::int64_t iterations) {
  const auto known = journal().shortcuts.find(shortcut);
  if (known != journal().shortcuts.end()) *known->second += take_solves(1, iterations);
  return known != journal().shortcuts.end();
}

// Blocks and smoothers are parts of the preconditioner that a program applies by itself. Their time on the host is
// left to the whole, unless they have a stand-in to tell of.
bool is_part_of_application(KSP ksp, const Blocker& blocker, const char* stand_in) {
  if (!Period<BareApplication>::is_under_way()) return false;
  const bool is_brief = has_type(ksp, KSPPREONLY) || blocker.reason == Reason::too_few_iterations;
  return is_brief && all_who_serve(ksp->pc, stand_in).empty() && !kind_of(ksp->pc).service(ksp->pc).trouble;
}

// Without a method, the preconditioner has been applied once.
void report(PC pc, KSP ksp, bool has_moved, std::array<Blocker, 3> blockers, const char* stand_in,
            std::uint64_t shortcut) {
  const SolveTally tally = take_solves(1, ksp != nullptr ? ksp->its : 1);
  if (rank_in(comm_of(pc)) != 0) return;
  const Service service = kind_of(pc).service(pc);
  const bool is_direct = *service.served_by != 0 && (ksp == nullptr || has_type(ksp, KSPPREONLY));
  if (is_direct) blockers = {};
  if (service.trouble) blockers = {service.trouble};
  has_moved = has_moved || is_direct;
  const std::string served_by = all_who_serve(pc, stand_in);
  const bool is_partly_there = has_moved || !served_by.empty() || (ksp != nullptr && is_named(ksp->vec_sol)) ||
                               (running_device() != nullptr && (is_named(pc->mat) || is_named(pc->pmat)));
  const Where where = has_moved && !blockers[0] && !blockers[1] ? Where::device
                      : is_partly_there                         ? Where::mixed
                                                                : Where::left_alone;
  journal().add(SolveKind{ksp != nullptr ? prefix_of(ksp) : prefix_of(pc), ksp != nullptr ? type_name(ksp) : "PCApply",
                          type_name(pc), type_name(pc->mat), pc->mat->rmap->N, where, std::move(blockers), served_by,
                          ksp != nullptr ? multigrid_choice(ksp) : MultigridChoice::none},
                tally, shortcut);
}

// This is how things stood when the last bare application ended.
struct LastApplication {
  PetscObjectId pc = 0;
  Times times;
  PetscLogDouble flops = 0;
} last_application;

PetscLogDouble logged_flops() {
  PetscLogDouble flops = 0;
  (void)PetscGetFlops(&flops);
  return flops;
}

}  // namespace

void report_solve(KSP ksp, bool has_moved, std::array<Blocker, 3> blockers, const char* stand_in) {
  if (!has_moved && is_part_of_application(ksp, blockers[0], stand_in)) return;
  report(ksp->pc, ksp, has_moved, std::move(blockers), stand_in, 0);
}

void report_plain_solve(KSP ksp) {
  if (Period<BareApplication>::is_under_way()) return;
  const std::uint64_t shortcut = shortcut_for(ksp->pc, prefix_of(ksp), type_name(ksp));
  if (add_by_shortcut(shortcut, ksp->its)) return;
  report(ksp->pc, ksp, false, {rank_in(comm_of(ksp)) == 0 ? plain_blocker(ksp) : Blocker()}, "", shortcut);
}

void report_estimate(KSP ksp, double began, bool is_part_of_another) {
  const SetUpSeconds set_ups = take_set_up_seconds();
  const SolveEstimate found = estimate_solve(ksp, set_ups, is_part_of_another);
  if (!is_part_of_another) {
    add_predicted_seconds(found.seconds);
    return report(ksp->pc, ksp, false, {found.blocker}, "", 0);
  }
  const double on_host = times()[Timed::solver] - began;
  add_seconds(Timed::inner, on_host);
  add_predicted_seconds(found.blocker ? on_host + set_ups.all : found.seconds);
}

void report_reallocations(PC pc) {
  if (pc->pmat == nullptr || !(is_adoptable(pc->pmat) || is_named(pc->pmat)) || pc->pmat->assembled == PETSC_FALSE)
    return;
  MatInfo info{};
  if (pc->pmat->ops->getinfo != nullptr) check(MatGetInfo(pc->pmat, MAT_LOCAL, &info));
  if (info.mallocs == 0) return;
  const double more = info.mallocs - std::exchange(attached<double>(header(pc->pmat), "GraftMallocs"), info.mallocs);
  // Each one copies the whole matrix, which is half its final size on average.
  journal().reallocations += {static_cast<std::int64_t>(greatest(more, 0.0)),
                              Machine().core_seconds(passes_over(info.nz_used, greatest(more, 0.0)))};
}

// What lies between two applications belongs to the program's own Krylov method, as far as it is arithmetic that PETSc
// has logged. Assembly and output log little or none.
BareApplication::BareApplication(PC pc) : pc_(pc) {
  constexpr double kFewestFlopsASecond = 3e8;
  const LastApplication& last = last_application;
  if (last.pc != header(pc)->id) return;
  const Times now = times();
  const double unclaimed =
      (now[Timed::run] - last.times[Timed::run]) - (now[Timed::solver] - last.times[Timed::solver]);
  add_seconds(Timed::solver,
              std::clamp((logged_flops() - last.flops) / kFewestFlopsASecond, 0.0, greatest(unclaimed, 0.0)));
}

BareApplication::~BareApplication() {
  (void)guarded([&] {
    if (pc_->mat == nullptr || pc_->pmat == nullptr) return;
    const bool is_served = *kind_of(pc_).service(pc_).served_by != 0;
    const std::uint64_t shortcut = shortcut_for(pc_, prefix_of(pc_), is_served ? "served" : "");
    const bool is_there = running_device() != nullptr && is_named(pc_->pmat) && !kind_of(pc_).may_run_program &&
                          kind_of(pc_).on_host == Reason::none;
    if (!add_by_shortcut(shortcut, 1))
      report(pc_, nullptr, is_there, {is_there ? Blocker() : Blocker{Reason::bare_application}}, "", shortcut);
    last_application = {header(pc_)->id, times(), logged_flops()};
  });
}

}  // namespace graft
