// Products of matrices with a dense factor of Graft's: choosing their way, and those of two dense matrices.
#include "graft.h"
#include "mat/dense/dense.hpp"
#include "mat/types.hpp"

namespace graft {
namespace {

constexpr const char* kWithAnyType = "MatProductSetFromOptions_anytype_C";

bool is_aij(Mat A) { return is_stock_aij(A) || is_named(A); }

// Collective. Through the host, which is cheap for the small matrices that bases of few columns give.
void sum_over_ranks(MPI_Comm comm, const Buffer<Scalar>& values) {
  std::vector<Scalar> host = values.fetch();
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, host.data(), static_cast<int>(host.size()), MPIU_SCALAR, MPIU_SUM, comm),
            "sum a dense product");
  device().upload(values.data(), host.data(), values.bytes());
}

Buffer<Scalar> room_for_whole(Mat A) {
  const double entries = static_cast<double>(A->rmap->N) * static_cast<double>(A->cmap->N);
  if (entries > kMaxIndex)
    throw Error(Cause::bad_size, "each rank needs one whole matrix of this product, which is too large");
  return Buffer<Scalar>::filled(device(), static_cast<Index>(entries), 0, Reuse::likely);
}

void copy_rows(const DenseShape& shape, const Scalar* from, Scalar* to, Index ld) {
  device().for_each(shape.rows * shape.columns, CombineDense{shape.rows, 1, from, shape.ld, 0, to, ld});
}

// In parallel each rank has some of the terms of AtB, and needs all of B otherwise.
void multiply_dense(Mat A, MatProductType type, Mat B, Mat C) {
  const bool sums = type == MATPRODUCT_AtB;
  const bool alone = size_of(comm_of(C)) == 1;
  if (sums ? A->rmap->n != B->rmap->n : A->rmap->n != C->rmap->n) {
    throw Error(Cause::bad_size, "the ranks' rows of a dense product's matrices do not match");
  }
  const DenseAccess a(A, Intent::read);
  const DenseAccess b(B, Intent::read);
  const Buffer<Scalar> whole = alone ? Buffer<Scalar>() : room_for_whole(sums ? C : B);
  DenseAccess c(C, Intent::write);
  DenseProduct product{c.shape().rows,
                       c.shape().columns,
                       sums ? a.shape().rows : a.shape().columns,
                       sums ? Transpose::plain : Transpose::none,
                       type == MATPRODUCT_ABt ? Transpose::plain : Transpose::none,
                       1,
                       a.column(),
                       a.ld(),
                       b.column(),
                       b.ld(),
                       0,
                       c.column(),
                       c.ld()};
  if (!alone && sums) {
    product.c = whole.data();
    product.rows = product.ldc = static_cast<Index>(C->rmap->N);
  } else if (!alone) {
    product.b = whole.data();
    product.ldb = static_cast<Index>(B->rmap->N);
    copy_rows(b.shape(), b.column(), whole.data() + B->rmap->rstart, product.ldb);
    sum_over_ranks(comm_of(C), whole);
  }
  device().multiply(product);
  if (!alone && sums) {
    sum_over_ranks(comm_of(C), whole);
    copy_rows({c.shape().rows, product.columns, product.ldc}, whole.data() + C->rmap->rstart, c.column(), c.ld());
  }
  c.finish();
  check(PetscLogFlops(2.0 * product.rows * product.columns * product.inner));
}

// PETSc's own products would read the host arrays unannounced, so they get copies.
void multiply_on_host(Mat A, MatProductType type, Mat B, Mat C) {
  OwnedMat copy;
  OwnedMat result;
  Mat& dense = is_dense(A) ? A : B;
  check(MatConvert(dense, MATDENSE, MAT_INITIAL_MATRIX, copy.out()));
  dense = copy;
  check((type == MATPRODUCT_AB ? MatMatMult : MatMatTransposeMult)(A, B, MAT_INITIAL_MATRIX, 1, result.out()));
  copy_dense(result, C);
}

enum class Way { none, dense, sparse, host };

struct Factors {
  static Factors of(Mat C) { return {C->product->A, C->product->type, C->product->B}; }

  PetscLayout rows() const { return type == MATPRODUCT_AtB ? A->cmap : A->rmap; }
  PetscLayout columns() const { return type == MATPRODUCT_ABt ? B->rmap : B->cmap; }

