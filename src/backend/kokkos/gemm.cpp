// Kokkos Kernels' dense product.
#include "backend/kokkos/kernels.hpp"

#include <KokkosBlas2_gemv.hpp>
#include <KokkosBlas3_gemm.hpp>

namespace graft::kokkos {
namespace {

// A leading dimension is kept by a subview of the rows.
template <class T>
auto matrix_at(T* first, const DenseShape& shape) {
  using Whole =
      Kokkos::View<T**, Kokkos::LayoutLeft, Kokkos::Device<Space, Memory>, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  return Whole(
      Kokkos::subview(Whole(first, shape.ld, shape.columns), std::pair<Index, Index>(0, shape.rows), Kokkos::ALL));
}

const char* mode(Transpose transpose) {
  if (transpose == Transpose::none) return "N";
  return transpose == Transpose::conjugate && GRAFT_COMPLEX != 0 ? "C" : "T";
}

}  // namespace

template <class T>
void gemm(const DenseProductOf<T>& p) {
  using Value = ValueOf<T>;
  const auto a = matrix_at(reinterpret_cast<const Value*>(p.a), shape_of_a(p));
  const auto* b = reinterpret_cast<const Value*>(p.b);
  auto* c = reinterpret_cast<Value*>(p.c);
  // On a GPU, gemm adds up a small result of long columns with atomics, so that it differs from run to run.
  constexpr std::int64_t kSmall = 1600;
  const bool uses_atomics = kOnGpu && p.of_a != Transpose::none && std::int64_t{p.rows} * p.columns <= kSmall;
  if (p.of_b != Transpose::none || (p.columns > 1 && !uses_atomics)) {
    return KokkosBlas::gemm(mode(p.of_a), mode(p.of_b), as_value(p.alpha), a, matrix_at(b, shape_of_b(p)),
                            as_value(p.beta), matrix_at(c, shape_of_c(p)));
  }
  for (std::int64_t j = 0; j < p.columns; ++j) {
    KokkosBlas::gemv(mode(p.of_a), as_value(p.alpha), a, Borrowed<const Value>(b + j * p.ldb, p.inner),
                     as_value(p.beta), Borrowed<Value>(c + j * p.ldc, p.rows));
  }
}

template void gemm(const DenseProduct&);
#if !GRAFT_SINGLE
template void gemm(const DenseProductOf<Single>&);
#endif

}  // namespace graft::kokkos
