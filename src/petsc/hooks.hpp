// How Graft steps into PETSc.
//
// All that an answer depends on goes through PETSc's registries and tables of operations, which work however PETSc was
// linked. A redirect of a public function adds speed or convenience, and may fail to reach a call:
//
//   PetscErrorCode VecFoo_Graft(Vec v) {
//     if (!on_device(v)) return original<VecFoo_Graft>(v);
//     ...
//   }
//   GRAFT_REDIRECT(VecFoo, VecFoo_Graft);  // while registering; VecFoo must stand in kRedirects
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <type_traits>
#include <vector>

#include "petsc/boundary.hpp"
#include "petsc/linker.hpp"
#include "petsc/wrappers.hpp"

namespace graft {

struct Redirects {
  std::string_view functions;  // each between spaces
  Callers callers;
  const char* loss;  // without them
};

// "Named" objects have Graft's types by name.
inline constexpr std::array<Redirects, 16> kRedirects{{
    {" MatSeqAIJGetArray MatSeqAIJGetArrayRead MatSeqAIJGetArrayWrite MatSeqAIJGetCSRAndMemType"
     " MatCreateSeqAIJWithArrays MatCreateMPIAIJWithSplitArrays MatCreateMPIAIJWithSeqAIJ"
     " MatSeqBAIJGetArray MatSeqSBAIJGetArray MatCreateSeqBAIJWithArrays MatCreateSeqSBAIJWithArrays ",
     Callers::application,
     "each adopted solve reads its matrices on the host, to see whether the program wrote to them"},
    {" VecGetArray VecGetArrayRead VecGetArrayWrite VecGetArrayAndMemType VecGetArrayReadAndMemType"
     " VecGetArrayWriteAndMemType VecGetLocalVector VecGetLocalVectorRead VecGetSubVector VecPlaceArray VecReplaceArray"
     " DMDAVecGetArray DMDAVecGetArrayRead DMDAVecGetArrayWrite DMDAVecGetArrayDOF DMDAVecGetArrayDOFRead"
     " DMDAVecGetArrayDOFWrite ",
     Callers::application, "the solution comes to the host for each of the program's callbacks"},
    {" PetscObjectBaseTypeCompare PetscObjectBaseTypeCompareAny MatSetType VecSetFromOptions ", Callers::application,
     "Graft's types do not pass for PETSc's in the program's tests and changes of type"},
    {" PetscRegisterFinalize ", Callers::application, "SLEPc's solvers keep their bases on the host"},
    {" PCMGGetSmoother PCMGGetSmootherUp PCMGGetSmootherDown PCMGGetCoarseSolve PCMGGetInterpolation PCMGGetRestriction"
     " PCMGGetInjection PCMGGetRScale PCMGGetGridComplexity PCMGSetCycleType PCMGSetCycleTypeOnLevel "
     "PCMGSetNumberSmooth"
     " PCMGSetDistinctSmoothUp PCMGSetOperators PCMGSetInterpolation PCMGSetRestriction PCMGSetResidual"
     " PCMGSetResidualTranspose PCMGSetInjection PCMGSetRScale PCMGSetRhs PCMGSetX PCMGSetR PCMGSetType ",
     Callers::all, "graftamg does not stand in for GAMG where the program's calls of PCMG would be missed"},
    {" VecScatterBegin VecScatterEnd ", Callers::all,
     "scatters between the sequential vectors of several ranks pass through the host"},
    {" DMGlobalToLocalBegin DMGlobalToLocalEnd DMLocalToGlobalBegin DMLocalToGlobalEnd ", Callers::all,
     "a DM with a section moves named vectors through the host"},
    {" VecISCopy VecStrideGatherAll VecStrideScatterAll ", Callers::all,
     "additive field splits and VecISCopy pass through the host"},
    {" MatCreateSubMatrix ", Callers::all, "a field split's submatrices are uploaded as well as the whole"},
    {" MatNullSpaceRemove ", Callers::all,
     "a named matrix's null space is uploaded at each use, unless its vectors are named"},
    {" MatZeroEntries MatScale MatAXPY MatCopy MatShift MatDiagonalScale MatSetValuesCOO ", Callers::all,
     "a named matrix is uploaded after each change"},
    {" MatSetValuesStencil ", Callers::all, "a stencil's short rows are set little faster than without Graft"},
    {" VecSetType ", Callers::all,
     "a vector that is given Graft's type loses its ghosts, and before PETSc 3.20 its values, as with any new type"},
    {" VecGhostGetLocalForm VecGhostIsLocalForm VecGhostUpdateBegin VecGhostUpdateEnd VecMPISetGhost ", Callers::all,
     "before PETSc 3.25 a named vector cannot be ghosted"},
    {" PetscObjectTypeCompare PetscObjectTypeCompareAny ", Callers::all,
     "code that insists on exactly seqaij or mpiaij, such as colourings and orderings, does not know a named matrix"},
    {" PetscObjectQueryFunction_Private ", Callers::all, "MAIJ and hypre matrices have no products with a named one"},
}};

// Not a constant expression for a function that the table lacks.
constexpr Callers callers_of(std::string_view function) {
  for (const Redirects& group : kRedirects) {
    for (std::size_t at = 1, end = 0; at < group.functions.size(); at = end + 1) {
      end = group.functions.find(' ', at);
      if (group.functions.substr(at, end - at) == function) return group.callers;
    }
  }
  throw Error(Cause::wrong_state, "a redirect is missing from kRedirects");
}

// Whose calls the redirects reach.
enum class Reached { none, application, all };

// Finds that out by trying one; or turns them off. Before any GRAFT_REDIRECT.
void probe_redirects(bool wanted);
Reached redirects_reach();
// What is lost for the calls that they do not reach.
std::vector<std::string> losses_of_redirects();

// The function that a replacement stands for. Calling that by its name would call the replacement.
template <auto Replacement>
inline decltype(Replacement) original = nullptr;

template <auto Replacement, Callers Whose>
void redirect(const char* name) {
  if (redirects_reach() == Reached::none) return;
  redirect_function(name, reinterpret_cast<void*>(Replacement), Whose,
                    [](void* address) { original<Replacement> = reinterpret_cast<decltype(Replacement)>(address); });
}

#define GRAFT_REDIRECT(function, ...)                                         \
  static_assert(std::is_same_v<decltype(&function), decltype(&__VA_ARGS__)>); \
  ::graft::redirect<__VA_ARGS__, ::graft::callers_of(#function)>(#function)

// The names in one of PETSc's registries, or in an object's list of composed functions.
std::vector<std::string> names_in(PetscFunctionList list);

template <class Object>
using Constructor = PetscErrorCode (*)(Object);

template <class Object>
Constructor<Object> constructor_in(PetscFunctionList registry, const char* name) {
  Constructor<Object> create = nullptr;
  check(PetscFunctionListFind(registry, name, &create));
  if (create == nullptr) throw Error(Cause::unsupported, std::string("this PETSc has no type ") + name);
  return create;
}

// Makes types in a registry call Then(object) after their own constructors: by default all that are there now. Types
// past the first Most stay as they are.
template <class Object, void (*Then)(Object), std::size_t Most>
struct WrappedConstructors {
  static void install(PetscFunctionList& registry) { install(registry, names_in(registry)); }
  static void install(PetscFunctionList& registry, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      Constructor<Object> create = constructor_in<Object>(registry, name.c_str());
      wrap_any<WrappedConstructors, Most>(create);
      check(PetscFunctionListAdd(&registry, name.c_str(), create));
    }
  }

  static PetscErrorCode call(Constructor<Object> stock, Object object) {
    const PetscErrorCode code = stock(object);
    return code != PETSC_SUCCESS ? code : guarded([&] { Then(object); });
  }
};

// Puts a replacement in the place of an operation, unless it is there or there is none, and keeps what was there.
template <class Operation>
void take_over(Operation& operation, std::common_type_t<Operation> replacement, Operation& stock) {
  if (operation != replacement && operation != nullptr) stock = std::exchange(operation, replacement);
}

// A table of operations, such as _VecOps, as a list of its entries.
template <class Table>
auto& entries_of(Table& table) {
  using Entries = std::array<void*, sizeof(Table) / sizeof(void*)>;
  return reinterpret_cast<std::conditional_t<std::is_const_v<Table>, const Entries, Entries>&>(table);
}

// Puts back the entries that are Graft's. Those that a DM or the application has replaced meanwhile stay.
template <class Table>
void restore_operations(Table& table, const Table& before) {
  auto& entries = entries_of(table);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (is_in_graft(entries[i])) entries[i] = entries_of(before)[i];
  }
}

// Whether one of them is neither PETSc's nor Graft's.
template <class Table>
bool has_application_operation(const Table& table) {
  const auto& entries = entries_of(table);
  return std::any_of(entries.begin(), entries.end(),
                     [](void* entry) { return entry != nullptr && !is_in_petsc(entry) && !is_in_graft(entry); });
}

}  // namespace graft
