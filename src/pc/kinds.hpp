// What Graft knows of each kind of preconditioner. The types and their options stay PETSc's. To add one, write a file
// with a subclass of Kind, and give it a row in kinds.cpp.
#pragma once

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

#include <memory>

#include "mat/state.hpp"
#include "mat/usage.hpp"
#include "petsc/attachment.hpp"
#include "petsc/type_name.hpp"
#include "plan/tree.hpp"
#include "vec/scopes.hpp"

namespace graft {

class BlockSolver;
class StandIn;

using StockSetUp = PetscErrorCode (*)(PC);
using StockApply = PetscErrorCode (*)(PC, Vec, Vec);

// One call of a preconditioner, with the type's own function for it.
struct Application {
  enum class Of { whole, transpose, left_half, right_half };

  PetscErrorCode as_stock() const { return stock(pc, b, x); }
  bool is_transposed() const { return of == Of::transpose; }
  bool is_half() const { return of == Of::left_half || of == Of::right_half; }

  PC pc;
  Vec b, x;
  Of of;
  StockApply stock;
};

// A solver inside a preconditioner. A composite's parts have no KSP.
struct Inner {
  Role role;
  PC pc;
  KSP ksp = nullptr;
};

// The form in which a group applies a preconditioner that PETSc has set up on the host. Its calls are collective.
class GroupForm {
 public:
  virtual ~GroupForm() = default;
  // With a blocker, which all ranks get alike, the host applies the preconditioner. A leader's failure is none.
  virtual Blocker update(Group& group, PC pc) = 0;
  // The spans are a working leader's, and else null.
  virtual void apply(Group& group, PC pc, const Span* b, const Span* x, bool transposed) = 0;
};

// What has become of a preconditioner whose factor, and not the PC itself, may be one of Graft's own.
struct Service {
  const char* served_by = "";
  Blocker trouble{};
};

// The defaults suit a type that only calls PETSc's operations on vectors and matrices, which turn to the device by
// themselves. No function here is collective, unless PETSc's step is.
class Kind {
 public:
  virtual ~Kind() = default;

  // These describe a preconditioner, and change nothing. The first gives the inner solvers that exist by now. The
  // second need not look at those, and is told whether the ranks share a device.
  virtual std::vector<Inner> inner(PC /*pc*/) const { return {}; }
  virtual Blocker blocker(PC /*pc*/, bool /*is_shared*/) const { return {}; }
  virtual Service service(PC /*pc*/) const { return {}; }
  // Says whether this one is an exception to `on_host`. All ranks find the same.
  virtual bool may_leave_host(PC /*pc*/) const { return false; }
  // Says whether the host must set it up again before it can do without the device. The failure `has_met_set_up` if it
  // came in the same stay on the device as the last set-up.
  virtual bool depends_on_device(PC /*pc*/, bool /*has_met_set_up*/) const { return false; }

  // These take the place of PETSc's steps. Do not guard PETSc's own, so that an exception of the application's passes
  // as it would without Graft.
  virtual void after_creation(PC /*pc*/) const {}
  virtual PetscErrorCode set_up(PC pc, StockSetUp stock) const { return stock(pc); }
  virtual PetscErrorCode apply(const Application& call) const { return call.as_stock(); }
  // Gives what its matrices are used for while it is applied, or while it iterates as a solver of its own.
  virtual Usage usage(PC /*pc*/, bool /*iterates*/) const { return current_usage; }

  // A kind needs this if PETSc applies it to the vectors' arrays, which a shared device cannot lend.
  virtual std::unique_ptr<GroupForm> group_form() const { return nullptr; }
  // A kind with these two can be the solver of the blocks in such a form.
  virtual std::unique_ptr<BlockSolver> block_solver() const;
  virtual Blocker block_blocker(PC pc) const;
  // This is the part of its own blocker that holds wherever it is set up, and whoever shares the device.
  virtual Blocker settings_blocker(PC /*pc*/) const { return {}; }
  // This is the part of its own blocker that is about how its blocks are arranged, whatever their solvers are.
  virtual Blocker arrangement_blocker(PC /*pc*/) const { return {}; }

  // Whether a group's form may take the place of its inner solvers, which then never run.
  bool has_parts() const { return inner_role == Role::block || inner_role == Role::whole; }

  Reason on_host = Reason::none;  // This is set for a kind that has no device form, or has one only at times.
  PcWork work;
  double set_up_passes = 0;  // over the matrix that PETSc makes on the host, wherever the solve runs
  // The options of its inner solvers begin so, and these have that role.
  const char* inner_prefix = nullptr;
  Role inner_role = Role::none;
  bool is_leaf = false;              // It never applies another preconditioner.
  bool may_run_program = false;      // when it is applied
  bool has_only_group_form = false;  // It is set up on the host, and a group of one applies that form too.
};

const Kind& kind_named(std::string_view type);
const Kind& kind_of(PC pc);

// What Graft keeps with a preconditioner for as long as it has its type.
struct PcRecord {
  static constexpr const char* kName = "GraftPC";
  static PcRecord& of(PC pc) { return attached<PcRecord>(header(pc), kName); }

  std::shared_ptr<StandIn> stand_in;
  std::unique_ptr<GroupForm> group_form;
  double set_up_number = 0;           // This differs after each set-up.
  DeviceCopies::Version factored;     // It is that of an incomplete factor's matrix.
  bool is_factored_by_group = false;  // since its last set-up
  bool overrides_options = false;     // The program has chosen its type after it had read the options.
  std::shared_ptr<PC> self;           // A weak pointer to this tells whether the preconditioner still exists.
};

// Gives a kind's own data for a preconditioner, which is kept under the name State::kName and made on first use.
template <class State>
State& attached(PC pc) {
  return attached<State>(header(pc), State::kName);
}

// Gives the one object of a kind.
template <class Subclass>
const Kind& the() {
  return lasting<Subclass>();
}

std::vector<Inner> with_role(Role role, const KSP* solvers, PetscInt count);
// Calls visit for a preconditioner and then for all inside it.
void for_each_pc(PC pc, const std::function<void(PC)>& visit);

}  // namespace graft
