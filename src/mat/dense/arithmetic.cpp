// What a dense matrix does on the device by itself, or with vectors. PETSc hands most of a parallel one's operations on
// to its rows.
#include "mat/dense/dense.hpp"
#include "mat/products.hpp"

namespace graft {
namespace {

void log_flops(Mat A, double each) {
  check(PetscLogFlops(each * static_cast<double>(A->rmap->n) * static_cast<double>(A->cmap->N)));
}

// Y = alpha*X + beta*Y, where X may be null.
void combine(Scalar alpha, Mat X, Scalar beta, Mat Y) {
  std::optional<DenseAccess> x;
  if (X != nullptr) x.emplace(X, Intent::read);
  DenseAccess y(Y, beta == Scalar(0) ? Intent::write : Intent::update);
  const DenseShape& shape = y.shape();
  device().for_each(shape.rows * shape.columns, CombineDense{shape.rows, alpha, x ? x->column() : nullptr,
                                                             x ? x->ld() : 0, beta, y.column(), y.ld()});
  y.finish();
}

PetscErrorCode MatZeroEntries_DenseGraft(Mat A) {
  return guarded([&] {
    combine(0, nullptr, 0, A);
    // Assembly on the host often follows.
    if (shape_of(A).ld == A->rmap->n) span_of_values(A).note_uniform(0);
  });
}

PetscErrorCode MatScale_DenseGraft(Mat A, PetscScalar alpha) {
  return guarded([&] {
    combine(0, nullptr, to_scalar(alpha), A);
    log_flops(A, 1);
  });
}

PetscErrorCode MatAXPY_DenseGraft(Mat Y, PetscScalar alpha, Mat X, MatStructure /*structure*/) {
  return guarded([&] {
    combine(to_scalar(alpha), X, 1, Y);
    log_flops(Y, 2);
  });
}

PetscErrorCode MatCopy_DenseGraft(Mat from, Mat to, MatStructure structure) {
  return guarded([&] {
    if (!is_dense(to)) return check(dense_parent_ops(false).copy(from, to, structure));
    copy_dense(from, to);
    if (to->assembled == PETSC_FALSE) assemble(to);
  });
}

PetscErrorCode MatGetColumnVector_DenseGraft(Mat A, Vec v, PetscInt j) {
  return device_call("MatGetColumnVector", [&](Call& call) {
    if (!on_device(v) || A->factortype != MAT_FACTOR_NONE)
      return check(dense_parent_ops(false).getcolumnvector(A, v, j));
    const DenseShape shape = shape_of(A);
    if (shape.rows == 0) return;
    const Scalar* from = span_of_values(A).part(static_cast<Index>(j) * shape.ld, shape.rows).device(Intent::read);
    device().copy(call.direct(v, shape.rows, Intent::write), from, Range{0, shape.rows}.bytes(),
                  Direction::within_device);
  });
}

// The columns of a parallel matrix are scaled on the host, where PETSc gathers their factors.
template <bool Parallel>
PetscErrorCode MatDiagonalScale_DenseGraft(Mat A, Vec left, Vec right) {
  if (Parallel && right != nullptr) return dense_parent_ops(true).diagonalscale(A, left, right);
  return device_call("MatDiagonalScale", [&](Call& call) {
    const Scalar* of_rows = left != nullptr ? call.direct(left, A->rmap->n, Intent::read) : nullptr;
    const Scalar* of_columns = right != nullptr ? call.direct(right, A->cmap->n, Intent::read) : nullptr;
    DenseAccess a(A, Intent::update);
    const DenseShape& shape = a.shape();
    device().for_each(shape.rows * shape.columns, ScaleDense{shape.rows, of_rows, of_columns, a.column(), a.ld()});
    a.finish();
    log_flops(A, left != nullptr && right != nullptr ? 2 : 1);
  });
}

void multiply(Call& call, Mat A, const MatVec& request) {
  const bool plain = request.form == Form::plain;
  const Transpose of_a = plain                             ? Transpose::none
                         : request.form == Form::hermitian ? Transpose::conjugate
                                                           : Transpose::plain;
  const auto inner = static_cast<Index>(request.x_size(A));
  const auto rows = static_cast<Index>(request.y_size(A));
  const DenseAccess a(A, Intent::read);
  const Scalar* x = call.direct(request.x, inner, Intent::read);
  const Scalar* z = request.z != nullptr ? call.direct(request.z, rows, Intent::read) : nullptr;
  Scalar* y = call.direct(request.y, rows, Intent::write);
  if (z != nullptr && z != y) device().copy(y, z, Range{0, rows}.bytes(), Direction::within_device);
  device().multiply({rows, 1, inner, of_a, Transpose::none, request.alpha, a.column(), a.ld(), x, inner,
                     Scalar(z != nullptr ? 1 : 0), y, rows});
  log_flops(A, 2);
}

// Of each column of an array, over all ranks. A dot is that of a column with itself.
std::vector<Scalar> reduce(Mat A, ReductionKind kind, const Scalar* first, const DenseShape& shape) {
  std::vector<Reduction> wanted;
  for (std::int64_t j = 0; j < shape.columns; ++j) {
    const Scalar* x = shape.rows > 0 ? first + j * shape.ld : nullptr;
    wanted.push_back({x, x, kind});
  }
  std::vector<Scalar> results(wanted.size(), Scalar(0));
  if (shape.rows > 0) device().queue().reduce("MatNorm", shape.rows, wanted.data(), shape.columns, results.data());
  constexpr int kParts = sizeof(Scalar) / sizeof(Real);
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, results.data(), shape.columns * kParts, MPIU_REAL,
                          kind == ReductionKind::abs_max ? MPIU_MAX : MPIU_SUM, comm_of(A)),
            "reduce a dense matrix");
  log_flops(A, 1);
  return results;
}

