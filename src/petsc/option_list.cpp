// A look at PETSc's options that does not count as a use of them.
#include "petsc/option_reader.hpp"

#include <strings.h>

#include <sstream>

#include "petsc/type_name.hpp"

namespace graft {

std::map<std::string, std::string> options_for(PetscObject object) {
  char* all = nullptr;
  check(PetscOptionsGetAll(object->options, &all));
  std::istringstream words(all);
  check(PetscFree(all));
  const std::string start = std::string("-") + prefix_of(object);
  std::map<std::string, std::string> found;
  std::string* value = nullptr;
  for (std::string word; words >> word;) {
    PetscBool is_name = PETSC_FALSE;
    check(PetscOptionsValidKey(word.c_str(), &is_name));
    if (is_name == PETSC_FALSE && value != nullptr) *value = word;
    value = nullptr;
    if (is_name == PETSC_FALSE || strncasecmp(word.c_str(), start.c_str(), start.size()) != 0) continue;
    check(PetscStrtolower(word.data()));
    value = &found[word.substr(start.size())];
  }
  return found;
}

}  // namespace graft
