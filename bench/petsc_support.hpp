// PETSc's errors as exceptions, its objects with owners, and its options as values.
#pragma once

#include <petscksp.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace bench {

// A template because PETSc's releases differ on whether the cause is const.
template <class Text>
std::string error_cause(PetscErrorCode (*message)(PetscErrorCode, const char**, Text*), PetscErrorCode code) {
  Text cause = nullptr;
  (void)message(code, nullptr, &cause);
  return cause != nullptr ? cause : "";
}

inline void check(PetscErrorCode code) {
  if (code == 0) return;
  throw std::runtime_error("PETSc error " + std::to_string(code) + ": " + error_cause(PetscErrorMessage, code));
}

struct Destroy {
  void operator()(Vec x) const { (void)VecDestroy(&x); }
  void operator()(Mat matrix) const { (void)MatDestroy(&matrix); }
  void operator()(KSP ksp) const { (void)KSPDestroy(&ksp); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

inline std::string text_option(const char* name, const std::string& fallback = "") {
  std::array<char, PETSC_MAX_PATH_LEN> value{};
  PetscBool given = PETSC_FALSE;
  check(PetscOptionsGetString(nullptr, nullptr, name, value.data(), value.size(), &given));
  return given == PETSC_TRUE ? value.data() : fallback;
}

inline PetscInt integer_option(const char* name, PetscInt fallback) {
  check(PetscOptionsGetInt(nullptr, nullptr, name, &fallback, nullptr));
  return fallback;
}

inline int rank_count() {
  int ranks = 1;
  MPI_Comm_size(PETSC_COMM_WORLD, &ranks);
  return ranks;
}

inline bool is_first_rank() {
  int rank = 0;
  MPI_Comm_rank(PETSC_COMM_WORLD, &rank);
  return rank == 0;
}

inline double over_ranks(MPI_Op operation, double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, PETSC_COMM_WORLD);
  return value;
}

}  // namespace bench
