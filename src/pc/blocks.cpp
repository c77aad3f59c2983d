#include "pc/blocks.hpp"

#include "mat/types.hpp"
#include "pc/describe.hpp"
#include "pc/program_code.hpp"

namespace graft {
namespace {

Blocker unsupported(const std::string& why) { return {Reason::unsupported_blocks, why}; }

}  // namespace

Blocker block_form_blocker(KSP solver) {
  PC pc = solver->pc;
  if (Blocker found = skipping_blocker(solver)) return found;
  if (!is_adoptable(pc->pmat) || is_parallel(pc->pmat))
    return unsupported(std::string("a block is of type ") + type_name(pc->pmat));
  return size_blocker(pc->pmat);
}

Blocker skipping_blocker(KSP solver) {
  PC pc = solver->pc;
  const bool applies_once = has_type_among(solver, {KSPPREONLY, "none"}) && solver->guess_zero == PETSC_TRUE;
  if (!applies_once) return unsupported(std::string("each block iterates by itself, with ") + type_name(solver));
  const bool is_watched = solver->numbermonitors > 0 || solver->view == PETSC_TRUE || compat::views_reason(solver);
  if (is_watched || steps_around_blocker(solver) || may_run_program(solver) || pc->pmat->nullsp != nullptr ||
      pc->pmat->transnullsp != nullptr) {
    return unsupported("their solvers have monitors, callbacks or null spaces of their own");
  }
  return pc->failedreason != PC_NOERROR ? Blocker{Reason::set_up_failed} : Blocker();
}

void note_inner_solves(PC pc) {
  for (const Inner& inner : kind_of(pc).inner(pc)) {
    inner.ksp->reason = KSP_CONVERGED_ITS;
    inner.ksp->totalits += inner.ksp->its = 1;
  }
}

bool BlockSolver::sees_new_set_up(const Group& group, const std::vector<PC>& blocks) {
  std::vector<double> numbers(blocks.size());
  std::transform(blocks.begin(), blocks.end(), numbers.begin(), [](PC pc) { return PcRecord::of(pc).set_up_number; });
  return watch_.sees_change(group, {}, numbers);
}

bool BlockSolver::require_alike(Group& group, const std::vector<PC>& blocks, std::vector<double> (*settings_of)(PC)) {
  std::vector<double> first = settings_of(blocks[0]);
  check_mpi(MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_DOUBLE, 0, group.comm()), "compare blocks");
  return group.require(std::all_of(blocks.begin(), blocks.end(), [&](PC pc) { return settings_of(pc) == first; }),
                       "the blocks' solvers differ in their settings");
}

std::vector<Scalar> BlockSolver::applied(PC pc, const std::vector<Scalar>& input) {
  const OutsideScopes on_host;
  std::vector<Scalar> output(input.size());
  const PetscLayout rows = pc->pmat->rmap;
  check(pc->ops->apply(pc, standard_vector(rows, petsc_scalars(const_cast<Scalar*>(input.data()))),
                       standard_vector(rows, petsc_scalars(output.data()))));
  return output;
}

Blocker BlocksForm::update(Group& group, PC pc) {
  std::vector<PC> blocks;
  for (const Inner& block : kind_of(pc).inner(pc)) blocks.push_back(block.pc);
  if (blocks.empty()) blocks = {pc};
  if (std::exchange(type_, type_name(blocks[0])) != type_name(blocks[0])) solver_ = kind_of(blocks[0]).block_solver();
  solver_->update(group, blocks);
  return solver_->trouble();
}

void BlocksForm::apply(Group& group, PC pc, const Span* b, const Span* x, bool transposed) {
  solver_->solve(group, b, x, transposed);
  note_inner_solves(pc);
}

Blocker blocks_blocker(PC pc) {
  if (Blocker found = kind_of(pc).arrangement_blocker(pc)) return found;
  const std::vector<Inner> blocks = kind_of(pc).inner(pc);
  if (blocks.empty() && pc->setupcalled) return unsupported("a rank has no block");
  for (const Inner& block : blocks) {
    if (!has_type(block.pc, type_name(blocks[0].pc))) return unsupported("their solvers are of several types");
    if (Blocker found = block_form_blocker(block.ksp)) return found;
    if (Blocker found = kind_of(block.pc).block_blocker(block.pc)) return found;
  }
  return {};
}

}  // namespace graft
