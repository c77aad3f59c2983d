// Sends the calls of a public PETSc function to a replacement, through the dynamic linker's tables.
//
// This does what LD_PRELOAD would have done, in memory and after the fact. It rewrites the function's entries in the
// global offset table of every loaded object, and its entry in PETSc's symbol table, from which objects loaded later
// take the address. It cannot reach a call that bypasses those tables: one inlined within a source file of PETSc's,
// one within a PETSc linked with -Bsymbolic-functions, or one through a pointer taken earlier. It knows the tables of
// x86-64 and AArch64, and changes nothing on other processors.
#pragma once

namespace graft {

enum class Callers { all, application };

// Stores the function's address before any call is redirected. Does nothing if this PETSc has no such function.
void redirect_function(const char* name, void* replacement, Callers callers, void (*store_original)(void*));

// Those that have been asked for take effect.
void apply_redirections();
void undo_redirections();

// petsc4py refers to all of PETSc, whatever the program calls.
enum class Bindings { count, ignore };
// Whether a loaded object other than PETSc and Graft refers to a function with such a name; true if that is not known.
bool application_imports(bool (*is_wanted)(const char* name), Bindings bindings);

// The name of the original whose code holds this address, which dladdr no longer knows; or null.
const char* redirected_function_at(const void* address);

}  // namespace graft