  Way way() const {
    if (type != MATPRODUCT_AB && type != MATPRODUCT_AtB && type != MATPRODUCT_ABt) return Way::none;
    if (is_dense(A) && is_dense(B)) return Way::dense;
    if (is_dense(A)) return is_aij(B) && type == MATPRODUCT_AB ? Way::host : Way::none;
    if (!is_aij(A) || !is_dense(B)) return Way::none;
    return type != MATPRODUCT_ABt ? Way::sparse : is_parallel(A) ? Way::none : Way::host;
  }

  Mat A;
  MatProductType type;
  Mat B;
};

// The factors may have been replaced or converted since the symbolic phase.
void multiply(const Factors& factors, Mat C) {
  const auto [A, type, B] = factors;
  const Way way = factors.way();
  if (way == Way::none) throw Error(Cause::wrong_state, "a factor of the product has changed its type");
  if (A->assembled == PETSC_FALSE) throw Error(Cause::wrong_state, "a product needs an assembled matrix");
  if ((type == MATPRODUCT_AtB ? A->rmap : A->cmap)->N != (type == MATPRODUCT_ABt ? B->cmap : B->rmap)->N ||
      C->rmap->N != factors.rows()->N || C->cmap->N != factors.columns()->N) {
    throw Error(Cause::bad_size, "the sizes of a reused product's matrices do not match");
  }
  if (C == A || C == B) throw Error(Cause::wrong_state, "a product cannot overwrite one of its factors");
  if (way == Way::dense) multiply_dense(A, type, B, C);
  if (way == Way::sparse) multiply_sparse(A, type == MATPRODUCT_AtB, B, C);
  if (way == Way::host) multiply_on_host(A, type, B, C);
  if (C->assembled == PETSC_FALSE) assemble(C);
}

// What PETSc calls for the last two of three factors.
template <MatProductType Type>
PetscErrorCode MatMatMultNumeric_DenseGraft(Mat A, Mat B, Mat C) {
  return guarded([&] { multiply({A, Type, B}, C); });
}

// With no way here, PETSc multiplies a dense second factor column by column, and three factors two at a time.
PetscErrorCode MatProductSetFromOptions_DenseGraft(Mat C) {
  return guarded([&] {
    const Mat_Product& product = *C->product;
    if (Factors::of(C).way() != Way::none) C->ops->productsymbolic = MatProductSymbolic_DenseGraft;
    // PETSc asks only the first factor that takes any type.
    for (Mat other : {product.B, product.C}) {
      if (other == nullptr || is_dense_graft(other) || C->ops->productsymbolic != nullptr) continue;
      if (const auto choose = composed<PetscErrorCode (*)(Mat)>(header(other), kWithAnyType)) check(choose(C));
    }
  });
}

}  // namespace

PetscErrorCode MatProductSymbolic_DenseGraft(Mat C) {
  return guarded([&] {
    const Factors factors = Factors::of(C);
    // A dense result that the caller has given keeps its type, its array and its columns' owners.
    if (!is_dense(C) || C->preallocated == PETSC_FALSE) {
      check(MatSetSizes(C, factors.rows()->n, factors.columns()->n, factors.rows()->N, factors.columns()->N));
    }
    if (!is_dense(C)) check(MatSetType(C, is_parallel(factors.A) ? MATMPIDENSEGRAFT : MATSEQDENSEGRAFT));
    check(MatSetUp(C));
    C->ops->productsymbolic = MatProductSymbolic_DenseGraft;
    C->ops->productnumeric = MatProductNumeric_DenseGraft;
    C->ops->matmultnumeric = MatMatMultNumeric_DenseGraft<MATPRODUCT_AB>;
    C->ops->transposematmultnumeric = MatMatMultNumeric_DenseGraft<MATPRODUCT_AtB>;
    C->ops->mattransposemultnumeric = MatMatMultNumeric_DenseGraft<MATPRODUCT_ABt>;
  });
}

PetscErrorCode MatProductNumeric_DenseGraft(Mat C) {
  return guarded([&] { multiply(Factors::of(C), C); });
}

void install_dense_products(_MatOps& ops, std::vector<NamedFunction>& functions) {
  ops.productsetfromoptions = MatProductSetFromOptions_DenseGraft;
  functions.push_back(named(kWithAnyType, MatProductSetFromOptions_DenseGraft));
}

}  // namespace graft
