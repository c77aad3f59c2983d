// The library's entry points.
#include "comm/group.hpp"
#include "graft.h"
#include "ksp/hooks.hpp"
#include "mat/direct/analyses.hpp"
#include "mat/operators.hpp"
#include "mat/submatrices.hpp"
#include "mat/types.hpp"
#include "pc/direct/request.hpp"
#include "petsc/boundary.hpp"
#include "petsc/exposure.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "petsc/journal.hpp"
#include "petsc/runtime.hpp"
#include "plugin/report_file.hpp"
#include "plugin/summary.hpp"
#include "slepc/library.hpp"
#include "vec/exposure.hpp"
#include "vec/scatters.hpp"
#include "vec/types.hpp"

namespace graft {
namespace {

bool registered = false;

PetscErrorCode GraftFinalize() {
  const PetscErrorCode code = guarded([] {
    // A failure in work that nobody waited for is still a failure.
    const PetscErrorCode flushed = guarded([] {
      if (running_device() && !device().has_failed && device().backend().why_lost() == nullptr) device().synchronize();
    });
    report(options());
    check(flushed);
  });
  undo_redirections();
  drop_spare_analysis();
  Group::close_all();
  close_runtime();
  fallbacks().clear();
  journal() = {};
  registered = false;
  return code;
}

}  // namespace
}  // namespace graft

using namespace graft;

PetscErrorCode GraftRegister() {
  return guarded([] {
    // PetscInitialized() would not do: it is still false while -dll_append loads.
    if (PETSC_COMM_WORLD == MPI_COMM_NULL) {
      throw Error(Cause::wrong_state,
                  "the PETSc that this library was built for has not been initialised: call PetscInitialize() first");
    }
    const Options options = read_options();
    if (options.gathers_summary) expect_report_in(options.report);
    // New options free what the device only keeps for later.
    drop_spare_analysis();
    apply_options(options);
    if (registered) return;
    open_runtime();
    note_start_of_run();
    probe_redirects(options.redirects);
    watch_exposures();
    register_vectors();
    redirect_vector_exposure();
    redirect_scatters();
    redirect_section_scatters();
    hook_star_forests();
    register_matrices();
    register_composed_operators();
    redirect_submatrices();
    hook_direct_packages();
    hook_solvers();
#ifdef GRAFT_SLEPC
    watch_for_slepc();
#endif
    apply_redirections();
    check(PetscRegisterFinalize(GraftFinalize));
    registered = true;
  });
}
