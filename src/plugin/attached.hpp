// State of Graft's that lives and dies with a PETSc object.
#pragma once

#include "plugin/boundary.hpp"

namespace graft {

// Null if there is none.
template <class T, class Object>
T* find_attached(Object object, const char* key) {
  PetscObject found = nullptr;
  void* pointer = nullptr;
  check(PetscObjectQuery(header(object), key, &found));
  if (found != nullptr) check(PetscContainerGetPointer(reinterpret_cast<PetscContainer>(found), &pointer));
  return static_cast<T*>(pointer);
}

// Makes it on first use.
template <class T, class Object>
T& attached(Object object, const char* key) {
  if (T* known = find_attached<T>(object, key)) return *known;
  Handle<PetscContainer, PetscContainerDestroy> container;
  check(PetscContainerCreate(PETSC_COMM_SELF, container.out()));
  check(compat::give_to_container(container, new T()));
  check(PetscObjectCompose(header(object), key, header(*container.out())));
  return *find_attached<T>(object, key);
}

}  // namespace graft
