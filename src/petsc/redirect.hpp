// Sends the calls of a public PETSc function to a replacement, for the few that offer a plugin no hook.
//
// This does what LD_PRELOAD would have done, in memory and after the fact. It rewrites the function's entries in the
// global offset table of every loaded object, PETSc and Graft included, and its entry in PETSc's symbol table, from
// which objects loaded later take the address. It cannot reach a call that bypasses those tables: one inlined within
// a source file of PETSc's, one within a PETSc linked with -Bsymbolic-functions, or one through a pointer taken
// earlier. So a replacement must not be needed to keep the original from doing harm.
//
//   PetscErrorCode VecFoo_Graft(Vec v) {
//     if (state_of(v) == nullptr) return original<VecFoo_Graft>(v);
//     ...
//   }
//   GRAFT_REDIRECT(VecFoo, VecFoo_Graft);  // while registering
#pragma once

#include <type_traits>

#define GRAFT_REDIRECT(function, replacement)                               \
  static_assert(std::is_same_v<decltype(function), decltype(replacement)>); \
  ::graft::redirect<replacement>(#function)

namespace graft {

// The function that a replacement stands for. Calling that by its name would call the replacement.
template <auto Replacement>
inline decltype(Replacement) original = nullptr;

// Stores the function's address before any call is redirected. Does nothing if this PETSc has no such function.
void redirect_function(const char* name, void* replacement, void (*store_original)(void*));

template <auto Replacement>
void redirect(const char* name) {
  redirect_function(name, reinterpret_cast<void*>(Replacement),
                    [](void* address) { original<Replacement> = reinterpret_cast<decltype(Replacement)>(address); });
}

void undo_redirections();

// The name of the original whose code holds this address, which dladdr no longer knows; or null.
const char* redirected_function_at(const void* address);

}  // namespace graft
