// cuSPARSE's product with a matrix of blocks, as an application would call it. Of its two interfaces and the two orders
// within a block, the fastest is taken.
#include <cuda_runtime_api.h>

#define DISABLE_CUSPARSE_DEPRECATED
#include <cusparse.h>

#include <array>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <vector>

#include "../direct.hpp"
#include "library.hpp"

namespace bench {
namespace {

using graft::Index;
static_assert(std::is_same_v<graft::Scalar, double>);

using bench::check;
void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

struct Memory : Owner<void*, cudaFree> {
  template <class T>
  void upload(const std::vector<T>& host) {
    check(cudaMalloc(&handle, host.size() * sizeof(T)));
    check(cudaMemcpy(handle, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  }
  template <class T>
  T* as() const {
    return static_cast<T*>(handle);
  }
};

class BsrProduct final : public DirectProduct {
 public:
  BsrProduct(const graft::CsrView& csr, Index size, const double* x)
      : rows_(csr.rows), size_(size), blocks_(csr.nonzeros / size / size) {
    upload(csr);
    for (Memory& vector : vectors_) vector.upload(std::vector<double>(x, x + rows_));
    check(cusparseCreate(&library_.handle));
    check(cusparseCreateMatDescr(&legacy_.handle));
    describe();
    int fastest = 0;
    auto least = std::chrono::steady_clock::duration::max();
    for (way_ = 0; way_ < ways_; ++way_) {
      chain(2);
      const auto start = std::chrono::steady_clock::now();
      chain(10);
      if (const auto time = std::chrono::steady_clock::now() - start; time < least) {
        least = time;
        fastest = way_;
      }
    }
    way_ = fastest;
  }

  void chain(int count) override {
    for (int left = count, from = 0; left > 0; from = 2 - left-- % 2) multiply(from, 2 - left % 2);
    check(cudaDeviceSynchronize());
  }

  void fetch_result(double* to) override {
    check(cudaMemcpy(to, vectors_[1].handle, sizeof(double) * rows_, cudaMemcpyDeviceToHost));
  }

 private:
  static constexpr double kOne = 1;
  static constexpr double kZero = 0;

  void upload(const graft::CsrView& csr) {
    std::vector<Index> start{0};
    std::vector<Index> column;
    std::array<std::vector<double>, 2> values;
    for (Index row = 0; row < rows_; row += size_) {
      for (Index k = 0; k < csr.row_start[row + 1] - csr.row_start[row]; k += size_) {
        column.push_back(csr.column[csr.row_start[row] + k] / size_);
        for (Index e = 0; e < size_ * size_; ++e) {
          values[0].push_back(csr.value[csr.row_start[row + e / size_] + k + e % size_]);
          values[1].push_back(csr.value[csr.row_start[row + e % size_] + k + e / size_]);
        }
      }
      start.push_back(static_cast<Index>(column.size()));
    }
    start_.upload(start);
    column_.upload(column);
    for (int order = 0; order < 2; ++order) values_[order].upload(values[order]);
  }

  // The generic interface multiplies BSR only in newer versions.
  void describe() {
#if CUSPARSE_VERSION >= 12603
    for (int v = 0; v < 3; ++v) check(cusparseCreateDnVec(&dense_[v].handle, rows_, vectors_[v].handle, CUDA_R_64F));
    for (int order = 0; order < 2; ++order) {
      check(cusparseCreateBsr(&generic_[order].handle, rows_ / size_, rows_ / size_, blocks_, size_, size_,
                              start_.handle, column_.handle, values_[order].handle, CUSPARSE_INDEX_32I,
                              CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F,
                              order == 0 ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL));
      std::size_t bytes = 0;
      if (generic_call(cusparseSpMV_bufferSize, order, 0, 1, &bytes) != CUSPARSE_STATUS_SUCCESS) return;
      workspaces_[order].upload(std::vector<char>(bytes + 1));
      ++ways_;
    }
#endif
  }

  template <class Call, class Last>
  cusparseStatus_t generic_call(Call call, int order, int from, int to, Last last) const {
    return call(library_.handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &kOne, generic_[order].handle, dense_[from].handle,
                &kZero, dense_[to].handle, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last);
  }

  void multiply(int from, int to) const {
    const int order = way_ % 2;
    if (way_ >= 2) return check(generic_call(cusparseSpMV, order, from, to, workspaces_[order].handle));
    check(cusparseDbsrmv(library_.handle, order == 0 ? CUSPARSE_DIRECTION_ROW : CUSPARSE_DIRECTION_COLUMN,
                         CUSPARSE_OPERATION_NON_TRANSPOSE, rows_ / size_, rows_ / size_, blocks_, &kOne, legacy_.handle,
                         values_[order].as<double>(), start_.as<Index>(), column_.as<Index>(), size_,
                         vectors_[from].as<double>(), &kZero, vectors_[to].as<double>()));
  }

  Index rows_, size_, blocks_;
  Memory start_, column_;
  std::array<Memory, 2> values_, workspaces_;  // by rows and by columns
  std::array<Memory, 3> vectors_;              // x, the result, and what comes between
  Owner<cusparseHandle_t, cusparseDestroy> library_;
  Owner<cusparseMatDescr_t, cusparseDestroyMatDescr> legacy_;
  std::array<Owner<cusparseSpMatDescr_t, cusparseDestroySpMat>, 2> generic_;
  std::array<Owner<cusparseDnVecDescr_t, cusparseDestroyDnVec>, 3> dense_;
  int ways_ = 2;
  int way_ = 0;
};

}  // namespace
}  // namespace bench

extern "C" __attribute__((visibility("default"))) bench::DirectProduct* make_direct_product(
    const graft::CsrView& matrix, graft::Index block_size, const graft::Scalar* x) {
  return new bench::BsrProduct(matrix, block_size, x);
}
