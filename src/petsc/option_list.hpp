// A look at PETSc's options that does not count as a use of them.
#pragma once

#include <map>
#include <string>

#include "petsc/boundary.hpp"

namespace graft {

// Those with the object's prefix: their names without it and in lower case, and the first words of their values.
std::map<std::string, std::string> options_for(PetscObject object);

}  // namespace graft
