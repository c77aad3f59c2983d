// What a solver's method, matrices and vectors mean for the device.
#include "pc/describe.hpp"

#include <petsc/private/kspimpl.h>

#include "comm/group.hpp"
#include "mat/block_storage.hpp"
#include "mat/host_products.hpp"
#include "mat/operators.hpp"
#include "mat/types.hpp"
#include "pc/kinds.hpp"
#include "pc/program_code.hpp"
#include "petsc/hooks.hpp"
#include "precond/levels.hpp"
#include "sparse/blocks.hpp"
#include "vec/in_place.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

template <class Object>
Blocker odd_type(Reason reason, Object object) {
  return {reason, std::string("is of type ") + type_name(object)};
}

Blocker composed_blocker(Mat A, bool is_shared) {
  if (multiplies_on_host(A)) return {Reason::program_code, "an operation of the operator"};
  // The part of a MatIS is a rank's own.
  const bool is_unassembled = has_type(A, MATIS);
  if (is_shared && is_unassembled && has_named_part(A))
    return {Reason::not_shareable, "a rank's own matrix has Graft's type"};
  for (Mat part : parts_of(A)) {
    if (Blocker found = matrix_blocker(part, is_shared && !is_unassembled)) return found;
  }
  KSP inner = nullptr;
  if (is_shared && has_type(A, MATSCHURCOMPLEMENT)) check(MatSchurComplementGetKSP(A, &inner));
  return inner != nullptr ? steps_around_blocker(inner) : Blocker();
}

}  // namespace

Blocker method_blocker(KSP ksp, bool is_shared) {
  if (has_type_among(ksp, {KSPPYTHON, KSPHPDDM, KSPFETIDP, KSPFBCGSR, KSPPIPECG2, KSPTSIRM, "agmres", "eksm"})) {
    return {Reason::host_method, std::string("the method ") + type_name(ksp)};
  }
  if (!is_shared) return {};
  if (has_type(ksp, KSPRICHARDSON) && ksp->pc != nullptr && ksp->pc->ops->applyrichardson != nullptr &&
      kind_of(ksp->pc).inner_role == Role::whole)
    return {Reason::not_shareable, "Richardson's method hands its work to a solver on fewer ranks"};
  if (ksp->pc_side == PC_SYMMETRIC) return {Reason::not_shareable, "the preconditioner is applied in halves"};
  return has_program_part(ksp) ? Blocker{Reason::program_code, "an operation of the solver"} : Blocker();
}

Blocker matrix_blocker(Mat A, bool is_shared) {
  if (A == nullptr || (is_named(A) && !is_shared) || HostProducts::covers(A)) return {};
  if (is_composed(A)) return composed_blocker(A, is_shared);
  if (!is_adoptable(A) || (is_shared && !is_parallel(A))) return odd_type(Reason::unsupported_matrix, A);
  if (A->assembled == PETSC_FALSE || A->structure_only == PETSC_TRUE)
    return {Reason::unsupported_matrix, "is not assembled"};
  if (multiplies_on_host(A)) return {Reason::program_code, "the operator's product"};
  if (Blocker found = size_blocker(A)) return found;
  const Blocks blocks = sequential_blocks_of(A);
  for (Mat block : {A, blocks.diagonal, blocks.off_diagonal}) {
    if (block->factortype != MAT_FACTOR_NONE) return {Reason::unsupported_matrix, "is factored in place"};
    if (block != A && (!is_adoptable(block) || has_application_operation(*block->ops)))
      return {Reason::unsupported_matrix, "has a block with a type or an operation of its own"};
  }
  return {};
}

