// Pivots are chosen within a tile, so a row with a weak diagonal, such as a constraint's, must come where it has gained
// a pivot: no earlier than a strong neighbour that serves no other weak row, or beside another weak row that it is
// coupled with. See Duff and Pralet, "Strategies for scaling and pivoting for sparse symmetric indefinite problems"
// (2005).
#pragma once

#include "direct/ordering/dissection.hpp"
#include "direct/scaled_matrix.hpp"

namespace graft::direct {

// A flag for each row; or nothing if no row is weak.
std::vector<Index> find_weak_rows(Device& device, const ScaledMatrix& matrix);

// Moves unknowns up to ancestors of their nodes where they must wait, and returns the precedence that Fronts takes.
std::vector<Index> delay_weak_rows(Device& device, const ScaledMatrix& matrix, const SymmetricPattern& pattern,
                                   const std::vector<Index>& is_weak, Dissection& dissection);

}  // namespace graft::direct
