// C++ objects that live as long as a PETSc object, under a name.
#pragma once

#include <memory>

#include "petsc/boundary.hpp"

namespace graft {

template <class T>
T& attach(PetscObject holder, const char* name, std::unique_ptr<T> object) {
  Handle<PetscContainer, PetscContainerDestroy> container;
  check(PetscContainerCreate(PETSC_COMM_SELF, container.out()));
  check(compat::give_to_container(container, object.get()));
  T& attached = *object.release();
  check(PetscObjectCompose(holder, name, header(static_cast<PetscContainer>(container))));
  return attached;
}

// Null if there is none.
template <class T>
T* attachment(PetscObject holder, const char* name) {
  PetscObject container = nullptr;
  void* object = nullptr;
  check(PetscObjectQuery(holder, name, &container));
  if (container != nullptr) check(PetscContainerGetPointer(reinterpret_cast<PetscContainer>(container), &object));
  return static_cast<T*>(object);
}

// Makes it on first use.
template <class T>
T& attached(PetscObject holder, const char* name) {
  T* known = attachment<T>(holder, name);
  return known != nullptr ? *known : attach(holder, name, std::make_unique<T>());
}

// Gives a pointer that tells whether the object still exists. `self` is kept in one of its attachments.
template <class Object>
std::weak_ptr<Object> watch(std::shared_ptr<Object>& self, Object object) {
  // MatHeaderMerge moves attachments to another matrix.
  if (!self || *self != object) self = std::make_shared<Object>(object);
  return self;
}

// Gives null if it has been destroyed.
template <class Object>
Object if_alive(const std::weak_ptr<Object>& watched) {
  const std::shared_ptr<Object> self = watched.lock();
  return self ? *self : nullptr;
}

}  // namespace graft
