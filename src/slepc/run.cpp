#include "slepc/run.hpp"

#include "mat/operators.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "pc/describe.hpp"
#include "pc/direct/parts.hpp"
#include "pc/weighing.hpp"
#include "petsc/journal.hpp"

namespace graft {
namespace {

using Site = Decision::Site;

PC inner_pc(const SpectralProblem& problem) {
  PC pc = problem.inner != nullptr ? problem.inner->pc : nullptr;
  return pc != nullptr && pc->pmat != nullptr ? pc : nullptr;
}

// The inner solver's record knows what its set-up has left on the device.
Adoption& adoption_of(const SpectralProblem& problem) {
  return attached<Adoption>(inner_pc(problem) != nullptr ? header(inner_pc(problem)) : problem.solver, Adoption::kName);
}

Decision decide(const SpectralProblem& problem) {
  if (options().estimate) return {};
  MPI_Comm comm = problem.solver->comm;
  const bool is_named = has_named_part(problem.matrix);
  SolverTree tree{
      {problem.matrix->rmap->N / size_of(comm), is_named, is_named, false, takes_turns(comm), problem.obstacle}};
  if (in_scope(comm)) tree.outline.obstacle = {Reason::host_method, "an eigensolver inside another solve"};
  History history{adoption_of(problem).history.refusal, false, false, outlook()};
  history.outlook.start_seconds += loading_seconds;
  Machine own = machine(comm);
  if (const Blocker found = screen(tree.outline, own, history)) return {Site::host, found};

  Group& group = is_named ? Group::alone(comm) : Group::of(comm);
  if (!group.is_shared()) own.sharers = 1;
  HostProducts products(problem.operators);
  const auto covered = products.cover();
  if (group.is_shared() && problem.inner != nullptr) tree.operands = steps_around_blocker(problem.inner);
  for (Mat A : problem.operators) tree.operands = first_of({tree.operands, matrix_blocker(A, group.is_shared())});
  tree.preconditioner.work = {1, false};
  tree.work = problem.work();
  tree.work.transfers = HostProducts::covers(problem.matrix) ? 2 : 0;
  const Plan agreed = agree(comm, plan(tree, own, history));
  if (agreed.blocker()) return {Site::host, agreed.blocker()};
  Decision decision{Site::device, {}, {}, {}, &group};
  if (!products.empty()) decision.host_product = {Reason::host_product, "it is a shell, or the program's own code"};
  decision.model.emplace(agreed.work, agreed.outlook, own, false);
  if (own.weighs && !is_named) decision.estimate = decision.model;
  return decision;
}

}  // namespace

bool SpectralRun::expects_to_move(const SpectralProblem& problem) {
  Decision decision = decide(problem);
  return decision.site == Site::device &&
         (!decision.estimate || is_worth_moving(problem.solver->comm, *decision.estimate, problem.likely_steps()));
}

SpectralRun::SpectralRun(SpectralProblem problem) : Frame(problem.solver), problem_(std::move(problem)) {}

void SpectralRun::begin() {
  decision_ = decide(problem_);
  if (options().estimate) foresight_.emplace(problem_);
  if (problem_.vouches && problem_.inner->pc != nullptr) supervision_.emplace(problem_.inner).vouch_for_eigensolver();
  if (problem_.inner != nullptr) KspRecord::of(problem_.inner).role = Role::none;
  if (decision_.site == Site::device) {
    for (BV bv : problem_.bases) {
      const PetscScalar* array = host_array_of(bv);
      initial_columns_.emplace_back(array,
                                    array + compat::stride_of(bv) * (bv->nc + least(bv->m, problem_.initial_vectors)));
    }
    decision_.estimate ? move_if_gainful(problem_.likely_steps()) : move();
  }
  if (decision_.site == Site::device || !options().require_device) return;
  throw Error(Cause::forbidden, "-graft_require_device: " + problem_.method +
                                    " would not run on the device: " + decision_.blocker.text());
}

bool SpectralRun::note_progress(PetscInt iterations) {
  has_failed_ = has_failed_ || (offload_ && offload_->group().has_failed());
  move_if_gainful(problem_.steps_after(iterations), problem_.steps_of(iterations));
  return !has_failed_;
}

void SpectralRun::move_if_gainful(double steps, double done) {
  if (decision_.estimate && is_worth_moving(solver()->comm, *decision_.estimate, steps, done)) move();
}

void SpectralRun::move() {
  Group& group = *decision_.group;
  const bool was_shared = group.is_shared();
  if (const Blocker useless = start_own_devices(group, problem_.matrix, has_named_part(problem_.matrix))) {
    decision_ = {Site::host, useless};
  } else if (group.is_shared() != was_shared) {
    decision_ = decide(problem_);
  }
  decision_.estimate.reset();
  if (decision_.site == Site::host) return;
  host_products_.emplace(problem_.operators).set_covered(true);
  Offload& offload = offload_.emplace(solver(), group, adoption_of(problem_));
  Bases& bases = bases_.emplace(solver(), problem_.works_by_blocks);
  for (Vec v : problem_.vectors) enter_scope(v);
  if (KSP inner = problem_.inner) {
    KspRecord::of(inner).role = Role::spectral;
    // PETSc then solves for one column after another.
    solve_by_blocks_ = std::exchange(inner->ops->matsolve, nullptr);
  }

  // What is most likely to fail comes now, while that costs no iteration.
  for (BV bv : problem_.bases) bases.active(bv).of.reserve();
  bases.active(problem_.bases.at(0)).of.try_product();
  if (SharedScope* scope = offload.shared()) {
    const bool is_multiplied = problem_.transformation != STSINVERT && !HostProducts::covers(problem_.matrix);
    if (is_multiplied && is_adoptable(problem_.matrix)) gathered(*scope, problem_.matrix);
    if (PC pc = inner_pc(problem_); pc != nullptr && pc->setupcalled)
      offload.include(pc, problem_.inner, nullptr, nullptr);
  }
  if (!group.has_failed()) return;
  bases_.reset();
  decision_ = {Site::host, offload.look_for_failure()};
  leave();
}

void SpectralRun::leave() {
  if (solve_by_blocks_ != nullptr) problem_.inner->ops->matsolve = std::exchange(solve_by_blocks_, nullptr);
  bases_.reset();
  offload_.reset();
  host_products_.reset();
  if (problem_.inner != nullptr) (void)guarded([&] { KspRecord::of(problem_.inner).role = Role::none; });
}

bool SpectralRun::show_to_application() {
  bases_.value().bring_exposed_to_host();
  has_failed_ = !offload_.value().show_to_application();
  host_products_.value().set_covered(has_failed_);
  return !has_failed_;
}

void SpectralRun::take_from_application() {
  host_products_.value().set_covered(true);
  offload_.value().take_from_application();
}

bool SpectralRun::end_attempt(PetscInt iterations) {
  const bool moved = is_on_device();
  Blocker failure;
  if (moved) {
    bases_.value().bring_all_to_host();
    if (SharedScope* scope = offload_.value().shared()) scope->bring_all_to_host();
    bases_.reset();
    failure = offload_.value().end();
    leave();
  } else if (decision_.estimate) {
    record_missed_gain(decision_.estimate->gain(problem_.steps_of(iterations)));
    decision_.blocker = lack_of_gain(solver()->comm);
  } else if (foresight_) {
    decision_.blocker = foresight_->end(iterations);
  }
  if (!failure) {
    const double loading = moved ? std::exchange(loading_seconds, 0) : 0;
    if (decision_.model) add_predicted_seconds(loading + decision_.model->seconds(problem_.steps_of(iterations + 1)));
    report(iterations, moved);
    return false;
  }
  decision_ = {Site::host, failure};
  has_failed_ = false;
  for (std::size_t b = 0; b < problem_.bases.size(); ++b) {
    BV bv = problem_.bases[b];
    std::fill_n(host_array_of(bv), compat::stride_of(bv) * (bv->nc + bv->m), PetscScalar(0));
    std::copy(initial_columns_[b].begin(), initial_columns_[b].end(), host_array_of(bv));
    check(PetscObjectStateIncrease(header(bv)));
  }
  return true;
}

void SpectralRun::report(PetscInt iterations, bool moved) {
  const SolveTally tally = take_solves(1, iterations);
  if (inner_pc(problem_) == nullptr) adoption_of(problem_).note_solve(problem_.matrix, iterations);
  if (rank_in(solver()->comm) != 0) return;
  PC pc = moved ? inner_pc(problem_) : nullptr;
  const Blocker blocker = moved ? decision_.host_product : decision_.blocker;
  const Blocker host_part = pc != nullptr ? blocker_of_any(describe(pc, decision_.group->is_shared())) : Blocker();
  const Where where = !moved ? Where::left_alone : blocker || host_part ? Where::mixed : Where::device;
  Mat A = problem_.matrix;
  journal().add(SolveKind{prefix_of(solver()),
                          problem_.method,
                          problem_.transformation,
                          type_name(A),
                          A->rmap->N,
                          where,
                          {blocker, host_part},
                          all_who_serve(inner_pc(problem_), supervision_ ? supervision_->served_by() : "")},
                tally);
}

}  // namespace graft
