// Only three steps of a solve may be on the device: the method's set-up, the preconditioner's, and the iteration. All
// that PETSc does around them (a DM's callbacks, scaling, initial guesses, viewing) is stock.
//
// PETSc's own steps are never guarded here, so that an exception of the application's passes as it would without Graft.
#include "ksp/hooks.hpp"

#include "ksp/estimate.hpp"
#include "ksp/reporting.hpp"
#include "ksp/solve.hpp"
#include "mat/factor_mat.hpp"
#include "mat/types.hpp"
#include "pc/amg/request.hpp"
#include "pc/describe.hpp"
#include "pc/direct/parts.hpp"
#include "pc/program_code.hpp"
#include "petsc/callers.hpp"
#include "petsc/hooks.hpp"
#include "petsc/wrappers.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

using Site = Decision::Site;
using Step = PetscErrorCode (*)(KSP);

// This has the rows of the solve under way if that is plainly stock's. Whatever is no larger within it is so too, and
// goes straight to PETSc: a tiny solve may call its smoothers hundreds of times.
PetscInt plain_rows = -1;

bool is_bypassed(PC pc) {
  const PetscInt rows = pc != nullptr && pc->pmat != nullptr ? pc->pmat->rmap->N : PETSC_MAX_INT;
  return rows <= plain_rows && rows < StandIn::fewest_rows_served;
}

bool is_plain(PC pc) {
  return is_plainly_stock(pc) && (pc == nullptr || pc->pmat == nullptr || !in_scope(comm_of(pc)));
}

// Ends or begins the rest of the scope around a step, until the step's end.
class Rest : Immovable {
 public:
  ~Rest() {
    if (scope_ != nullptr) (void)guarded([&] { end(); });
  }
  void begin(MPI_Comm comm, bool rests) {
    scope_ = DeviceScope::around(comm);
    rested_ = scope_ != nullptr && scope_->rest(rests);
  }
  void end() {
    if (scope_ != nullptr) std::exchange(scope_, nullptr)->rest(rested_);
  }

 private:
  DeviceScope* scope_ = nullptr;
  bool rested_ = false;
};

// A set-up of a method or of a preconditioner. Only a device of the rank's own takes part in it.
struct SetUp final : Frame {
  template <class Solver>
  explicit SetUp(Solver solver) : Frame(header(solver), Phase::setting_up) {}

  // Goes where the decision says, and returns the stay that the set-up is in, or null.
  Offload* follow(PC pc, const Decision& decision, bool rests) {
    if (decision.site == Site::host) return nullptr;
    if (!decision.host_product) multiplied = referenced<MatDestroy>(pc->mat);
    if (decision.site == Site::named) return nullptr;
    Adoption& adoption = Adoption::of(pc);
    is_for_groups =
        decision.group->is_shared() && (adoption.was_shared || adoption.is_expected) && !decision.host_product;
    return decision.group->is_shared() ? nullptr
                                       : &offload.emplace(solver(), *decision.group, adoption, nullptr, rests);
  }

  void end() {
    rest.end();
    if (offload) offload->end();
  }

  Timing solving{Timed::solver}, setting_up{Timed::set_up};
  ScopedValue<PetscInt> no_bypass{plain_rows, -1};
  SharedScope::Pause on_host;
  bool is_for_groups = false;  // Groups have applied this solver or will, so its matrices are bound for their devices.
  bool estimates = false;      // A solve directly inside it estimates eigenvalues.
  std::optional<Offload> offload;
  Rest rest;
};

Role role_of(KSP ksp) {
  const auto* set_up = dynamic_cast<const SetUp*>(Frame::innermost());
  const bool is_estimator = set_up != nullptr && set_up->estimates && !application_is_calling() &&
                            Frame::find<SetUp>([](const SetUp& one) { return one.is_for_groups; }) != nullptr;
  return is_estimator ? Role::estimator : KspRecord::of(ksp).role;
}

