// The matrix types seqaijgraft and mpiaijgraft: subclasses of AIJ, whose host values stay the truth.
#pragma once

#include "plugin/boundary.hpp"

namespace graft {

void register_matrices();

bool is_sequential_graft(Mat A);
bool is_parallel_graft(Mat A);

// Stock AIJ's operations for a matrix of Graft's type.
const _MatOps& parent_ops(Mat A);

// Changes a seqaij or mpiaij matrix in place; leaves any other as it is.
void graft_in_place(Mat A);

// The parts of the types' tables of operations.
void install_sequential_products(_MatOps& ops);
void install_parallel_products(_MatOps& ops);

PetscErrorCode MatSetFromOptions_AIJGraft(Mat A, compat::OptionItems PetscOptionsObject);
PetscErrorCode MatView_AIJGraft(Mat A, PetscViewer viewer);

}  // namespace graft
