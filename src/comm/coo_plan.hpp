// Assembly from coordinates, as matrices and vectors share it: which contributions travel, and which make up an entry.
#pragma once

#include <petscsf.h>

#include <functional>

#include "device/buffer.hpp"
#include "petsc/attachment.hpp"
#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"

namespace graft {

// Whether an application's array is in the device's memory. If so, all the work that may be writing it has finished.
bool is_on_device(const void* array);

// An application's array, or a host copy if it is on the device.
template <class T>
class OnHost {
 public:
  OnHost(T* array, PetscCount count) : data_(array) {
    if (count <= 0 || !is_on_device(array)) return;
    copy_ = fetch_array(device(), array, static_cast<std::size_t>(count));
    data_ = copy_.data();
  }

  T* data() const { return data_; }

 private:
  T* data_;
  std::vector<std::remove_const_t<T>> copy_;
};

// What a stock object remembers of its COO preallocation.
struct CooCount {
  static constexpr const char* kName = "GraftCooCount";
  static PetscCount& of(PetscObject object) { return attached<PetscCount>(object, kName); }
};

// Collective. A host copy of an array that may be anywhere. If any rank has an index of `end` or more, or a negative
// one that is not allowed, all refuse.
std::vector<PetscInt> fetch_indices(MPI_Comm comm, const PetscInt* array, PetscCount count, PetscInt end,
                                    bool negatives_allowed, const char* what);

// One call's values: this rank's, and those that others sent. Both are on the host, or both on the device.
struct Contributions {
  const Scalar* own = nullptr;
  Index own_count = 0;
  bool on_device = false;
  std::vector<Scalar> received;
  Buffer<Scalar> received_on_device;
};

// Sends contributions to the ranks that own their rows.
class CooRoutes {
 public:
  // Collective. A contribution with a negative row goes nowhere.
  CooRoutes(PetscLayout layout, const std::vector<PetscInt>& rows);

  Index own_count() const { return own_count_; }
  const std::vector<Index>& outgoing() const { return outgoing_; }

  // Collective. Appends the indices of the contributions that other ranks send.
  void append_received(std::vector<PetscInt>& indices) const;
  // Collective. Some ranks may give device memory and others host memory.
  Contributions gather(const PetscScalar* values) const;

 private:
  template <class T>
  std::vector<T> trade(const std::vector<T>& sent, MPI_Datatype type) const;

  // From each contribution that leaves to its place among those that its row's owner receives. Null on one rank.
  Handle<PetscSF, PetscSFDestroy> sf_;
  Index own_count_;
  Index received_count_ = 0;
  std::vector<Index> outgoing_;
  mutable Buffer<Index> outgoing_on_device_;
};

// The contributions to each entry of an array, in the order of their numbers.
class CooSums {
 public:
  // entry_of(contribution) is negative for one that is not summed here. Several threads call it, and it does not throw.
  CooSums(Index entries, Index own_count, std::size_t contributions, const std::function<Index(std::size_t)>& entry_of);

  Index entries() const { return entries_; }
  // Its pointers are to the side that the contributions are on, as `before` and `after` must be.
  SumContributions body(const Contributions& values, const Scalar* before, Scalar* after) const;

 private:
  Index entries_;
  std::vector<Index> start_, source_;  // empty if the contributions are the entries, in order
  mutable Buffer<Index> start_on_device_, source_on_device_;
};

}  // namespace graft
