// PETSc finds conversions and products by exact type name. These give a subclass its parent's.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "petsc/boundary.hpp"

namespace graft {

struct NamedFunction {
  std::string name;
  void (*function)();
};

template <class Function>
NamedFunction named(const std::string& name, Function* function) {
  return {name, reinterpret_cast<void (*)()>(function)};
}

std::vector<NamedFunction> functions_of(Mat holder);

// Null if there is none of that name.
void (*find_function(const std::vector<NamedFunction>& functions, std::string_view name))();

// Changes just the operations in which two tables differ, so that what inodes, a DM or the application have set stays.
void swap_operations(_MatOps& ops, const _MatOps& from, const _MatOps& to);

// From the functions composed with `holder`: those named for `parent`, under each name with `subclass` in its place.
std::vector<NamedFunction> aliases_from(Mat holder, const std::string& parent, const std::string& subclass);

// Lets Graft's types find the products that other types keep for AIJ.
void redirect_product_queries();

}  // namespace graft
