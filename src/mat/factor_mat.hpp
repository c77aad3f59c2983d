// A Mat that holds an incomplete factorisation on the device: one of the solver type graft, or PETSc's own factor of an
// adopted matrix, which keeps its names.
#pragma once

#include "petsc/attachment.hpp"
#include "precond/incomplete_factor.hpp"
#include "vec/device_scope.hpp"

namespace graft {

// Its data, from the symbolic factorisation on.
struct DeviceFactor : Immovable {
  static constexpr const char* kName = "GraftFactor";

  DeviceFactor() = default;
  ~DeviceFactor() {
    if (store) --store->device_factors;
  }

  RepeatedUpload source;
  std::unique_ptr<IncompleteFactor> factor;
  std::optional<_MatOps> stock_ops;    // of PETSc's own factor
  std::shared_ptr<SolverStore> store;  // that counts it
};

// Null for a factor on the host.
inline DeviceFactor* device_factor_of(Mat F) { return attachment<DeviceFactor>(header(F), DeviceFactor::kName); }

inline IncompleteFactor& factor_of(Mat F) {
  const DeviceFactor* data = device_factor_of(F);
  if (data == nullptr) throw Error(Cause::wrong_state, "the symbolic factorization has not been done");
  return *data->factor;
}

// A factor of the solver type graft that has no operations yet.
OwnedMat bare_factor(Mat A, MatFactorType type);
inline bool is_only_hermitian(Mat A) {
  return GRAFT_COMPLEX != 0 && A->hermitian == PETSC_BOOL3_TRUE && A->symmetric != PETSC_BOOL3_TRUE;
}

// The symbolic factorisation. Null if the factor is PETSc's to make, which then also reports what is wrong with A.
DeviceFactor* analyse_factor(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo& info);
void install_numeric(Mat F);
PivotRule rule_from(const MatFactorInfo& info, Index pivot_block, bool symmetric);
// The size of the blocks within which PETSc chooses the pivots of this matrix.
Index pivot_block_of(Mat A);

// Marks the set-up of blocks that even a group of one will factor again.
using SettingUpForGroup = Period<struct SettingUpForGroupTag>;
inline bool may_be_gathered() { return may_share() || SettingUpForGroup::is_under_way(); }
// For PETSc's own factor, which a group's leader may have to make again, or PETSc after all.
void keep_stock_plan(Mat F, IS rows, IS columns, const MatFactorInfo& info);
bool has_stock_plan(Mat F);
FactorPlan plan_of_stock_factor(Mat F, Mat A);
// Equal plans have the same key.
std::uint64_t key_of_stock_plan(Mat F, Mat A);
// Why the device cannot make it from a block matrix's present values; or nothing.
std::string against_stock_factor(Mat F, Mat A);
void repeat_symbolic_icc(Mat F, Mat A);

// In its lifetime, the numeric factorisation of this factor of PETSc's own only keeps the matrix's values. The factor's
// first use makes up for that, and calls the function if it then fails.
class PostponingFactor : Immovable {
 public:
  PostponingFactor(Mat F, std::function<void(MatFactorError)> on_failure);
  ~PostponingFactor();

 private:
  OwnedMat factor_;
};

// All that can be done with it once it has values.
void install_factor_uses(_MatOps& ops, const IncompleteFactor& factor);

// MatLUFactorNumeric and MatCholeskyFactorNumeric.
PetscErrorCode MatFactorNumeric_Graft(Mat F, Mat A, const MatFactorInfo* info);
PetscErrorCode MatGetInfo_GraftFactor(Mat F, MatInfoType kind, MatInfo* info);

}  // namespace graft
