// The names that a PETSc object bears.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>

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

inline bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

template <class Object>
bool has_type_among(Object object, std::initializer_list<std::string_view> names) {
  return is_among(type_name(object), names);
}

// Shows an object under another name, until the result's end.
template <class Object>
ScopedValue<char*> shown_as(Object object, const char* name) {
  return {header(object)->type_name, const_cast<char*>(name)};
}

}  // namespace graft
