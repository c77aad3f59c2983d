// Whose code an address lies in.
#pragma once

namespace graft {

bool is_in_petsc(const void* address);

// Neither PETSc's nor Graft's. PETSc's Fortran stubs act for the application, and count as its.
bool is_in_application(const void* address);

// The public PETSc function that holds the address, or null.
const char* petsc_function_at(const void* address);

}  // namespace graft
