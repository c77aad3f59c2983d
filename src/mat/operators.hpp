// Operators that PETSc composes of other matrices: nests, transposes, normal equations, sums and products, Schur
// complements, MAIJ and MatIS. Their products are calls of their parts', and so go where those do.
#pragma once

#include <vector>

#include "petsc/boundary.hpp"

namespace graft {

// Of such a type, whatever operations the program has replaced.
bool is_composed(Mat A);
// None unless it is composed. Those of a MatIS are a rank's own.
std::vector<Mat> parts_of(Mat A);
// Itself and its parts, and theirs; nothing for null.
std::vector<Mat> all_matrices_in(Mat A);
// Those among them that are not composed.
std::vector<Mat> leaves_of(Mat A);

// Of one that is composed or not.
bool has_named_part(Mat A);
bool is_named_throughout(Mat A);

// Whether its own product is the program's code, or has no device form. It may differ between ranks.
bool multiplies_on_host(Mat A);

// Gives a matrix and all its parts operations that turn to the device, if they were made without. It takes null.
void make_operator_adoptable(Mat A);

// Gives the types whose products need it operations that turn to the device. MAIJ gets its own after its type is set.
void register_composed_operators();
void make_maij_adoptable(Mat A);
void make_nest_matrix_adoptable(Mat A);
void make_unassembled_adoptable(Mat A);

}  // namespace graft
