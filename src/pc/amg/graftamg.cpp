// The PC type graftamg.
#include <array>

#include "graft.h"
#include "pc/amg/pc_multigrid.hpp"
#include "ksp/preconditioners.hpp"
#include "petsc/type_name.hpp"
#include "petsc/option_reader.hpp"

namespace graft {
namespace {

PetscErrorCode PCSetFromOptions_GraftAMG(PC pc, compat::OptionItems items) {
  return guarded([&] {
    PcMultigrid& multigrid = *PcMultigrid::of(pc);
    amg::Settings& s = multigrid.settings;
    const amg::Settings before = s;
    OptionReader read(items, prefix_of(pc));
    read.choice("-pc_graftamg_type", "The coarsening", {"auto", "aggregation", "classical"}, s.coarsening);
    read.choice("-pc_graftamg_precision", "Of the levels' values", {"full", "single"}, s.single_precision);
    read.choice("-pc_graftamg_cycle", "The cycle", {"v", "w"}, s.w_cycle);
    read.choice("-pc_graftamg_smoother", "The smoother", {"auto", "chebyshev", "l1jacobi"}, s.smoother);
    read.number("-pc_graftamg_sweeps", "Smoothing steps on the way down, and on the way up", 1, amg::kMostSweeps,
                s.sweeps);
    read.number("-pc_graftamg_threshold", "A strong link's share of the strongest", 0, 1, s.threshold);
    read.number("-pc_graftamg_levels", "The most levels", 1, 100, s.max_levels);
    read.number("-pc_graftamg_coarse_rows", "The most rows to invert", 1, amg::kMostCoarseRows, s.coarse_rows);
    read.number("-pc_graftamg_gather_rows", "A level with fewer rows a rank moves to fewer ranks", 0, kMaxIndex,
                s.gather_rows);
    read.number("-pc_graftamg_smoothing_steps", "Aggregation: steps that smooth the interpolation", 0, 3,
                s.smoothing_steps);
    read.number("-pc_graftamg_aggressive_levels", "Classical: levels that coarsen twice; -1 to choose", -1, 100,
                s.aggressive_levels);
    read.number("-pc_graftamg_max_weights", "Classical: the most weights in a row of the interpolation; 0 for all", 0,
                kMaxIndex, s.max_weights);
    read.number("-pc_graftamg_truncation", "Classical: drop weights below this share of the largest", 0, 1, s.truncation);
    read.flag("-pc_graftamg_reuse_interpolation", "Keep the interpolations when only the values change",
              multigrid.refreshes);
    if (s.fields() != before.fields()) multigrid.outdate(pc);
  });
}

PetscErrorCode PCSetUp_GraftAMG(PC pc) {
  return guarded([&] {
    PcMultigrid& multigrid = *PcMultigrid::of(pc);
    pc->failedreason = PC_NOERROR;
    multigrid.trouble.clear();
    try {
      multigrid.set_up(pc);
    } catch (const amg::Breakdown& breakdown) {
      multigrid.trouble = breakdown.what();
      if (pc->erroriffailure == PETSC_TRUE) throw;
      pc->failedreason = PC_SETUP_ERROR;
    } catch (...) {
      multigrid.outdate(pc);  // or PETSc would not try again with this matrix
      throw;
    }
  });
}

// A Krylov method looks for a failed reason when it meets an infinity.
template <bool Transposed>
PetscErrorCode PCApply_GraftAMG(PC pc, Vec b, Vec x) {
  return guarded([&] {
    PcMultigrid& multigrid = *PcMultigrid::of(pc);
    if (multigrid.outline().levels > 0) return multigrid.apply(pc, b, x, Transposed);
    pc->failedreason = PC_SETUP_ERROR;
    check(VecSet(x, infinity()));
  });
}

PetscErrorCode PCApplyRichardson_GraftAMG(PC pc, Vec b, Vec x, Vec work, PetscReal rtol, PetscReal abstol,
                                          PetscReal dtol, PetscInt cycles, PetscBool guess_is_zero, PetscInt* done,
                                          PCRichardsonConvergedReason* reason) {
  return guarded([&] {
    PcMultigrid& multigrid = *PcMultigrid::of(pc);
    if (multigrid.outline().levels > 0)
      return multigrid.iterate(pc, b, x, work, {rtol, abstol, dtol, cycles, guess_is_zero == PETSC_TRUE}, done, reason);
    check(PCApply_GraftAMG<false>(pc, b, x));
    *done = 0;
    *reason = static_cast<PCRichardsonConvergedReason>(KSP_DIVERGED_PC_FAILED);
  });
}

PetscErrorCode PCSetCoordinates_GraftAMG(PC pc, PetscInt dimensions, PetscInt nodes, PetscReal* coordinates) {
  return guarded([&] {
    if (dimensions > 3 || (coordinates == nullptr && nodes > 0)) {
      throw Error(Cause::bad_size, "PCSetCoordinates takes coordinates in 1, 2 or 3 dimensions");
    }
    PcMultigrid& multigrid = *PcMultigrid::of(pc);
    multigrid.modes = rigid_motions(dimensions, nodes, coordinates);
    multigrid.outdate(pc);
  });
}

PetscErrorCode PCReset_GraftAMG(PC pc) {
  return guarded([&] {
    PcMultigrid::of(pc)->drop_levels();
    PcMultigrid::of(pc)->modes = {};
  });
}

PetscErrorCode PCCreate_GraftAMG(PC pc) {
  return guarded([&] {
    PcMultigrid::renew(pc);
    pc->useAmat = PETSC_TRUE;  // for Richardson's method, as in PETSc's own multigrids
    pc->ops->setfromoptions = PCSetFromOptions_GraftAMG;
    pc->ops->setup = PCSetUp_GraftAMG;
    // KSPSolve calls this before it reads the failed reason, which a change of the matrix may have outdated.
    pc->ops->setuponblocks = PCSetUp;
    pc->ops->apply = PCApply_GraftAMG<false>;
    pc->ops->applytranspose = PCApply_GraftAMG<true>;
    pc->ops->applyrichardson = PCApplyRichardson_GraftAMG;
    pc->ops->view = [](PC of, PetscViewer viewer) { return guarded([&] { PcMultigrid::of(of)->view(viewer); }); };
    pc->ops->reset = PCReset_GraftAMG;
    pc->ops->destroy = [](PC of) {
      return guarded([&] {
        PcMultigrid::remove(of);
        check(PetscObjectComposeFunction(header(of), "PCSetCoordinates_C", nullptr));
      });
    };
    check(PetscObjectComposeFunction(header(pc), "PCSetCoordinates_C", PCSetCoordinates_GraftAMG));
  });
}

}  // namespace

void register_multigrid() { check(PCRegister(PCGRAFTAMG, PCCreate_GraftAMG)); }

}  // namespace graft
