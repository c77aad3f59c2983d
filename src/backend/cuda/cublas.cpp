#include "backend/cuda/cublas.hpp"

#include <tuple>

#include "backend/cuda/library.hpp"

namespace graft::cuda {
namespace {

struct Functions {
  Library library{"libcublas.so." + std::to_string(CUBLAS_VER_MAJOR), "dense products on the GPU need cuBLAS"};
  decltype(&cublasCreate) create = library.find<decltype(create)>("cublasCreate_v2");
  decltype(&cublasDestroy) destroy = library.find<decltype(destroy)>("cublasDestroy_v2");
  decltype(&cublasSetStream) set_stream = library.find<decltype(set_stream)>("cublasSetStream_v2");
  decltype(&cublasGetStatusString) describe = library.find<decltype(describe)>("cublasGetStatusString");
};

const Functions& cublas() {
  static const Functions functions;
  return functions;
}

// cuBLAS's names for a type of scalars.
template <class T>
struct Typed {
  static constexpr int kPrecision = (GRAFT_COMPLEX != 0 ? 2 : 0) + (std::is_same_v<T, Single> ? 0 : 1);
  template <class... Choices>
  using Choice = std::tuple_element_t<kPrecision, std::tuple<Choices...>>;
  using Value = Choice<float, double, cuComplex, cuDoubleComplex>;
  using Gemm = Choice<decltype(&cublasSgemm), decltype(&cublasDgemm), decltype(&cublasCgemm), decltype(&cublasZgemm)>;
  using Gemv = Choice<decltype(&cublasSgemv), decltype(&cublasDgemv), decltype(&cublasCgemv), decltype(&cublasZgemv)>;
  static_assert(sizeof(Value) == sizeof(T));

  static std::string name_of(const char* function) {
    return std::string("cublas") + "SDCZ"[kPrecision] + function + "_v2";
  }
  // cuBLAS's complex numbers are aligned more strictly than Graft's.
  static Value as_value(T scalar) {
    Value value{};
    std::memcpy(&value, &scalar, sizeof value);
    return value;
  }

  Gemm gemm = cublas().library.find<Gemm>(name_of("gemm"));
  Gemv gemv = cublas().library.find<Gemv>(name_of("gemv"));
};

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(status == CUBLAS_STATUS_ALLOC_FAILED ? Cause::out_of_memory : Cause::device,
              std::string("cuBLAS failed to ") + action + ": " + cublas().describe(status));
}

cublasOperation_t operation(Transpose transpose) {
  if (transpose == Transpose::none) return CUBLAS_OP_N;
  return transpose == Transpose::conjugate && GRAFT_COMPLEX != 0 ? CUBLAS_OP_C : CUBLAS_OP_T;
}

}  // namespace

// A new handle allows no atomics and no loss of precision, so on one stream each run gives the same bits.
Cublas::Cublas(cudaStream_t stream) {
  cublasHandle_t handle = nullptr;
  check(cublas().create(&handle), "start");
  handle_.reset(handle);
  check(cublas().set_stream(handle, stream), "take Graft's stream");
}

void Cublas::destroy(cublasHandle_t handle) { cublas().destroy(handle); }

template <class T>
void Cublas::multiply(const DenseProductOf<T>& p) const {
  using Value = typename Typed<T>::Value;
  static const Typed<T> typed;
  const Value alpha = Typed<T>::as_value(p.alpha);
  const Value beta = Typed<T>::as_value(p.beta);
  const auto* a = reinterpret_cast<const Value*>(p.a);
  const auto* b = reinterpret_cast<const Value*>(p.b);
  auto* c = reinterpret_cast<Value*>(p.c);
  const cublasOperation_t of_a = operation(p.of_a);
  const cublasOperation_t of_b = operation(p.of_b);
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
  if (p.columns == 1 && of_b != CUBLAS_OP_C) {
    const DenseShape stored = shape_of_a(p);
    status = typed.gemv(handle_.get(), of_a, stored.rows, stored.columns, &alpha, a, p.lda, b,
                        of_b == CUBLAS_OP_N ? 1 : p.ldb, &beta, c, 1);
  } else if (p.rows == 1 && of_a != CUBLAS_OP_C && of_b != CUBLAS_OP_C) {
    // The one row of C is the transpose of op(B) times the one row of op(A).
    const DenseShape stored = shape_of_b(p);
    status = typed.gemv(handle_.get(), of_b == CUBLAS_OP_N ? CUBLAS_OP_T : CUBLAS_OP_N, stored.rows, stored.columns,
                        &alpha, b, p.ldb, a, of_a == CUBLAS_OP_N ? p.lda : 1, &beta, c, p.ldc);
  } else {
    status =
        typed.gemm(handle_.get(), of_a, of_b, p.rows, p.columns, p.inner, &alpha, a, p.lda, b, p.ldb, &beta, c, p.ldc);
  }
  check(status, "multiply");
}

template void Cublas::multiply(const DenseProduct&) const;
#if !GRAFT_SINGLE
template void Cublas::multiply(const DenseProductOf<Single>&) const;
#endif

}  // namespace graft::cuda
