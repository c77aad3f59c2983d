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

}  // namespace graft
