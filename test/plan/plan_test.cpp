// The planner and its cost model, with no PETSc and no MPI.
#include "plan/plan.hpp"

#include "plan/direct_cost.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>
#include <set>
#include <sstream>

#ifdef GRAFT_CATCH2_V3
#include <catch2/catch_test_macros.hpp>
#else
#include <catch2/catch.hpp>
#endif

namespace {

using namespace graft;

const Blocker direct_solver{Reason::direct_solver, "lu"};

SolverNode node(Role role, const char* prefix, Blocker blocker = {}, std::vector<SolverNode> inner = {}) {
  return {role, prefix, std::move(blocker), role == Role::field ? 500.0 : 1000.0, {}, std::move(inner)};
}

// CG with ILU on a solid grid.
SolverTree grid_solve(double rows) {
  SolverTree tree;
  tree.outline.rows_a_rank = static_cast<std::int64_t>(rows);
  tree.work = {rows, 7 * rows, 3 * std::cbrt(rows), 0, 6};
  return tree;
}

CostEstimate estimate(const SolverTree& tree, const Machine& machine = {}, Outlook outlook = {0.4}) {
  return {plan(tree, machine, {}).work, outlook, machine, false};
}

// Does what the ranks' reduction and broadcasts do.
std::vector<Plan> agreed(std::vector<Plan> plans) {
  Ballot all(plans[0], 0);
  for (int rank = 1; rank < static_cast<int>(plans.size()); ++rank) {
    const Ballot own(plans[rank], rank);
    for (std::size_t n = 0; n < all.numbers.size(); ++n) all.numbers[n] = std::max(all.numbers[n], own.numbers[n]);
  }
  for (Plan& one : plans) {
    for (std::size_t b = 0; b < Ballot::kBlockers.size(); ++b) {
      if (all.teller_of(b) >= 0) one.*Ballot::kBlockers[b] = plans[all.teller_of(b)].*Ballot::kBlockers[b];
    }
    all.apply_to(one);
  }
  return plans;
}

TEST_CASE("An iteration that applies the operator twice costs and gains as much as two that apply it once", "[plan]") {
  SolverTree twice = grid_solve(1e6);
  twice.work.applications = 2;
  const CostEstimate once = estimate(grid_solve(1e6));
  CHECK(estimate(twice).seconds(50) == Approx(once.seconds(100)));
  CHECK(estimate(twice).gain(50) == Approx(once.gain(100)));
}

TEST_CASE("A sweep over dense blocks waits less than one over rows that are as long", "[plan]") {
  SolverTree flow = grid_solve(1e4);
  flow.work.nonzeros = 20 * flow.work.rows;
  const Plan by_rows = plan(flow, {}, {});
  flow.work.node_size = 4;
  // The first rank's part is empty, and so shows no blocks.
  const Workload by_blocks = agreed({plan(grid_solve(0), {}, {}), plan(flow, {}, {})})[0].work;
  CHECK(by_blocks.iteration().levels == Approx(by_rows.work.iteration().levels / 2));
  CHECK(by_blocks.iteration().bytes == by_rows.work.iteration().bytes);
}

TEST_CASE("Each reason has a code of its own, and its remedy in the manual", "[plan]") {
  std::ostringstream manual;
  manual << std::ifstream(GRAFT_MANUAL).rdbuf();
  const std::string text = manual.str();
  std::set<std::string> codes;
  for (const ReasonRow& row : kReasonTable) {
    CAPTURE(row.code);
    CHECK(codes.insert(row.code).second);
    if (&row == &Blocker().row()) continue;
    const std::size_t start = text.find(std::string("\n| `") + row.code + "` | ");
    REQUIRE(start != std::string::npos);
    const std::string ending = std::string(" | ") + row.remedy + ". |\n";
    CHECK(text.find(ending, start) + ending.size() == text.find('\n', start + 1) + 1);
  }
  CHECK(std::string(Blocker{Reason::no_gain}.row().code) == "no_gain");
}

TEST_CASE("A blocker's text names its detail and the inner solver", "[plan]") {
  CHECK(direct_solver.text() == "lu is a direct solver that graftlu does not stand in for");
  CHECK(blocker_of_any(node(Role::none, "", {}, {node(Role::block, "sub_", direct_solver)})).text() ==
        "-sub_pc_type: lu is a direct solver that graftlu does not stand in for");
  CHECK(Blocker::from(Error(Cause::out_of_memory, "8 bytes")).text() == "it does not fit: 8 bytes");
}

TEST_CASE("The screen keeps small and hopeless solves on the host", "[plan]") {
  Machine machine;
  machine.fewest_rows = 2000;
  Outline outline{1999};
  CHECK(screen(outline, machine, {}).reason == Reason::too_small);
  outline.has_stand_in = true;
  CHECK_FALSE(screen(outline, machine, {}));
  CHECK(screen(outline, machine, {{Reason::out_of_memory}}).reason == Reason::out_of_memory);
  outline.takes_turns = true;
  CHECK(screen(outline, machine, {}).reason == Reason::few_ranks);
  outline.drawback = direct_solver;
  CHECK(screen(outline, machine, {}).reason == Reason::direct_solver);
  // Its factors may be on the device, which only the ranks together can tell.
  CHECK_FALSE(screen(outline, machine, {{}, true}));
  machine.adopts = false;
  CHECK(screen(outline, machine, {{}, true}).reason == Reason::adopt_off);
}

TEST_CASE("A split moves if one field does, and anything else only if all its parts do", "[plan]") {
  SolverTree tree = grid_solve(1e6);
  const double all_passes = plan(tree, {}, {}).work.matrix_passes;
  tree.preconditioner = node(Role::none, "", {}, {node(Role::field, "p_", direct_solver), node(Role::field, "u_")});
  const Plan split = plan(tree, {}, {});
  CHECK_FALSE(split.blocker());
  CHECK(split.host_part.prefix == "p_");
  CHECK(split.work.matrix_passes == all_passes / 2);
  CHECK(split.work.transfers == 1);

  tree.preconditioner.inner[1].inner = {node(Role::smoother, "u_mg_"), node(Role::smoother, "u_mg_1_", direct_solver)};
  CHECK(plan(tree, {}, {}).blocker().prefix == "p_");
  CHECK_FALSE(plan(tree, {}, {{}, true, true}).blocker());
}

TEST_CASE("A matrix-free solve moves only a preconditioner that is worth two transfers", "[plan]") {
  SolverTree tree = grid_solve(1e6);
  tree.host_product = {Reason::host_product, "it is of type shell"};
  const Plan with_ilu = plan(tree, {}, {});
  CHECK_FALSE(with_ilu.blocker());
  CHECK((with_ilu.work.transfers == 2 && with_ilu.work.vector_passes == 0));
  tree.preconditioner.work = {1, false};
  CHECK(plan(tree, {}, {}).blocker().reason == Reason::host_product);
}

TEST_CASE("The estimate follows the machine and the outlook", "[plan]") {
  const SolverTree tree = grid_solve(1e6);
  CHECK(estimate(tree).pays(100));
  CHECK_FALSE(estimate(tree).pays(10));
  CHECK(estimate(tree, {}, {0.4, 5}).pays(10));
  CHECK(estimate(tree, {}, {0.4, 0, 2}).pays(10));
  CHECK_FALSE(estimate(grid_solve(1000), {}, {}).pays(1e4));

  Machine crowded;
  crowded.sharers = 64;
  CHECK(estimate(tree, crowded).gain(100) > 0);
  crowded.device_bytes_a_second = 3e11;
  CHECK(estimate(tree, crowded).gain(100) < 0);

  Machine small;
  small.memory_bytes = 1e7;
  CHECK(plan(tree, small, {}).blocker().reason == Reason::out_of_memory);
  small.memory_bytes = 1e9;
  CHECK_FALSE(plan(tree, small, {}).blocker());
}

TEST_CASE("What inner direct solvers save counts once, and in each iteration", "[plan]") {
  SolverTree tree = grid_solve(1e4);
  const double plain = estimate(tree).gain(10);
  CHECK_FALSE(estimate(tree).pays(10));
  tree.preconditioner.inner = {node(Role::field, "u_"), node(Role::field, "p_")};
  for (SolverNode& field : tree.preconditioner.inner) field.work = {1, false, false, {0.3, 0.05, 0.01}};
  CHECK(std::abs(estimate(tree).gain(10) - plain - 0.7) < 1e-9);
  CHECK(estimate(tree).pays(10));
}

// The LU of a square grid by PETSc's own solver, with so many unknowns at each point.
DirectWork work_of_plane(double side, double unknowns) {
  const double rows = side * side * unknowns;
  DirectWork work =
      DirectWork::of({rows, 5 * unknowns * rows, 6 * std::pow(side * unknowns, 3), side * unknowns, unknowns});
  work.flops *= 2;
  work.is_supernodal = false;
  return work;
}

DirectGain plane(double side) { return {work_of_plane(side, 1), Machine()}; }

TEST_CASE("The LU blocks of a flow with four fields on 16 ranks move in the first Newton step", "[plan]") {
  Machine shared;
  shared.sharers = 16;
  const DirectWork block = work_of_plane(98, 4);
  const DirectGain gain(block, shared);
  SolverTree tree = grid_solve(block.rows);
  tree.preconditioner.work = {1, false, false, {gain.host_set_up, gain.device_set_up(), gain.solve}};
  CHECK(estimate(tree, shared, {0.4, 1}).pays(10));
}

TEST_CASE("A small coarse grid stays on the host, and a factor moves once it has been used enough", "[plan]") {
  CHECK_FALSE(plane(30).pays_within_solve());
  CHECK(plane(200).pays_within_solve());

  const Outlook not_started{0.4};
  CHECK_FALSE(plane(200).pays(not_started));
  CHECK(plane(1000).pays(not_started));
  CHECK(plane(200).pays({0.4, 0, 0, 500}));
  MissedDirectGain missed(work_of_plane(200, 1), Machine(), not_started);
  CHECK_FALSE(missed.note(1, 0));
  CHECK_FALSE(missed.note(0, 100));
  CHECK(missed.note(0, 1000));
  Machine slow;
  slow.device_bytes_a_second = slow.core_bytes_a_second;
  CHECK_FALSE(missed.holds_on(slow));
}

TEST_CASE("Single precision is chosen for a large factorisation on a card that is slow in double", "[plan]") {
  Machine gaming;
  gaming.device_bytes_a_second = 8e11;
  gaming.device_flops_a_second = 6e11;
  gaming.single_speedup = 32;
  CHECK(steps_saved_by_single(3e12, 4e8, gaming) > 100);
  CHECK(steps_saved_by_single(5e10, 1e8, gaming) > 0);
  CHECK(steps_saved_by_single(5e8, 5e6, gaming) == 0);
  CHECK(steps_saved_by_single(3e14, 4e9, Machine()) == 0);
}

TEST_CASE("Solves that each look small move as a sequence, unless their new patterns take the gain", "[plan]") {
  Machine shared;
  shared.sharers = 16;
  SolverTree plane = grid_solve(18000);
  plane.work = {18000, 90000, 270, 0, 6};
  const auto pays = [&](double iterations, double ahead, bool changes_pattern) {
    return estimate(plane, shared, {0.4, ahead, 0, 1, changes_pattern}).pays(iterations);
  };
  CHECK_FALSE(pays(230, 0, true));
  CHECK(pays(230, 5, true));
  CHECK(pays(20, 200, false));
  CHECK_FALSE(pays(20, 200, true));
}

TEST_CASE("The iterations that remain are guessed from the rate", "[plan]") {
  Progress progress;
  double remaining = 0;
  for (int i = 0; i <= 40; ++i) remaining = progress.remaining({true, 1e-10, 0, 1000}, i, std::pow(10, -i / 10.0));
  CHECK(std::abs(remaining - 60) < 1e-6);
  CHECK(Progress().remaining({false, 0, 0, 50}, 20, 0) == 30);
}

TEST_CASE("Ranks with any plans agree on one decision", "[plan]") {
  std::mt19937 random(23);
  int moved = 0;
  for (int round = 0; round < 500; ++round) {
    std::vector<Plan> plans;
    double most_rows = 0;
    for (unsigned rank = 1 + random() % 5; rank > 0; --rank) {
      SolverTree tree = grid_solve(static_cast<double>(random() % 1000000));
      most_rows = std::max(most_rows, tree.work.rows);
      if (random() % 10 == 0) tree.operands = {Reason::unsupported_vector, "is of type cuda"};
      if (random() % 10 == 0) tree.preconditioner.blocker = direct_solver;
      tree.block_types = random() % 20 == 0 ? 1 : 2;
      plans.push_back(plan(tree, {}, {{}, true, random() % 10 == 0, {random() % 2 * 0.4}}));
    }
    const bool is_obstructed = std::any_of(plans.begin(), plans.end(), [&](const Plan& one) {
      return one.obstacle || one.block_types != plans[0].block_types;
    });
    plans = agreed(plans);
    for (const Plan& one : plans) {
      CHECK(static_cast<bool>(one.obstacle) == is_obstructed);
      CHECK(one.blocker().reason == plans[0].blocker().reason);
      CHECK(one.work.rows == most_rows);
      CHECK(one.outlook.start_seconds == plans[0].outlook.start_seconds);
    }
    moved += plans[0].blocker() ? 0 : 1;
  }
  CHECK((moved > 100 && moved < 400));
}

}  // namespace
