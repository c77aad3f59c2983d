// The PC type graftamg.
#include "graft.h"
#include "pc/amg/request.hpp"
#include "petsc/option_reader.hpp"

namespace graft {
namespace {

PcMultigrid& multigrid_of(PC pc) { return dynamic_cast<PcMultigrid&>(*PcRecord::of(pc).stand_in); }

PetscErrorCode PCSetFromOptions_GraftAMG(PC pc, compat::OptionItems items) {
  return guarded([&] {
    PcMultigrid& multigrid = multigrid_of(pc);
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
    read.number("-pc_graftamg_truncation", "Classical: drop weights below this share of the largest", 0, 1,
                s.truncation);
    read.flag("-pc_graftamg_reuse_interpolation", "Keep the interpolations when only the values change",
              multigrid.refreshes);
    if (s.fields() != before.fields()) multigrid.renew();
  });
}

PetscErrorCode PCSetUp_GraftAMG(PC pc) {
  return guarded([&] {
    PcMultigrid& multigrid = multigrid_of(pc);
    pc->failedreason = PC_NOERROR;
    multigrid.trouble = {};
    try {
      multigrid.set_up();
    } catch (const amg::Breakdown& breakdown) {
      multigrid.trouble = {Reason::unsupported_on_device, breakdown.what()};
      if (pc->erroriffailure == PETSC_TRUE) throw;
      pc->failedreason = PC_SETUP_ERROR;
    } catch (...) {
      multigrid.renew();  // or PETSc would not try again with this matrix
      throw;
    }
  });
}

// Graft's hook gives a call to the multigrid itself, so these two are left with the case that it has no levels. A
// Krylov method looks for a failed reason when it meets an infinity.
PetscErrorCode PCApply_GraftAMG(PC pc, Vec /*b*/, Vec x) {
  pc->failedreason = PC_SETUP_ERROR;
  return VecSet(x, infinity());
}

PetscErrorCode PCApplyRichardson_GraftAMG(PC pc, Vec b, Vec x, Vec /*work*/, PetscReal /*rtol*/, PetscReal /*abstol*/,
                                          PetscReal /*dtol*/, PetscInt /*cycles*/, PetscBool /*guess_is_zero*/,
                                          PetscInt* done, PCRichardsonConvergedReason* reason) {
  *done = 0;
  *reason = static_cast<PCRichardsonConvergedReason>(KSP_DIVERGED_PC_FAILED);
  return PCApply_GraftAMG(pc, b, x);
}

PetscErrorCode PCSetCoordinates_GraftAMG(PC pc, PetscInt dimensions, PetscInt nodes, PetscReal* coordinates) {
  return guarded([&] {
    if (dimensions > 3 || (coordinates == nullptr && nodes > 0)) {
      throw Error(Cause::bad_size, "PCSetCoordinates takes coordinates in 1, 2 or 3 dimensions");
    }
    PcMultigrid& multigrid = multigrid_of(pc);
    multigrid.modes = rigid_motions(dimensions, nodes, coordinates);
    multigrid.renew();
  });
}

PetscErrorCode PCReset_GraftAMG(PC pc) {
  return guarded([&] {
    multigrid_of(pc).drop_levels();
    multigrid_of(pc).modes = {};
  });
}

PetscErrorCode PCCreate_GraftAMG(PC pc) {
  return guarded([&] {
    pc->useAmat = PETSC_TRUE;  // for Richardson's method, as in PETSc's own multigrids
    pc->ops->setfromoptions = PCSetFromOptions_GraftAMG;
    pc->ops->setup = PCSetUp_GraftAMG;
    // KSPSolve calls this before it reads the failed reason, which a change of the matrix may have outdated.
    pc->ops->setuponblocks = PCSetUp;
    pc->ops->apply = pc->ops->applytranspose = PCApply_GraftAMG;
    pc->ops->applyrichardson = PCApplyRichardson_GraftAMG;
    pc->ops->view = [](PC of, PetscViewer viewer) { return guarded([&] { multigrid_of(of).view(viewer); }); };
    pc->ops->reset = PCReset_GraftAMG;
    pc->ops->destroy = [](PC of) {
      return PetscObjectComposeFunction_Private(header(of), "PCSetCoordinates_C", nullptr);
    };
    check(PetscObjectComposeFunction(header(pc), "PCSetCoordinates_C", PCSetCoordinates_GraftAMG));
  });
}

struct GraftAmg : Kind {
  void after_creation(PC pc) const override { PcRecord::of(pc).stand_in = std::make_shared<PcMultigrid>(pc); }
};

}  // namespace

const Kind& graftamg_kind() { return the<GraftAmg>(); }

void register_graftamg() { check(PCRegister(PCGRAFTAMG, PCCreate_GraftAMG)); }

}  // namespace graft
