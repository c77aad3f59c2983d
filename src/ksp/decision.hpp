// Decides where a solve runs: describe, plan, agree, and only then start a device.
#pragma once

#include <map>

#include "pc/kinds.hpp"
#include "pc/weighing.hpp"

namespace graft {

// What Graft keeps with a Krylov method.
struct KspRecord {
  static KspRecord& of(KSP ksp) { return attached<KspRecord>(header(ksp), "GraftKSP"); }

  Role role = Role::none;
  std::uint64_t inspected = 0;  // It was searched for the program's code in this epoch.
  bool has_resident_vectors = false;
  std::shared_ptr<KSP> self;  // A weak pointer to this tells whether the method still exists.
};

// What a Krylov method adds to the question. A preconditioner does not know its method, so it is told this.
struct Method {
  Method(KSP ksp, Role role, bool is_inner);
  // This is for a first solve that has not begun, and is on the low side.
  double guess_iterations(Mat A, const SolverNode& preconditioner, bool has_direct_parts) const;

  Role role;
  Blocker on_host, brief;
  double applications;   // of the preconditioned operator, in an iteration
  double vector_passes;  // for each of those
  bool may_move_late;    // It has the same code on the host and on a device.
  bool has_only_named_vectors = true, has_named_vector = false, has_nest = false;
  Goal goal;
};

struct Decision {
  enum class Site {
    host,
    named,  // All its objects are on the device in any case.
    device,
  };

  Site site = Site::host;
  Blocker blocker{};
  Blocker host_product{};  // The method then stays on the host, and the site is that of the preconditioner.
  Blocker host_part{};
  Group* group = nullptr;
  // On the host, this has declined the solve. On a shared device, the solve moves once this says that it pays.
  std::optional<CostEstimate> estimate{};
  std::optional<CostEstimate> model{};  // This predicts the time of a solve that has been planned, wherever it runs.
};

// This changes when a matrix gets another pattern, or when another matrix takes its place.
using PatternVersion = std::pair<PetscObjectId, PetscObjectState>;
inline PatternVersion pattern_version(Mat A) { return {header(A)->id, A->nonzerostate}; }

// What a solver keeps from one solve to the next. It lives with the preconditioner.
struct Adoption {
  static constexpr const char* kName = "GraftAdoption";
  static Adoption& of(PC pc) { return attached<Adoption>(header(pc), kName); }

  // The device has failed the solver. That may pass, so it is tried again after ever more solves.
  void refuse(const Blocker& why);
  void note_solve(Mat A, PetscInt iterations);

  std::optional<Method> method;  // There is none until a solver has used the preconditioner.
  Decision decision;             // This is the last one.
  History history;
  bool was_shared = false;
  bool is_expected = false;  // Its first set-up has found that it is sure to gain, so it moves without delay.
  PatternVersion pattern{};  // This is that of the last solve's matrix.
  Workload swept{};          // from when the levels of its sweeps were last counted
  double last_iterations = 0;
  double patience = 1, solves_to_wait = 0;

  std::shared_ptr<SolverStore> store = std::make_shared<SolverStore>();
  std::unique_ptr<GroupCopies> work_vectors;  // The last shared solve has left these, in case the program asks.
  // These have been set up or applied on the device, and are in the order of their creation.
  std::map<PetscObjectId, std::weak_ptr<PC>> preconditioners;
};

// Whether a solver is plainly stock's, by a look that takes a few comparisons and is the same on all ranks.
bool is_plainly_stock(PC pc);
// Gives the reason for such a solver.
Blocker plain_blocker(KSP ksp);

// Collective, for a preconditioner that has been told its method. It is given that only if the solve is about to
// iterate; a set-up needs less to be decided.
const Decision& decide(PC pc, KSP iterating = nullptr);
// Collective. Starts the devices of a group of one, and returns why they would be of no use to this matrix.
Blocker start_own_devices(Group& group, Mat A, bool is_any_size_fine);

// Collective. Sets up what PETSc would put off until its first application, and plans a solver for a scope that is
// open. Without a method, it plans the preconditioner alone.
Plan plan_inner(PC pc, KSP ksp, Vec b, Vec x, bool is_shared);

}  // namespace graft
