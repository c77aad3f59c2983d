// Where PETSc's C meets Graft's C++: error codes on one side, exceptions on the other.
#pragma once

#include <algorithm>
#include <exception>
#include <utility>

#include "backend/error.hpp"
#include "backend/scalar.hpp"
#include "device/eviction.hpp"
#include "petsc/guards.hpp"
#include "petsc/petsc_compat.hpp"

namespace graft {

// The one T of the process. It is never destroyed, since PetscFinalize may run from an exit handler, after statics.
template <class T>
T& lasting() {
  static T* const instance = new T();
  return *instance;
}

struct Place {
  const char* function;
  const char* file;
  int line;

  static Place of_caller(const char* function = __builtin_FUNCTION(), const char* file = __builtin_FILE(),
                         int line = __builtin_LINE()) {
    return {function, file, line};
  }
};

// An error that PETSc has raised already.
struct PetscFailure : std::exception {
  explicit PetscFailure(PetscErrorCode code) : code(code) {}
  PetscErrorCode code;
};

inline void check(PetscErrorCode code) {
  if (code != PETSC_SUCCESS) throw PetscFailure(code);
}

void check_mpi(int status, const char* action);

// Raises the exception being handled as a PETSc error.
PetscErrorCode raise_current(const Place& place) noexcept;

// The body of every function that PETSc or an application calls.
template <class Body>
PetscErrorCode guarded(Body body, const Place& place = Place::of_caller()) noexcept {
  const Visit visit;
  try {
    body();
    return PETSC_SUCCESS;
  } catch (...) {
    return raise_current(place);
  }
}

template <class Object>
PetscObject header(Object object) {
  return reinterpret_cast<PetscObject>(object);
}

template <class Object>
MPI_Comm comm_of(Object object) {
  return header(object)->comm;
}

int size_of(MPI_Comm comm);
int rank_in(MPI_Comm comm);
// In the same order, as with a duplicate.
bool have_same_ranks(MPI_Comm a, MPI_Comm b);
// Whether all the ranks of `part` are in `whole`.
bool is_within(MPI_Comm part, MPI_Comm whole);
// Collective: whether the condition holds on every rank.
bool all_ranks(MPI_Comm comm, bool condition);
inline bool any_rank(MPI_Comm comm, bool condition) { return !all_ranks(comm, !condition); }

// Collective. Gives every rank the root's text.
void broadcast(MPI_Comm comm, int root, std::string& text);

// Owns one reference to a PETSc object.
template <class Object, PetscErrorCode (*Destroy)(Object*)>
class Handle {
 public:
  Handle() = default;
  ~Handle() { (void)Destroy(&object_); }
  Handle(Handle&& other) noexcept : object_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  operator Object() const { return object_; }
  Object* out() { return &object_; }
  Object release() { return std::exchange(object_, nullptr); }

 private:
  Object object_ = nullptr;
};

using OwnedVec = Handle<Vec, VecDestroy>;
using OwnedMat = Handle<Mat, MatDestroy>;

// Another reference to an object.
template <auto Destroy, class Object>
Handle<Object, Destroy> referenced(Object object) {
  Handle<Object, Destroy> handle;
  check(PetscObjectReference(header(object)));
  *handle.out() = object;
  return handle;
}

// Frees a communicator, unless MPI has ended by then.
class OwnedComm {
 public:
  OwnedComm() = default;
  ~OwnedComm() {
    int ended = 0;
    if (comm_ != MPI_COMM_NULL && MPI_Finalized(&ended) == MPI_SUCCESS && ended == 0) MPI_Comm_free(&comm_);
  }
  OwnedComm(OwnedComm&& other) noexcept : comm_(std::exchange(other.comm_, MPI_COMM_NULL)) {}
  OwnedComm& operator=(OwnedComm&& other) noexcept {
    std::swap(comm_, other.comm_);
    return *this;
  }

  operator MPI_Comm() const { return comm_; }
  MPI_Comm* out() { return &comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

// These are collective. The second gives a vector the block size of the `model`, and the third no type if that is null.
void assemble(Mat A);
OwnedVec sequential_vector(PetscInt size, Vec model, VecType type);
OwnedVec vector_over(PetscLayout layout, VecType type);

inline int owner_of(PetscLayout layout, PetscInt index) {
  return static_cast<int>(std::upper_bound(layout->range, layout->range + size_of(layout->comm), index) -
                          layout->range - 1);
}

// Gives the function that is composed with an object under that name, or null.
template <class Function = void (*)()>
Function composed(PetscObject object, const char* name) {
  Function function = nullptr;
  check(PetscObjectQueryFunction(object, name, &function));
  return function;
}

// Refuses a count that a device's 32-bit indices cannot hold.
Index to_index(PetscInt count, const char* what);

static_assert(sizeof(Scalar) == sizeof(PetscScalar) && sizeof(HostIndex) == sizeof(PetscInt));

inline Scalar* scalars(PetscScalar* array) { return reinterpret_cast<Scalar*>(array); }
inline const Scalar* scalars(const PetscScalar* array) { return reinterpret_cast<const Scalar*>(array); }
inline PetscScalar* petsc_scalars(Scalar* array) { return reinterpret_cast<PetscScalar*>(array); }
inline const HostIndex* indices(const PetscInt* array) { return reinterpret_cast<const HostIndex*>(array); }

#if GRAFT_COMPLEX
inline Scalar to_scalar(PetscScalar value) { return {PetscRealPart(value), PetscImaginaryPart(value)}; }
inline PetscScalar to_petsc(Scalar value) { return {value.re, value.im}; }
#else
inline Scalar to_scalar(PetscScalar value) { return value; }
inline PetscScalar to_petsc(Scalar value) { return value; }
#endif

}  // namespace graft
