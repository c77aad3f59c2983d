#include "pc/direct/request.hpp"

#include "direct/estimate.hpp"
#include "mat/types.hpp"
#include "pc/kinds.hpp"
#include "pc/weighing.hpp"
#include "petsc/hooks.hpp"
#include "petsc/option_reader.hpp"

namespace graft {
namespace {

// Whether a preconditioner whose kind passes the test is at work.
template <class Test>
bool is_within(Test test) {
  return Frame::find<Frame>([&](const Frame& frame) {
           PetscObject solver = frame.solver();
           PC pc = solver->classid == KSP_CLASSID  ? reinterpret_cast<KSP>(solver)->pc
                   : solver->classid == PC_CLASSID ? reinterpret_cast<PC>(solver)
                                                   : nullptr;
           return pc != nullptr && test(kind_of(pc));
         }) != nullptr;
}

bool is_inner() {
  return is_within([](const Kind& kind) { return kind.inner_role != Role::none; });
}

// Such a preconditioner, as PCBDDC is, may use its inner factors in ways of its own.
bool is_within_unknown_kind() {
  return is_within(
      [](const Kind& kind) { return kind.on_host == Reason::host_preconditioner && kind.inner_role != Role::whole; });
}

// Gives null unless A is the matrix of an LU or Cholesky preconditioner that the one around it is setting up.
SettingUpParts* step_for_part(Mat A) {
  const Frame* own = Frame::innermost();
  auto* step = own != nullptr ? dynamic_cast<SettingUpParts*>(own->outer()) : nullptr;
  if (step == nullptr || own->solver()->classid != PC_CLASSID || !is_adoptable(A)) return nullptr;
  auto* pc = reinterpret_cast<PC>(own->solver());
  const bool may_be_part = !step->has_blocks || !is_parallel(A);
  return may_be_part && pc->pmat == A && is_complete_factor(pc) ? step : nullptr;
}

// A factorisation in place makes a factor too, and then moves PETSc's own data from that into the matrix.
bool is_in_place(Mat A) {
  const _MatOps& ops = *A->ops;
  return (ops.lufactor != nullptr && is_called_by(reinterpret_cast<void*>(ops.lufactor))) ||
         (ops.choleskyfactor != nullptr && is_called_by(reinterpret_cast<void*>(ops.choleskyfactor)));
}

PetscErrorCode MatDestroy_Unused(Mat F) {
  return guarded([&] {
    check(PetscFree(F->data));
    for (const std::string& name : names_in(header(F)->qlist))
      check(PetscObjectComposeFunction(header(F), name.c_str(), nullptr));
  });
}

}  // namespace

bool may_serve_direct(PetscInt rows) {
  return options().direct && options().adopt && rows >= greatest<std::int64_t>(1, machine().fewest_rows);
}

bool DirectRequest::may_serve(Mat A) {
  if (GettingPackage::is_under_way() || A->rmap->N != A->cmap->N) return false;
  // A coarse grid has few rows on each rank, and the package is slowest there.
  const bool is_large =
      may_serve_direct(A->rmap->N) && (may_serve_direct(A->rmap->N / size_of(comm_of(A))) || is_inner());
  const bool is_candidate = step_for_part(A) != nullptr ||
                            (is_large && (is_adoptable(A) || is_named(A) || has_type(A, MATNEST)) && !is_in_place(A));
  return is_candidate && !is_within_unknown_kind();
}

DirectRequest* DirectRequest::of(Mat F) {
  auto* request = dynamic_cast<DirectRequest*>(DirectFactor::of(F));
  return request != nullptr && !request->is_declined_ ? request : nullptr;
}

DirectRequest::DirectRequest(Mat F, const Package& package)
    : DirectFactor(F),
      package_(package),
      settings_(package.new_settings()),
      stock_ops_(*F->ops),
      was_preallocated_(F->preallocated) {
  settings_->watch(F);
}

void DirectRequest::decline(Mat F, const Blocker& why) {
  *F->ops = stock_ops_;
  F->preallocated = was_preallocated_;
  is_declined_ = true;
  forget(why);
}

bool DirectRequest::takes(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo& info) {
  const OutsideScopes on_host;
  const Timing solving(Timed::solver);
  const Timing setting_up(Timed::set_up);
  const bool is_bare = Frame::current_phase() == Phase::outside;
  remember(rows, columns, info);
  Blocker found;
  try {
    found = weigh(F, A);
  } catch (const Error& failure) {
    if (!failure.has_remedy_on_host()) throw;
    found = Blocker::from(failure);
  }
  if (found) {
    decline(F, found);
    return false;
  }
  F->preallocated = PETSC_TRUE;
  // SuperLU_DIST's own would give back a communicator that only its symbolic factorisation takes.
  if (std::string_view(package_.name) == MATSOLVERSUPERLU_DIST) F->ops->destroy = MatDestroy_Unused;
  begin(F);
  // A program that takes this step by itself may go on to ask how much memory the next will need.
  if (is_bare) predict_needs(A);
  return true;
}

Blocker DirectRequest::weigh(Mat F, Mat A) {
  is_part_ = step_for_part(A) != nullptr;
  missed_.reset();
  is_inner_ = is_inner();
  work_of_part_.reset();
  if (is_within_unknown_kind()) return {Reason::direct_solver, package_.name};
  if (!is_part_ && takes_turns(comm_of(A))) return {Reason::few_ranks};
  if (Blocker found = package_.read_options(F, *settings_)) return found;
  if (Blocker found = is_part_ ? Blocker() : weigh_gain(A)) return found;
  // The options then count as used.
  PetscBool is_given = PETSC_FALSE;
  for (const auto& [name, value] : options_for(header(F))) {
    if (name.rfind(package_.option_word(), 0) == 0)
      check(PetscOptionsHasName(header(F)->options, header(F)->prefix, ("-" + name).c_str(), &is_given));
  }
  return {};
}

Blocker DirectRequest::weigh_gain(Mat A) {
  const bool starts_now = !neighbours().have_gpus && !weighs_solves();
  if (starts_now && !solver().start()) return {Reason::host_back_end, "with a direct solver"};
  solver().read(A);
  if (Blocker found = objection()) return found;
  if (machine().weighs) {
    const DirectWork work = as_requested(solver().estimate());
    if (work.needs_matching)
      return {Reason::package_needed, "a matrix whose rows must be permuted to fill its diagonal"};
    // The root's outlook counts, since its device is the one to start.
    Outlook ahead = outlook();
    check_mpi(MPI_Bcast(&ahead, sizeof ahead, MPI_BYTE, 0, comm_of(A)), "agree on a factorization");
    DirectGain gain(work, rates_of(comm_of(A)));
    if (gain.pays(ahead) && learn_rates(comm_of(A))) gain = {work, rates_of(comm_of(A))};
    if (!gain.pays(ahead)) {
      record_missed_gain(gain.first());
      if (gain.solve > 0 && is_adoptable(A)) missed_.emplace(work, rates_of(comm_of(A)), ahead);
      return {Reason::no_gain};
    }
  }
  if (rank_in(comm_of(A)) == 0) start_device_early();
  return {};
}

DirectWork DirectRequest::as_requested(DirectWork work) const {
  work.is_supernodal = package_.is_supernodal;
  if (factor_type_ == MAT_FACTOR_LU) work.flops *= 2;
  return work;
}

const DirectWork& DirectRequest::work_of_part() {
  if (work_of_part_) return *work_of_part_;
  return work_of_part_.emplace(as_requested(DirectWork::of(direct::estimate_work(rows().csr()))));
}

// A program that sets the blocks up by itself may go on to ask whether one has failed, or may expect an error by then.
bool DirectRequest::may_wait(Mat A) const {
  SettingUpParts* step = step_for_part(A);
  if (step == nullptr) return false;
  if (!step->has_blocks && A->erroriffailure == PETSC_FALSE) return true;
  if (!step->is_for_solve) step->is_for_solve = is_called_by_solve();
  return *step->is_for_solve;
}

OwnedMat DirectRequest::get_package(Mat A) {
  OwnedMat made;
  check(MatGetFactor(A, package_.name, factor_type_, made.out()));
  settings_->repeat_on(made);
  return made;
}

direct::Symmetry DirectRequest::declared_symmetry(Mat /*A*/) {
  return factor_type_ == MAT_FACTOR_CHOLESKY && settings_->reads_upper_triangle() ? direct::Symmetry::symmetric
                                                                                  : direct::Symmetry::none;
}

Blocker DirectRequest::objection() const {
  if (const std::string more = settings_->excess(nullptr); !more.empty()) return {Reason::package_needed, more};
  return may_meet_small_pivot(1) ? Blocker{Reason::package_needed, "small pivots, which it treats in its own way"}
                                 : Blocker();
}

// Such a package is sequential, so this rank has all rows. It compares its pivots with a bound, without any scaling.
// For the shift "nonzero" that bound is relative to the row.
bool DirectRequest::may_meet_small_pivot(Real least_scaled_pivot) const {
  constexpr Real kMargin = 100;
  if (package_.pivots) return false;
  const Real scale = static_cast<int>(info_.shifttype) == MAT_SHIFT_NONZERO ? least<Real>(1, rows().least_diagonal())
                                                                            : rows().least_diagonal();
  return !(least_scaled_pivot * scale > kMargin * info_.zeropivot);
}

Blocker DirectRequest::objection_to(const DirectFacts& facts) const {
  if (const std::string more = settings_->excess(&facts); !more.empty()) return {Reason::package_needed, more};
  const bool is_expected =
      settings_->expects_null_pivots() && facts.outcome == direct::Outcome::singular && facts.null_pivots;
  if (Blocker found = DirectFactor::objection_to(facts); found && !is_expected) return found;
  const bool is_cholesky = factor_type_ == MAT_FACTOR_CHOLESKY;
  if (is_cholesky && facts.symmetry == direct::Symmetry::none)
    return {Reason::package_needed, "the Cholesky factor of a matrix that is not symmetric"};
  // Only a definite matrix is sure to need no shift in any ordering. Multigrid has a shift against zero pivots on each
  // coarse grid by default, so for inner solvers the test for small pivots below must do.
  const auto shift = static_cast<int>(info_.shifttype);
  const bool may_shift =
      !package_.pivots && (is_inner_ ? shift == MAT_SHIFT_POSITIVE_DEFINITE : shift != MAT_SHIFT_NONE);
  if ((may_shift || (is_cholesky && package_.needs_definite)) && !facts.is_definite)
    return {Reason::package_needed, "a matrix that is not positive definite"};
  return may_meet_small_pivot(facts.least_pivot)
             ? Blocker{Reason::package_needed, "small pivots, which it treats in its own way"}
             : Blocker();
}

}  // namespace graft
