// One of Graft's matrix types as a subclass of one of PETSc's.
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

struct Subclass {
  using Functions = std::vector<NamedFunction>;

  // These two turn a matrix of the parent's type into one of this, and back. They change just the operations in which
  // the two differ, so that what inodes, a DM or the application have set stays.
  void enter(Mat A) const;
  void leave(Mat A) const;
  void destroy(Mat A) const;
  // Calls the parent's composed function of that name.
  template <class... Arguments>
  void call_parent(const char* function, Mat A, Arguments... arguments) const {
    const auto found = parent_function(function);
    if (found == nullptr)
      throw Error(Cause::unsupported, std::string("this PETSc's ") + parent + " has no " + function);
    check(reinterpret_cast<PetscErrorCode (*)(Mat, Arguments...)>(found)(A, arguments...));
  }
  void (*parent_function(std::string_view function) const)();

  const char* name;
  const char* parent;
  bool parallel;
  // These are learned from a stock matrix, on first use. The lists are never destroyed, like all that is lasting().
  _MatOps parent_ops{}, ops{};
  Functions& parent_functions = *new Functions();
  Functions& functions = *new Functions();
  bool learned = false;
};

// PETSc finds conversions and products by exact type name.
// From the functions composed with `holder`: those named for `parent`, under each name with `subclass` in its place.
std::vector<NamedFunction> aliases_from(Mat holder, const std::string& parent, const std::string& subclass);

// Lets Graft's types find the products that other types keep for AIJ.
void redirect_product_queries();

}  // namespace graft
