// Makes SLEPc's linear and polynomial eigensolvers, and its singular value solvers, run on the device where they can.
#include "slepc/library.hpp"

#include <numeric>

#include "pc/weighing.hpp"
#include "petsc/hooks.hpp"
#include "petsc/wrappers.hpp"
#include "slepc/run.hpp"

namespace graft {
namespace {

constexpr std::size_t kTypes = 32;

// Fortran's stubs are in SLEPc's library.
template <class Function>
bool is_application(Function* function) {
  return function != nullptr && (application_uses_fortran() || !is_in_slepc(reinterpret_cast<const void*>(function)));
}

// It is not guarded, so that an exception of the application's passes as it would without Graft.
struct CallingBack {
  template <class Function, class... Arguments>
  static PetscErrorCode call(Function callback, Arguments... arguments) {
    auto* run = Frame::find<SpectralRun>();
    // What a failed device has left is shown to no one.
    if (run != nullptr && run->is_known_to_have_failed()) return PETSC_SUCCESS;
    if (run == nullptr || !run->is_on_device() || !in_scope(run->solver()->comm) || !is_application(callback)) {
      return callback(arguments...);
    }
    bool is_shown = false;
    PetscErrorCode code = guarded([&] { is_shown = run->show_to_application(); });
    if (!is_shown) return code;
    {
      const OutsideScopes on_host;
      code = callback(arguments...);
    }
    return code != PETSC_SUCCESS ? code : guarded([&] { run->take_from_application(); });
  }
};

// Each method makes this test once in each iteration.
struct Stopping {
  template <class Function, class Solver, class... Rest>
  static PetscErrorCode call(Function test, Solver solver, PetscInt iterations, Rest... rest) {
    const PetscErrorCode code = CallingBack::call(test, solver, iterations, rest...);
    auto* run = Frame::find<SpectralRun>();
    if (code != PETSC_SUCCESS || run == nullptr || run->solver() != header(solver) || solver->reason != 0) return code;
    // All kinds of solver have one number for this.
    static_assert(static_cast<int>(EPS_DIVERGED_BREAKDOWN) == PEP_DIVERGED_BREAKDOWN);
    static_assert(static_cast<int>(EPS_DIVERGED_BREAKDOWN) == SVD_DIVERGED_BREAKDOWN);
    return guarded([&] {
      if (!run->note_progress(iterations))
        solver->reason = static_cast<decltype(solver->reason)>(EPS_DIVERGED_BREAKDOWN);
    });
  }
};

// Stands between a solver and its callbacks, for its own lifetime.
class Callbacks : Immovable {
 public:
  Callbacks() = default;
  ~Callbacks() {
    for (const Entry& entry : entries_) {
      if (*entry.place == entry.wrapper) *entry.place = entry.own;
    }
  }

  // It is collective.
  template <class Solver>
  Blocker intercept(Solver solver) {
    for (PetscInt m = 0; m < solver->numbermonitors; ++m) take<CallingBack>(solver->monitor[m]);
    take<CallingBack>(solver->converged);
    take<Stopping>(solver->stopping);
    std::array<int, 3> most{of_application_, -of_application_, missed_ ? 1 : 0};
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, most.data(), 3, MPI_INT, MPI_MAX, comm_of(solver)), "compare callbacks");
    if (most[2] != 0) return {Reason::program_code, "one callback too many"};
    return most[0] != -most[1] ? Blocker{Reason::program_code, "a callback that only some ranks have"} : Blocker();
  }

  bool reach_application() const { return of_application_ > 0; }

 private:
  struct Entry {
    void** place;
    void *own, *wrapper;
  };

  template <class Wrapper, class Function>
  void take(Function& callback) {
    const Function own = callback;
    wrap_any<Wrapper, kTypes>(callback);
    if (is_application(own)) ++of_application_;
    missed_ = missed_ || (own != nullptr && callback == own);
    entries_.push_back(
        {reinterpret_cast<void**>(&callback), reinterpret_cast<void*>(own), reinterpret_cast<void*>(callback)});
  }

  std::vector<Entry> entries_;
  int of_application_ = 0;
  bool missed_ = false;
};

// One that SLEPc has made of other matrices and of operations on vectors.
bool is_slepc_shell(Mat A) {
  void (*product)() = nullptr;
  if (has_type(A, MATSHELL)) check(MatShellGetOperation(A, MATOP_MULT, &product));
  return is_in_slepc(reinterpret_cast<void*>(product));
}

Blocker basis_blocker(const std::vector<BV>& bases) {
  const auto odd = std::find_if(bases.begin(), bases.end(), [](BV bv) { return !is_adoptable(bv); });
  return odd != bases.end()
             ? Blocker{Reason::unsupported_vector, std::string("is in a basis of type ") + type_name(*odd)}
             : Blocker();
}

template <class Object>
std::vector<Object> those_present(std::vector<Object> objects) {
  objects.erase(std::remove(objects.begin(), objects.end(), nullptr), objects.end());
  return objects;
}