struct SettingUpMethod {
  static PetscErrorCode call(Step stock, KSP ksp) {
    const bool is_inner = Frame::surrounds(comm_of(ksp));
    // Chebyshev's estimates may start from the right-hand side.
    PetscErrorCode code = guarded([&] {
      if (SharedScope* scope = SharedScope::around(comm_of(ksp))) scope->bring_to_host(ksp->vec_rhs, Intent::read);
    });
    SetUp step(ksp);
    step.estimates = has_type(ksp, KSPCHEBYSHEV);
    std::optional<NamesAlike> names;
    if (code == PETSC_SUCCESS)
      code = guarded([&] {
        PC pc = ksp->pc;
        Offload* stay = Offload::around(comm_of(ksp));
        if (stay == nullptr && !is_plain(pc)) {
          Adoption::of(pc).method.emplace(ksp, KspRecord::of(ksp).role, is_inner);
          const Decision& decision = decide(pc);
          for (Vec v : {ksp->vec_sol, ksp->vec_rhs}) {
            for (Vec leaf : leaves_of(may_share() ? v : nullptr)) make_shareable(leaf);
            if (decision.site != Site::host && !decision.host_product) make_nest_adoptable(v);
          }
          if (!decision.host_product) stay = step.follow(pc, decision, false);
        }
        KspRecord::of(ksp).has_resident_vectors = stay != nullptr;
        if (stay == nullptr || pc == nullptr || pc->mat == nullptr || pc->pmat == nullptr) return;
        step.rest.begin(comm_of(ksp), false);
        enter_own_scope(ksp, *stay->own());
        stay->note_set_up(ksp);
        if (step.offload) names.emplace(ksp);
      });
    if (code == PETSC_SUCCESS) code = stock(ksp);
    return code != PETSC_SUCCESS ? code : guarded([&] {
      names.reset();
      hook(ksp);
      step.end();
    });
  }
};

template <bool OfBlocks>
struct SettingUpPreconditioner {
  // A rank may set up again by itself, after a change of its own block, so only a first set-up can ask the others.
  static Offload* stay_for(PC pc, SetUp& step, bool rests) {
    if (Offload* outer = Offload::around(comm_of(pc))) return outer;
    const Adoption* adoption = is_plain(pc) ? nullptr : &Adoption::of(pc);
    if (adoption == nullptr || !adoption->method) return nullptr;
    const bool is_repeated = pc->setupcalled && !OfBlocks;
    Offload* own = step.follow(pc, is_repeated ? adoption->decision : decide(pc), rests);
    // The set-ups of multigrids and of splits are collective in PETSc too.
    const Role role = kind_of(pc).inner_role;
    if (own != nullptr && is_repeated && role != Role::smoother && role != Role::field) own->ask_no_other_rank();
    return own;
  }

  static PetscErrorCode call(StockSetUp stock, PC pc) {
    // PETSc asks for this step in each solve.
    if (OfBlocks && (is_bypassed(pc) || is_plain(pc))) return stock(pc);
    const Kind& kind = kind_of(pc);
    SetUp step(pc);
    step.estimates = kind.inner_role == Role::smoother;
    bool is_served = false;
    std::optional<DeviceScope::Suspension> on_host;
    std::optional<SettingUpForGroup> for_group;
    std::optional<Timing> where;
    std::optional<Timing> spared;
    PetscErrorCode code = guarded([&] {
      if (options().estimate && would_spare_set_up(pc)) spared.emplace(Timed::spared);
      // Such a set-up may run the program's code, and PETSc sends indices in vectors, which must not be undefined.
      const bool rests = !OfBlocks && !kind.is_leaf && !graft::is_served(pc);
      Offload* stay = stay_for(pc, step, rests);
      step.rest.begin(comm_of(pc), rests);
      where.emplace(Timed::on_device, stay != nullptr || (is_named(pc->pmat) && !type_blocker(pc)));
      StandIn* stand_in = OfBlocks ? nullptr : StandIn::of(pc);
      is_served = stand_in != nullptr && stand_in->takes_set_up();
      // What has been too much for the stand-in would be so for this set-up too.
      const Reason trouble = stand_in != nullptr ? stand_in->trouble.reason : Reason::none;
      if (kind.has_only_group_form || trouble == Reason::out_of_memory || trouble == Reason::device_failed) {
        on_host.emplace();
      } else if (stay != nullptr && !OfBlocks) {
        stay->note_set_up(pc);
      }
      if (kind.has_only_group_form) for_group.emplace();
      if (kind.has_only_group_form && stay != nullptr && !OfBlocks) stay->note_set_up(pc);
    });
    if (code == PETSC_SUCCESS && !is_served) {
      // PETSc's multigrids do most of theirs on the host.
      std::optional<Timing> mostly;
      if (kind.inner_role == Role::smoother) mostly.emplace(Timed::on_device, false);
      std::optional<SettingUpParts> parts;
      if (may_have_direct_parts(pc)) parts.emplace(pc);
      code = OfBlocks ? stock(pc) : kind.set_up(pc, stock);
    }
    return code != PETSC_SUCCESS ? code : guarded([&] {
      on_host.reset();
      where.reset();
      hook(pc);
      if (!OfBlocks) note_set_up(pc);
      if (!OfBlocks && !Frame::surrounds(PETSC_COMM_SELF, step.outer())) report_reallocations(pc);
      step.end();
    });
  }

