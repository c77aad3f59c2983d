// Seeded random numbers, layouts, vector pairs, and comparison with stock PETSc.
#pragma once

#include "support.hpp"

namespace test {

using Scalars = std::vector<PetscScalar>;
using Indices = std::vector<PetscInt>;
using VecPair = Pair<OwnedVec>;

constexpr PetscReal not_a_number = std::numeric_limits<PetscReal>::quiet_NaN();
constexpr PetscReal infinity = std::numeric_limits<PetscReal>::infinity();
constexpr bool complex_scalars = sizeof(PetscScalar) != sizeof(PetscReal);
constexpr PetscInt64 scalar_bytes = sizeof(PetscScalar);
// A debugging PETSc refuses vectors of two types in one call before Graft sees them.
constexpr bool types_may_mix = PetscDefined(USE_DEBUG) == 0;

// A real PETSc drops the imaginary part.
PetscScalar scalar(double real, double imaginary = 0);

// Gives the same numbers on every rank and platform. `-test_seed N` varies them all.
class Random {
 public:
  explicit Random(std::uint64_t seed);

  // A stream that depends on this one's position and the key alone.
  [[nodiscard]] Random keyed(PetscInt first, PetscInt second) const;
  PetscInt below(PetscInt bound);
  double real();               // in (-1, 1)
  PetscScalar value();         // each part in (-1, 1)
  PetscScalar whole_number();  // each part one of -2, ..., 2
  template <class T>
  const T& pick(const std::vector<T>& choices) {
    return choices[below(static_cast<PetscInt>(choices.size()))];
  }

 private:
  std::uint64_t next();
  std::uint64_t state_;
};

enum class Split {
  even,
  uneven,  // shares grow with the rank
  gap,     // rank 1 has nothing
  serial,  // each rank has it all, on PETSC_COMM_SELF
};

// How `size` entries, in whole blocks, are shared among the ranks.
struct Layout {
  explicit Layout(PetscInt size, Split split = Split::uneven, PetscInt block = 1);
  [[nodiscard]] bool owns(PetscInt i) const { return begin <= i && i < end; }
  [[nodiscard]] PetscInt local() const { return end - begin; }

  MPI_Comm comm;
  PetscInt size;
  PetscInt block;
  PetscInt begin = 0;
  PetscInt end = 0;
};

OwnedVec make_vec(const Layout& layout, VecType type);
// Random values, written on the host. `type` is that of the Graft side.
VecPair make_vecs(const Layout& layout, Random& random, VecType type = VECGRAFT);
VecPair duplicate(const VecPair& v);
// The handles of `pairs`, for VecMDot and its like; give BOTH the result's address.
Pair<std::vector<Vec>> handles(const std::vector<const VecPair*>& pairs);
OwnedIS make_is(MPI_Comm comm, const Indices& indices);

// These write on the host. Indices are global, and each rank writes what it owns.
void fill(Vec v, const std::function<PetscScalar(PetscInt)>& entry);
void fill(const VecPair& v, const std::function<PetscScalar(PetscInt)>& entry);
void fill(const VecPair& v, PetscScalar value);
void randomize(const VecPair& v, Random& random);
void set_entry(const VecPair& v, PetscInt i, PetscScalar value);

// Keeps the (finite) values, but leaves the only valid copy on the device.
void move_to_device(const VecPair& v);

Scalars local_values(Vec v);
bool all_finite(const Scalars& values);

// Whether Graft's result is stock's, but for the rounding of a sum of `terms` terms of size about 1.
// NaN and Inf must stand in the same places. With terms = `exactly`, the values must be equal.
constexpr PetscInt exactly = -1;
Verdict agree(const Scalars& graft, const Scalars& stock, PetscInt terms = 1);
Verdict agree(const Pair<Scalars>& values, PetscInt terms = 1);
Verdict agree(const VecPair& v, PetscInt terms = 1);
template <class Number>
Verdict agree(const Pair<Number>& number, PetscInt terms = 1) {
  return agree(Scalars{number.graft}, Scalars{number.stock}, terms);
}

}  // namespace test
