// One PETSc call's access to its vectors on the device, whatever their types.
#pragma once

#include <list>

#include "petsc/arrays.hpp"
#include "vec/device_scope.hpp"

namespace graft {

// Take the inputs before an output that is overwritten: from then on its old values count as gone.
class Call : Immovable {
 public:
  explicit Call(const char* name) : name_(name) {}

  const char* name() const { return name_; }

  // Says, before anything can fail, that the call changes the vector. All ranks then drop its cached norms together.
  void will_write(Vec v) {
    touches_named_ = touches_named_ || is_named(v);
    check(PetscObjectStateIncrease(header(v)));
  }
  // Does a part of the call's work, and returns false if a group has taken its failure.
  template <class Work>
  bool attempt(Work work) {
    return unless_failed(work, touches_named_);
  }

  // Throws unless the vector's local size is `size`. One that is not on_device() is staged through the device, and
  // counted. The result is good until the next use of this object.
  const Span& span(Vec v, PetscInt size, Intent intent);

  // For an Operation or a Reduction.
  const Scalar* read(Vec v, PetscInt size) { return span(v, size, Intent::read).operand(Intent::read); }
  Scalar* write(Vec v, PetscInt size, Intent intent = Intent::write) { return span(v, size, intent).operand(intent); }
  // For any other kernel or copy.
  Scalar* direct(Vec v, PetscInt size, Intent intent) { return span(v, size, intent).device(intent); }

  // Once the work is given: brings results to where the host expects them at once.
  void finish();

 private:
  struct Foreign {
    Foreign(Vec v, Intent intent)
        : vector(v), written(intent != Intent::read), array(v, written ? Intent::update : intent) {}
    Vec vector;
    bool written;
    HostArray<Vec> array;
    Span span;
  };

  const Span& stage(Vec v, Intent intent);

  const char* name_;
  bool touches_named_ = false;
  std::array<Mirror*, 2> written_{};
  std::list<Foreign> foreign_;
};

// The body of a PETSc callback that works on the device.
template <class Body>
PetscErrorCode device_call(const char* name, Body body, const Place& place = Place::of_caller()) {
  return guarded(
      [&] {
        Call call(name);
        call.attempt([&] {
          body(call);
          call.finish();
        });
      },
      place);
}

}  // namespace graft
