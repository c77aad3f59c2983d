#include "ksp/decision.hpp"

#include "graft.h"
#include "mat/factor_mat.hpp"
#include "mat/host_products.hpp"
#include "mat/operators.hpp"
#include "mat/types.hpp"
#include "pc/describe.hpp"
#include "pc/direct/parts.hpp"
#include "pc/program_code.hpp"
#include "pc/stand_in.hpp"
#include "petsc/callers.hpp"
#include "petsc/exposure.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

using Site = Decision::Site;

// All ranks set this together.
bool has_useless_back_end = false;
Blocker useless_back_end() { return {Reason::host_back_end, "on one CPU thread"}; }

bool has_basis(KSP ksp) {
  return std::strstr(type_name(ksp), "gmres") != nullptr || has_type_among(ksp, {KSPGCR, KSPFCG});
}

// BiCGStab and its kin apply the operator twice in an iteration, and so do the methods that also apply its transpose.
double applications_of(KSP ksp) {
  if (has_type(ksp, KSPTCQMR)) return 3;
  const bool is_twice = std::strstr(type_name(ksp), "cgs") != nullptr ||
                        has_type_among(ksp, {KSPTFQMR, KSPBICG, KSPCGNE, KSPCGLS, KSPLSQR});
  return is_twice ? 2 : 1;
}

bool has_named_matrix(PC pc) {
  return running_device() != nullptr && (has_named_part(pc->mat) || (pc->pmat != pc->mat && has_named_part(pc->pmat)));
}

Outline outline_of(PC pc, const Method& method) {
  Outline outline;
  outline.rows_a_rank = pc->mat->rmap->N / size_of(comm_of(pc));
  outline.has_named_object = method.has_named_vector || has_named_matrix(pc);
  outline.has_named_operator = outline.has_named_object && has_named_part(pc->mat);
  outline.has_stand_in = is_served(pc);
  outline.takes_turns = takes_turns(comm_of(pc));
  outline.drawback = type_blocker(pc);
  const bool is_brief = !outline.has_stand_in && method.role != Role::estimator && method.role != Role::spectral;
  if (!outline.drawback && is_brief) outline.drawback = method.brief;

  outline.obstacle = method.on_host;
  // Graft would not learn of such a preconditioner's set-ups.
  if (is_older_than_graft(header(pc)) && is_in_petsc(reinterpret_cast<void*>(pc->ops->setup)))
    outline.obstacle = {Reason::pc_predates_graft};
  if (method.has_nest && !has_type(pc->mat, MATNEST) && !has_type(pc->pmat, MATNEST))
    outline.obstacle = {Reason::unsupported_vector, "is of type nest, and the matrix is not"};
  if (!outline.obstacle) outline.obstacle = product_type_blocker(pc->pmat);
  if (outline.obstacle) outline.obstacle = first_of({type_blocker(pc), outline.obstacle});
  return outline;
}

void finish_set_up(PC pc) {
  const OutsideScopes on_host;
  const Frame frame(header(pc), Phase::setting_up);
  std::optional<SettingUpForGroup> for_group;
  if (kind_of(pc).has_only_group_form) for_group.emplace();
  check(PCSetUp(pc));
  const std::vector<Inner> all = kind_of(pc).inner(pc);
  std::optional<SettingUpParts> parts;
  if (may_have_direct_parts(pc)) parts.emplace(pc);
  for (const Inner& inner : all) {
    // PETSc passes this on only when it applies them. One block's matrix is a part of the whole, and changes with it.
    if (inner.ksp == nullptr || (has_type(pc, PCBJACOBI) && all.size() == 1))
      check(PCSetReusePreconditioner(inner.pc, pc->reusepreconditioner));
    if (inner.ksp == nullptr) finish_set_up(inner.pc);
    const bool is_replaced = inner.role == Role::whole && has_direct_parts(pc) && !kind_of(pc).blocker(pc, true);
    if (inner.role != Role::block && !is_replaced) continue;
    check(KSPSetUp(inner.ksp));
    check(PCSetUp(inner.pc));
  }
}

