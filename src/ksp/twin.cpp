#include "ksp/twin.hpp"

#include <algorithm>
#include <atomic>

#include "device/host_threads.hpp"
#include "graft.h"
#include "mat/state.hpp"
#include "petsc/attachment.hpp"
#include "petsc/callers.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

using OwnedMat = Handle<Mat, MatDestroy>;
using OwnedVec = Handle<Vec, VecDestroy>;

bool is_parallel(Mat A) { return std::strncmp(type_name(A), "mpi", 3) == 0; }
bool is_aij(Mat A) { return has_type(A, MATSEQAIJ) || has_type(A, MATMPIAIJ); }

template <class T>
bool same_bits(const T* first, const T* second, PetscInt count) {
  std::atomic<bool> same = true;
  share_out(static_cast<std::size_t>(count) * sizeof(T), [&](std::size_t offset, std::size_t bytes) {
    const auto at = [&](const T* array) { return reinterpret_cast<const char*>(array) + offset; };
    if (same && std::memcmp(at(first), at(second), bytes) != 0) same = false;
  });
  return same;
}

// The sequential matrices of an AIJ matrix, whether stock or Graft's.
struct Parts {
  explicit Parts(Mat A) {
    if (!is_parallel(A)) {
      blocks = {A};
      return;
    }
    blocks.resize(2);
    check(MatMPIAIJGetSeqAIJ(A, blocks.data(), &blocks[1], &halo));
  }

  bool has_pattern_of(const Parts& other) const {
    const auto alike = [](Mat mine, Mat theirs) {
      const HostCsr a = host_csr(mine);
      const HostCsr b = host_csr(theirs);
      return a.rows == b.rows && a.columns == b.columns && same_bits(a.row_start, b.row_start, a.rows + 1) &&
             same_bits(a.column, b.column, a.nonzeros());
    };
    return std::equal(blocks.begin(), blocks.end(), other.blocks.begin(), other.blocks.end(), alike) &&
           (blocks.size() == 1 || same_bits(halo, other.halo, blocks[1]->cmap->n));
  }

  // Returns whether any differed.
  bool take_values_of(const Parts& other) const {
    bool changed = false;
    for (std::size_t b = 0; b < blocks.size(); ++b) {
      const HostCsr from = host_csr(other.blocks[b]);
      if (same_bits(from.value, host_csr(blocks[b]).value, from.nonzeros())) continue;
      PetscScalar* to = nullptr;
      check(MatSeqAIJGetArray(blocks[b], &to));
      share_out(static_cast<std::size_t>(from.nonzeros()) * sizeof(Scalar), [&](std::size_t offset, std::size_t bytes) {
        std::copy_n(from.value + offset / sizeof(Scalar), bytes / sizeof(Scalar),
                    scalars(to) + offset / sizeof(Scalar));
      });
      check(MatSeqAIJRestoreArray(blocks[b], &to));
      changed = true;
    }
    return changed;
  }

  std::vector<Mat> blocks;
  const PetscInt* halo = nullptr;
};

// Contents are compared, not states: an application may write to a matrix's arrays without telling PETSc, and stock
// products would see that.
class Twin {
 public:
  Mat follow(Mat A) {
    if (is_aij(A)) {
      if (!take_values(A)) {
        OwnedMat copy;
        check(MatDuplicate(A, MAT_COPY_VALUES, copy.out()));
        become(copy);
      }
    } else if (blocks_changed(A)) {
      // Converting a parallel BAIJ matrix takes it apart and reassembles it.
      OwnedMat copy;
      check(MatDuplicate(A, MAT_COPY_VALUES, copy.out()));
      check(MatPropagateSymmetryOptions(A, copy));
      OwnedMat expanded;
      check(MatConvert(copy, is_parallel(A) ? MATMPIAIJ : MATSEQAIJ, MAT_INITIAL_MATRIX, expanded.out()));
      if (!take_values(expanded)) become(expanded);
      seen_state_ = header(A)->state;
    }
    take_properties(A);
    return mat_;
  }

 private:
  // Fails if the patterns differ.
  bool take_values(Mat aij) {
    if (mat_ == nullptr) return false;
    const Parts mine(mat_);
    const Parts theirs(aij);
    if (!everywhere(comm_of(aij), mine.has_pattern_of(theirs))) return false;
    if (!everywhere(comm_of(aij), !mine.take_values_of(theirs))) check(PetscObjectStateIncrease(header(*mat_.out())));
    return true;
  }

  void become(OwnedMat& aij) {
    check(MatConvert(aij, is_parallel(aij) ? MATMPIAIJGRAFT : MATSEQAIJGRAFT, MAT_INPLACE_MATRIX, aij.out()));
    if (mat_ == nullptr) return std::swap(*mat_.out(), *aij.out());
    // In place, since a preconditioner's inner solvers hold it too.
    Mat twin = mat_;
    const PetscObjectState patterns = twin->nonzerostate;
    check(MatHeaderReplace(twin, aij.out()));
    twin->nonzerostate = patterns + 1;
  }

  // The arrays of a blocked matrix are private, so its product with a fixed vector stands for them.
  bool blocks_changed(Mat A) {
    OwnedVec x;
    OwnedVec y;
    check(MatCreateVecs(A, x.out(), y.out()));
    PetscScalar* entries = nullptr;
    check(VecGetArrayWrite(x, &entries));
    for (PetscInt i = 0; i < A->cmap->n; ++i) entries[i] = 2 + PetscSinReal(static_cast<PetscReal>(i));
    check(VecRestoreArrayWrite(x, &entries));
    check(MatMult(A, x, y));
    const PetscScalar* product = nullptr;
    check(VecGetArrayRead(y, &product));
    const bool same = seen_state_ == header(A)->state && same_bits(product, seen_product_.data(), A->rmap->n);
    seen_product_.assign(product, product + A->rmap->n);
    check(VecRestoreArrayRead(y, &product));
    if (everywhere(comm_of(A), same)) return false;
    seen_state_ = -1;
    return true;
  }

  void take_properties(Mat A) {
    Mat twin = mat_;
    check(MatPropagateSymmetryOptions(A, twin));
    check(MatSetNullSpace(twin, A->nullsp));
    check(MatSetTransposeNullSpace(twin, A->transnullsp));
    check(MatSetNearNullSpace(twin, A->nearnullsp));
    check(MatSetOptionsPrefix(twin, header(A)->prefix));
    if (A->bsizes != nullptr) check(MatSetVariableBlockSizes(twin, A->nblocks, A->bsizes));
  }

  OwnedMat mat_;
  PetscObjectState seen_state_ = -1;
  std::vector<PetscScalar> seen_product_;
};

}  // namespace

bool can_have_twin(Mat A) {
  constexpr std::array<const char*, 6> kTypes{MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ};
  return std::any_of(kTypes.begin(), kTypes.end(), [&](const char* type) { return has_type(A, type); }) &&
         A->assembled == PETSC_TRUE && A->factortype == MAT_FACTOR_NONE && A->structure_only == PETSC_FALSE &&
         is_in_petsc(reinterpret_cast<void*>(A->ops->mult));
}

Mat current_twin(Mat A) { return attached<Twin>(header(A), "GraftTwin").follow(A); }

}  // namespace graft
