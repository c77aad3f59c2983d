#include "ksp/shared/obstacles.hpp"

#include <petsc/private/pcasmimpl.h>

#include "comm/mpi_ranks.hpp"
#include "pc/blocks.hpp"
#include "ksp/decision.hpp"
#include "mat/host_products.hpp"
#include "mat/operators.hpp"
#include "mat/types.hpp"
#include "petsc/hooks.hpp"
#include "vec/in_place.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

constexpr const char* kOwnOperation = "an operation of the solver is the program's own code";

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

std::string against_method(KSP ksp) {
  if (is_host_method(ksp)) {
    return std::string("the method ") + type_name(ksp) + " works on the host";
  }
  if (ksp->pc_side == PC_SYMMETRIC) return "the preconditioner is applied in halves";
  return has_application_part(ksp) ? kOwnOperation : "";
}

std::string against_parts(PC pc, Fields fields = Fields::some) {
  std::string obstacle = first_of({against_type_of(pc), pc->setupcalled ? "" : against_inner_options(pc, fields)});
  if (!obstacle.empty()) return obstacle;
  if (pc->failedreason != PC_NOERROR) return "the preconditioner's set-up has failed";
  if (has_type_among(pc, {PCBJACOBI, PCASM})) return against_blocks(pc);
  if (has_type_among(pc, {PCILU, PCICC})) return "its factor is another package's";
  if (has_type(pc, PCFIELDSPLIT) && redirects_reach() != Reached::all)
    return "a field split needs redirects that reach all calls";
  if (has_type(pc, PCSOR)) obstacle = against_shared_operator(pc->pmat);
  for (Mat A : transfers_of(pc)) obstacle = first_of({obstacle, against_shared_operator(A)});
  for (PC part : composite_parts(pc)) obstacle = first_of({obstacle, against_parts(part, fields)});
  for (KSP inner : inner_solvers(pc, true)) {
    if (has_steps_around(inner)) return kStepsAround;
  }
  if (!obstacle.empty()) return obstacle;
  // A field whose solver has an obstacle is solved on the host.
  const bool needs_one = fields == Fields::some && has_type(pc, PCFIELDSPLIT);
  for (KSP inner : inner_solvers(pc, false)) {
    if (inner->pc == nullptr) continue;
    std::string own =
        first_of({against_method(inner), against_shared_operator(inner->pc->mat), against_parts(inner->pc, fields)});
    if (!own.empty()) own.insert(0, std::string("(") + prefix_of(inner) + ") ");
    if (own.empty() == needs_one) return own;
    obstacle = first_of({obstacle, own});
  }
  return obstacle;
}

std::string against_vectors(MPI_Comm comm, Vec b, Vec x) {
  const auto array_of = [](Vec v) { return Region::of(scalars(parent_data(v).array), static_cast<Index>(v->map->n)); };
  std::vector<Vec> all = leaves_of(b);
  for (Vec v : leaves_of(x)) all.push_back(v);
  for (auto v = all.begin(); v != all.end(); ++v) {
    if (!is_standard(*v) || !have_same_ranks(comm_of(*v), comm))
      return "a vector is not a standard one on the solver's ranks";
    if (has_application_operation(*(*v)->ops)) return "a vector has an operation of the program's own";
    if (std::any_of(all.begin(), v, [&](Vec other) { return array_of(other).overlaps(array_of(*v)); })) {
      return "its vectors overlap";
    }
  }
  return {};
}

// All blocks must be of one type, since each type has collective steps of its own.
bool has_like_blocks(PC pc) {
  const std::vector<KSP> solvers = block_solvers_of(pc);
  const auto key = [](KSP solver) { return std::hash<std::string_view>()(type_name(solver->pc)); };
  bool alike = true;
  if (!solvers.empty()) {
    std::size_t first = key(solvers[0]);
    check_mpi(MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, comm_of(pc)), "compare blocks");
    alike =
        all_ranks(comm_of(pc), std::all_of(solvers.begin(), solvers.end(), [&](KSP one) { return key(one) == first; }));
  }
  for (PC part : composite_parts(pc)) alike = alike && has_like_blocks(part);
  return alike;
}

std::string agreed(PC pc, const std::string& obstacle) {
  const std::string first = first_on_any_rank(comm_of(pc), obstacle);
  return !first.empty() || has_like_blocks(pc) ? first : "the blocks' solvers are of several types";
}

}  // namespace

bool has_steps_around(KSP ksp) {
  return ksp->presolve != nullptr || ksp->postsolve != nullptr || ksp->guess != nullptr || ksp->numberreasonviews > 0 ||
         compat::scales_diagonally(ksp);
}

std::string against_shared_operator(Mat A) {
  if (A == nullptr || HostProducts::covers(A)) return {};
  if (!is_composed(A) && !(is_adoptable(A) && is_parallel(A)))
    return std::string("a matrix is of type ") + type_name(A);
  std::string obstacle = against_matrix(A);
  if (has_type(A, MATIS)) return has_named_part(A) ? "a rank's own matrix has Graft's type" : obstacle;
  for (Mat part : parts_of(A)) obstacle = first_of({obstacle, against_shared_operator(part)});
  KSP inner = nullptr;
  if (has_type(A, MATSCHURCOMPLEMENT)) check(MatSchurComplementGetKSP(A, &inner));
  return inner != nullptr && has_steps_around(inner) ? kStepsAround : obstacle;
}

std::string against_fields_in_groups(PC pc) { return against_parts(pc, Fields::all); }

std::string first_on_any_rank(MPI_Comm comm, const std::string& obstacle) {
  const Error own(Cause::unsupported, obstacle);
  const std::unique_ptr<Error> first = MpiRanks(comm, 0).first_failure(obstacle.empty() ? nullptr : &own);
  return first && obstacle.empty() ? first->what() : obstacle;
}

std::string against_sharing(KSP ksp) {
  return agreed(ksp->pc, first_of({against_method(ksp), against_vectors(comm_of(ksp), ksp->vec_rhs, ksp->vec_sol),
                                   against_shared_operator(ksp->pc->mat), against_parts(ksp->pc)}));
}

std::string against_sharing(PC pc, Vec b, Vec x) {
  return agreed(pc, first_of({has_application_part(pc) ? kOwnOperation : "", against_vectors(comm_of(pc), b, x),
                              against_parts(pc)}));
}

}  // namespace graft
