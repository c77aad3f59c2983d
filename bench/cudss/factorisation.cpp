// NVIDIA's cuDSS, called directly. It orders on the host's threads. CUDSS_MATCHING=1 in the environment gives it a
// matching.
#include "factorisation.hpp"

#include <cudss.h>

#include <cstdlib>
#include <optional>
#include <stdexcept>

namespace bench {
namespace {

void check(cudaError_t status, const std::string& action) {
  if (status != cudaSuccess) throw std::runtime_error("CUDA failed to " + action + ": " + cudaGetErrorString(status));
}

void check(cudssStatus_t status) {
  if (status != CUDSS_STATUS_SUCCESS)
    throw std::runtime_error("cuDSS has failed with status " + std::to_string(status));
}

template <class Handle, auto Destroy>
struct Held {
  Held() = default;
  ~Held() {
    if (handle != nullptr) Destroy(handle);
  }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  Handle handle = nullptr;
};
using DeviceArray = Held<void*, cudaFree>;
using Matrix = Held<cudssMatrix_t, cudssMatrixDestroy>;

template <class T>
void upload(DeviceArray& array, const T* host, PetscInt count) {
  if (array.handle == nullptr) check(cudaMalloc(&array.handle, sizeof(T) * count), "allocate");
  check(cudaMemcpy(array.handle, host, sizeof(T) * count, cudaMemcpyHostToDevice), "upload");
}

struct Dense {
  Dense(PetscInt rows, PetscInt columns) : columns(columns) {
    check(cudaMalloc(&array.handle, sizeof(double) * rows * columns), "allocate");
    check(cudssMatrixCreateDn(&matrix.handle, rows, columns, rows, array.handle, CUDA_R_64F, CUDSS_LAYOUT_COL_MAJOR));
  }

  PetscInt columns;
  DeviceArray array;
  Matrix matrix;
};

class Cudss final : public Factorisation {
 public:
  Cudss(Request request, int threads) : request_(request) {
    const char* asked = std::getenv("CUDSS_MATCHING");
    const cudssMatchingAlg_t matching =
        asked != nullptr && *asked == '1' ? CUDSS_MATCHING_ALG_AUTO : CUDSS_MATCHING_ALG_NONE;
    check(cudssCreate(&library_.handle));
    check(cudssSetThreadingLayer(library_.handle, "libcudss_mtlayer_gomp.so.1"));
    check(cudssConfigCreate(&config_.handle));
    check(cudssConfigSet(config_.handle, CUDSS_CONFIG_HOST_NTHREADS, &threads, sizeof threads));
    check(cudssConfigSet(config_.handle, CUDSS_CONFIG_MATCHING_ALG, &matching, sizeof matching));
    check(cudssDataCreate(library_.handle, &data_));
  }
  ~Cudss() override { cudssDataDestroy(library_.handle, data_); }

  void assemble(const Csr& csr) override { csr_ = &csr; }

  void factor() override {
    const PetscInt rows = csr_->rows;
    upload(values_, csr_->values.get(), csr_->nonzeros());
    if (matrix_.handle == nullptr) {
      upload(offsets_, csr_->offsets.get(), rows + 1);
      upload(columns_, csr_->columns.get(), csr_->nonzeros());
      const cudaDataType_t index = sizeof(PetscInt) == 4 ? CUDA_R_32I : CUDA_R_64I;
      const cudssMatrixType_t type = request_ == Request::lu         ? CUDSS_MTYPE_GENERAL
                                     : request_ == Request::definite ? CUDSS_MTYPE_SPD
                                                                     : CUDSS_MTYPE_SYMMETRIC;
      check(cudssMatrixCreateCsr(&matrix_.handle, rows, rows, csr_->nonzeros(), offsets_.handle, nullptr,
                                 columns_.handle, values_.handle, index, index, CUDA_R_64F, type,
                                 request_ == Request::lu ? CUDSS_MVIEW_FULL : CUDSS_MVIEW_UPPER, CUDSS_BASE_ZERO));
      b_.emplace(rows, 1);
      x_.emplace(rows, 1);
      execute(CUDSS_PHASE_ANALYSIS);
    }
    execute(CUDSS_PHASE_FACTORIZATION);
  }

  void solve(const std::vector<PetscScalar>& b, std::vector<PetscScalar>& x, PetscInt columns) override {
    for (std::optional<Dense>* dense : {&b_, &x_}) {
      if ((*dense)->columns != columns) dense->emplace(csr_->rows, columns);
    }
    upload(b_->array, b.data(), csr_->rows * columns);
    execute(CUDSS_PHASE_SOLVE);
    check(cudaMemcpy(x.data(), x_->array.handle, sizeof(double) * x.size(), cudaMemcpyDeviceToHost), "download");
  }

 private:
  void execute(int phase) const {
    check(cudssExecute(library_.handle, phase, config_.handle, data_, matrix_.handle, x_->matrix.handle,
                       b_->matrix.handle));
  }

  Request request_;
  const Csr* csr_ = nullptr;
  Held<cudssHandle_t, cudssDestroy> library_;
  Held<cudssConfig_t, cudssConfigDestroy> config_;
  cudssData_t data_ = nullptr;
  DeviceArray offsets_, columns_, values_;
  Matrix matrix_;
  std::optional<Dense> b_, x_;
};

}  // namespace
}  // namespace bench

extern "C" bench::Factorisation* make_factorisation(bench::Request request, int threads) {
  return new bench::Cudss(request, threads);
}
