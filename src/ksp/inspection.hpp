// What a solver is made of: whether its parts have device forms, and whether the application's code may run in it.
// Nothing here is collective.
#pragma once

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "petsc/type_name.hpp"

namespace graft {

inline bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

template <class Object>
bool has_type_among(Object object, std::initializer_list<std::string_view> names) {
  return is_among(type_name(object), names);
}

// These give what keeps a preconditioner from the device, or nothing. The first looks at its type alone, and so gives
// the same on all ranks; the second looks at its inner solvers and at what it has set up too.
std::string against_type_of(PC pc);
std::string against_preconditioner(PC pc);

// While it iterates, apart from in its inner solvers; and during its preconditioner's set-up.
bool may_run_application(KSP ksp);
bool may_run_application_in_set_up(PC pc);

// For a new method: notices callbacks that it would keep where they cannot be seen.
void watch_callbacks(KSP ksp);

}  // namespace graft
