// The columns of a host array, as standard vectors in the scope that is open. On the device they lie side by side, so
// that a dense product can take several at once.
#pragma once

#include "vec/scopes.hpp"

namespace graft {

// Its calls are collective. What has not been brought to the host by its end is lost.
class Columns : Immovable {
 public:
  Columns(PetscLayout layout, PetscScalar* array, PetscInt stride, PetscInt count);
  ~Columns();

  // Its cached norms are gone, as with an array that has just been placed.
  Vec operator[](PetscInt column);
  bool holds(Vec v) const { return std::count(vectors_.begin(), vectors_.end(), v) > 0; }
  // Takes the device's memory now, not at the first use. Not collective.
  void reserve();
  // Fails now if the device has no library for dense products. Not collective.
  void try_product();
  // Also while the scope is suspended.
  void bring_to_host(Intent intent);

  // Some that follow each other.
  struct Run {
    Columns& of;
    PetscInt first, count;
  };
  // A small matrix that all ranks have on the host.
  struct Small {
    PetscScalar* values;
    PetscInt stride;
  };

  // y = alpha*x*op(q) + beta*y. The two may overlap.
  static void combine(const Run& y, PetscScalar beta, PetscScalar alpha, const Run& x, const Small& q, Transpose of_q);
  // result = y'*x, with y conjugated.
  static void project(const Run& y, const Run& x, const Small& result);

 private:
  // Null on a rank that does not work on a device.
  Scalar* on_device(PetscInt first, PetscInt count, Intent intent);

  Group& group_;
  SharedScope* shared_;
  std::vector<OwnedVec> vectors_;
  Span all_;
  bool has_storage_ = false;
  Index rows_ = 0, stride_ = 0;  // on the device
};

}  // namespace graft