// A singular value solver that lets an eigensolver do the work.
struct Delegation final : Frame {
  using Frame::Frame;
  SVD cross = nullptr;  // It is null unless the eigenproblem is that of the plain cross product.
  Blocker obstacle;
  bool is_watched = false;  // by a callback of the program's
};

Blocker own_code_blocker(bool selects_by_itself, ST st) {
  if (!selects_by_itself && !has_type(st, STSHELL)) return {};
  return {Reason::program_code, "the selection of eigenvalues, or the transformation,"};
}

Blocker method_blocker(EPS eps) {
  if (!has_type_among(eps, {EPSKRYLOVSCHUR, EPSLOBPCG, EPSARNOLDI, EPSLANCZOS, EPSSUBSPACE, EPSRQCG}))
    return {Reason::host_method, std::string("the eigensolver ") + type_name(eps)};
  if (eps->problem_type > EPS_GHIEP) return {Reason::host_method, "the method for a structured problem"};
  if (eps->which == EPS_ALL && !has_type(eps->st, STFILTER)) return {Reason::host_method, "spectrum slicing"};
  return own_code_blocker(eps->arbitrary != nullptr || eps->which == EPS_WHICH_USER, eps->st);
}

void add_transformation(ST st, SpectralProblem& problem) {
  std::vector<Mat> derived{st->M, st->P, st->Pmat};
  if (st->T != nullptr) derived.insert(derived.end(), st->T, st->T + st->nmat);
  // Until the transformation is set up, these may point to matrices that are gone.
  if (st->state != ST_STATE_SETUP) derived.clear();
  for (Mat A : those_present(derived)) {
    if (!is_slepc_shell(A)) problem.operators.push_back(A);
  }
  problem.vectors.assign(st->work, st->work + st->nwork);
  problem.vectors.push_back(st->wb);
  problem.inner = st->ksp;
}

SpectralProblem problem_of(EPS eps) {
  ST st = eps->st;
  SpectralProblem problem{header(eps), std::string("eps ") + type_name(eps), type_name(st), st->A[0]};
  const auto* outer = Frame::find<Delegation>();
  if (outer != nullptr && outer->cross != nullptr && is_slepc_shell(problem.matrix)) {
    problem.method = std::string("svd ") + type_name(outer->cross);
    problem.matrix = outer->cross->OP;
    problem.operators = those_present<Mat>({outer->cross->A, outer->cross->AT});
  } else {
    problem.operators.assign(st->A, st->A + st->nmat);
  }
  add_transformation(st, problem);
  problem.bases = those_present<BV>({eps->V, eps->twosided == PETSC_TRUE ? eps->W : nullptr});
  problem.vectors.insert(problem.vectors.end(), eps->work, eps->work + eps->nwork);
  problem.vouches = st->ksp != nullptr && has_type(st, STPRECOND) && may_vouch(eps->tol, eps->max_it);
  problem.works_by_blocks = has_type(eps, EPSLOBPCG);
  problem.basis_size = eps->ncv;
  problem.most_iterations = eps->max_it;
  problem.initial_vectors = greatest<PetscInt>(0, greatest(eps->nini, eps->ninil));
  problem.obstacle =
      first_of({method_blocker(eps), basis_blocker(problem.bases), outer != nullptr ? outer->obstacle : Blocker()});
  return problem;
}

Blocker method_blocker(PEP pep) {
  if (pep->refine == PEP_REFINE_MULTIPLE) return {Reason::host_method, "the refinement of an invariant pair"};
  return own_code_blocker(pep->which == PEP_WHICH_USER, pep->st);
}

SpectralProblem problem_of(PEP pep) {
  SpectralProblem problem{header(pep), std::string("pep ") + type_name(pep), type_name(pep->st), pep->A[0]};
  problem.operators.assign(pep->A, pep->A + pep->nmat);
  add_transformation(pep->st, problem);
  problem.bases = {pep->V};
  problem.vectors.insert(problem.vectors.end(), pep->work, pep->work + pep->nwork);
  problem.basis_size = pep->ncv;
  problem.most_iterations = pep->max_it;
  problem.initial_vectors = greatest<PetscInt>(0, pep->nini);
  problem.obstacle = first_of({method_blocker(pep), basis_blocker(problem.bases)});
  return problem;
}

bool is_plain(SVD svd) { return svd->isgeneralized == PETSC_FALSE && svd->ishyperbolic == PETSC_FALSE; }

SpectralProblem problem_of(SVD svd) {
  SpectralProblem problem{header(svd), std::string("svd ") + type_name(svd), PCNONE, svd->OP};
  problem.operators = those_present<Mat>({svd->A, svd->AT});
  problem.bases = those_present<BV>({svd->U, svd->V});
  problem.vectors.assign(svd->workl, svd->workl + svd->nworkl);
  problem.vectors.insert(problem.vectors.end(), svd->workr, svd->workr + svd->nworkr);
  problem.basis_size = svd->ncv;
  problem.most_iterations = svd->max_it;
  problem.initial_vectors = greatest<PetscInt>(0, greatest(svd->nini, svd->ninil));
  problem.obstacle = is_plain(svd) ? basis_blocker(problem.bases)
                                   : Blocker{Reason::host_method, "the method for a generalised or hyperbolic problem"};
  return problem;
}

