#include "ksp/decision.hpp"

#include "comm/agreement.hpp"
#include "comm/group.hpp"
#include "pc/stand_in.hpp"
#include "mat/block_storage.hpp"
#include "mat/host_products.hpp"
#include "mat/operators.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/hooks.hpp"
#include "vec/in_place.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

using Way = Verdict::Way;

// An inner solve with no more iterations than this would spend its time moving its two vectors.
constexpr PetscInt kFewIterations = 10;
// Below this many rows a rank, a GPU's latency outweighs its speed.
constexpr PetscInt kFewRows = 2000;

// Each of these gives an obstacle, or nothing.

std::string against_device() {
  const char* loss = device().backend().why_lost();
  return loss != nullptr ? loss : "";
}

std::vector<Vec> vectors_of(KSP ksp) {
  std::vector<Vec> all = leaves_of(ksp->vec_sol);
  for (Vec v : leaves_of(ksp->vec_rhs)) all.push_back(v);
  return all;
}

template <class Test>
bool all_vectors(KSP ksp, Test test) {
  const std::vector<Vec> all = vectors_of(ksp);
  return std::all_of(all.begin(), all.end(), test);
}

std::string against_vectors(KSP ksp) {
  std::vector<Vec> all = vectors_of(ksp);
  for (Vec v : all) {
    if (state_of(v) == nullptr && !is_standard(v)) return std::string("a vector is of type ") + type_name(v);
  }
  all.insert(all.end(), {ksp->vec_sol, ksp->vec_rhs});
  const auto is_odd = [](Vec v) { return v != nullptr && !is_named(v) && has_application_operation(*v->ops); };
  return std::any_of(all.begin(), all.end(), is_odd) ? "a vector has an operation of the program's own" : "";
}

// The same on all ranks.
std::string against_operator_type(Mat A) {
  if (is_named(A) || is_adoptable(A) || has_type(A, MATIS)) return {};
  if (is_composed(A)) {
    for (Mat part : parts_of(A)) {
      if (std::string obstacle = against_operator_type(part); !obstacle.empty()) return obstacle;
    }
    return {};
  }
  return std::string("the operator is of type ") + type_name(A) +
         (stores_upper_triangle(A) ? ", and is not symmetric" : ", which multiplies on the host");
}

// Collective. Why the operator's product runs on the host, if it does.
std::string against_product(Mat A) {
  if (std::string obstacle = against_operator_type(A); !obstacle.empty()) return obstacle;
  const std::vector<Mat> all = all_matrices_in(A);
  const bool is_replaced = any_rank(comm_of(A), std::any_of(all.begin(), all.end(), multiplies_on_host));
  return is_replaced ? "the operator's product is the program's own code" : "";
}

// Graft would not learn of its set-ups.
std::string against_age(PC pc) {
  const bool is_unseen = is_older_than_graft(header(pc)) && is_in_petsc(reinterpret_cast<void*>(pc->ops->setup));
  return is_unseen ? "the preconditioner was made before Graft was enabled" : "";
}

// Whether an application is more work than to move its two vectors.
bool is_elaborate(PC pc) { return !is_point_jacobi(pc) && !has_type(pc, PCNONE); }

std::string against_rows(Mat A, long fewest) {
  if (A->rmap->N / size_of(comm_of(A)) >= fewest) return {};
  return "it is too small to gain, with fewer than " + std::to_string(fewest) + " rows a rank (-graft_adopt_rows)";
}

// Collective.
std::string against_prospect(PC pc, Adoption& adoption, bool is_matrix_free) {
  const Method& method = *adoption.method;
  if (!weighs_adoption() || adoption.store || method.is_inner) return {};
  const Prospect prospect(pc, work_of(method.has_basis, is_matrix_free), 1, false);
  if (prospect.iterations_pay(adoption.last_iterations > 0 ? adoption.last_iterations : method.iterations)) return {};
  adoption.declined = prospect;
  return kNoGain;
}

