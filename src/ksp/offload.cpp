#include "ksp/offload.hpp"

#include "pc/stand_in.hpp"
#include "pc/multigrid.hpp"
#include "ksp/shared/obstacles.hpp"
#include "petsc/fallbacks.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

// Whether nothing in its work vectors counts for its next solve.
bool forgets(KSP ksp) {
  return ksp->calc_ritz == PETSC_FALSE &&
         has_type_among(
             ksp, {KSPCG, KSPCR, KSPGMRES, KSPFGMRES, KSPPGMRES, KSPBCGS, KSPFBCGS, KSPBCGSL, KSPBICG, KSPCGS, KSPTFQMR,
                   KSPMINRES, KSPSYMMLQ, KSPPIPECG, KSPGROPPCG, KSPRICHARDSON, KSPCHEBYSHEV, KSPPREONLY, "none"});
}

}  // namespace

void finish_set_up(PC pc) {
  const SharedScope::Pause on_host;
  const InPhase phase(Phase::setting_up);
  const SolverAtWork within(comm_of(pc));
  check(PCSetUp(pc));
  const std::vector<KSP> blocks = block_solvers_of(pc);
  for (KSP block : blocks) {
    // Its matrix may be a part of the whole, and then changes with that.
    if (has_type(pc, PCBJACOBI) && blocks.size() == 1) check(KSPSetReusePreconditioner(block, pc->reusepreconditioner));
    check(KSPSetUp(block));
    check(PCSetUp(block->pc));
  }
  for (PC part : composite_parts(pc)) {
    // PETSc passes this on only when it applies them.
    check(PCSetReusePreconditioner(part, pc->reusepreconditioner));
    finish_set_up(part);
  }
}

SharedSolvers::SharedSolvers(std::shared_ptr<Group> group, Vec solution)
    : scope_(std::move(group)), outer_(std::exchange(innermost_, this)), solution_(solution) {}

SharedSolvers::~SharedSolvers() { innermost_ = outer_; }

SharedSolvers* SharedSolvers::around(KSP inner) {
  return innermost_ != nullptr && &innermost_->scope_ == SharedScope::around(comm_of(inner)) ? innermost_ : nullptr;
}

std::string SharedSolvers::prepare(KSP ksp) {
  finish_set_up(ksp->pc);
  std::string obstacle = against_sharing(ksp);
  included_[ksp] = obstacle.empty();
  if (!obstacle.empty()) return obstacle;
  if (std::find(solvers_.begin(), solvers_.end(), ksp) == solvers_.end())
    solvers_.push_back(referenced<KSPDestroy>(ksp));
  apply_on_devices(ksp->pc);
  return {};
}

std::string SharedSolvers::prepare(PC pc, Vec b, Vec x) {
  finish_set_up(pc);
  std::string obstacle = against_sharing(pc, b, x);
  if (!obstacle.empty()) return obstacle;
  for (Vec v : {b, x}) enter_scope(v);
  apply_on_devices(pc);
  return {};
}

void SharedSolvers::apply_on_devices(PC pc) {
  if (std::any_of(applications_.begin(), applications_.end(), [&](auto& one) { return one.pc() == pc; })) return;
  applications_.emplace_back(scope_, pc);
  for (Vec v : supplied_level_vectors(pc)) {
    if (std::find(supplied_.begin(), supplied_.end(), v) == supplied_.end())
      supplied_.push_back(referenced<VecDestroy>(v));
  }
  for (PC part : composite_parts(pc)) apply_on_devices(part);
}

bool SharedSolvers::include(KSP ksp) {
  const auto known = included_.find(ksp);
  return known != included_.end() ? known->second : prepare(ksp).empty();
}

void SharedSolvers::bring_vectors_of_solvers() {
  scope_.bring_to_host(solution_, Intent::read);
  for (Vec v : supplied_) scope_.bring_to_host(v, Intent::read);
  for (KSP solver : solvers_) {
    for (Vec v : {solver->vec_sol, solver->vec_rhs}) scope_.bring_to_host(v, Intent::read);
  }
}

bool SharedSolvers::show_to_application() {
  bring_vectors_of_solvers();
  if (scope_.group().has_failed()) return false;
  if (solution_ != nullptr)
    count_fallback("KSPSolve (callbacks)", solution_->map->n * static_cast<std::int64_t>(sizeof(Scalar)), true);
  applications_.clear();
  included_.clear();
  scope_.set_on_demand(true);
  return true;
}

bool SharedSolvers::all_forget() const { return std::all_of(solvers_.begin(), solvers_.end(), forgets); }

void SharedSolvers::bring_results() { all_forget() ? bring_vectors_of_solvers() : scope_.bring_all_to_host(); }

void SharedSolvers::bring_memories() {
  if (!all_forget()) return scope_.bring_all_to_host();
  for (Vec v : supplied_) scope_.bring_to_host(v, Intent::read);
  for (KSP solver : solvers_) {
    // A cycle gives its smoothers their guesses.
    const bool smooths = std::strstr(prefix_of(solver), "mg_levels_") != nullptr;
    if (solver->guess_zero == PETSC_FALSE && !smooths) scope_.bring_to_host(solver->vec_sol, Intent::read);
  }
}

// The host can make up for a lack of memory, and for what the device cannot do.
void SharedSolvers::give_way(std::optional<SharedSolvers>& solvers, const Error& failure) {
  const bool has_remedy = failure.cause() == Cause::out_of_memory || failure.cause() == Cause::unsupported;
  std::vector<PC> standing_in;
  if (solvers) {
    for (const SharedApplication& application : solvers->applications_) {
      application.forget_failure();
      if (has_remedy && may_give_way(application.pc())) standing_in.push_back(application.pc());
    }
  }
  solvers.reset();
  if (!has_remedy) throw Error(failure);
  for (PC pc : standing_in) graft::give_way(pc, "graftamg gave way");
}

}  // namespace graft
