// What a stock parallel matrix does in a SharedScope.
#pragma once

#include "mat/shared/gathering.hpp"
#include "mat/state.hpp"
#include "vec/scopes.hpp"

namespace graft {

// AIJ's, with products and SOR on the groups' devices.
const _MatOps& shared_ops();

// Collective. The matrix on the leaders' devices, with its present values.
GatheredMatrix& gathered(SharedScope& scope, Mat A);
// Gives the assembled matrix that has this diagonal block, if that has been gathered; and else null.
Mat gathered_whole_of(Mat block);

// Collective. y = alpha*op(matrix)*x + z, where z may be null or y.
void multiply(SharedScope& scope, GatheredMatrix& matrix, bool transposed, Vec x, Vec z, Vec y, Real alpha = 1);

// Tells when something that was made of a rank's sequential matrices must be made again.
class Watch {
 public:
  // Collective, once in an epoch. `more` is whatever else it depends on.
  bool sees_change(const Group& group, const std::vector<Mat>& matrices, std::vector<double> more = {});

 private:
  std::uint64_t epoch_ = 0;
  std::vector<double> more_;
  std::vector<std::int64_t> seen_;
};

PetscErrorCode MatSOR_Shared(Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its,
                             PetscInt local_its, Vec x);

}  // namespace graft
