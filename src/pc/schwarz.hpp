// How a preconditioner is applied in a SharedScope, where PETSc's own way would need the vectors' arrays.
#pragma once

#include <petscksp.h>

#include "vec/shared/scope.hpp"

namespace graft {

// Makes a preconditioner that is set up work on its groups' devices, for its own lifetime. Most need nothing for that.
class SharedApplication : Immovable {
 public:
  // Collective.
  SharedApplication(SharedScope& scope, PC pc);
  ~SharedApplication();

  // After a leader has failed, which is no failure of the preconditioner's.
  void forget_failure() const;
  PC pc() const { return pc_; }

 private:
  Handle<PC, PCDestroy> pc_;
  PCFailedReason failed_before_;
};

}  // namespace graft