template <bool Parallel>
PetscErrorCode MatNorm_DenseGraft(Mat A, NormType type, PetscReal* norm) {
  if (type != NORM_FROBENIUS && type != NORM_1 && type != NORM_INFINITY)
    return dense_parent_ops(Parallel).norm(A, type, norm);
  return guarded([&] {
    const DenseAccess a(A, Intent::read);
    const DenseShape& shape = a.shape();
    if (type == NORM_1) {
      *norm = 0;
      for (const Scalar sum : reduce(A, ReductionKind::abs_sum, a.column(), shape))
        *norm = greatest(*norm, real_part(sum));
      return;
    }
    const bool squares = type == NORM_FROBENIUS;
    const Buffer<Scalar> sums(device(), static_cast<std::size_t>(shape.rows), Reuse::likely);
    device().for_each(shape.rows, SumDenseRows{shape.columns, squares, a.column(), a.ld(), sums.data()});
    *norm =
        real_part(reduce(A, squares ? ReductionKind::sum : ReductionKind::abs_max, sums.data(), {shape.rows, 1, 0})[0]);
    if (squares) *norm = PetscSqrtReal(*norm);
  });
}

PetscErrorCode MatGetColumnReductions_DenseGraft(Mat A, PetscInt type, PetscReal* results) {
  return guarded([&] {
    const bool is_mean = type == REDUCTION_MEAN_REALPART || type == REDUCTION_MEAN_IMAGINARYPART;
    const bool imaginary = type == REDUCTION_SUM_IMAGINARYPART || type == REDUCTION_MEAN_IMAGINARYPART;
    ReductionKind kind = ReductionKind::sum;
    if (type == NORM_1 || type == NORM_2 || type == NORM_INFINITY) {
      kind = type == NORM_1 ? ReductionKind::abs_sum : type == NORM_2 ? ReductionKind::dot : ReductionKind::abs_max;
    } else if (!is_mean && !imaginary && type != REDUCTION_SUM_REALPART) {
      throw Error(Cause::unsupported, "there is no reduction " + std::to_string(type) + " of a matrix's columns");
    }
    const DenseAccess a(A, Intent::read);
    for (const Scalar value : reduce(A, kind, a.column(), a.shape())) {
      const PetscReal part = imaginary ? PetscImaginaryPart(to_petsc(value)) : real_part(value);
      *results++ = type == NORM_2 ? PetscSqrtReal(part) : is_mean ? part / static_cast<PetscReal>(A->rmap->N) : part;
    }
  });
}

}  // namespace

void copy_dense(Mat from, Mat to) {
  if (from->rmap->n != to->rmap->n || from->cmap->N != to->cmap->N) {
    throw Error(Cause::bad_size, "a dense matrix can be copied only to one with the same local size");
  }
  if (is_dense_graft(from) && is_dense_graft(to)) return combine(1, from, 0, to);
  const HostArray source(from, Intent::read);
  const HostArray target(to, Intent::write);
  const DenseShape shape = shape_of(local_rows(from));
  const Index ld = shape_of(local_rows(to)).ld;
  for (std::int64_t j = 0; j < shape.columns && shape.rows > 0; ++j)
    std::copy_n(source.data() + j * shape.ld, shape.rows, target.data() + j * ld);
}

void install_dense_arithmetic(_MatOps& ops, bool parallel) {
  ops.norm = parallel ? MatNorm_DenseGraft<true> : MatNorm_DenseGraft<false>;
  ops.diagonalscale = parallel ? MatDiagonalScale_DenseGraft<true> : MatDiagonalScale_DenseGraft<false>;
  ops.getcolumnreductions = MatGetColumnReductions_DenseGraft;
  if (parallel) return;
  ops.zeroentries = MatZeroEntries_DenseGraft;
  ops.scale = MatScale_DenseGraft;
  ops.axpy = MatAXPY_DenseGraft;
  ops.copy = MatCopy_DenseGraft;
  ops.getcolumnvector = MatGetColumnVector_DenseGraft;
  if (!keeps_petsc_kernels()) install_products<multiply>(ops);
}

}  // namespace graft
