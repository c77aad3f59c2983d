// Graft's matrices: AIJ, whose host values stay the truth, with some of its operations on the device. One is *named* if
// it has the type seqaijgraft or mpiaijgraft. A stock one is *adopted* while it is in a DeviceScope, and so is a BAIJ
// or SBAIJ matrix.
#pragma once

#include <functional>

#include "mat/subclass.hpp"

namespace graft {

struct Blocks;
struct MatHalo;

void register_matrices();
// From now on, it is told of each new matrix that can be adopted, which may have its sizes by then.
void watch_new_matrices(void (*watcher)(Mat));
void announce_new_matrix(Mat A);

bool is_named(Mat A);
// Whether the host may do a step with this matrix in the device's place. A broken device is an error for a named one.
inline bool host_makes_up_for(const Error& failure, Mat A) {
  return failure.has_remedy_on_host() && !(failure.cause() == Cause::device && is_named(A));
}
// Of exactly the type seqaij or mpiaij.
bool is_stock_aij(Mat A);

// That, or a block matrix.
bool is_adoptable(Mat A);
// Whether its type's name is that of one with two blocks a rank, even on one rank.
bool is_parallel(Mat A);

// Named or adopted. The first two hold for AIJ alone.
bool is_sequential_graft(Mat A);
bool is_parallel_graft(Mat A);
bool works_on_device(Mat A);
// Whether it is a stock matrix in a scope that rests, whose products with vectors are then the host's.
bool multiplies_at_rest(Mat A);

// Stock AIJ's operations, and Graft's.
const Subclass& aij_subclass(bool parallel);
inline const _MatOps& parent_ops(bool parallel) { return aij_subclass(parallel).parent_ops; }
const _MatOps& device_ops(bool parallel);
inline const _MatOps& parent_ops(Mat A) { return parent_ops(is_parallel_graft(A)); }

// For one of Graft's operations that is under way, what PETSc would have done.
const _MatOps& stock_ops(Mat A);

// Names a seqaij or mpiaij matrix, in place; leaves any other as it is.
void graft_in_place(Mat A);

// Gives a stock matrix operations that turn to the device inside a DeviceScope, or takes them away from an AIJ matrix.
// Those that the application has replaced stay.
void make_adoptable(Mat A);
void make_unadoptable(Mat A);
void make_block_matrix_adoptable(Mat A);

// Whether the application may have the address of a sequential matrix's arrays.
bool is_exposed(Mat A);

// Preallocates a sequential matrix whose rows start at `starts`, and lets write(columns, values) fill AIJ's own arrays.
// It is still to be assembled.
void fill_in_place(Mat A, std::vector<PetscInt> starts, const std::function<void(HostIndex*, Scalar*)>& write);

// The parts of the types' tables of operations.
void install_sequential_products(_MatOps& ops);
void install_parallel_products(_MatOps& ops);
void install_transpose(_MatOps& ops);
void install_sor(_MatOps& ops, bool parallel);

// Collective. For the products of a parallel matrix with these blocks.
MatHalo& current_halo(Mat A, const Blocks& blocks);

// Calls stock AIJ's composed function of that name, for a matrix of the same kind as `like`.
template <class... Arguments>
void call_aij(Mat like, const char* name, Arguments... arguments) {
  aij_subclass(is_parallel(like)).call_parent(name, arguments...);
}

// What takes the place of AIJ's composed functions, and its operations, on a device with its own memory.
void install_matrix_products(_MatOps& ops, std::vector<NamedFunction>& functions);
void install_products_with_stock_dense(std::vector<NamedFunction>& functions);
void install_coo(std::vector<NamedFunction>& functions);

// Lets a stock AIJ matrix take COO arrays that are on the device.
void accept_device_coo(Mat A);

// The solver type graft, device factors for adopted matrices, and what their names say.
void register_factors();
void register_direct_factors();
void register_adoptable_factors();
void register_block_matrices();
void register_ordering();
void register_dense_matrices();

// What those have no entry for.
void redirect_coo();
void redirect_exposure();
void redirect_value_changes();
void redirect_null_spaces();
void redirect_type_tests();

PetscErrorCode MatRetrieveValues_Watched(Mat A);
PetscErrorCode MatSetFromOptions_AIJGraft(Mat A, compat::OptionItems PetscOptionsObject);
PetscErrorCode MatView_AIJGraft(Mat A, PetscViewer viewer);

// Y += alpha*X in place, on several threads, for two assembled sequential AIJ matrices. False, with nothing done,
// unless they have the same sizes and Y has all of X's entries.
bool add_if_subset(Mat Y, PetscScalar alpha, Mat X);

}  // namespace graft
