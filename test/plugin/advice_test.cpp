// The summary's advice follows the time.
#include "plugin/summary.hpp"

#include "support.hpp"

namespace {

using namespace graft;

// A run of 10 s with one kind of solve.
struct Run {
  Run(const char* preconditioner, const Blocker& blocker, SolveTally tally) {
    summary.ranks.emplace_back().backend = "cuda";
    summary.times[Timed::run] = 10;
    summary.times[Timed::solver] = tally.seconds;
    summary.times[Timed::on_device] = blocker ? 0 : tally.seconds;
    summary.journal
        .solves[{"u_", "cg", preconditioner, "mpiaij", 1000, blocker ? Where::left_alone : Where::device, {blocker}}] =
        tally;
  }

  Run& with(Timed what, double seconds) {
    summary.times[what] = seconds;
    return *this;
  }
  bool advises(const char* words) const {
    UNSCOPED_INFO(advise(summary));
    return advise(summary).find(words) != std::string::npos;
  }

  Summary summary;
};

TEST_CASE("The advice is about what takes most time", "[report][serial]") {
  CHECK(Run("lu", {Reason::direct_solver, "lu"}, {1, 1, 8})
            .advises("-u_pc_type gamg, for cg with lu on 1000 rows. That is 80%"));
  CHECK(Run("lu", {Reason::direct_solver, "lu"}, {1, 1, 3}).advises("outside the solvers"));
  CHECK(Run("bddc", {Reason::host_preconditioner, "bddc"}, {1, 9, 8})
            .advises("from the GPU: the preconditioner bddc works on the host"));
  CHECK(Run("ilu", {Reason::no_gain}, {1, 9, 8}).advises("larger problem"));
  CHECK(Run("ilu", {}, {2, 900, 8}).advises("450 iterations a solve"));
  CHECK(Run("ilu", {}, {9, 90, 8}).with(Timed::set_up, 5).advises("-u_ksp_reuse_preconditioner"));
  CHECK(Run("gamg", {}, {1, 9, 8}).with(Timed::set_up, 5).advises("-graft_amg 1"));
  CHECK(Run("ilu", {}, {1, 9, 8}).with(Timed::start_up, 5).advises("more in one run"));
  CHECK(Run("ilu", {}, {1, 9, 9.8}).advises("Nothing"));

  Run moving("ilu", {}, {1, 9, 8});
  CHECK(moving.with(Timed::transfers, 5).advises("-vec_type graft"));
  moving.summary.fallbacks = {{"MatSolve", {1, 900, 0}}, {"KSPMonitor", {9, 500, 9}}};
  CHECK(moving.advises("transfers of KSPMonitor: a callback"));
  moving.summary.ranks[0].backend = "host";
  CHECK(moving.advises("graft-run --check"));
}

}  // namespace
