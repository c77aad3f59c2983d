// Watches a solve in which a stand-in may work, and checks its result. If that fails, the solve is done again with a
// better preconditioner: a renewed stand-in, where it had kept data from other values, and else the method that was
// asked for.
//
// A stand-in may work only where nothing but the speed of convergence depends on it. That is so within the
// preconditioner of a solve that seeks a reachable tolerance, has room in its iteration limit, and has its result
// checked. Such a solve *vouches* for it, and may be a linear one or an eigensolver's, at any depth above. Every other
// application gets the method that was asked for: one that the program makes by itself, one under `preonly` or a fixed
// number of cycles alone, and one that is part of an operator or of a monitor.
#pragma once

#include "ksp/true_residual.hpp"
#include "petsc/frames.hpp"

namespace graft {

// Whether a solve with these limits may vouch, and whether one by this solver may.
bool may_vouch(PetscReal tolerance, PetscInt most_iterations);
bool method_may_vouch(KSP ksp);

// Each run of a method has one, and so do inner ones.
class Supervision final : public Frame {
 public:
  // Marks an application of a preconditioner, for its own lifetime.
  class Applying {
   public:
    explicit Applying(PC pc);

   private:
    std::optional<ScopedValue<bool>> mark_;
  };
  // This is the rule itself: whether a solve that vouches is applying its preconditioner now.
  static bool vouches_for_call();
  // These tell the solves under way that a PC's stand-in has worked, and that one has had to give way in their midst.
  static void note_use(PC pc);
  static void note_change_of_preconditioner();

  explicit Supervision(KSP ksp) : Frame(header(ksp)), ksp_(ksp) {}
  ~Supervision() override;

  // The next five are collective. The first comes before the solve is planned. The others come before each attempt, at
  // each of its convergence tests if it watches(), after it while its vectors are still on the device, and then. The
  // last returns whether the solver must make another attempt.
  void begin();
  void begin_attempt(Vec guess);
  void note_norm(PetscInt iteration, PetscReal norm, KSPConvergedReason& reason);
  void check_attempt();
  bool end_attempt();
  // An eigensolver that takes this solver's preconditioner as its own calls this in place of those. It tests its
  // residuals itself.
  void vouch_for_eigensolver() { vouches_ = true; }

  bool watches() const { return watches_; }
  // These name a stand-in that worked on this rank in the last attempt, and say what kept one from that.
  const char* served_by() const;
  const Blocker& trouble() const { return trouble_; }

 private:
  struct Use {
    Handle<PC, PCDestroy> pc;
    std::shared_ptr<int> token;
    bool is_nearest;  // No other watched solve is in between.
  };
  struct Attempt {
    std::vector<Use> used;
    Vec guess = nullptr;  // It is null for zero.
    PetscInt most_iterations = 0;
    bool has_usual_test = true;
    PetscReal first_norm = -1, least_norm = 0;  // if it is told of norms
    Patience patience;
    bool has_stalled = false, was_disturbed = false, is_stopped_by_program = false;
    std::optional<TrueResidual> residual;
    bool is_accepted = false, is_rejected = false;

    // A solve that goes on after its test was met keeps the reason here, and when to look at the residual again.
    KSPConvergedReason withheld = KSP_CONVERGED_ITERATING;
    PetscReal last_excess = 0, next_norm = 0;
    PetscInt next_iteration = 0;
    int checks_in_vain = 0;
  };

  bool should_go_on(PetscInt iteration, PetscReal norm);
  bool has_stand_in() const;
  Grade grade(Vec x);
  bool has_failed() const;
  bool can_do_better() const;
  double digits_gained() const;

  KSP ksp_;
  bool watches_ = false;
  bool vouches_ = false;
  bool checks_ = false;  // It vouches, and no solve above it does.
  bool is_preconditioning_ = false;
  bool is_multiplying_ = false;  // Whatever is applied then belongs to its operator, even its own preconditioner.
  Attempt attempt_;
  Blocker trouble_;
};

}  // namespace graft
