// Global-to-local and back for a DM with a section, such as a DMPlex, which uses its PetscSF without a VecScatter.
#include <petsc/private/dmimpl.h>

#include "petsc/hooks.hpp"
#include "vec/scatters.hpp"
#include "vec/types.hpp"

namespace graft {
namespace {

bool inserts(InsertMode mode) { return mode == INSERT_VALUES || mode == INSERT_ALL_VALUES; }
bool adds(InsertMode mode) { return mode == ADD_VALUES || mode == ADD_ALL_VALUES; }

// Null without a section, and where PETSc goes on to work on the host arrays: for hanging nodes or a change of basis.
PetscSF plain_sf(DM dm) {
  PetscSF sf = nullptr;
  PetscBool transforms = PETSC_FALSE;
  Mat constraints = nullptr;
  check(DMGetSectionSF(dm, &sf));
  if (sf == nullptr) return nullptr;
  check(DMHasBasisTransform(dm, &transforms));
  check(DMGetDefaultConstraints(dm, nullptr, &constraints, nullptr));
  return transforms == PETSC_FALSE && constraints == nullptr ? sf : nullptr;
}

// To insert, PETSc copies the owned points by their sections. The PetscSF's local edges say the same, unless a rank
// has ghosts of its own points.
bool local_edges_are_owned_points(PetscSF sf, Vec global) {
  const Moves& local = route_of(sf, Flow::leaves_to_roots).local;
  return !local.repeats_targets() && local.size() == global->map->n;
}

template <class Link>
void run_hooks(Link* first, bool begins, DM dm, Vec x, InsertMode mode, Vec y) {
  for (Link* link = first; link != nullptr; link = link->next) {
    if (const auto hook = begins ? link->beginhook : link->endhook) check(hook(dm, x, mode, y, link->ctx));
  }
}

bool begun_by_graft(DM dm, Vec from, Vec to) {
  return dm != nullptr && dm->sectionSF != nullptr && is_under_way(dm->sectionSF, from, to);
}

PetscErrorCode DMGlobalToLocalBegin_Graft(DM dm, Vec global, InsertMode mode, Vec local) {
  return guarded([&] {
    const bool usual = dm != nullptr && global != nullptr && local != nullptr && inserts(mode);
    const Scatter scatter{usual ? plain_sf(dm) : nullptr, global, local, Flow::roots_to_leaves, Combine::insert, false};
    if (scatter.sf == nullptr || !graft_takes(scatter)) {
      return check(original<DMGlobalToLocalBegin_Graft>(dm, global, mode, local));
    }
    run_hooks(dm->gtolhook, true, dm, global, mode, local);
    begin_scatter(scatter);
  });
}

PetscErrorCode DMGlobalToLocalEnd_Graft(DM dm, Vec global, InsertMode mode, Vec local) {
  return guarded([&] {
    if (!begun_by_graft(dm, global, local)) return check(original<DMGlobalToLocalEnd_Graft>(dm, global, mode, local));
    end_scatter(dm->sectionSF, global, local);
    run_hooks(dm->gtolhook, false, dm, global, mode, local);
  });
}

PetscErrorCode DMLocalToGlobalBegin_Graft(DM dm, Vec local, InsertMode mode, Vec global) {
  return guarded([&] {
    const bool usual = dm != nullptr && global != nullptr && local != nullptr && (inserts(mode) || adds(mode));
    PetscSF sf = usual ? plain_sf(dm) : nullptr;
    const Scatter scatter{
        sf, local, global, Flow::leaves_to_roots, adds(mode) ? Combine::add : Combine::insert, inserts(mode)};
    // Collective, so it cannot wait for a choice that each rank makes for itself.
    if (sf != nullptr && is_attached(global)) check(PetscSFSetUp(sf));
    if (sf == nullptr || !is_attached(global) || !graft_takes(scatter) ||
        (scatter.local && !local_edges_are_owned_points(sf, global))) {
      return check(original<DMLocalToGlobalBegin_Graft>(dm, local, mode, global));
    }
    run_hooks(dm->ltoghook, true, dm, local, mode, global);
    begin_scatter(scatter);
  });
}

PetscErrorCode DMLocalToGlobalEnd_Graft(DM dm, Vec local, InsertMode mode, Vec global) {
  return guarded([&] {
    if (!begun_by_graft(dm, local, global)) return check(original<DMLocalToGlobalEnd_Graft>(dm, local, mode, global));
    end_scatter(dm->sectionSF, local, global);
    // PETSc gives these hooks the global vector first.
    run_hooks(dm->ltoghook, false, dm, global, mode, local);
  });
}

}  // namespace

void redirect_section_scatters() {
  GRAFT_REDIRECT(DMGlobalToLocalBegin, DMGlobalToLocalBegin_Graft);
  GRAFT_REDIRECT(DMGlobalToLocalEnd, DMGlobalToLocalEnd_Graft);
  GRAFT_REDIRECT(DMLocalToGlobalBegin, DMLocalToGlobalBegin_Graft);
  GRAFT_REDIRECT(DMLocalToGlobalEnd, DMLocalToGlobalEnd_Graft);
}

}  // namespace graft
