#include "backend/cuda/cusparse.hpp"

#include "backend/cuda/library.hpp"

namespace graft::cuda {
namespace {

constexpr cudaDataType kRealType = GRAFT_SINGLE != 0 ? CUDA_R_32F : CUDA_R_64F;
constexpr cudaDataType kComplexType = GRAFT_SINGLE != 0 ? CUDA_C_32F : CUDA_C_64F;
constexpr cudaDataType kType = GRAFT_COMPLEX != 0 ? kComplexType : kRealType;
constexpr cusparseOperation_t kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;
// The one that promises the same bits in every run.
constexpr cusparseSpMVAlg_t kAlgorithm = CUSPARSE_SPMV_CSR_ALG2;

const Library& library() {
  static const Library loaded("libcusparse.so." + std::to_string(CUSPARSE_VER_MAJOR),
                              "the format cusparse needs cuSPARSE");
  return loaded;
}

// Each use looks its function up once.
#define GRAFT_CUSPARSE(name)                                             \
  [] {                                                                   \
    static const auto function = library().find<decltype(&name)>(#name); \
    return function;                                                     \
  }()

void destroy_vector(cusparseDnVecDescr_t vector) { GRAFT_CUSPARSE(cusparseDestroyDnVec)(vector); }
void destroy_matrix(cusparseSpMatDescr_t matrix) { GRAFT_CUSPARSE(cusparseDestroySpMat)(matrix); }

void check(cusparseStatus_t status, const char* action) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  throw Error(status == CUSPARSE_STATUS_ALLOC_FAILED ? Cause::out_of_memory : Cause::device,
              std::string("cuSPARSE failed to ") + action + ": " + GRAFT_CUSPARSE(cusparseGetErrorString)(status));
}

class CusparseMatrix final : public VendorMatrix {
 public:
  CusparseMatrix(cusparseHandle_t handle, const CsrView& csr) : handle_(handle) {
    // Descriptors take no const pointers. The vectors' are set before each product.
    auto* values = const_cast<Scalar*>(csr.value);
    cusparseSpMatDescr_t matrix = nullptr;
    check(GRAFT_CUSPARSE(cusparseCreateCsr)(&matrix, csr.rows, csr.columns, csr.nonzeros,
                                            const_cast<Index*>(csr.row_start), const_cast<Index*>(csr.column), values,
                                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, kType),
          "describe a matrix");
    matrix_.reset(matrix);
    x_ = describe(csr.columns, values);
    y_ = describe(csr.rows, values);
  }

  void multiply(Scalar alpha, const Scalar* x, Scalar beta, Scalar* y) override {
    const InContext in_context;
    check(GRAFT_CUSPARSE(cusparseDnVecSetValues)(x_.get(), const_cast<Scalar*>(x)), "take a vector");
    check(GRAFT_CUSPARSE(cusparseDnVecSetValues)(y_.get(), y), "take a vector");
    if (!workspace_) prepare(alpha, beta);
    check(GRAFT_CUSPARSE(cusparseSpMV)(handle_, kPlain, &alpha, matrix_.get(), x_.get(), &beta, y_.get(), kType,
                                       kAlgorithm, workspace_.get()),
          "multiply");
  }

  std::size_t workspace_bytes() const override { return workspace_bytes_; }

 private:
  using Vector = Owned<cusparseDnVecDescr_t, destroy_vector>;

  static Vector describe(Index size, Scalar* values) {
    cusparseDnVecDescr_t vector = nullptr;
    check(GRAFT_CUSPARSE(cusparseCreateDnVec)(&vector, size, values, kType), "describe a vector");
    return Vector(vector);
  }

  void prepare(Scalar alpha, Scalar beta) {
    check(GRAFT_CUSPARSE(cusparseSpMV_bufferSize)(handle_, kPlain, &alpha, matrix_.get(), x_.get(), &beta, y_.get(),
                                                  kType, kAlgorithm, &workspace_bytes_),
          "size its workspace");
    DeviceBlock workspace = allocate_block(greatest<std::size_t>(workspace_bytes_, 1));
#if CUDART_VERSION >= 12040
    check(GRAFT_CUSPARSE(cusparseSpMV_preprocess)(handle_, kPlain, &alpha, matrix_.get(), x_.get(), &beta, y_.get(),
                                                  kType, kAlgorithm, workspace.get()),
          "analyse a matrix");
#endif
    workspace_ = std::move(workspace);
  }

  cusparseHandle_t handle_;
  Owned<cusparseSpMatDescr_t, destroy_matrix> matrix_;
  Vector x_, y_;
  DeviceBlock workspace_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace

Cusparse::Cusparse(cudaStream_t stream) {
  cusparseHandle_t handle = nullptr;
  check(GRAFT_CUSPARSE(cusparseCreate)(&handle), "start");
  handle_.reset(handle);
  check(GRAFT_CUSPARSE(cusparseSetStream)(handle, stream), "take Graft's stream");
}

void Cusparse::destroy(cusparseHandle_t handle) { GRAFT_CUSPARSE(cusparseDestroy)(handle); }

std::unique_ptr<VendorMatrix> Cusparse::matrix(const CsrView& csr) const {
  return std::make_unique<CusparseMatrix>(handle_.get(), csr);
}

}  // namespace graft::cuda
