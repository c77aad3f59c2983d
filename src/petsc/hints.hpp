// What a user can do about a fallback.
#pragma once

#include <string>

namespace graft {

const char* hint_for(const std::string& operation);

}  // namespace graft
