// Whose code an address lies in, and whose code is running.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace graft {

bool is_in_petsc(const void* address);
bool is_in_graft(const void* address);

// Gives the paths of the loaded libraries that have these characters in them.
std::vector<std::string> loaded_libraries(std::string_view part);

// From now on, that library is SLEPc's.
void note_slepc_at(const void* address);
bool is_in_slepc(const void* address);

// Neither PETSc's nor Graft's. PETSc's Fortran stubs act for the application, and count as its.
bool is_in_application(const void* address);

// Its definition in the PETSc that is running, or null. The application may define a function's name too, as a
// stub that jumps through its own offset table.
void* petsc_symbol(const char* name);

// The public PETSc function that holds the address, or null.
const char* petsc_function_at(const void* address);

// Whether the call into Graft that is under way came from the application, by way of PETSc and SLEPc alone. It did not
// if Graft made it, or a solver that Graft has called.
bool application_is_calling();

// Whether the application itself has made that call, to one of PETSc's functions whose names begin so. It has not if
// any other function of PETSc's is in between.
bool application_calls(std::string_view family);

// Whether a call of that function is under way. It is taken to be if the stack cannot be read.
bool is_called_by(const void* function);
// The same for KSPSolve and its relatives, as opposed to a set-up that the program has asked for by itself.
bool is_called_by_solve();

// Its calls and callbacks pass through stubs in PETSc's library, where they look like PETSc's own.
bool application_uses_fortran();

// Whether the program's own code that is loaded by now, apart from installed packages, uses an attribute of such a
// name. False if this process is not Python.
bool python_program_mentions(std::initializer_list<const char*> names);

}  // namespace graft
