// One matrix type under test: how to build its matrices and vectors, and how to wait for its device.
#pragma once

#include <string>
#include <vector>

#include "petsc_support.hpp"
#include "workloads.hpp"

namespace bench {

// A job that this type cannot sensibly run. It is reported, and is no failure.
struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Contender {
 public:
  // `label` is a matrix type, or "aijgraft:FORMAT", which sets -mat_graft_format while this object lives.
  explicit Contender(const std::string& label);
  ~Contender();
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;

  [[nodiscard]] bool is_stock() const { return type_ == MATAIJ; }
  [[nodiscard]] bool is_graft() const;
  // No PETSc type: a library that is called directly, for products alone.
  [[nodiscard]] bool is_direct() const { return type_ == "kokkoskernels" || type_ == "cusparsebsr"; }
  [[nodiscard]] const std::string& type() const { return type_; }
  [[nodiscard]] bool is_sell() const { return type_.rfind(MATSELL, 0) == 0; }

  // Multiplies a tiny matrix, so that no clock sees the GPU runtime start. Comes before any vector is made.
  void warm_up();

  // A matrix of this type with no entries and no preallocation.
  [[nodiscard]] Owned<Mat> empty_matrix(const Csr& csr) const;

  // Assembly in two parts: what stays on the host, then what may reach the device, which belongs to set-up time.
  // The matrix may share the arrays of `csr`.
  [[nodiscard]] Owned<Mat> begin_matrix(const Csr& csr) const;
  void finish_matrix(Mat matrix) const;

  [[nodiscard]] Owned<Vec> vector(PetscInt local_size) const;
  [[nodiscard]] Owned<Vec> vector(const std::vector<PetscScalar>& entries) const;

  // Returns when all work up to the last write of `result` is done.
  void wait(Vec result) const;

 private:
  [[nodiscard]] Owned<Mat> begin_sell(const Csr& csr) const;

  std::string type_;
  std::string vector_type_ = VECSTANDARD;
  std::string users_format_;
  bool forces_format_ = false;
};

std::vector<PetscScalar> entries_of(Vec x);

// Collective, and computed afresh: VecNorm would answer from its cache.
double two_norm(Vec x);

}  // namespace bench