// Matrices that are older than Graft, or that were never assembled by themselves, have PETSc's operations until now.
void make_matrices_adoptable(PC pc) {
  for_each_pc(pc, [](PC one) {
    for (Mat A : {one->mat, one->pmat}) make_operator_adoptable(A);
  });
}

// Without a method, the vectors are looked at only if they are given.
SolverTree describe_solver(PC pc, KSP ksp, Vec b, Vec x, bool is_shared) {
  SolverTree tree;
  tree.preconditioner = describe(pc, is_shared);
  tree.operands = vectors_blocker(b, x, comm_of(pc), is_shared);
  if (!is_shared) {
    tree.operands = first_of({tree.operands, matrix_blocker(pc->mat, false), matrix_blocker(pc->pmat, false)});
  } else if (ksp != nullptr) {
    tree.operands = first_of({method_blocker(ksp, true), tree.operands, matrix_blocker(pc->mat, true)});
  } else if (has_program_part(pc)) {
    tree.operands = {Reason::program_code, "an operation of the solver"};
  }
  if (is_shared || kind_of(pc).has_only_group_form || has_direct_parts(pc)) tree.block_types = block_types_of(pc);
  return tree;
}

// What a solve that has passed the screen needs to be planned.
struct Question {
  PC pc;
  KSP ksp;  // This is null in a set-up.
  const Method& method;
  Outline outline;
  Machine machine;
  History history;
  bool weighs;

  Plan ask(bool is_shared, const Blocker& host_product) const {
    HostProducts host_products(host_product ? std::vector{pc->mat, pc->pmat} : std::vector<Mat>());
    const auto covered = host_products.cover();
    // On a shared device, the vectors of a matrix-free solve are looked at in each application.
    KSP moving = is_shared && host_product ? nullptr : ksp;
    SolverTree tree = describe_solver(pc, moving, moving != nullptr ? ksp->vec_rhs : nullptr,
                                      moving != nullptr ? ksp->vec_sol : nullptr, is_shared);
    tree.outline = outline;
    tree.host_product = host_product ? host_product : product_blocker(pc->mat);
    // PETSc's multigrids may take their residuals from the program's product.
    if (kind_of(pc).inner_role == Role::smoother && !outline.has_stand_in && pc->useAmat) tree.host_residuals = 5;
    tree.work = sizes_of(pc->pmat, weighs && work_of(tree.preconditioner).sweeps);
    tree.work.applications = method.applications;
    tree.work.vector_passes = method.vector_passes;
    tree.work.iterations = method.guess_iterations(pc->pmat, tree.preconditioner, has_direct_parts(pc));
    const Plan agreed = agree(comm_of(pc), plan(tree, machine, history));
    // If only now a rank has found that the program multiplies, that product was still taken for an obstacle.
    return agreed.host_product && !host_product ? ask(is_shared, agreed.host_product) : agreed;
  }
};

double expected_iterations(const Adoption& adoption, const Plan& agreed) {
  return adoption.last_iterations > 0 ? adoption.last_iterations : agreed.work.iterations;
}

// A multigrid's first set-up is long, and hides about half of the device's start. Its smoothers then estimate their
// eigenvalues, which is as much work as a solve.
void start_during_set_up(const Question& question, Adoption& adoption) {
  if (!question.weighs || !kind_of(question.pc).work.follows_smoother || question.pc->setupcalled) return;
  Plan agreed = question.ask(false, product_type_blocker(question.pc->mat));
  const auto pays = [&] {
    CostEstimate estimate(agreed.work, agreed.outlook, question.machine, false);
    return !agreed.blocker() && is_worth_moving(comm_of(question.pc), estimate, expected_iterations(adoption, agreed));
  };
  adoption.is_expected = pays();
  agreed.outlook.start_seconds -= question.machine.context_seconds / 2;
  if (pays()) start_own_device_early();
}

