// LOBPCG hands its residuals to the preconditioner as a dense matrix, which takes them column by column.
#include "petsc/attachment.hpp"
#include "slepc/bases.hpp"

namespace graft {
namespace {

struct Lent {
  static constexpr const char* kName = "GraftLentColumns";
  static Lent& of(Mat A) { return attached<Lent>(header(A), kName); }

  Vec column(PetscInt place) const { return (*columns)[first + place]; }

  std::vector<PetscScalar> array;  // of a duplicate, like the next
  std::unique_ptr<Columns> own;
  Columns* columns = nullptr;
  PetscInt first = 0;
};

PetscErrorCode MatDenseGetColumnVec_Lent(Mat A, PetscInt column, Vec* v) {
  return guarded([&] { *v = Lent::of(A).column(column); });
}

PetscErrorCode MatDenseRestoreColumnVec_Lent(Mat /*A*/, PetscInt /*column*/, Vec* v) {
  if (v != nullptr) *v = nullptr;
  return PETSC_SUCCESS;
}

PetscErrorCode MatCopy_Lent(Mat A, Mat B, MatStructure /*structure*/) {
  return guarded([&] {
    for (PetscInt c = 0; c < A->cmap->N; ++c) check(VecCopy(Lent::of(A).column(c), Lent::of(B).column(c)));
  });
}

PetscErrorCode MatDuplicate_Lent(Mat A, MatDuplicateOption option, Mat* duplicate) {
  return guarded([&] {
    std::vector<PetscScalar> array(static_cast<std::size_t>(A->rmap->n * A->cmap->N));
    auto own = std::make_unique<Columns>(A->rmap, array.data(), A->rmap->n, A->cmap->N);
    *duplicate = lend_as_matrix({*own, 0, A->cmap->N}, A->rmap);
    Lent::of(*duplicate).array = std::move(array);
    Lent::of(*duplicate).own = std::move(own);
    if (option == MAT_COPY_VALUES) check(MatCopy(A, *duplicate, SAME_NONZERO_PATTERN));
  });
}

}  // namespace

Mat lend_as_matrix(const Columns::Run& run, PetscLayout layout) {
  OwnedMat owner;
  {
    const OutsideScopes on_host;
    // With an array it allocates none, and nothing reads this.
    static PetscScalar unread = 0;
    check(MatCreateDense(layout->comm, layout->n, PETSC_DECIDE, layout->N, run.count, &unread, owner.out()));
    assemble(owner);
  }
  Mat A = owner;
  Lent::of(A).columns = &run.of;
  Lent::of(A).first = run.first;
  // Any other use is then an error of PETSc's.
  _MatOps ops{};
  ops.destroy = A->ops->destroy;
  ops.duplicate = MatDuplicate_Lent;
  ops.copy = MatCopy_Lent;
  *A->ops = ops;
  for (const std::string access : {"_C", "Read_C", "Write_C"}) {
    check(PetscObjectComposeFunction(header(A), ("MatDenseGetColumnVec" + access).c_str(), MatDenseGetColumnVec_Lent));
    check(PetscObjectComposeFunction(header(A), ("MatDenseRestoreColumnVec" + access).c_str(),
                                     MatDenseRestoreColumnVec_Lent));
    check(PetscObjectComposeFunction(header(A), ("MatDenseGetArray" + access).c_str(), nullptr));
  }
  return owner.release();
}

}  // namespace graft
