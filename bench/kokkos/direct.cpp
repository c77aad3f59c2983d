#include "../direct.hpp"

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>
#include <cstdlib>

namespace bench {
namespace {

using graft::Index;
using Space = Kokkos::DefaultExecutionSpace;
using Value = std::conditional_t<GRAFT_COMPLEX != 0, Kokkos::complex<graft::Real>, graft::Real>;
using Matrix = KokkosSparse::CrsMatrix<Value, Index, Space::device_type, void, Index>;
template <class T>
using Array = Kokkos::View<T*, Kokkos::LayoutLeft, Space::device_type>;
template <class T>
using HostArray = Kokkos::View<T*, Kokkos::LayoutLeft, Kokkos::HostSpace, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

template <class T>
Array<T> upload(const void* host, std::size_t size) {
  Array<T> array("direct", size);
  Kokkos::deep_copy(array, HostArray<const T>(static_cast<const T*>(host), size));
  return array;
}

class KokkosProduct final : public DirectProduct {
 public:
  KokkosProduct(const graft::CsrView& csr, const graft::Scalar* x)
      : matrix_("direct", csr.rows, csr.columns, csr.nonzeros, upload<Value>(csr.value, csr.nonzeros),
                upload<Index>(csr.row_start, csr.rows + 1), upload<Index>(csr.column, csr.nonzeros)),
        x_(upload<Value>(x, csr.columns)),
        y_("y", csr.rows),
        z_("z", csr.rows) {}

  void chain(int count) override {
    const Array<Value>* from = &x_;
    for (int left = count; left > 0; --left) {
      const Array<Value>* to = left % 2 == 1 ? &y_ : &z_;
#if KOKKOS_VERSION >= 40300
      KokkosSparse::spmv(Space(), &handle_, "N", Value(1), matrix_, *from, Value(0), *to);
#else
      KokkosSparse::spmv("N", Value(1), matrix_, *from, Value(0), *to);
#endif
      from = to;
    }
    Kokkos::fence();
  }

  void fetch_result(graft::Scalar* to) override {
    Kokkos::deep_copy(HostArray<Value>(reinterpret_cast<Value*>(to), y_.size()), y_);
  }

 private:
  Matrix matrix_;
  Array<Value> x_, y_, z_;
#if KOKKOS_VERSION >= 40300
  KokkosSparse::SPMVHandle<Space, Matrix, Array<Value>, Array<Value>> handle_;
#endif
};

}  // namespace
}  // namespace bench

extern "C" bench::DirectProduct* make_direct_product(const graft::CsrView& matrix, graft::Index /*block_size*/,
                                                     const graft::Scalar* x) {
  if (!Kokkos::is_initialized()) {
    Kokkos::initialize();
    (void)std::atexit([] { Kokkos::finalize(); });
  }
  return new bench::KokkosProduct(matrix, x);
}