Decision decide_for(PC pc, KSP ksp, Adoption& adoption) {
  const Method& method = adoption.method.value();
  if (method.has_only_named_vectors && has_named_matrix(pc) && is_named_throughout(pc->mat) &&
      is_named_throughout(pc->pmat)) {
    Plan named;
    if (ksp != nullptr) named.host_part = first_of({method.on_host, blocker_of_any(describe(pc, false))});
    return {Site::named, {}, {}, options().require_device ? agree(comm_of(pc), named).host_part : named.host_part};
  }
  if (StandIn* stand_in = StandIn::of(pc); stand_in != nullptr && options().adopt) stand_in->weigh();
  Question question{pc, ksp, method, outline_of(pc, method), machine(comm_of(pc)), adoption.history, false};
  const Outline& outline = question.outline;
  if (Blocker found = screen(outline, question.machine, question.history)) return {Site::host, found};

  const bool is_bound = outline.has_named_object || adoption.history.was_adopted;
  Group& group = is_bound ? Group::alone(comm_of(pc)) : Group::of(comm_of(pc));
  if (Blocker found = group.known_lack(); found && !is_bound) return {Site::host, found};
  const bool is_shared = group.is_shared();
  const bool is_inner = method.role == Role::estimator || (method.role == Role::spectral && !is_shared);
  if (!is_shared) question.machine.sharers = 1;
  question.weighs = question.machine.weighs && !is_bound && !outline.has_stand_in && !is_inner;
  question.history.has_device_factors = adoption.store->device_factors > 0 && adoption.history.was_adopted;
  question.history.outlook = outlook();
  const bool has_new_pattern = adoption.pattern != pattern_version(pc->pmat);
  question.history.outlook.changes_pattern = has_new_pattern && adoption.pattern.first > 0;
  make_matrices_adoptable(pc);
  // Ranks that share set their solver up on the host, and plan it when it is whole.
  if (is_shared && ksp == nullptr) {
    start_during_set_up(question, adoption);
    return {Site::device, {}, product_type_blocker(pc->mat), {}, &group};
  }
  if (is_shared) finish_set_up(pc);

  Plan agreed = question.ask(is_shared, product_type_blocker(pc->mat));
  Decision decision{Site::device, {}, agreed.host_product, agreed.host_part, &group};
  const auto estimate = [&] {
    return CostEstimate(agreed.work, agreed.outlook, question.machine, adoption.was_shared && !has_new_pattern);
  };
  // The solve cannot wait to see how long it is if a device of its own takes part in the set-up. This comes before the
  // drawbacks, since a set-up that has stayed on the host is one of those.
  const bool pays_now = !question.weighs || estimate().pays(expected_iterations(adoption, agreed));
  if (question.weighs && pays_now && !agreed.blocker() && learn_rates(comm_of(pc)))
    return decide_for(pc, ksp, adoption);
  if (agreed.work.levels > 0) adoption.swept = agreed.work;
  Workload counted = agreed.work;
  counted.levels = adoption.swept.levels;
  counted.node_size = adoption.swept.node_size;
  decision.model.emplace(counted, agreed.outlook, question.machine,
                         !has_new_pattern && adoption.decision.site != Site::host);
  const bool may_wait = is_shared && (method.may_move_late || agreed.host_product);
  if (!may_wait && !agreed.obstacle && !pays_now)
    return {Site::host, lack_of_gain(comm_of(pc)), {}, {}, nullptr, estimate(), decision.model};
  if (agreed.blocker()) return {Site::host, agreed.blocker()};
  // If the host would begin by factoring, that is spared only by moving at once.
  const bool spares_factoring = std::exchange(agreed.work.direct.host_set_up, 0) > 0 && pays_now;
  const bool is_sure = spares_factoring || (pays_now && adoption.is_expected && !adoption.was_shared);
  if (question.weighs && may_wait && !is_sure) decision.estimate = estimate();
  if (is_shared) return decision;

  const Blocker useless = start_own_devices(group, pc->mat, outline.has_stand_in || is_bound);
  if (group.is_shared()) return decide_for(pc, ksp, adoption);
  if (useless && !outline.has_named_operator) return {Site::host, useless};
  adoption.history.was_adopted = true;
  return decision;
}

}  // namespace

