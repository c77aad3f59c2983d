// The names that a PETSc object bears.
#pragma once

#include <cstring>

#include "petsc/boundary.hpp"

namespace graft {

// Empty if the type is not set.
template <class Object>
const char* type_name(Object object) {
  return header(object)->type_name != nullptr ? header(object)->type_name : "";
}

// That of its options; empty if it has none.
template <class Object>
const char* prefix_of(Object object) {
  return header(object)->prefix != nullptr ? header(object)->prefix : "";
}

template <class Object>
bool has_type(Object object, const char* name) {
  return std::strcmp(type_name(object), name) == 0;
}

}  // namespace graft
