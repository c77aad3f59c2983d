#include "mat/operators.hpp"

#include <petsc/private/matisimpl.h>
#include <petscksp.h>

#include "mat/state.hpp"
#include "mat/types.hpp"
#include "petsc/hooks.hpp"
#include "petsc/type_name.hpp"
#include "vec/types.hpp"

namespace graft {
namespace {

using Parts = std::vector<Mat>;

template <PetscErrorCode (*Get)(Mat, Mat*)>
Parts one_part(Mat A) {
  Parts parts(1);
  check(Get(A, parts.data()));
  return parts;
}

Parts blocks_of_nest(Mat A) {
  PetscInt rows = 0;
  PetscInt columns = 0;
  Mat** blocks = nullptr;
  Parts parts;
  check(MatNestGetSubMats(A, &rows, &columns, &blocks));
  for (PetscInt i = 0; i < rows; ++i) parts.insert(parts.end(), blocks[i], blocks[i] + columns);
  return parts;
}

// One rank may ask this by itself, and a debugging PETSc's MatCompositeGetMat would wait for the others.
Parts terms_of_composite(Mat A) {
  const auto get = composed<PetscErrorCode (*)(Mat, PetscInt, Mat*)>(header(A), "MatCompositeGetMat_C");
  PetscInt count = 0;
  Parts parts;
  check(MatCompositeGetNumberMat(A, &count));
  for (PetscInt k = 0; k < count; ++k) check(get(A, k, &parts.emplace_back()));
  return parts;
}

// The first block is its solver's business.
Parts blocks_of_complement(Mat A) {
  Parts parts(3);
  check(MatSchurComplementGetSubMatrices(A, nullptr, nullptr, parts.data(), &parts[1], &parts[2]));
  return parts;
}

struct Composition {
  const char* type;
  Parts (*parts)(Mat);
};

constexpr std::array<Composition, 12> kCompositions{{
    {MATNEST, blocks_of_nest},
    {MATTRANSPOSEVIRTUAL, one_part<MatTransposeGetMat>},
    {MATHERMITIANTRANSPOSEVIRTUAL, one_part<MatHermitianTransposeGetMat>},
    {MATNORMAL, one_part<MatNormalGetMat>},
    {MATNORMALHERMITIAN, one_part<MatNormalHermitianGetMat>},
    {MATCOMPOSITE, terms_of_composite},
    {MATSCHURCOMPLEMENT, blocks_of_complement},
    {MATSEQMAIJ, one_part<MatMAIJGetAIJ>},
    {MATMPIMAIJ, one_part<MatMAIJGetAIJ>},
    // MatISGetLocalMat would count as a change.
    {MATIS, [](Mat A) { return Parts{static_cast<const Mat_IS*>(A->data)->A}; }},
    // These two are operations on vectors.
    {MATCONSTANTDIAGONAL, [](Mat) { return Parts(); }},
    {"diagonal", [](Mat) { return Parts(); }},
}};

// PETSc takes the halos of such a sum's terms apart on the host.
bool merges_halos(Mat A) {
  if (!has_type(A, MATCOMPOSITE)) return false;
  MatCompositeType type = MAT_COMPOSITE_ADDITIVE;
  check(MatCompositeGetType(A, &type));
  const Parts terms = terms_of_composite(A);
  return type == MAT_COMPOSITE_ADDITIVE &&
         std::all_of(terms.begin(), terms.end(), [](Mat term) { return has_type(term, MATMPIAIJ); });
}

const Composition* composition_of(Mat A) {
  if (merges_halos(A)) return nullptr;
  const auto* found = std::find_if(kCompositions.begin(), kCompositions.end(),
                                   [&](const Composition& one) { return has_type(A, one.type); });
  return found != kCompositions.end() ? found : nullptr;
}

}  // namespace

bool is_composed(Mat A) { return composition_of(A) != nullptr; }

std::vector<Mat> parts_of(Mat A) {
  const Composition* composition = composition_of(A);
  Parts parts = composition != nullptr ? composition->parts(A) : Parts();
  parts.erase(std::remove(parts.begin(), parts.end(), nullptr), parts.end());
  return parts;
}

std::vector<Mat> all_matrices_in(Mat A) {
  Parts all(A != nullptr ? 1 : 0, A);
  for (std::size_t next = 0; next < all.size(); ++next) {
    const Parts parts = parts_of(all[next]);
    all.insert(all.end(), parts.begin(), parts.end());
  }
  return all;
}

std::vector<Mat> leaves_of(Mat A) {
  Parts all = all_matrices_in(A);
  all.erase(std::remove_if(all.begin(), all.end(), is_composed), all.end());
  return all;
}

bool has_named_part(Mat A) {
  if (is_stock_aij(A)) return false;
  const Parts leaves = leaves_of(A);
  return std::any_of(leaves.begin(), leaves.end(), [](Mat leaf) { return is_named(leaf); });
}

bool is_named_throughout(Mat A) {
  const Parts leaves = leaves_of(A);
  return !leaves.empty() && std::all_of(leaves.begin(), leaves.end(), [](Mat leaf) { return is_named(leaf); });
}

bool multiplies_on_host(Mat A) {
  if (is_named(A)) return false;
  if (is_composed(A)) return has_application_operation(*A->ops);
  return !is_adoptable(A) || !is_in_graft(reinterpret_cast<void*>(A->ops->mult));
}

void make_operator_adoptable(Mat A) {
  if (A == nullptr || is_named(A)) return;
  // A solver that has no vectors yet makes its own from the operator.
  if (!is_adoptable(A) && size_of(comm_of(A)) == 1 && A->ops->getvecs == nullptr)
    A->ops->getvecs = MatCreateVecs_Announced;
  make_maij_adoptable(A);
  make_adoptable(A);
  const Blocks blocks = is_adoptable(A) && is_parallel(A) ? stock_blocks_of(A) : Blocks();
  for (Mat block : {blocks.diagonal, blocks.off_diagonal}) {
    if (block != nullptr) make_adoptable(block);
  }
  for (Mat part : parts_of(A)) make_operator_adoptable(part);
}

void register_composed_operators() {
  WrappedConstructors<Mat, make_nest_matrix_adoptable, 1>::install(MatList, {MATNEST});
  WrappedConstructors<Mat, make_unassembled_adoptable, 1>::install(MatList, {MATIS});
}

}  // namespace graft
