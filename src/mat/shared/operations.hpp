// What a stock parallel matrix does in a SharedScope.
#pragma once

#include "mat/shared/gathering.hpp"
#include "mat/state.hpp"
#include "precond/relaxation.hpp"
#include "vec/shared/scope.hpp"

namespace graft {

// AIJ's, with products and SOR on the groups' devices.
const _MatOps& shared_ops();

// Collective. The matrix on the leaders' devices, with its present values.
GatheredMatrix& gathered(SharedScope& scope, Mat A);

// Collective. y = alpha*op(matrix)*x + z, where z may be null or y.
void multiply(SharedScope& scope, GatheredMatrix& matrix, bool transposed, Vec x, Vec z, Vec y, Real alpha = 1);

// Tells when something that was made of a rank's sequential matrices must be made again.
class Watch {
 public:
  // Collective, once in an epoch. `more` is whatever else it depends on.
  bool sees_change(const SharedScope& scope, const std::vector<Mat>& matrices, std::vector<double> more = {});

 private:
  std::uint64_t epoch_ = 0;
  std::vector<double> more_;
  std::vector<std::int64_t> seen_;
};

// SOR on each of the ranks' sequential matrices, all in the same sweeps. Its calls are collective.
class GatheredSor {
 public:
  struct Settings {
    Real omega, shift;
    MatSORType type;
    PetscInt its, local_its;
  };

  // Whether the type asks for sweeps that this can do.
  static bool takes(MatSORType type);

  void update(SharedScope& scope, const std::vector<Mat>& blocks, const Settings& settings);
  // The spans are a working leader's, and else null.
  void relax(Group& group, const Settings& settings, const Span* b, const Span* x);

 private:
  void analyse(Group& group, const Gathering& gathering, const HostCsr& own, Index size, bool multicolor);

  Watch watch_;
  PatternKey key_;
  bool by_inodes_ = false;
  bool by_rows_ = false;
  bool is_scaled_ = false;  // by the inverses of inodes, on the host
  std::optional<Relaxation> relaxation_;
  GatheredMatrix inverses_;
  Buffer<Scalar> scaled_;
};

PetscErrorCode MatSOR_Shared(Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its,
                             PetscInt local_its, Vec x);

}  // namespace graft
