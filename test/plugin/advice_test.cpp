// The summary advises only what the user can do, and what should gain.
#include "plugin/summary.hpp"

#include "support.hpp"

namespace {

using namespace graft;

// A run of 10 s with one kind of solve.
struct Run {
  Run(const char* preconditioner, const Blocker& blocker, SolveTally tally,
      MultigridChoice multigrid = MultigridChoice::none, std::int64_t rows = 100000) {
    summary.ranks.emplace_back().gpu = 0;
    summary.times[Timed::run] = 10;
    summary.times[Timed::solver] = tally.seconds;
    summary.times[Timed::on_device] = blocker ? 0 : tally.seconds;
    const Where where = blocker ? Where::left_alone : Where::device;
    summary.ranks[0].solves[{"u_", "cg", preconditioner, "mpiaij", rows, where, {blocker}, "", multigrid}] = tally;
  }

  Run& with(Timed what, double seconds) {
    summary.times[what] = seconds;
    return *this;
  }
  bool says(const char* words) const {
    UNSCOPED_INFO(advise(summary));
    return advise(summary).find(words) != std::string::npos;
  }
  bool has_no_advice() const { return says("Graft has no advice."); }

  Summary summary;
};

TEST_CASE("The advice says what to change, and how much that saves", "[report][serial]") {
  CHECK(Run("ilu", {Reason::set_up_on_host}, {1, 9, 8})
            .says("Call KSPSetUp in place of PCSetUp. That should save about 6.00 s, which is 60% of the run."));
  CHECK(Run("ilu", {}, {2, 900, 8}, MultigridChoice::by_option)
            .says("450 iterations a solve. Use multigrid, with -u_pc_type gamg"));
  CHECK_FALSE(Run("ilu", {}, {2, 900, 8}, MultigridChoice::in_program).says("-u_"));

  Run unserved("gamg", {}, {1, 9, 8});
  CHECK(unserved.with(Timed::set_up, 5).has_no_advice());
  unserved.summary.stands_in = false;
  CHECK(unserved.says("-graft_amg 1"));

  Run moving("ilu", {}, {1, 9, 8});
  CHECK(moving.with(Timed::transfers, 5).has_no_advice());
  moving.summary.fallbacks = {{"MatSolve", {1, 90000000000, 0}}, {"KSPMonitor", {9, 50000000000, 9}}};
  CHECK(moving.says("A monitor or a convergence test"));

  Run growing("ilu", {}, {1, 9, 1});
  growing.summary.journal.reallocations = {5000, 100};
  CHECK(growing.says("5000 times. Preallocate"));
  CHECK(growing.says("9.00 s"));
}

TEST_CASE("Nothing is advised that may fail to converge or to gain", "[report][serial]") {
  for (const Reason reason : {Reason::direct_solver, Reason::host_preconditioner, Reason::no_gain}) {
    const Run run("lu", {reason, "lu"}, {1, 1, 8});
    CHECK(run.has_no_advice());
    CHECK(run.says("cg with lu on 100000 rows. It takes 8.00 s, which is 80% of the run. It uses the host, since"));
  }
  CHECK(
      Run("lu", {Reason::direct_solver, "lu"}, {1, 1, 3}).says("outside the solvers runs on the CPU, and takes 7.00"));
  CHECK(Run("ilu", {}, {2, 900, 8}).has_no_advice());
  CHECK(Run("jacobi", {}, {2, 600, 8}, MultigridChoice::by_option).has_no_advice());
  CHECK(Run("ilu", {Reason::adopt_off}, {1, 9, 8}, MultigridChoice::none, 500).has_no_advice());
}

TEST_CASE("A solver counts as one, whatever its sizes", "[report][serial]") {
  Run run("ilu", {Reason::adopt_off}, {1, 9, 8});
  Solves& solves = run.summary.ranks[0].solves;
  const SolveKind first = solves.begin()->first;
  for (SolveKind kind = first; kind.rows > first.rows - 40; --kind.rows) solves[kind] = {1, 9, 0.2};
  CHECK(run.says("on 100000 rows is held back"));
  CHECK(run.says("60% of the run"));
}

}  // namespace