Blocker vectors_blocker(Vec b, Vec x, MPI_Comm comm, bool is_shared) {
  const auto array_of = [](Vec v) { return Region::of(scalars(parent_data(v).array), static_cast<Index>(v->map->n)); };
  std::vector<Vec> all = leaves_of(b);
  for (Vec v : leaves_of(x)) all.push_back(v);
  for (auto v = all.begin(); v != all.end(); ++v) {
    if (state_of(*v) == nullptr && !is_standard(*v)) return odd_type(Reason::unsupported_vector, *v);
    if (!is_shared) continue;
    if (!is_standard(*v) || !have_same_ranks(comm_of(*v), comm))
      return {Reason::unsupported_vector, "is not a standard one on the solver's ranks"};
    if (std::any_of(all.begin(), v, [&](Vec other) { return array_of(other).overlaps(array_of(*v)); }))
      return {Reason::not_shareable, "its vectors overlap"};
  }
  all.insert(all.end(), {b, x});
  const auto is_odd = [](Vec v) { return v != nullptr && !is_named(v) && has_application_operation(*v->ops); };
  return std::any_of(all.begin(), all.end(), is_odd) ? Blocker{Reason::program_code, "an operation of a vector"}
                                                     : Blocker();
}

Blocker steps_around_blocker(KSP inner) {
  if (inner->presolve == nullptr && inner->postsolve == nullptr && inner->guess == nullptr &&
      inner->numberreasonviews == 0 && !compat::scales_diagonally(inner)) {
    return {};
  }
  return {Reason::not_shareable, "an inner solver has a guess, a scaling or callbacks around its solves"};
}

Blocker size_blocker(Mat A) {
  if (!is_adoptable(A) || A->assembled == PETSC_FALSE) return {};
  const Blocks blocks = sequential_blocks_of(A);
  for (Mat block : {blocks.diagonal, blocks.off_diagonal}) {
    if (!is_adoptable(block)) continue;
    MatInfo info{};
    check(block->ops->getinfo(block, MAT_LOCAL, &info));
    const double nonzeros = info.nz_used * (stores_upper_triangle(block) ? 2 : 1);
    if (std::max<double>({nonzeros, 1.0 * block->rmap->n, 1.0 * block->cmap->n}) > Group::kMostEntries)
      return {Reason::too_large, "one rank has " + std::to_string(std::llround(nonzeros)) + " nonzeros"};
  }
  return {};
}

Blocker product_type_blocker(Mat A) {
  if (is_adoptable(A) || is_named(A) || has_type(A, MATIS)) return {};
  if (!is_composed(A)) {
    return {Reason::host_product,
            std::string("it is of type ") + type_name(A) + (stores_upper_triangle(A) ? ", and is not symmetric" : "")};
  }
  for (Mat part : parts_of(A)) {
    if (Blocker found = product_type_blocker(part)) return found;
  }
  return {};
}

Blocker product_blocker(Mat A) {
  const std::vector<Mat> all = all_matrices_in(A);
  if (std::none_of(all.begin(), all.end(), multiplies_on_host)) return {};
  return first_of({product_type_blocker(A), {Reason::host_product, "its product is the program's own code"}});
}

Workload sizes_of(Mat A, bool with_levels) {
  Workload sizes{static_cast<double>(A->rmap->n)};
  for (Mat part : parts_of(A)) {
    const Workload own = sizes_of(part, with_levels && part->rmap->N == part->cmap->N);
    sizes.nonzeros += own.nonzeros;
    sizes.levels += own.levels;
    sizes.node_size = greatest(sizes.node_size, own.node_size);
  }
  if (!is_adoptable(A) || A->assembled == PETSC_FALSE || size_blocker(A)) return sizes;
  Mat block = sequential_blocks_of(A).diagonal;
  if (!is_adoptable(block)) return sizes;
  const HostBlocks stored = is_block_matrix(block) ? stored_blocks(block) : HostBlocks{host_pattern(block), 1};
  sizes.nonzeros = 1.0 * stored.nodes.nonzeros() * stored.size * stored.size;
  if (stores_upper_triangle(block)) sizes.nonzeros = 2 * sizes.nonzeros - sizes.rows * stored.size;
  if (!with_levels) return sizes;
  // A triangle does not show its levels, and a grid has about so many.
  const bool is_triangle = stores_upper_triangle(block);
  const Index joined = is_triangle ? 1 : detect_block_size(stored.nodes);
  sizes.levels = is_triangle ? 2 * std::sqrt(stored.nodes.rows) : least_levels(stored.nodes, joined);
  sizes.node_size = joined * stored.size;
  return sizes;
}

}  // namespace graft
