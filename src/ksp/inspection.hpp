// What a solver is made of: whether its parts have device forms, and whether the application's code may run in it.
// Nothing here is collective.
#pragma once

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include <petsc/private/pcmgimpl.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "petsc/fallbacks.hpp"
#include "petsc/type_name.hpp"

namespace graft {

inline bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

template <class Object>
bool has_type_among(Object object, std::initializer_list<std::string_view> names) {
  return is_among(type_name(object), names);
}

inline bool is_direct(std::string_view type) { return is_among(type, {PCLU, PCCHOLESKY, PCQR, PCSVD}); }
inline bool is_point_jacobi(PC pc) { return has_type_among(pc, {PCJACOBI, PCPBJACOBI, PCVPBJACOBI}); }
inline bool is_host_method(KSP ksp) {
  return has_type_among(ksp,
                        {KSPPYTHON, KSPHPDDM, KSPFETIDP, KSPIBCGS, KSPFBCGSR, KSPPIPECG2, KSPTSIRM, "agmres", "eksm"});
}
inline bool keeps_basis(KSP ksp) {
  return std::strstr(type_name(ksp), "gmres") != nullptr || has_type_among(ksp, {KSPGCR, KSPFCG});
}

// PETSc's LU solves it on the host. An explicit inverse on the device would save two small copies and a wait, but loses
// accuracy on the nearly singular coarse matrices of Neumann problems.
inline bool is_coarsest(KSP ksp) { return std::strstr(prefix_of(ksp), "mg_coarse_") != nullptr; }
// Whether it may work on the host in the midst of a solve on the device: a field's solver, or an eigensolver's.
bool may_stay_on_host(KSP ksp);
// Marks an eigensolver's. It is then adopted however brief it is.
void mark_as_inner(KSP ksp, bool is_inner);
bool is_marked_as_inner(KSP ksp);

// Of its iterations. A direct solve of a few rows belongs on the host, so -graft_strict allows it; and so it does for
// one that may stay there, in an adopted solve.
Phase phase_of(KSP ksp);

// A preconditioner's parts, as far as they exist by now: the solvers of its blocks on this rank; those and all other
// inner ones; what a composite applies; and a multigrid's interpolations and restrictions, some of which are null.
std::vector<KSP> block_solvers_of(PC pc);
std::vector<KSP> inner_solvers(PC pc, bool with_coarsest);
std::vector<PC> composite_parts(PC pc);
std::vector<Mat> transfers_of(PC pc);
// Those of PETSc's multigrids, from the coarsest up.
std::vector<PC_MG_Levels*> levels_of(PC pc);

// These give what keeps a preconditioner from the device, or nothing. The first looks at its type alone, and so gives
// the same on all ranks; the second looks at its inner solvers and at what it has set up too.
std::string against_type_of(PC pc);
std::string against_preconditioner(PC pc);
// The same as the second, but a field split may keep some of its fields on the host.
std::string against_most_of(PC pc);
// The share of its rows that such fields have; a guess before it is set up.
double share_on_host(PC pc);
// Two of the second's questions: about inner solvers that are still to be made, and about who is to make a factor.
enum class Fields { all, some };  // that are to be on the device
std::string against_inner_options(PC pc, Fields fields);
std::string against_factor_type(PC pc);

// Whether the application's code may run while it iterates, apart from in its inner solvers: as a monitor or a test, as
// anything else, and as either.
bool calls_application_back(KSP ksp);
bool has_application_part(KSP ksp);
bool has_application_part(PC pc);
bool has_application_part(Mat A);
inline bool may_run_application(KSP ksp) { return calls_application_back(ksp) || has_application_part(ksp); }
// The same, with its inner solvers.
bool may_run_application_within(KSP ksp);
bool may_run_application_in_set_up(PC pc);

// For a new method: notices callbacks that it would keep where they cannot be seen.
void watch_callbacks(KSP ksp);

}  // namespace graft
