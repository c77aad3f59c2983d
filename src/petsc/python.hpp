// What can be told of a program that runs in Python.
#pragma once

#include <initializer_list>

namespace graft {

// Whether the program's own code that is loaded by now, apart from installed packages, uses an attribute of such a
// name. False if this process is not Python.
bool python_program_mentions(std::initializer_list<const char*> names);

}  // namespace graft
