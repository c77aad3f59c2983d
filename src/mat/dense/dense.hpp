// Graft's dense matrices: PETSc's, with their values in a Mirror. A parallel one is PETSc's over a sequential one of
// Graft's.
//
// In parallel, a product with a vector moves one with an entry for each column; At*B moves its result, and other dense
// products all of B. An array that the program supplies gets the results at the next MatDenseGetArray, at
// MatDenseResetArray and at MatDestroy. What lies between its columns is never written.
#pragma once

#include <optional>

#include "device/mirror.hpp"
#include "mat/subclass.hpp"
#include "petsc/arrays.hpp"
#include "petsc/runtime.hpp"

namespace graft {

// The values of a sequential matrix. The parent always has the address of the host side.
struct DenseStorage {
  enum class Owner {
    mirror,
    parent,
    caller,  // or may be, and so gets the current values when the matrix lets go of the array
    other_matrix,
  };

  Owner owner = Owner::caller;
  std::optional<Span> span;  // made over the parent's array on first use
};

struct DenseState {
  DenseStorage storage;
  std::optional<DenseStorage> unplaced;

  // What is lent is noted in the sequential matrix, also for a parallel one.
  bool lends_column = false;
  std::optional<PetscObjectState> lends_submatrix;  // that one's state at the time

  OwnedVec column;
  OwnedMat submatrix, diagonal_block;
};

bool is_dense_graft(Mat A);
// Graft's or stock.
bool is_dense(Mat A);
inline DenseState& dense_state(Mat A) { return *static_cast<DenseState*>(A->spptr); }

// The sequential matrix with this rank's rows of any dense one. PETSc recreates that of Graft's as a stock one at
// times; here it gets the type back.
Mat local_rows(Mat A);

// With A's layouts, and not yet preallocated.
OwnedMat create_like(Mat A, MatType type);

// What the stock type has in place of Graft's.
const _MatOps& dense_parent_ops(bool parallel);
const Subclass& dense_subclass(Mat A);

template <class... Arguments>
void call_dense_parent(const char* name, Mat A, Arguments... arguments) {
  dense_subclass(A).call_parent(name, A, arguments...);
}

// These take a sequential matrix of Graft's.
DenseShape shape_of(Mat A);
// From its first entry to its last.
Span span_of_values(Mat A);
PetscScalar* host_array_of(Mat A);
// For code that uses the parent's array unannounced, now or just before.
void use_on_host(Mat A, Intent intent);
// Before the matrix lets go of its array.
void hand_back(Mat A);
// The same, for one that is to be a stock matrix.
void leave_values_to_parent(Mat A);
void require_nothing_lent(Mat A);

// This rank's rows of any dense matrix, on the device. Those of a stock one are staged there.
class DenseAccess : Immovable {
 public:
  // Take the inputs before an output that is overwritten.
  DenseAccess(Mat A, Intent intent);

  const DenseShape& shape() const { return shape_; }
  Index ld() const { return shape_.ld; }
  Scalar* column(Index j = 0) const { return data_ == nullptr ? nullptr : data_ + std::int64_t{j} * shape_.ld; }

  // For an output, once the work is given.
  void finish();

 private:
  DenseShape shape_{};
  std::optional<HostArray<Mat>> staged_;
  Span span_;
  Scalar* data_ = nullptr;
};

// Between any two dense matrices with the same rows.
void copy_dense(Mat from, Mat to);

// The parts of the types' tables of operations, and of their composed functions.
void install_dense_storage(std::vector<NamedFunction>& functions, bool parallel);
void install_dense_views(_MatOps& ops, std::vector<NamedFunction>& functions, bool parallel);
void install_dense_host_operations(_MatOps& ops, std::vector<NamedFunction>& functions, bool parallel);
void install_dense_arithmetic(_MatOps& ops, bool parallel);
void install_dense_products(_MatOps& ops, std::vector<NamedFunction>& functions);

// Y = op(A)*X, for AIJ A. Collective.
void multiply_sparse(Mat A, bool transposed, Mat X, Mat Y);

// The phases of a product with a dense result.
PetscErrorCode MatProductSymbolic_DenseGraft(Mat C);
PetscErrorCode MatProductNumeric_DenseGraft(Mat C);

}  // namespace graft
