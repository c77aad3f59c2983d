// -graft_keep_types: Graft's types in the options replace PETSc's defaults alone.
#include <petscdm.h>

#include <array>

#include "adopt/adopt.hpp"
#include "graft.h"
#include "mat/types.hpp"
#include "plugin/callers.hpp"
#include "plugin/redirect.hpp"
#include "plugin/runtime.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

// An option that names Graft's type.
class TypeOption {
 public:
  template <class Object>
  TypeOption(Object object, const char* name, const char* value) : name_(name), value_(value) {
    if (!options().keep_types || object == nullptr) return;
    if (header(object)->prefix != nullptr || header(object)->options != nullptr) return;
    std::array<char, 64> given{};
    check(PetscOptionsGetString(nullptr, nullptr, name, given.data(), given.size(), nullptr));
    applies_ = std::strcmp(given.data(), value) == 0;
  }
  ~TypeOption() {
    if (!hidden_) return;
    // Asking for it marks it as used.
    PetscBool given = PETSC_FALSE;
    (void)PetscOptionsSetValue(nullptr, name_, value_);
    (void)PetscOptionsHasName(nullptr, nullptr, name_, &given);
  }
  TypeOption(const TypeOption&) = delete;
  TypeOption& operator=(const TypeOption&) = delete;

  bool applies() const { return applies_; }
  // For the rest of the scope.
  void hide() {
    check(PetscOptionsClearValue(nullptr, name_));
    hidden_ = true;
  }

 private:
  const char* name_;
  const char* value_;
  bool applies_ = false;
  bool hidden_ = false;
};

bool is_aij(const std::string& type) { return type == MATAIJ || type == MATSEQAIJ || type == MATMPIAIJ; }

// A matrix with storage keeps its type too: its arrays may be the application's. Its solves are adopted.
PetscErrorCode MatSetFromOptions_Graft(Mat A) {
  return guarded([&] {
    TypeOption option(A, "-mat_type", MATAIJGRAFT);
    if (option.applies() && !has_type(A, "")) {
      // In place, which keeps what MatSetOption has set.
      if (A->preallocated == PETSC_FALSE) graft_in_place(A);
      option.hide();
    }
    check(original<MatSetFromOptions_Graft>(A));
  });
}

PetscErrorCode VecSetFromOptions_Graft(Vec v) {
  return guarded([&] {
    TypeOption option(v, "-vec_type", VECGRAFT);
    if (option.applies() && !has_type(v, "")) {
      // The application may use an array of its own at any time, and on some ranks only.
      const bool owns_array = is_standard(v) && parent_data(v).array == parent_data(v).array_allocated;
      if (!is_standard(v) || !everywhere(comm_of(v), owns_array)) option.hide();
    }
    check(original<VecSetFromOptions_Graft>(v));
  });
}

PetscErrorCode DMSetFromOptions_Graft(DM dm) {
  return guarded([&] {
    TypeOption matrices(dm, "-dm_mat_type", MATAIJGRAFT);
    TypeOption vectors(dm, "-dm_vec_type", VECGRAFT);
    const char* type = nullptr;
    if (matrices.applies()) check(DMGetMatType(dm, &type));
    if (type != nullptr && !is_aij(type)) matrices.hide();
    if (vectors.applies()) check(DMGetVecType(dm, &type));
    if (vectors.applies() && type != nullptr && std::strcmp(type, VECSTANDARD) != 0) vectors.hide();
    check(original<DMSetFromOptions_Graft>(dm));
  });
}

// Without Graft this would change nothing, so it must not drop the entries.
PetscErrorCode MatSetType_Graft(Mat A, MatType type) {
  const auto names = [&](const char* parent) {
    return std::strcmp(type, MATAIJ) == 0 || std::strcmp(type, parent) == 0;
  };
  const bool idle = options().keep_types && A != nullptr && type != nullptr && A->preallocated == PETSC_TRUE &&
                    ((is_sequential_graft(A) && names(MATSEQAIJ)) || (is_parallel_graft(A) && names(MATMPIAIJ))) &&
                    is_in_application(__builtin_return_address(0));
  return idle ? PETSC_SUCCESS : original<MatSetType_Graft>(A, type);
}

}  // namespace

void redirect_type_choices(const Options& options) {
  if (!options.keep_types) return;
  GRAFT_REDIRECT(MatSetFromOptions, MatSetFromOptions_Graft);
  GRAFT_REDIRECT(VecSetFromOptions, VecSetFromOptions_Graft);
  GRAFT_REDIRECT(DMSetFromOptions, DMSetFromOptions_Graft);
  GRAFT_REDIRECT(MatSetType, MatSetType_Graft);
}

}  // namespace graft
