// The Mat that holds an incomplete factorisation on the device.
#pragma once

#include "petsc/boundary.hpp"
#include "precond/incomplete_factor.hpp"

namespace graft {

// Its data, from the symbolic factorisation on.
struct DeviceFactor {
  RepeatedUpload source;
  std::unique_ptr<IncompleteFactor> factor;
};

inline DeviceFactor& data_of(Mat F) {
  if (F->data == nullptr) throw Error(Cause::wrong_state, "the symbolic factorization has not been done");
  return *static_cast<DeviceFactor*>(F->data);
}

inline IncompleteFactor& factor_of(Mat F) { return *data_of(F).factor; }

// All that can be done with it once it has values.
void install_factor_uses(_MatOps& ops, bool symmetric);

// MatLUFactorNumeric and MatCholeskyFactorNumeric.
PetscErrorCode MatFactorNumeric_Graft(Mat F, Mat A, const MatFactorInfo* info);
PetscErrorCode MatGetInfo_GraftFactor(Mat F, MatInfoType kind, MatInfo* info);

}  // namespace graft