  // PETSc would say that it is set up only after this hook, which is too late for its inner solvers to be found.
  static void note_set_up(PC pc) {
    static double count = 0;
    PcRecord::of(pc).set_up_number = ++count;
    if (!pc->setupcalled) pc->setupcalled = PETSC_TRUE;
    if (const double passes = kind_of(pc).set_up_passes; passes > 0 && !options().estimate)
      add_predicted_seconds(Machine().core_seconds(passes_over(sizes_of(pc->pmat, false).nonzeros, passes)));
    if (kind_of(pc).has_parts()) return;
    for (const Inner& inner : kind_of(pc).inner(pc)) {
      if (inner.ksp != nullptr) KspRecord::of(inner.ksp).role = inner.role;
    }
  }
};

struct Solving {
  static PetscErrorCode call(Step stock, KSP ksp) {
    if (is_bypassed(ksp->pc)) return stock(ksp);
    const bool is_part_of_another = is_clock_on(Timed::solver);
    const Timing solving(Timed::solver);
    if (is_plain(ksp->pc)) return solve_plainly(stock, ksp, is_part_of_another);
    const ScopedValue no_bypass(plain_rows, -1);
    Rest rest;
    std::optional<KspSolve> solve;
    PetscErrorCode code = guarded([&] {
      rest.begin(comm_of(ksp), false);
      solve.emplace(ksp, role_of(ksp));
    });
    for (bool again = true; again && code == PETSC_SUCCESS && solve;) {
      code = guarded([&] { solve->begin_attempt(); });
      if (code == PETSC_SUCCESS) code = stock(ksp);
      if (code == PETSC_SUCCESS) code = guarded([&] { again = solve->end_attempt(); });
    }
    return code;
  }

  static PetscErrorCode solve_plainly(Step stock, KSP ksp, bool is_part_of_another) {
    if (ksp->pc == nullptr || ksp->pc->mat == nullptr || ksp->pc->pmat == nullptr) return stock(ksp);
    const bool is_inner = Frame::current_phase() != Phase::outside;
    const Frame frame(header(ksp), Phase::iterating);
    // A scope on fewer ranks would still take the solvers of this one's blocks.
    const ScopedValue bypass(plain_rows, DeviceScope::around(PETSC_COMM_SELF) == nullptr ? ksp->pc->pmat->rmap->N : -1);
    // A solve inside a set-up estimates eigenvalues, which a GPU would do too.
    const Timing spared(Timed::spared, options().estimate && is_clock_on(Timed::set_up));
    const double began = options().estimate ? times()[Timed::solver] : 0;
    const PetscErrorCode code = stock(ksp);
    return code != PETSC_SUCCESS || is_inner ? code : guarded([&] {
      options().estimate ? report_estimate(ksp, began, is_part_of_another) : report_plain_solve(ksp);
    });
  }
};

// Offers a call to the PC's stand-in, and returns whether that has done it.
template <class Work>
bool is_done_by_stand_in(PC pc, Work work) {
  StandIn* stand_in = StandIn::of(pc);
  if (stand_in == nullptr || !stand_in->takes_call(Supervision::vouches_for_call())) return false;
  Supervision::note_use(pc);
  if (Offload* stay = Offload::around(comm_of(pc))) stay->note_use(pc);
  try {
    work(*stand_in);
    return true;
  } catch (const Error& failure) {
    // It has worked in a scope of its own, for a solve on the host.
    if (!failure.has_remedy_on_host() || !stand_in->may_give_way()) throw;
    stand_in->give_way(Blocker::from(failure));
    Supervision::note_change_of_preconditioner();
    return false;
  }
}

