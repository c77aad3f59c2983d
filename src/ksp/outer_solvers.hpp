// What the time stepper and the nonlinear solver that are at work say about the linear solves to come.
#pragma once

namespace graft {

void watch_outer_solvers();

// Like the present one, and after it; on the low side. It may differ between ranks.
double solves_ahead();

}  // namespace graft
