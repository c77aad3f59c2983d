#include "ksp/offload.hpp"

#include "pc/direct/parts.hpp"
#include "pc/multigrid.hpp"
#include "pc/stand_in.hpp"
#include "petsc/fallbacks.hpp"

namespace graft {
namespace {

// Whether nothing in its work vectors counts for its next solve.
bool forgets(KSP ksp) {
  return ksp->calc_ritz == PETSC_FALSE &&
         has_type_among(ksp, {KSPCG,     KSPCR,      KSPGMRES,      KSPFGMRES,    KSPPGMRES,  KSPBCGS,   KSPFBCGS,
                              KSPIBCGS,  KSPBCGSL,   KSPBICG,       KSPCGS,       KSPTFQMR,   KSPMINRES, KSPSYMMLQ,
                              KSPPIPECG, KSPGROPPCG, KSPRICHARDSON, KSPCHEBYSHEV, KSPPREONLY, "none"});
}

template <auto Destroy, class Object>
void add_once(std::vector<Handle<Object, Destroy>>& list, Object object) {
  if (std::find(list.begin(), list.end(), object) == list.end()) list.push_back(referenced<Destroy>(object));
}

}  // namespace

Offload::Offload(PetscObject solver, Group& group, Adoption& adoption, Vec solution, bool rests)
    : Frame(solver), group_(group), adoption_(adoption), solution_(solution) {
  auto& watched = adoption.preconditioners;
  for (auto one = watched.begin(); one != watched.end();)
    one = one->second.expired() ? watched.erase(one) : std::next(one);
  adoption.work_vectors.reset();
  trial_.emplace(group);
  // Work that is deferred by now is another's. If it fails, this stay adds none, and leaves it for its owner to find.
  group.lead([] { device().queue().flush(); });
  has_inherited_failure_ = group.has_stopped();
  group.is_shared() ? (void)shared_.emplace(group) : (void)own_.emplace(group, adoption.store, rests);
}

Offload* Offload::around(MPI_Comm comm) {
  const SharedScope* shared = SharedScope::around(comm);
  const DeviceScope* own = shared == nullptr ? DeviceScope::around(comm) : nullptr;
  if (shared == nullptr && own == nullptr) return nullptr;
  return find<Offload>([&](Offload& one) { return one.shared() == shared && one.own() == own; });
}

Blocker Offload::prepare(PC pc, KSP ksp) {
  if (prepared_.count(header(pc)->id) == 0) {
    note_use(pc);
    const Kind& kind = kind_of(pc);
    std::unique_ptr<GroupForm>& form = PcRecord::of(pc).group_form;
    if (!form) form = kind.group_form();
    if (Blocker found = form ? form->update(shared_ ? group_ : Group::alone(comm_of(pc)), pc) : Blocker()) return found;
    for (const Inner& inner : kind.inner(pc)) {
      if (Blocker found = inner.ksp == nullptr ? prepare(inner.pc, nullptr) : Blocker()) return found;
    }
    for (Vec v : supplied_level_vectors(pc)) add_once(supplied_, v);
    prepared_.insert(header(pc)->id);
  }
  if (ksp != nullptr) add_once(solvers_, ksp);
  return {};
}

const Blocker& Offload::include(PC pc, KSP ksp, Vec b, Vec x) {
  const std::pair key(header(pc)->id, ksp);
  if (const auto known = included_.find(key); known != included_.end()) return known->second;
  const Blocker found = plan_inner(pc, ksp, b, x, shared_.has_value()).blocker();
  return included_[key] = found ? found : prepare(pc, ksp);
}

// Whether a rank with a device of its own applies the form of a group too.
bool Offload::takes_group_form_alone(const Application& call) {
  PC pc = call.pc;
  const Kind& kind = kind_of(pc);
  if (kind.has_only_group_form) return true;
  // A direct solution that fails its check would be an error with these, where PETSc's call lets the package take over.
  if (is_named(call.b) || is_named(call.x)) return false;
  if (kind.may_leave_host(pc)) return true;
  if (kind.inner_role != Role::block || !may_hold_direct_solvers(pc)) return false;
  const auto [known, is_new] = has_direct_parts_.try_emplace(header(pc)->id);
  if (is_new) known->second = all_ranks(comm_of(pc), has_direct_parts(pc));
  return known->second;
}

bool Offload::applies(const Application& call) {
  PC pc = call.pc;
  if (own_) note_use(pc);
  if (call.is_half() || (shared_ ? SharedScope::of(call.b) == nullptr : !takes_group_form_alone(call))) return false;
  Group& group = shared_ ? group_ : Group::alone(comm_of(pc));
  if (own_ && prepared_.count(header(pc)->id) == 0) {
    // A group on fewer ranks than the stay's would keep its failure to itself.
    group.start();
    unless_failed([&] {
      const Group::Trial trial(group);
      include(pc, nullptr, call.b, call.x);
      group.raise_failure();
    });
  }
  GroupForm* form = prepared_.count(header(pc)->id) > 0 ? PcRecord::of(pc).group_form.get() : nullptr;
  if (form == nullptr) return false;
  if (own_ && any_rank(comm_of(pc), group_.has_stopped())) return true;
  apply_in_group(group, call.b, call.x,
                 [&](const Span* b, const Span* x) { form->apply(group, pc, b, x, call.is_transposed()); });
  return true;
}

void Offload::note_use(PC pc) {
  std::weak_ptr<PC>& watched = adoption_.preconditioners[header(pc)->id];
  if (watched.expired()) watched = watch(PcRecord::of(pc).self, pc);
}

void Offload::note_set_up(PC pc) {
  note_use(pc);
  set_up_here_.insert(header(pc)->id);
  prepared_.erase(header(pc)->id);
  included_.erase({header(pc)->id, nullptr});
}

void Offload::note_set_up(KSP ksp) {
  if (has_type(ksp, KSPCHEBYSHEV)) estimating_.push_back(watch(KspRecord::of(ksp).self, ksp));
}

std::vector<Vec> Offload::vectors_of_solvers() const {
  std::vector<Vec> all(supplied_.begin(), supplied_.end());
  all.push_back(solution_);
  for (KSP solver : solvers_) all.insert(all.end(), {solver->vec_sol, solver->vec_rhs});
  return all;
}

bool Offload::show_to_application() {
  if (own_) own_->observe();
  const std::int64_t bytes = shared_ ? shared_->show(vectors_of_solvers()) : 0;
  if (group_.has_failed()) {
    take_from_application();
    return false;
  }
  if (!shared_) return true;
  if (bytes > 0) count_fallback("KSPSolve (callbacks)", bytes, true);
  forget_plans();
  return true;
}

void Offload::forget_plans() {
  prepared_.clear();
  included_.clear();
}

void Offload::take_from_application() {
  if (shared_) shared_->distrust_copies();
}

bool Offload::has_failed_in(MPI_Comm comm) {
  if (!any_rank(comm, group_.has_stopped())) return false;
  group_.stop({Cause::other_rank, "another rank has failed"});
  return true;
}

bool Offload::all_forget() const { return std::all_of(solvers_.begin(), solvers_.end(), forgets); }

void Offload::bring_results() {
  if (!shared_) return;
  if (!all_forget()) return shared_->bring_all_to_host();
  for (Vec v : vectors_of_solvers()) shared_->bring_to_host(v, Intent::read);
  shared_->bring_shown_to_host();
}

void Offload::bring_memories() {
  if (!shared_) return;
  if (!all_forget()) return shared_->bring_all_to_host();
  for (Vec v : supplied_) shared_->bring_to_host(v, Intent::read);
  for (KSP solver : solvers_) {
    // A cycle gives its smoothers their guesses.
    if (solver->guess_zero == PETSC_FALSE && KspRecord::of(solver).role != Role::smoother)
      shared_->bring_to_host(solver->vec_sol, Intent::read);
  }
}

Blocker Offload::look_for_failure() {
  try {
    is_collective_ ? group_.raise_failure() : group_.raise_own_failure();
    return {};
  } catch (const Error& failure) {
    if (!failure.has_remedy_on_host()) throw;
    return_to_host(failure);
    return Blocker::from(failure);
  }
}

Blocker Offload::end() {
  if (own_) own_->fetch_results();
  // Work that stayed deferred could fail when no one is there to make up for it.
  group_.lead([] { device().queue().flush(); });
  if (Blocker failure = look_for_failure()) return failure;
  if (own_) own_->end();
  if (shared_) adoption_.work_vectors = shared_->leave_behind();
  adoption_.was_shared = adoption_.was_shared || shared_;
  own_.reset();
  shared_.reset();
  return {};
}

void Offload::return_to_host(const Error& failure) {
  const bool is_device_lost = failure.cause() == Cause::device;
  if (group_.leads()) {
    device().has_failed = device().has_failed || is_device_lost;
    try {
      device().queue().flush();
    } catch (const Error&) {
      if (!has_inherited_failure_) device().queue().discard();
    }
  }
  const bool has_own_device = own_.has_value();
  own_ ? own_->abandon() : shared_.value().forget_norms();
  own_.reset();
  shared_.reset();
  trial_.reset();
  if (is_collective_) adoption_.refuse(Blocker::from(failure));

  const OutsideScopes on_host;
  const Frame frame(solver(), Phase::setting_up);
  for (const auto& [id, watched] : std::map(adoption_.preconditioners)) {
    PC pc = if_alive(watched);
    if (pc == nullptr || !is_collective_) continue;
    if (pc->failedreason == PC_SUBPC_ERROR) pc->failedreason = PC_NOERROR;
    if (StandIn* stand_in = StandIn::of(pc); stand_in != nullptr && stand_in->may_give_way()) {
      stand_in->give_way({Reason::stand_in_failed, "its solve has left the device"});
      set_up_here_.erase(id);
    }
  }
  if (has_own_device) set_up_on_host(is_device_lost);
}

void Offload::set_up_on_host(bool is_device_lost) {
  // Chebyshev's method keeps its estimate for as long as its operator keeps its state.
  for (const std::weak_ptr<KSP>& watched : estimating_) {
    if (KSP ksp = if_alive(watched)) check(PetscObjectStateIncrease(header(ksp->pc->mat)));
  }
  for (const auto& [id, watched] :
       is_collective_ ? std::exchange(adoption_.preconditioners, {}) : adoption_.preconditioners) {
    PC pc = if_alive(watched);
    const bool has_met_set_up = set_up_here_.count(id) > 0;
    if (pc == nullptr || !pc->setupcalled || !(is_collective_ || has_met_set_up)) continue;
    // The values for which the program has frozen it are gone, so it goes on using the device while it can.
    const bool is_frozen = pc->reusepreconditioner && !compat::is_set_up_for_present_values(pc);
    if (!kind_of(pc).depends_on_device(pc, has_met_set_up) || (is_frozen && !has_met_set_up && !is_device_lost))
      continue;
    const ScopedValue thawed(pc->reusepreconditioner, PETSC_FALSE);
    pc->failedreason = PC_NOERROR;
    compat::outdate_pattern(pc);
    check(PCSetUp(pc));
  }
  for (const std::weak_ptr<KSP>& watched : estimating_) {
    if (KSP ksp = if_alive(watched)) check(ksp->ops->setup(ksp));
  }
}

}  // namespace graft
