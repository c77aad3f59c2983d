// SLEPc, if the program has it. Graft is not linked with it, and calls none of its functions.
#pragma once

namespace graft {

// Hooks its bases and solvers once it has registered them, whenever it is loaded.
void watch_for_slepc();

}  // namespace graft
