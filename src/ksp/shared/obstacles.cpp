#include "ksp/shared/obstacles.hpp"

#include <petsc/private/pcasmimpl.h>

#include "comm/mpi_ranks.hpp"
#include "ksp/shared/blocks.hpp"
#include "ksp/verdict.hpp"
#include "mat/types.hpp"
#include "petsc/hooks.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

// KSPSolve does these around the method, where nothing can make the vectors current for them.
bool has_steps_around(KSP ksp) {
  return ksp->presolve != nullptr || ksp->postsolve != nullptr || ksp->guess != nullptr || ksp->numberreasonviews > 0 ||
         compat::scales_diagonally(ksp);
}

std::string against_block_solver(KSP solver) {
  const bool applies_once = has_type_among(solver, {KSPPREONLY, "none"}) && solver->guess_zero == PETSC_TRUE;
  if (!applies_once) return std::string("each block iterates by itself, with ") + type_name(solver);
  Mat block = solver->pc->pmat;
  const bool watched = solver->numbermonitors > 0 || solver->view == PETSC_TRUE || compat::views_reason(solver);
  if (watched || has_steps_around(solver) || may_run_application(solver) || block->nullsp != nullptr ||
      block->transnullsp != nullptr) {
    return "the blocks' solvers have monitors, callbacks or null spaces of their own";
  }
  return against_block(solver->pc);
}

std::string against_blocks(PC pc) {
  const std::vector<KSP> solvers = block_solvers_of(pc);
  if (solvers.empty()) return pc->setupcalled ? "a rank has no block" : "";
  if (has_type(pc, PCASM) && static_cast<const PC_ASM*>(pc->data)->loctype != PC_COMPOSITE_ADDITIVE) {
    return "the blocks are solved one after another";
  }
  for (KSP solver : solvers) {
    std::string obstacle = against_block_solver(solver);
    if (!obstacle.empty()) return obstacle;
  }
  return {};
}

std::string against_operator(Mat A) {
  if (A == nullptr || has_type(A, MATSCHURCOMPLEMENT)) return {};
  if (!is_adoptable(A) || !is_parallel(A)) return std::string("a matrix is of type ") + type_name(A);
  return against_matrix(A);
}

std::string against_method(KSP ksp) {
  if (reads_arrays(ksp) || has_type_among(ksp, {KSPPIPECG2, KSPTSIRM, "agmres"})) {
    return std::string("the method ") + type_name(ksp) + " works on the host";
  }
  if (ksp->pc_side == PC_SYMMETRIC) return "the preconditioner is applied in halves";
  return has_application_part(ksp) ? "an operation of the solver is the program's own code" : "";
}

std::string against_parts(PC pc) {
  std::string obstacle = first_of({against_type_of(pc), pc->setupcalled ? "" : against_inner_options(pc)});
  if (!obstacle.empty()) return obstacle;
  if (pc->failedreason != PC_NOERROR) return "the preconditioner's set-up has failed";
  if (has_type_among(pc, {PCBJACOBI, PCASM})) return against_blocks(pc);
  if (has_type_among(pc, {PCILU, PCICC})) return "its factor is another package's";
  if (has_type(pc, PCFIELDSPLIT) && redirects_reach() != Reached::all)
    return "a field split needs redirects that reach all calls";
  if (has_type(pc, PCSOR)) obstacle = against_operator(pc->pmat);
  for (Mat A : transfers_of(pc)) obstacle = first_of({obstacle, against_operator(A)});
  for (PC part : composite_parts(pc)) obstacle = first_of({obstacle, against_parts(part)});
  for (KSP inner : inner_solvers(pc, true)) {
    if (has_steps_around(inner)) return "an inner solver has a guess, a scaling or callbacks around its solves";
  }
  for (KSP inner : inner_solvers(pc, false)) {
    if (!obstacle.empty() || inner->pc == nullptr) continue;
    obstacle = first_of({against_method(inner), against_operator(inner->pc->mat), against_parts(inner->pc)});
    if (!obstacle.empty()) obstacle.insert(0, std::string("(") + prefix_of(inner) + ") ");
  }
  return obstacle;
}

std::string against_vectors(KSP ksp) {
  const auto array_of = [](Vec v) { return Region::of(scalars(parent_data(v).array), static_cast<Index>(v->map->n)); };
  for (Vec v : {ksp->vec_sol, ksp->vec_rhs}) {
    if (!is_standard(v) || !have_same_ranks(comm_of(v), comm_of(ksp)))
      return "a vector is not a standard one on the solver's ranks";
    if (has_application_operation(*v->ops)) return "a vector has an operation of the program's own";
  }
  return array_of(ksp->vec_sol).overlaps(array_of(ksp->vec_rhs)) ? "its two vectors overlap" : "";
}

// All blocks must be of one type, since each type has collective steps of its own.
bool has_like_blocks(PC pc) {
  const std::vector<KSP> solvers = block_solvers_of(pc);
  const auto key = [](KSP solver) { return std::hash<std::string_view>()(type_name(solver->pc)); };
  bool alike = true;
  if (!solvers.empty()) {
    std::size_t first = key(solvers[0]);
    check_mpi(MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, comm_of(pc)), "compare blocks");
    alike = everywhere(comm_of(pc),
                       std::all_of(solvers.begin(), solvers.end(), [&](KSP one) { return key(one) == first; }));
  }
  for (PC part : composite_parts(pc)) alike = alike && has_like_blocks(part);
  return alike;
}

}  // namespace

std::string against_sharing(KSP ksp) {
  const Error own(Cause::unsupported, first_of({against_method(ksp), against_vectors(ksp),
                                                against_operator(ksp->pc->mat), against_parts(ksp->pc)}));
  const std::unique_ptr<Error> first = MpiRanks(comm_of(ksp), 0).first_failure(*own.what() != '\0' ? &own : nullptr);
  if (first) return *own.what() != '\0' ? own.what() : first->what();
  return has_like_blocks(ksp->pc) ? "" : "the blocks' solvers are of several types";
}

}  // namespace graft
