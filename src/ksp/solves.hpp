// Steps into every Krylov method and preconditioner, to give the solves that are adopted their DeviceScope.
#pragma once

namespace graft {

// After all else that wraps their constructors.
void hook_solvers();

}  // namespace graft
