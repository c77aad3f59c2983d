// Tells the vectors that the program has given to a multigrid, by PCMGSetR and its like, from those that PETSc has
// made. Nothing here is collective.
#pragma once

#include <petscpc.h>

#include <vector>

namespace graft {

// None unless it is one of PETSc's multigrids.
std::vector<Vec> supplied_level_vectors(PC pc);

// Notes those before a set-up. All others that its levels have afterwards are PETSc's.
class LevelVectorsInSetUp {
 public:
  explicit LevelVectorsInSetUp(PC pc);
  void end() const;

 private:
  PC pc_;
  std::vector<PetscObjectId> supplied_;
};

}  // namespace graft
