// LU and Cholesky of the solver type "graft".
#include "graft.h"
#include "mat/direct/direct_factor.hpp"
#include "mat/factor_mat.hpp"
#include "mat/types.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

class NamedFactor final : public DirectFactor {
 public:
  using DirectFactor::DirectFactor;

 private:
  // Those that pivot come first. They have no Cholesky for a Hermitian matrix.
  OwnedMat get_package(Mat A) override {
    OwnedMat made;
    const MatFactorType type = is_hermitian_ ? MAT_FACTOR_LU : factor_type_;
    for (const char* name : {MATSOLVERMUMPS, MATSOLVERSUPERLU_DIST, MATSOLVERUMFPACK, MATSOLVERPETSC}) {
      PetscErrorCode (*get)(Mat, MatFactorType, Mat*) = nullptr;
      check(MatSolverTypeGet(name, type_name(A), type, nullptr, nullptr, &get));
      if (get != nullptr && made == nullptr) check(get(A, type, made.out()));
    }
    return made;
  }

  direct::Symmetry declared_symmetry(Mat A) override {
    is_hermitian_ = factor_type_ == MAT_FACTOR_CHOLESKY && is_only_hermitian(A);
    if (factor_type_ == MAT_FACTOR_LU) return direct::Symmetry::none;
    return is_hermitian_ ? direct::Symmetry::hermitian : direct::Symmetry::symmetric;
  }
  bool stands_in() const override { return false; }

  bool is_hermitian_ = false;
};

PetscErrorCode MatLUFactorSymbolic_Graft(Mat F, Mat A, IS /*rows*/, IS /*columns*/, const MatFactorInfo* info) {
  return guarded([&] {
    if (A->rmap->N != A->cmap->N) throw Error(Cause::bad_size, "a direct solver needs a square matrix");
    DirectFactor::of(F)->remember(nullptr, nullptr, *info);
    DirectFactor::of(F)->begin(F);
  });
}

PetscErrorCode MatGetFactor_GraftDirect(Mat A, MatFactorType type, Mat* F) {
  return guarded([&] {
    OwnedMat owner = bare_factor(A, type);
    Mat made = owner;
    made->ops->getinfo = MatGetInfo_DirectFactor;
    made->ops->lufactorsymbolic = MatLUFactorSymbolic_Graft;
    made->ops->choleskyfactorsymbolic = [](Mat of, Mat matrix, IS order, const MatFactorInfo* info) {
      return MatLUFactorSymbolic_Graft(of, matrix, order, order, info);
    };
    check(PetscStrallocpy(MATORDERINGEXTERNAL, const_cast<char**>(&made->preferredordering[type])));
    attach<DirectFactor>(header(made), DirectFactor::kName, std::make_unique<NamedFactor>(made));
    *F = owner.release();
  });
}

}  // namespace

void register_direct_factors() {
  for (const char* matrix : {MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATNEST, MATSEQSBAIJ, MATMPISBAIJ}) {
    for (const MatFactorType type : {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY})
      check(MatSolverTypeRegister(MATSOLVERGRAFT, matrix, type, MatGetFactor_GraftDirect));
  }
}

}  // namespace graft
