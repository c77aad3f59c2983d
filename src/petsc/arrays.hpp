// The arrays of PETSc's objects, with owners that give them back.
#pragma once

#include <numeric>
#include <vector>

#include "device/region.hpp"
#include "petsc/boundary.hpp"

namespace graft {

// The host array of a vector or of a dense matrix, for this one's lifetime.
template <class Object>
class HostArray : Immovable {
 public:
  HostArray(Object object, Intent intent) : object_(object), intent_(intent) {
    check(call(std::make_tuple(VecGetArrayRead, VecGetArrayWrite, VecGetArray),
               std::make_tuple(MatDenseGetArrayRead, MatDenseGetArrayWrite, MatDenseGetArray)));
  }
  ~HostArray() {
    (void)call(std::make_tuple(VecRestoreArrayRead, VecRestoreArrayWrite, VecRestoreArray),
               std::make_tuple(MatDenseRestoreArrayRead, MatDenseRestoreArrayWrite, MatDenseRestoreArray));
  }
  PetscScalar* data() const { return data_; }

 private:
  template <class OfVec, class OfMat>
  PetscErrorCode call(OfVec of_vec, OfMat of_mat) {
    const auto [read, write, update] = std::get < std::is_same_v<Object, Vec> ? 0 : 1 > (std::pair(of_vec, of_mat));
    if (intent_ == Intent::read) return read(object_, const_cast<const PetscScalar**>(&data_));
    return (intent_ == Intent::write ? write : update)(object_, &data_);
  }

  Object object_;
  Intent intent_;
  PetscScalar* data_ = nullptr;
};

// Copies this rank's indices. Null stands for `count` of them from `first` on.
inline std::vector<PetscInt> indices_of(IS is, PetscInt count = 0, PetscInt first = 0) {
  if (is != nullptr) check(ISGetLocalSize(is, &count));
  std::vector<PetscInt> copy(static_cast<std::size_t>(count));
  std::iota(copy.begin(), copy.end(), first);
  if (is == nullptr) return copy;
  const PetscInt* list = nullptr;
  check(ISGetIndices(is, &list));
  std::copy_n(list, count, copy.begin());
  check(ISRestoreIndices(is, &list));
  return copy;
}

}  // namespace graft