// Puts a solver back as SLEPc hands it to a method.
template <class Solver>
void forget_results(Solver solver) {
  solver->its = solver->nconv = 0;
  solver->reason = {};
  std::fill_n(solver->errest, solver->ncv, 0);
  std::iota(solver->perm, solver->perm + solver->ncv, 0);
  if constexpr (std::is_same_v<Solver, SVD>) {
    std::fill_n(solver->sigma, solver->ncv, 0);
  } else {
    for (PetscScalar* values : {solver->eigr, solver->eigi}) std::fill_n(values, solver->ncv, PetscScalar(0));
  }
  // TOAR keeps a part of its basis to itself, and makes that anew only here.
  if constexpr (std::is_same_v<Solver, PEP>) check(solver->ops->setup(solver));
}

// SLEPc's step is not guarded, so that an exception of the application's passes as it would without Graft.
template <class Solver>
PetscErrorCode run(PetscErrorCode (*stock)(Solver), Solver solver) {
  Callbacks callbacks;
  std::optional<SpectralRun> run;
  PetscErrorCode code = guarded([&] {
    SpectralProblem problem = problem_of(solver);
    if (!problem.obstacle) problem.obstacle = callbacks.intercept(solver);
    const auto* outer = Frame::find<Delegation>();
    problem.is_watched = callbacks.reach_application() || (outer != nullptr && outer->is_watched);
    run.emplace(std::move(problem)).begin();
  });
  for (bool again = true; again && code == PETSC_SUCCESS;) {
    code = stock(solver);
    if (code == PETSC_SUCCESS) code = guarded([&] { again = run.value().end_attempt(solver->its); });
    if (again && code == PETSC_SUCCESS) code = guarded([&] { forget_results(solver); });
  }
  return code;
}

struct SolvingForEigenvalues {
  template <class Solver>
  static PetscErrorCode call(PetscErrorCode (*stock)(Solver), Solver solver) {
    return run(stock, solver);
  }
};

// Some methods choose their iteration here. The transformation's solver is set up next.
struct SettingUp {
  static PetscErrorCode call(PetscErrorCode (*stock)(EPS), EPS eps) {
    const PetscErrorCode code = stock(eps);
    return code != PETSC_SUCCESS ? code : guarded([&] {
      // One that works on a dense copy has no iteration.
      if (has_type_among(eps, {EPSLAPACK, "scalapack", "elemental", "elpa"})) return;
      wrap_stock<SolvingForEigenvalues, kTypes>(eps->ops->solve, is_in_slepc);
      KSP inner = eps->st->ksp;
      if (inner == nullptr) return;
      KspRecord::of(inner).role = SpectralRun::expects_to_move(problem_of(eps)) ? Role::spectral : Role::none;
      // It fills its basis at least once, and mostly twice.
      if (inner->pc != nullptr) expect_uses(inner->pc, 2.0 * static_cast<double>(eps->ncv));
    });
  }
};

void hook_eigensolver(EPS eps) { wrap_stock<SettingUp, kTypes>(eps->ops->setup, is_in_slepc); }

void hook_polynomial_solver(PEP pep) { wrap_stock<SolvingForEigenvalues, kTypes>(pep->ops->solve, is_in_slepc); }

struct SolvingForSingularValues {
  static PetscErrorCode call(PetscErrorCode (*stock)(SVD), SVD svd) {
    if (has_type_among(svd, {SVDLANCZOS, SVDTRLANCZOS, SVDRANDOMIZED})) return run(stock, svd);
    // The others have an eigensolver, whose monitor calls theirs.
    Callbacks callbacks;
    Delegation frame(header(svd));
    const PetscErrorCode code = guarded([&] {
      frame.cross = has_type(svd, SVDCROSS) && is_plain(svd) ? svd : nullptr;
      frame.obstacle = callbacks.intercept(svd);
      frame.is_watched = callbacks.reach_application();
    });
    return code != PETSC_SUCCESS ? code : stock(svd);
  }
};

void hook_singular_value_solver(SVD svd) {
  for (auto* solve : {&svd->ops->solve, &svd->ops->solveg, &svd->ops->solveh}) {
    wrap_stock<SolvingForSingularValues, kTypes>(*solve, is_in_slepc);
  }
}

}  // namespace

void hook_eigensolvers(PetscFunctionList& registry) {
  WrappedConstructors<EPS, hook_eigensolver, kTypes>::install(registry);
}

// The linear one has an eigensolver do its work.
void hook_polynomial_solvers(PetscFunctionList& registry) {
  WrappedConstructors<PEP, hook_polynomial_solver, kTypes>::install(registry, {PEPTOAR, PEPQARNOLDI});
}

void hook_singular_value_solvers(PetscFunctionList& registry) {
  WrappedConstructors<SVD, hook_singular_value_solver, kTypes>::install(
      registry, {SVDCROSS, SVDCYCLIC, SVDLANCZOS, SVDTRLANCZOS, SVDRANDOMIZED});
}

}  // namespace graft
