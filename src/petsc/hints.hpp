// What a user can do about a fallback.
#pragma once

#include <string>

namespace graft {

// One that is not avoidable happened only in set-ups and on coarsest grids.
const char* hint_for(const std::string& operation, bool avoidable);

}  // namespace graft
