// Whether a solve is adopted, and if not, why.
#pragma once

#include <optional>

#include "ksp/inspection.hpp"
#include "ksp/prospect.hpp"
#include "petsc/guards.hpp"
#include "vec/device_scope.hpp"
#include "vec/shared/copies.hpp"

namespace graft {

struct Verdict {
  enum class Way {
    named,  // all its objects are on the device in any case
    adopt,
    share,  // its ranks share devices, and a SharedSolve decides the rest
    leave,
  };

  Way way = Way::leave;
  std::string reason;  // for leaving it, or its method
  // The operator's product runs on the host, and the method stays with it. `way` is then the preconditioner's.
  bool is_matrix_free = false;
};

// What a Krylov method adds to the question. A preconditioner does not know its method, so it is told this.
struct Method {
  // `nested` says that another solver is using it.
  Method(KSP ksp, bool nested);

  bool named_vectors;   // or none yet
  std::string on_host;  // each is an obstacle, or empty; the last alone may differ between ranks
  std::string brief;
  std::string odd_vector;
  bool any_named_vector;
  bool has_nests;
  bool is_estimate;  // of a smoother's eigenvalues, in a SetUpForGroups
  bool is_inner;     // that, or the solve of an eigensolver that is worth the device
  bool has_basis;
  double iterations;  // that it is likely to take
};

// What is kept with a preconditioner from one solve to the next.
struct Adoption {
  static Adoption& of(PC pc);

  std::optional<Method> method;        // none until a solver has used it
  Verdict verdict;                     // the last
  std::shared_ptr<SolverStore> store;  // null until the first that adopts
  std::optional<Prospect> declined;    // in the last verdict
  double last_iterations = 0;
  bool was_shared = false;
  std::unique_ptr<GroupCopies> work_vectors;  // of the last shared solve, in case the program asks for them

  // What the leaders of its groups could not do. They try again after ever more solves, since that may pass.
  void refuse(std::string why) {
    refusal = std::move(why);
    solves_to_wait = patience *= 4;
  }
  void note_solve(PetscInt iterations);

  std::string refusal;
  double patience = 1, solves_to_wait = 0;
};

inline constexpr const char* kNoGain =
    "it has too little work to gain, counting start-up and transfers (-graft_if_faster)";

// Marks a solver's steps, for its own lifetime.
class SolverAtWork : Immovable {
 public:
  explicit SolverAtWork(MPI_Comm comm) : before_(std::exchange(most_ranks_, greatest(most_ranks_, size_of(comm)))) {}
  ~SolverAtWork() { most_ranks_ = before_; }

  // Of those that are under way.
  static int most_ranks() { return most_ranks_; }

 private:
  static inline int most_ranks_ = 0;
  int before_;
};

// Marks, for its own lifetime, the new set-up of a preconditioner that groups have applied. Its matrices are bound for
// their devices in any case.
using SetUpForGroups = Period<struct SetUpForGroupsTag>;

// These give an obstacle, or nothing, and are not collective. The second is for a solver on one rank, or on some
// of an outer solver's: many of those may run side by side, and would take turns on a GPU.
std::string against_matrix(Mat A);  // or its parts
std::string against_taking_turns(MPI_Comm comm);
// As far as that can be told with no device; and the rest, which is collective the first time.
std::string against_size(Mat A);
std::string against_back_end(Mat A, bool any_size);
std::string first_of(std::initializer_list<std::string> obstacles);

// Whether a Prospect has a say in it.
inline bool weighs_adoption() { return weighs_solves() && options().adopt_rows < 0; }

// Collective, for a preconditioner that has its operators and has been told its method.
const Verdict& judge(PC pc);

}  // namespace graft
