// The submatrices of a field split. The host has them too, and its values stay the truth. The device takes
// theirs from its copy of the whole, which saves their upload.
#pragma once

#include <functional>

#include "mat/state.hpp"
#include "petsc/guards.hpp"

namespace graft {

class Group;

// What MatCreateSubMatrix makes in its lifetime knows where it came from.
using NotingSubmatrices = Period<struct NotingSubmatricesTag>;

// Gives the values of a submatrix, for its pattern on the device.
using Extraction = std::function<SharedValues(const CsrPattern&)>;

// These are empty unless the matrix is a part of a Frame's operator, and neither has changed since. The first takes a
// sequential one. The second is collective, takes the parallel one, its diagonal block or null, and is of use on a
// leader.
Extraction extraction_of(Mat A);
Extraction extraction_of(Group& group, Mat A);

// Collective. The same for the sequential matrices that the ranks factor or sweep. It also serves the diagonal blocks
// of any matrix that the group has multiplied.
Extraction extraction_of_blocks(Group& group, const std::vector<Mat>& blocks);

void redirect_submatrices();

}  // namespace graft