// A call goes to the first of these that takes it: a stand-in, the form of a group, and the kind's own way.
PetscErrorCode dispatch(const Application& call) {
  PC pc = call.pc;
  const Kind& kind = kind_of(pc);
  bool is_done = false;
  Usage usage;
  const PetscErrorCode code = guarded([&] {
    is_done = is_done_by_stand_in(pc, [&](StandIn& stand_in) { stand_in.apply(call.b, call.x, call.is_transposed()); });
    Offload* stay = is_done ? nullptr : Offload::around(comm_of(pc));
    is_done = is_done || (stay != nullptr && stay->applies(call));
    usage = kind.usage(pc, false);
  });
  if (code != PETSC_SUCCESS || is_done) return code;
  const ScopedValue in_usage(current_usage, usage);
  std::optional<DeviceScope::Suspension> on_host;
  if (kind.has_only_group_form) on_host.emplace();
  return kind.apply(call);
}

template <Application::Of Part>
struct Applying {
  static PetscErrorCode call(StockApply stock, PC pc, Vec b, Vec x) {
    if (is_bypassed(pc)) return stock(pc, b, x);
    std::optional<BareApplication> bare;
    if (BareApplication::is_due()) bare.emplace(pc);
    return apply({pc, b, x, Part, stock});
  }
  static PetscErrorCode apply(const Application& call) {
    const Supervision::Applying marked(call.pc);
    KspSolve* matrix_free = call.is_half() ? nullptr : KspSolve::matrix_free_with(call.pc);
    return matrix_free != nullptr ? matrix_free->apply_on_device(call, dispatch) : dispatch(call);
  }
};

struct Iterating {
  static PetscErrorCode call(decltype(_PCOps::applyrichardson) stock, PC pc, Vec b, Vec x, Vec work, PetscReal rtol,
                             PetscReal abstol, PetscReal dtol, PetscInt cycles, PetscBool guess_is_zero, PetscInt* done,
                             PCRichardsonConvergedReason* reason) {
    const auto as_stock = [&] {
      return stock(pc, b, x, work, rtol, abstol, dtol, cycles, guess_is_zero, done, reason);
    };
    if (is_bypassed(pc)) return as_stock();
    const Supervision::Applying marked(pc);
    bool is_done = false;
    Usage usage;
    const PetscErrorCode code = guarded([&] {
      is_done = is_done_by_stand_in(pc, [&](StandIn& stand_in) {
        const CycleOutcome outcome =
            stand_in.iterate(b, x, work, {rtol, abstol, dtol, cycles, guess_is_zero == PETSC_TRUE});
        std::tie(*done, *reason) = std::tie(outcome.cycles, outcome.reason);
      });
      usage = kind_of(pc).usage(pc, true);
    });
    const ScopedValue in_usage(current_usage, usage);
    return code != PETSC_SUCCESS || is_done ? code : as_stock();
  }
};

void after_creation(KSP ksp) {
  hook(ksp);
  watch_callbacks(ksp);
}

void after_creation(PC pc) {
  check(PetscObjectCompose(header(pc), PcRecord::kName, nullptr));
  if (pc->setfromoptionscalled > 0 && !is_called_by(petsc_symbol("PCSetFromOptions")))
    PcRecord::of(pc).overrides_options = true;
  kind_of(pc).after_creation(pc);
  hook(pc);
}

}  // namespace

// The numbers say how many different functions a program may use for each operation.
void hook(KSP ksp) {
  wrap_any<SettingUpMethod, 80>(ksp->ops->setup);
  wrap_any<Solving, 80>(ksp->ops->solve);
}

void hook(PC pc) {
  wrap_any<SettingUpPreconditioner<false>, 80>(pc->ops->setup);
  wrap_any<SettingUpPreconditioner<true>, 24>(pc->ops->setuponblocks);
  hook_applications(pc);
}

void hook_applications(PC pc) {
  _PCOps& ops = *pc->ops;
  wrap_any<Applying<Application::Of::whole>, 96>(ops.apply);
  wrap_any<Applying<Application::Of::transpose>, 64>(ops.applytranspose);
  wrap_any<Applying<Application::Of::left_half>, 16>(ops.applysymmetricleft);
  wrap_any<Applying<Application::Of::right_half>, 16>(ops.applysymmetricright);
  wrap_any<Iterating, 16>(ops.applyrichardson);
}

void hook_solvers() {
  check(KSPInitializePackage());
  check(PCInitializePackage());
  register_graftamg();
  redirect_level_access();
  watch_new_matrices(expect_matrix);
  hook_outer_solvers();
  hook_host_methods();
  hook_ibcgs();
  WrappedConstructors<KSP, after_creation, 96>::install(KSPList);
  WrappedConstructors<PC, after_creation, 128>::install(PCList);
}

}  // namespace graft
