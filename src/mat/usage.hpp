// What a matrix is being used for, which its own operations are not told.
#pragma once

#include "petsc/guards.hpp"
#include "petsc/runtime.hpp"

namespace graft {

// Of the data that is a preconditioner's alone.
inline Precision preconditioner_precision() {
  return options().precision == PrecisionChoice::mixed ? Precision::single : Precision::full;
}

struct Usage {
  Precision precision = Precision::full;  // that products and SOR need
  bool multicolor = false;                // for SOR
};

// Set it with a ScopedValue.
inline Usage current_usage;

}  // namespace graft
