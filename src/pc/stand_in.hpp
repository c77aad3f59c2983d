// One of Graft's own methods in a PC: in the place of the method that was asked for, or by its own name. The PC keeps
// its type and its data, so that the method that was asked for can take over at any time.
#pragma once

#include "pc/kinds.hpp"

namespace graft {

// The arguments of PCApplyRichardson that say when to stop. The norm is that of the true residual.
struct CycleLimits {
  PetscReal relative, absolute, divergence;
  PetscInt cycles;
  bool guess_is_zero;
};

struct CycleOutcome {
  PetscInt cycles;
  PCRichardsonConvergedReason reason;
};

// Tells when a solve has stalled: a hundred iterations have not gained a digit. It must be told finite norms.
class Patience {
 public:
  bool runs_out(PetscInt iteration, PetscReal norm) {
    const bool has_gained = mark_ < 0 || norm <= mark_ / 10;
    if (!has_gained && iteration - marked_at_ < 100) return false;
    std::tie(mark_, marked_at_) = std::pair(norm, iteration);
    return !has_gained;
  }

 private:
  PetscReal mark_ = -1;
  PetscInt marked_at_ = 0;
};

// A function is collective unless it is const, and fails on all ranks or on none.
class StandIn : Immovable {
 public:
  // Gives null unless the PC has one for its present type.
  static StandIn* of(PC pc) {
    const auto* record = existing_ > 0 ? attachment<PcRecord>(header(pc), PcRecord::kName) : nullptr;
    return record != nullptr && record->stand_in && has_type(pc, record->stand_in->type_.c_str())
               ? record->stand_in.get()
               : nullptr;
  }
  // These two are about this rank. No PC with fewer rows than the second has ever been served.
  static bool any_exists() { return existing_ > 0; }
  static inline PetscInt fewest_rows_served = PETSC_MAX_INT;

  explicit StandIn(PC pc) : pc_(pc), type_(type_name(pc)) { ++existing_; }
  virtual ~StandIn() { --existing_; }

  // The report gives this as served_by.
  virtual const char* name() const = 0;

  // Weigh. The first finds whether standing in would gain. The second then says whether this is the PC's method, or
  // will be as far as can be told.
  virtual void weigh() {}
  virtual bool is_method() const = 0;
  // Gives a blocker if only the problem's size keeps it from being the method.
  virtual Blocker why_not_method() const { return {}; }

  // Serve. The first two return false to leave the step to the type's own function, which is then ready for it. A call
  // `is_vouched_for` if only the speed of convergence depends on it; ksp/supervision.hpp has that rule.
  virtual bool takes_set_up() { return false; }
  virtual bool takes_call(bool is_vouched_for) = 0;
  virtual void apply(Vec b, Vec x, bool transposed) = 0;
  virtual CycleOutcome iterate(Vec b, Vec x, Vec work, CycleLimits limits) = 0;

  // Check. The first divides each entry of a residual by the size of its row, in place if the two are the same. The
  // second is told what a solve has gained. Data that were kept from other values can be renewed for a next attempt.
  virtual void scale_rows(Vec residual, Vec scaled) = 0;
  virtual void note_solve(PetscInt iterations, double digits) = 0;
  virtual bool wants_renewal() const = 0;
  virtual bool can_renew() const = 0;
  virtual void renew() = 0;

  // Give way. With the second, the method that was asked for takes over at once, and for good.
  virtual bool may_give_way() const { return false; }
  virtual void give_way(const Blocker& /*why*/) {}
  // A preconditioner must not change during a solve. So each solve that has used this one holds a copy of the token,
  // and calls the function when it has dropped that.
  const std::shared_ptr<int> token = std::make_shared<int>();
  virtual void after_solve() {}

  Blocker trouble;  // This says why it does not serve.

 protected:
  PC pc_;

 private:
  static inline int existing_ = 0;
  std::string type_;
};

inline bool is_served(PC pc) { return StandIn::of(pc) != nullptr && StandIn::of(pc)->is_method(); }
// Whether the options let any stand-in serve a matrix of that size. It takes null.
bool is_large_enough_to_serve(Mat A);
// Gives the reason for a request of that type whose matrix is smaller.
Blocker too_small_to_serve(const std::string& type);

}  // namespace graft