// Collective, for a solve that may use the ranks' own devices. The result is empty if it is to.
std::string against_adoption(PC pc, const Adoption& adoption, std::string no_gain, bool is_matrix_free) {
  start_devices(comm_of(pc));
  HostProducts host(is_matrix_free ? std::vector{pc->mat, pc->pmat} : std::vector<Mat>());
  host.set_covered(true);
  const std::string odd =
      first_of({against_device(), adoption.method->odd_vector, against_matrix(pc->mat), against_matrix(pc->pmat)});
  if (no_gain.empty()) no_gain = against_most_of(pc);
  std::array<int, 3> found{odd.empty() ? 0 : 1, no_gain.empty() ? 0 : 1,
                           adoption.store ? adoption.store->device_factors : 0};
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, found.data(), 3, MPI_INT, MPI_MAX, comm_of(pc)), "agree on a solve");
  // Factors that are on the device already would make a solve on the host move its vectors in every iteration.
  if (found[0] == 0 && (found[1] == 0 || found[2] > 0)) return {};
  return first_of({odd, no_gain, "a part of it on another rank has no device form"});
}

// What the ranks find alike needs no message, so a solve that is plainly stock's costs next to nothing.
Verdict decide(PC pc, Adoption& adoption) {
  adoption.declined.reset();
  const Method& method = *adoption.method;
  if (is_named_throughout(pc->mat) && is_named_throughout(pc->pmat) && method.named_vectors) return {Way::named, {}};
  if (!options().adopt) return {Way::leave, "-graft_adopt is off"};
  weigh_request(pc);
  // Its vectors would cross in each cycle otherwise.
  const bool cycles_on_device = uses_graft_multigrid(pc);
  std::string no_gain = cycles_on_device ? "" : first_of({against_type_of(pc), method.is_inner ? "" : method.brief});
  const bool odd_nests = method.has_nests && !has_type(pc->mat, MATNEST) && !has_type(pc->pmat, MATNEST);
  const std::string firm = first_of({method.on_host, against_age(pc), against_operator_type(pc->pmat),
                                     odd_nests ? "a vector is of type nest, and the matrix is not" : ""});
  if (!firm.empty()) return {Way::leave, first_of({against_type_of(pc), firm})};
  // A named matrix multiplies on the device in any case.
  const bool named = has_named_part(pc->mat);
  const bool weighs = !named && !cycles_on_device;
  if (no_gain.empty() && weighs) no_gain = against_size(pc->mat);
  const bool is_stock = !named && !has_named_part(pc->pmat) && !method.any_named_vector;
  if (is_stock && !adoption.store) no_gain = first_of({no_gain, against_taking_turns(comm_of(pc)), adoption.refusal});
  if (!no_gain.empty() && !adoption.store)
    return {Way::leave, first_of({against_type_of(pc), against_operator_type(pc->mat), no_gain})};

  const std::string on_host = against_product(pc->mat);
  const bool is_matrix_free = !on_host.empty();
  if (is_matrix_free && (!is_elaborate(pc) || !is_stock)) return {Way::leave, on_host};
  if (is_stock && !adoption.store) {
    if (weighs && weighs_adoption() && has_type(pc, PCMG) && !pc->setupcalled) {
      Prospect(pc, work_of(method.has_basis, is_matrix_free), ranks_a_device(), false)
          .start_during_set_up(method.iterations);
    }
    // Where ranks may have a GPU each, to find that out is to start them.
    if (weighs && ranks_a_device() == 1) no_gain = against_prospect(pc, adoption, is_matrix_free);
    if (!no_gain.empty()) return {Way::leave, no_gain};
    if (Group::of(comm_of(pc))) return {Way::share, on_host, is_matrix_free};
  }
  if (no_gain.empty() && !named) no_gain = against_back_end(pc->mat, cycles_on_device);
  if (!no_gain.empty() && !adoption.store) return {Way::leave, no_gain};
  const std::string obstacle = against_adoption(pc, adoption, no_gain, is_matrix_free);
  return obstacle.empty() ? Verdict{Way::adopt, on_host, is_matrix_free} : Verdict{Way::leave, obstacle};
}

}  // namespace

std::string against_size(Mat A) {
  const bool expects_gpu = neighbours().have_gpus || weighs_solves();
  return against_rows(A, options().adopt_rows < 0 && expects_gpu ? kFewRows : options().adopt_rows);
}

