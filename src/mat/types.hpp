// The matrix types seqaijgraft and mpiaijgraft: subclasses of AIJ, whose host values stay the truth.
#pragma once

#include <functional>

#include "mat/aliases.hpp"

namespace graft {

void register_matrices();

bool is_sequential_graft(Mat A);
bool is_parallel_graft(Mat A);

// Stock AIJ's operations for a matrix of Graft's type.
const _MatOps& parent_ops(Mat A);

// Changes a seqaij or mpiaij matrix in place; leaves any other as it is.
void graft_in_place(Mat A);

// Preallocates a sequential matrix whose rows start at `starts`, and lets write(columns, values) fill AIJ's own arrays.
// It is still to be assembled.
void fill_in_place(Mat A, std::vector<PetscInt> starts, const std::function<void(HostIndex*, Scalar*)>& write);

// The parts of the types' tables of operations.
void install_sequential_products(_MatOps& ops);
void install_parallel_products(_MatOps& ops);
void install_transpose(_MatOps& ops);
void install_sor(_MatOps& ops, bool parallel);

// Stock AIJ's composed function of that name, for a matrix of Graft's type.
void (*parent_function(Mat A, const std::string& name))();

// What takes the place of AIJ's composed functions, and its operations, on a device with its own memory.
void install_matrix_products(_MatOps& ops, std::vector<NamedFunction>& functions);
void install_dense_products(std::vector<NamedFunction>& functions);
void install_coo(std::vector<NamedFunction>& functions);

// What those have no entry for.
void redirect_coo();
void redirect_value_changes();
void redirect_null_spaces();
void redirect_type_tests();

PetscErrorCode MatSetFromOptions_AIJGraft(Mat A, compat::OptionItems PetscOptionsObject);
PetscErrorCode MatView_AIJGraft(Mat A, PetscViewer viewer);

}  // namespace graft
