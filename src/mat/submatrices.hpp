// The submatrices of a field split. PETSc extracts them on the host, whose values stay the truth. The device takes
// theirs from its copy of the whole, which saves their upload.
#pragma once

#include <functional>

#include "mat/state.hpp"
#include "petsc/guards.hpp"

namespace graft {

class SharedScope;

// What MatCreateSubMatrix makes in its lifetime knows where it came from.
using NotingSubmatrices = Period<struct NotingSubmatricesTag>;

// Says, for its lifetime, that a matrix is on the device in any case.
class MultipliedOperator : Immovable {
 public:
  explicit MultipliedOperator(Mat A) : matrix_(referenced<MatDestroy>(A)), outer_(std::exchange(innermost_, this)) {}
  ~MultipliedOperator() { innermost_ = outer_; }

  // Or null.
  static Mat with_id(PetscObjectId id);

 private:
  static inline MultipliedOperator* innermost_ = nullptr;

  Handle<Mat, MatDestroy> matrix_;
  MultipliedOperator* outer_;
};

// Gives the values of a submatrix, for its pattern on the device.
using Extraction = std::function<SharedValues(const CsrPattern&)>;

// These are empty unless the matrix is a part of such an operator, and neither has changed since. The first takes a
// sequential one. The second is collective, takes the parallel one, its diagonal block or null, and is of use on a
// leader.
Extraction extraction_of(Mat A);
Extraction extraction_of(SharedScope& scope, Mat A);

void redirect_submatrices();

}  // namespace graft