std::string against_back_end(Mat A, bool any_size) {
  const bool has_gpu = start_devices(comm_of(A));
  if (keeps_petsc_kernels()) return "on one CPU thread, the host back end has no faster kernels than PETSc's";
  return options().adopt_rows < 0 && has_gpu && !any_size ? against_rows(A, kFewRows) : "";
}

std::string against_matrix(Mat A) {
  if (A == nullptr || is_named(A) || HostProducts::covers(A)) return {};
  if (is_composed(A)) {
    make_maij_adoptable(A);
    std::string obstacle = multiplies_on_host(A) ? "an operation of the operator is the program's own code" : "";
    for (Mat part : parts_of(A)) obstacle = first_of({obstacle, against_matrix(part)});
    return obstacle;
  }
  if (!is_adoptable(A)) return std::string("a matrix is of type ") + type_name(A);
  if (A->assembled == PETSC_FALSE || A->structure_only == PETSC_TRUE) return "the operator is not assembled";
  make_adoptable(A);
  if (!is_in_graft(reinterpret_cast<void*>(A->ops->mult))) return "the operator's product is the program's own code";
  const Blocks blocks = is_parallel(A) ? stock_blocks_of(A) : Blocks();
  for (Mat block : {A, blocks.diagonal, blocks.off_diagonal}) {
    if (block == nullptr) continue;
    make_adoptable(block);
    if (block->factortype != MAT_FACTOR_NONE) return "the matrix is factored in place";
    if (block != A && (!is_adoptable(block) || has_application_operation(*block->ops))) {
      return "a block of the operator has a type or an operation of its own";
    }
  }
  return {};
}

std::string first_of(std::initializer_list<std::string> obstacles) {
  const auto* found = std::find_if(obstacles.begin(), obstacles.end(), [](auto& one) { return !one.empty(); });
  return found != obstacles.end() ? *found : "";
}

std::string against_taking_turns(MPI_Comm comm) {
  const int ranks = size_of(comm);
  if (ranks_a_device() == 1 || (ranks >= SolverAtWork::most_ranks() && (ranks > 1 || may_lead()))) return {};
  return "it is the solve of a few ranks, which would take turns with the others on their GPU (-graft_share)";
}

Method::Method(KSP ksp, bool nested)
    : named_vectors(all_vectors(ksp, [](Vec v) { return is_named(v); })),
      odd_vector(against_vectors(ksp)),
      any_named_vector(!all_vectors(ksp, [](Vec v) { return !is_named(v); })),
      has_nests(ksp->vec_sol != nullptr && is_nest(ksp->vec_sol)),
      is_estimate(SetUpForGroups::is_under_way() && std::strstr(prefix_of(ksp), "esteig_") != nullptr),
      is_inner(is_estimate || is_marked_as_inner(ksp)),
      has_basis(keeps_basis(ksp)),
      iterations(likely_iterations(ksp)) {
  const std::string type = type_name(ksp);
  if (is_host_method(ksp)) {
    on_host = "the method " + type + " works on the host";
  }
  const bool smooths = header(ksp)->tablevel > 0 && ksp->normtype == KSP_NORM_NONE;
  if (has_type_among(ksp, {KSPPREONLY, "none"})) {
    brief = type + " does not iterate";
  } else if ((nested || smooths) && ksp->max_it <= kFewIterations) {
    brief = "it is a brief inner solve";
  }
}

Adoption& Adoption::of(PC pc) { return attached<Adoption>(header(pc), "GraftAdoption"); }

void Adoption::note_solve(PetscInt iterations) {
  last_iterations = static_cast<double>(iterations);
  if (declined) declined->forgo_iterations(last_iterations);
  if (--solves_to_wait <= 0) refusal.clear();
}

const Verdict& judge(PC pc) {
  Adoption& adoption = Adoption::of(pc);
  adoption.verdict = decide(pc, adoption);
  if (adoption.verdict.way == Way::adopt && !adoption.store) adoption.store = std::make_shared<SolverStore>();
  return adoption.verdict;
}

}  // namespace graft
