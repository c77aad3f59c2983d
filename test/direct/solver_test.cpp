// The direct solver, against the definition of a solution and against matrices whose eigenvalues are known.
#include <numeric>

#include "problems.hpp"

namespace test {
namespace {

using direct::Outcome;

constexpr std::array kSymmetries{Symmetry::none, Symmetry::symmetric, Symmetry::hermitian};
Real positive(Index /*row*/) { return 1; }

TEST_CASE("The factors of a dominant matrix need no refinement", "[direct]") {
  std::mt19937 random(1);
  for (int seed = 0; seed < 36; ++seed) {
    const Symmetry symmetry = kSymmetries[seed % 3];
    Problem problem =
        grid(1 + below(random, 9), 1 + below(random, 8), 1 + below(random, 6), 1 + below(random, 4), symmetry, random);
    problem.dominate([&](Index) -> Real { return below(random, 4) == 0 ? -1 : 1; });
    CAPTURE(seed, problem.rows);
    Factored factored(problem, any_settings(random));
    factored.check_solves(random, seed % 4 == 3 ? 1 + below(random, 80) : 1 + seed % 4 * 2);
    CHECK(factored.solver.refinements() == 0);
    CHECK(factored.solver.factorisations() == 1);
  }
}

TEST_CASE("A front of many tiles is factored, by either kind of product", "[direct]") {
  std::mt19937 random(2);
  for (const Symmetry symmetry : kSymmetries) {
    Problem problem = grid(3, 1, 1, 131 + below(random, 100), symmetry, random);
    problem.dominate(positive);
    for (const double library_work : {1e9, 1e3}) {
      CAPTURE(symmetry, library_work);
      Factored factored(problem, {1, problem.rows / (symmetry == Symmetry::none ? 1 : 2), {library_work}});
      for (const Index count : {2, 5}) factored.check_solves(random, count);
      CHECK(factored.solver.refinements() == 0);
    }
  }
}

TEST_CASE("Any pattern is solved, in any units", "[direct]") {
  std::mt19937 random(3);
  for (int seed = 0; seed < 60; ++seed) {
    Problem problem{seed < 3 ? seed : below(random, 400)};
    const Index per_row = below(random, 4);
    for (Index e = 0; e < per_row * problem.rows; ++e)
      problem.entries[{below(random, problem.rows), below(random, problem.rows)}] = any_scalar(random);
    for (Index j = 0; j < problem.rows && seed % 5 == 0; ++j)
      problem.entries[{problem.rows / 2, j}] = any_scalar(random);
    problem.dominate(positive);
    std::vector<Real> unit(2 * static_cast<std::size_t>(problem.rows));
    for (Real& one : unit) one = std::pow(direct::kEpsilon, uniform(random) / 3);
    for (auto& [at, value] : problem.entries)
      value *= (seed % 2 == 0 ? 1 : unit[at.first]) * (seed % 4 < 2 ? 1 : unit[problem.rows + at.second]);
    CAPTURE(seed, problem.rows);
    Factored(problem, any_settings(random)).check_solves(random);
  }
}

TEST_CASE("Penalty rows neither hide nor raise an error", "[direct]") {
  constexpr Real kPenalty = 1e30F;
  Problem problem = laplacian(12, 11, 1, 0);
  Scalars b(problem.rows);
  for (Index i = 0; i < 12; ++i) b[i] = problem.entries[{i, i}] = kPenalty;
  Factored factored(problem);
  const Scalars x = factored.solve(b);
  REQUIRE(x.size() == b.size());
  for (const Scalar entry : x) CHECK(magnitude(entry - Scalar(1)) < 1000 * direct::kEpsilon);
  CHECK(factored.solver.refinements() == 0);
}

// Each constraint ties a few neighbouring unknowns together, and has no diagonal entry.
Problem with_constraints(Problem problem, Index count, Symmetry symmetry, std::mt19937& random) {
  const Index stride = problem.rows / count;
  for (Index c = 0; c < count; ++c) {
    for (Index k = 0; k < 3; ++k)
      problem.couple(problem.rows + c, least(c * stride + k, problem.rows - 1), symmetry, random);
    problem.entries[{problem.rows + c, c * stride}] = problem.entries[{c * stride, problem.rows + c}] = 3;
  }
  problem.rows += count;
  return problem;
}

TEST_CASE("A saddle point with an empty block is solved, and has a negative eigenvalue for each constraint",
          "[direct]") {
  std::mt19937 random(4);
  for (int seed = 0; seed < 18; ++seed) {
    const Symmetry symmetry = kSymmetries[seed % 3];
    Problem primal = grid(5 + below(random, 12), 5 + below(random, 12), 1 + seed % 2, 2, symmetry, random);
    primal.dominate(positive);
    const Index constraints = primal.rows / (2 + below(random, 4));
    CAPTURE(seed);
    Factored factored(with_constraints(primal, constraints, symmetry, random), any_settings(random));
    factored.check_solves(random);
    const std::optional<direct::Inertia> inertia = factored.solver.inertia();
    REQUIRE(inertia.has_value() == (factored.solver.symmetry() == Symmetry::hermitian));
    if (inertia)
      CHECK(std::tuple(inertia->negative, inertia->zero, inertia->positive) == std::tuple(constraints, 0, primal.rows));
  }
}

// Each face of a grid has a flux, and each cell a pressure. Those of a subdomain are known only up to a constant, until
// a flux on its boundary is eliminated. So are all of them, unless the domain is open at one face.
Problem mixed_poisson(Index nx, Index ny, Index nz, Index fields, bool is_open, std::mt19937& random) {
  const Index cells = nx * ny * nz;
  Problem problem{cells * fields};
  std::vector<std::vector<Index>> fluxes_of(cells);
  const auto add_face = [&](Index a, Index b) {
    for (Index field = 0; field < fields; ++field) {
      const Index flux = problem.rows++;
      problem.entries[{flux, flux}] = 2 + uniform(random);
      for (const Index cell : {a, b}) {
        if (cell < 0) continue;
        const Index pressure = cell * fields + field;
        problem.entries[{flux, pressure}] = problem.entries[{pressure, flux}] = cell == a ? 1 : -1;
        for (const Index other : fluxes_of[cell])
          problem.entries[{flux, other}] = problem.entries[{other, flux}] = uniform(random) / Real(12 * fields);
        fluxes_of[cell].push_back(flux);
      }
    }
  };
  for_grid_edges(nx, ny, nz, add_face);
  if (is_open) add_face(0, -1);
  return problem;
}

TEST_CASE("Discontinuous pressures wait for their pivots, and new values find them in place", "[direct]") {
  std::mt19937 random(13);
  for (int seed = 0; seed < 8; ++seed) {
    const std::array<Index, 4> size{5 + below(random, 9), 5 + below(random, 9), 1 + seed % 2 * 3, 1 + seed / 4 * 2};
    const Index pressures = size[0] * size[1] * size[2] * size[3];
    const bool is_open = seed % 4 < 3;
    CAPTURE(seed, pressures);
    const auto make = [&] { return mixed_poisson(size[0], size[1], size[2], size[3], is_open, random); };
    Factored factored(make(), any_settings(random));
    if (is_open) factored.check_solves(random);
    const direct::Inertia inertia = factored.solver.inertia().value();
    CHECK(inertia.zero == (is_open ? 0 : size[3]));
    CHECK(inertia.negative == pressures - inertia.zero);
    if (!is_open) continue;
    const std::int64_t before = factored.solver.factorisations();
    factored.factor(make());
    factored.check_solves(random);
    CHECK(factored.solver.factorisations() == before + 1);
  }
}

TEST_CASE("A matrix with no diagonal at all is solved", "[direct]") {
  std::mt19937 random(5);
  for (const Symmetry symmetry : kSymmetries) {
    // It couples two copies of a grid with each other, and neither with itself.
    Problem half = grid(9, 8, 2, 1, symmetry, random);
    half.dominate(positive);
    Problem problem{2 * half.rows};
    for (const auto& [at, value] : half.entries)
      problem.entries[{at.first, half.rows + at.second}] = problem.entries[{half.rows + at.first, at.second}] = value;
    CAPTURE(symmetry);
    Factored(problem).check_solves(random);
  }
}

TEST_CASE("A shifted Laplacian has as many negative pivots as eigenvalues below the shift", "[direct]") {
  std::mt19937 random(6);
  const std::array<Index, 3> side{13, 10, 7};
  std::vector<double> eigenvalues{0};
  for (const Index n : side) {
    std::vector<double> sums;
    for (Index k = 0; k < n; ++k) {
      for (const double value : eigenvalues) sums.push_back(value + 2 - 2 * std::cos(M_PI * k / n));
    }
    eigenvalues = sums;
  }
  std::sort(eigenvalues.begin(), eigenvalues.end());
  for (Index count : {1, 9, 60, 300, 455, 800}) {
    while (eigenvalues[count] - eigenvalues[count - 1] < 0.01) ++count;
    CAPTURE(count);
    const auto shift = static_cast<Real>(eigenvalues[count - 1] + eigenvalues[count]) / 2;
    Factored factored(laplacian(side[0], side[1], side[2], shift));
    factored.check_solves(random);
    const direct::Inertia inertia = factored.solver.inertia().value();
    CHECK(inertia.negative == count);
    CHECK(inertia.zero == 0);
  }
}

TEST_CASE("A singular matrix has its null pivots counted, and only a consistent system is solved", "[direct]") {
  std::mt19937 random(7);
  // Two floating grids, and an empty row.
  const Problem one = laplacian(9, 7, 3, 0);
  Problem problem{2 * one.rows + 1};
  for (const auto& [at, value] : one.entries)
    problem.entries[at] = problem.entries[{one.rows + at.first, one.rows + at.second}] = value;
  Factored factored(problem);
  REQUIRE(factored.outcome == Outcome::singular);
  CHECK(factored.solver.null_pivots() == 3);
  CHECK(factored.solver.inertia().value().positive == problem.rows - 3);
  Scalars b(problem.rows);
  std::tie(b[3], b[100]) = std::pair(1, -1);
  const Scalars x = factored.solve(b);
  REQUIRE(x.size() == b.size());
  CHECK(problem.backward_error(b.data(), x.data(), false) <= 2 * direct::Solver::tolerance());
  CHECK(factored.solve(random_columns(problem.rows, 1, random)).empty());
}

TEST_CASE("A null pivot is found under the noise of many rows, and a small true pivot is not taken for one",
          "[direct]") {
  std::mt19937 random(12);
  for (int seed = 0; seed < 6 && sizeof(Real) == sizeof(double); ++seed) {
    Problem problem = laplacian(5 + below(random, 20), 5 + below(random, 15), 1 + below(random, 8), 0);
    CAPTURE(seed, problem.rows);
    Factored factored(problem);
    CHECK(factored.solver.null_pivots() == 1);
    problem.entries[{0, 0}] += Scalar(static_cast<Real>(problem.rows) * 10000 * direct::kEpsilon);
    factored.factor(problem);
    CHECK(factored.solver.null_pivots() == 0);
  }
}

TEST_CASE("Values that are not finite give no solution", "[direct]") {
  std::mt19937 random(8);
  const Problem good = laplacian(8, 8, 2, -1);
  for (const Real bad : {infinity(), std::numeric_limits<Real>::quiet_NaN()}) {
    Scalars b = random_columns(good.rows, 1, random);
    for (const auto& at : {std::pair(40, 40), std::pair(40, 41), std::pair(41, 40)}) {
      Problem problem = good;
      problem.entries[at] = bad;
      CHECK(Factored(problem).solve(b).empty());
    }
    Factored factored(good);
    b[17] = bad;
    CHECK(factored.solve(b).empty());
    factored.check_solves(random);
  }
}

TEST_CASE("New values may end a symmetry, a definiteness or a diagonal", "[direct]") {
  std::mt19937 random(9);
  Problem primal = grid(12, 9, 2, 2, Symmetry::hermitian, random);
  primal.dominate(positive);
  Problem problem = with_constraints(primal, 100, Symmetry::hermitian, random);
  problem.dominate(positive);
  Factored factored(problem);
  CHECK(factored.solver.inertia().value().negative == 0);
  const std::size_t symmetric_bytes = factored.solver.needs().factor_bytes();

  for (Index i = primal.rows; i < problem.rows; ++i) problem.entries[{i, i}] = 0;
  factored.factor(problem);
  factored.check_solves(random);
  CHECK(factored.solver.inertia().value().negative == 100);

  problem.entries[{5, 4}] += Scalar(0.001F);
  factored.factor(problem);
  factored.check_solves(random);
  CHECK_FALSE(factored.solver.inertia());
  CHECK(factored.solver.needs().factor_bytes() > symmetric_bytes * 3 / 2);
}

TEST_CASE("With a declared symmetry, only the upper triangle counts", "[direct]") {
  std::mt19937 random(10);
  for (const Symmetry symmetry : {Symmetry::symmetric, Symmetry::hermitian}) {
    Problem whole = grid(7, 6, 3, 2, symmetry, random);
    whole.dominate(positive);
    Problem upper{whole.rows};
    Problem spoilt = whole;
    for (const auto& [at, value] : whole.entries)
      (at.first <= at.second ? upper.entries[at] = value : spoilt.entries[at] = 7);
    const Scalars b = random_columns(whole.rows, 1, random);
    const Scalars expected = Factored(whole).solve(b);
    REQUIRE(expected.size() == b.size());
    CHECK(Factored(upper, {}, symmetry).solve(b) == expected);
    CHECK(Factored(spoilt, {}, symmetry).solve(b) == expected);
  }
}

TEST_CASE("A solver holds no more than it says that it needs", "[direct]") {
  std::mt19937 random(11);
  // With Kokkos on a GPU, a solver also counts the most scratch that teams may take, and these problems take less.
  const bool has_reserve = device().info().is_gpu && device().info().pooled_teams > 0;
  const std::size_t reserve = has_reserve ? TeamLaunch::kMostScratchBytes : 0;
  for (const Symmetry symmetry : {Symmetry::none, Symmetry::hermitian}) {
    Problem problem = grid(14, 13, 12, 2, symmetry, random);
    problem.dominate(positive);
    const direct::Settings settings{1, 24, {1e9, 0}};
    const direct::Needs needs = Factored(problem, settings).solver.needs();
    CHECK(needs.peak_bytes <= 2 * needs.factor_bytes() + reserve);
    const std::size_t others = device().pool().bytes_in_use();
    device().pool().set_limit(others + needs.peak_bytes);
    CHECK_NOTHROW([&] {
      Factored factored(problem, settings);
      factored.factor(problem);
      factored.check_solves(random);
    }());
    device().pool().set_limit(others + (needs.peak_bytes - reserve) / 10 * 9);
    CHECK_THROWS_AS(Factored(problem, settings), Error);
    device().pool().set_limit(0);
  }
}

}  // namespace
}  // namespace test
