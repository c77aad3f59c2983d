// Lets a small product run before the operation that makes its input, so that the latter needs no launch of its own.
#pragma once

#include <vector>

#include "device/operation.hpp"

namespace graft {

// The pending operation whose result the last one, a product, can work out for itself; null if there is none, or if the
// product cannot overtake all the others.
const Operation* input_to_combine(const std::vector<Operation>& pending);

// Whether the reduction can then be had too.
bool is_of_input_and_output(const Operation& product, Index size, const Reduction& reduction);

// Returns what takes the product's place: a copy of its result. PETSc's CG has it overwrite a term of the input.
Operation multiply_ahead(const Operation& product, const Operation& input, const Reduction& reduction, Scalar* result);

}  // namespace graft