Method::Method(KSP ksp, Role role, bool is_inner)
    : role(role),
      on_host(method_blocker(ksp, false)),
      applications(applications_of(ksp)),
      vector_passes(has_basis(ksp) ? 30 : 6 * applications),
      may_move_late(!has_type(ksp, KSPIBCGS)),
      goal{ksp->normtype != KSP_NORM_NONE, ksp->rtol, ksp->abstol, static_cast<double>(ksp->max_it)} {
  // An inner solve with no more iterations than this would spend its time moving its two vectors.
  constexpr PetscInt kFewIterations = 10;
  const bool smooths = header(ksp)->tablevel > 0 && !goal.has_norm;
  if ((is_inner || smooths) && ksp->max_it <= kFewIterations) brief = {Reason::too_few_iterations};
  if (has_type_among(ksp, {KSPPREONLY, "none"})) brief = {Reason::no_iterations, type_name(ksp)};
  has_nest = ksp->vec_sol != nullptr && is_nest(ksp->vec_sol);
  const auto note = [&](Vec v) { (is_named(v) ? has_named_vector : has_only_named_vectors) = is_named(v); };
  for (Vec v : {ksp->vec_sol, ksp->vec_rhs}) {
    if (v != nullptr && !is_nest(v)) note(v);
    for (Vec leaf : v != nullptr && is_nest(v) ? leaves_of(v) : std::vector<Vec>()) note(leaf);
  }
}

double Method::guess_iterations(Mat A, const SolverNode& preconditioner, bool has_direct_parts) const {
  constexpr double kOfStrongMethod = 6;
  const double passes = has_direct_parts ? kOfStrongMethod : work_of(preconditioner).matrix_passes;
  return likely_iterations(goal, static_cast<double>(A->rmap->N), applications * passes);
}

void Adoption::refuse(const Blocker& why) {
  history = {why};
  decision = {Site::host, why};
  solves_to_wait = patience *= 4;
}

void Adoption::note_solve(Mat A, PetscInt iterations) {
  pattern = pattern_version(A);
  last_iterations = static_cast<double>(iterations);
  if (--solves_to_wait <= 0) history.refusal = {};
}

bool is_plainly_stock(PC pc) {
  if (pc == nullptr || pc->mat == nullptr || pc->pmat == nullptr) return true;
  if (options().require_device) return false;
  const bool is_useless = has_useless_back_end && running_device() != nullptr;
  const bool is_small =
      pc->mat->rmap->N < machine().fewest_rows * size_of(comm_of(pc)) && !is_large_enough_to_serve(pc->pmat);
  return (is_small || !options().adopt || is_useless) && !has_named_matrix(pc) && !has_type(pc, PCGRAFTAMG);
}

Blocker plain_blocker(KSP ksp) {
  const Blocker found = screen(outline_of(ksp->pc, {ksp, Role::none, false}), machine(), {});
  return found ? found : useless_back_end();
}

const Decision& decide(PC pc, KSP iterating) {
  Adoption& adoption = Adoption::of(pc);
  return adoption.decision = decide_for(pc, iterating, adoption);
}

Blocker start_own_devices(Group& group, Mat A, bool is_any_size_fine) {
  if (Blocker found = group.start(); found || group.is_shared()) return found;
  if (keeps_petsc_kernels()) {
    has_useless_back_end = has_useless_back_end || size_of(group.comm()) == neighbours().ranks;
    return useless_back_end();
  }
  // The back end may have found a GPU that the node did not show.
  const bool is_small = options().adopt_rows < 0 && A->rmap->N / size_of(group.comm()) < kFewRowsForGpu;
  return is_small && start_devices(group.comm()) && !is_any_size_fine ? Blocker::too_few_rows(kFewRowsForGpu)
                                                                      : Blocker();
}

Plan plan_inner(PC pc, KSP ksp, Vec b, Vec x, bool is_shared) {
  finish_set_up(pc);
  make_matrices_adoptable(pc);
  return agree(comm_of(pc), plan(describe_solver(pc, ksp, b, x, is_shared), {}, {}));
}

}  // namespace graft
