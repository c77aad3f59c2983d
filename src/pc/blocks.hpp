// The preconditioners that PETSc applies to each rank's own rows, done for a whole group at once. PETSc sets them up as
// ever, on all cores, so that the program finds them as it would without Graft.
#pragma once

#include "mat/shared/operations.hpp"
#include "pc/kinds.hpp"

namespace graft {

// Solves with all of a group's blocks, which have preconditioners of one type. Its calls are collective.
class BlockSolver {
 public:
  virtual ~BlockSolver() = default;
  // The blocks follow each other, and are set up.
  virtual void update(Group& group, const std::vector<PC>& blocks) = 0;
  // After that, this says on all ranks alike why the host must solve them after all.
  virtual Blocker trouble() const { return {}; }
  // The spans are a working leader's, and else null.
  virtual void solve(Group& group, const Span* b, const Span* x, bool transposed) = 0;

 protected:
  bool sees_new_set_up(const Group& group, const std::vector<PC>& blocks);
  // The leaders fail unless all blocks have the same settings.
  static bool require_alike(Group& group, const std::vector<PC>& blocks, std::vector<double> (*settings_of)(PC));
  // Applies a block's preconditioner on the host.
  static std::vector<Scalar> applied(PC pc, const std::vector<Scalar>& input);

 private:
  Watch watch_;
};

// The blocks are the preconditioner's inner solvers, or else it is its own only block.
class BlocksForm : public GroupForm {
 public:
  Blocker update(Group& group, PC pc) override;
  void apply(Group& group, PC pc, const Span* b, const Span* x, bool transposed) override;

 private:
  std::string type_;
  std::unique_ptr<BlockSolver> solver_;
};

// Says what keeps a preconditioner's blocks from that form. The second takes one block, and leaves out its
// preconditioner.
Blocker blocks_blocker(PC pc);
Blocker block_form_blocker(KSP solver);
// A form never calls the inner solvers. The first says why one of those must be called, and the second leaves them as a
// call would have.
Blocker skipping_blocker(KSP solver);
void note_inner_solves(PC pc);

}  // namespace graft
