// A*X and At*X for a dense X, in one kernel. Dense matrices live on the host, so X and the result cross the bus.
#include "graft.h"
#include "mat/state.hpp"
#include "mat/types.hpp"

namespace graft {
namespace {

// Calls copy(place on the host, place on the device, bytes) for the parts of a dense matrix that have no gaps.
template <class Copy>
void for_stretches(Mat dense, Copy copy) {
  PetscInt stride = 0;
  check(MatDenseGetLDA(dense, &stride));
  const auto rows = static_cast<std::size_t>(dense->rmap->n);
  const auto width = static_cast<std::size_t>(dense->cmap->n);
  if (stride == dense->rmap->n) return copy(0, 0, rows * width * sizeof(Scalar));
  for (std::size_t c = 0; c < width; ++c) copy(c * static_cast<std::size_t>(stride), c * rows, rows * sizeof(Scalar));
}

Buffer<Scalar> room_for(Mat dense) {
  return Buffer<Scalar>(device(), static_cast<std::size_t>(dense->rmap->n) * static_cast<std::size_t>(dense->cmap->n),
                        Reuse::likely);
}

PetscErrorCode MatProductNumeric_SeqAIJGraft_SeqDense(Mat Y) {
  return guarded([&] {
    Mat A = Y->product->A;
    Mat X = Y->product->B;
    if (A->assembled == PETSC_FALSE) throw Error(Cause::wrong_state, "a product needs an assembled matrix");
    const bool transposed = Y->product->type == MATPRODUCT_AtB;
    std::optional<DeviceMatrix> passing;  // for a matrix that has been converted since the symbolic phase
    if (!is_sequential_graft(A)) {
      passing.emplace(device(), host_csr(A), transposed ? Form::transposed : Form::plain, FormatRequest::csr);
    }
    const Format& format = passing ? passing->format() : state_of(A).copies.current_csr(A, transposed);
    const CsrView matrix = format.pattern().view(format.values()->data());
    if (X->rmap->n != matrix.columns || Y->rmap->n != matrix.rows || X->cmap->n != Y->cmap->n) {
      throw Error(Cause::bad_size, "the sizes of a reused product's matrices do not match");
    }
    const Buffer<Scalar> x = room_for(X);
    const Buffer<Scalar> y = room_for(Y);

    const PetscScalar* from = nullptr;
    check(MatDenseGetArrayRead(X, &from));
    for_stretches(X, [&](std::size_t host, std::size_t at, std::size_t bytes) {
      device().upload(x.data() + at, from + host, bytes);
    });
    check(MatDenseRestoreArrayRead(X, &from));
    device().for_each(matrix.rows, MultiplyDense{matrix, to_index(X->cmap->n, "dense columns"), x.data(), y.data()});
    PetscScalar* to = nullptr;
    check(MatDenseGetArrayWrite(Y, &to));
    for_stretches(Y, [&](std::size_t host, std::size_t at, std::size_t bytes) {
      device().download(to + host, y.data() + at, bytes);
    });
    check(MatDenseRestoreArrayWrite(Y, &to));

    check(PetscLogFlops(2.0 * matrix.nonzeros * static_cast<PetscLogDouble>(X->cmap->n)));
    if (Y->assembled == PETSC_TRUE) return;
    check(MatAssemblyBegin(Y, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(Y, MAT_FINAL_ASSEMBLY));
  });
}

void choose_as_aij(Mat Y) {
  const auto choose = parent_function(Y->product->A, "MatProductSetFromOptions_" MATSEQAIJ "_" MATSEQDENSE "_C");
  check(reinterpret_cast<PetscErrorCode (*)(Mat)>(choose)(Y));
}

// AIJ sizes the result. It keeps the work too where that is less than two copies and a wait.
PetscErrorCode MatProductSymbolic_SeqAIJGraft_SeqDense(Mat Y) {
  return guarded([&] {
    constexpr double kFewestTerms = 1 << 15;
    choose_as_aij(Y);
    check(Y->ops->productsymbolic(Y));
    Mat A = Y->product->A;
    if (A->assembled == PETSC_FALSE) return;
    const double terms = host_pattern(A).nonzeros() * static_cast<double>(Y->cmap->n);
    if (terms >= kFewestTerms) Y->ops->productnumeric = MatProductNumeric_SeqAIJGraft_SeqDense;
  });
}

PetscErrorCode MatProductSetFromOptions_SeqAIJGraft_SeqDense(Mat Y) {
  return guarded([&] {
    choose_as_aij(Y);
    if (Y->product->type != MATPRODUCT_AB && Y->product->type != MATPRODUCT_AtB) return;
    Y->ops->productsymbolic = MatProductSymbolic_SeqAIJGraft_SeqDense;
  });
}

}  // namespace

void install_dense_products(std::vector<NamedFunction>& functions) {
  functions.push_back(named("MatProductSetFromOptions_" MATSEQAIJGRAFT "_" MATSEQDENSE "_C",
                            MatProductSetFromOptions_SeqAIJGraft_SeqDense));
}

}  // namespace graft
