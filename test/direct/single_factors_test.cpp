// Factors in single precision: they give solutions as good as any, or give way to factors in full precision.
#include "problems.hpp"

#if !GRAFT_SINGLE
namespace test {
namespace {

bool is_single(const Factored& factored) { return factored.solver.needs().precision == Precision::single; }

TEST_CASE("Factors in single precision take half the room, and reach the full backward error", "[direct]") {
  std::mt19937 random(21);
  for (int seed = 0; seed < 18; ++seed) {
    const Symmetry symmetry = std::array{Symmetry::none, Symmetry::symmetric, Symmetry::hermitian}[seed % 3];
    Problem problem = seed < 3 ? grid(3, 1, 1, 90, symmetry, random)
                               : grid(1 + below(random, 9), 2 + below(random, 8), 1 + below(random, 6),
                                      1 + below(random, 4), symmetry, random);
    Index negative = 0;
    problem.dominate([&](Index) -> Real { return below(random, 4) == 0 ? (++negative, -1) : 1; });
    // These units are far outside single's range.
    for (auto& entry : problem.entries) entry.second *= Scalar(std::pow(1e60, seed % 4 - 2));
    CAPTURE(seed, problem.rows);
    const direct::Settings settings = any_settings(random);
    Factored factored(problem, settings, Symmetry::none, HUGE_VAL);
    for (const Index count : {1, 9}) factored.check_solves(random, count);
    CHECK(is_single(factored));
    CHECK(factored.solver.factorisations() == 1);
    CHECK(2 * factored.solver.needs().factor_bytes() == Factored(problem, settings).solver.needs().factor_bytes());
    if (symmetry == Symmetry::hermitian) CHECK(factored.solver.inertia().value().negative == negative);

    const Scalars b = random_columns(problem.rows, 1, random);
    CHECK(problem.backward_error(b.data(), factored.solve(b).data(), false) < 32 * direct::kEpsilon);
  }
}

TEST_CASE("A matrix that is singular to single precision is factored again, and has its true inertia", "[direct]") {
  std::mt19937 random(22);
  for (const Real shift : {-1e-8, -1e-9, 0.0, 1e-9, 1e-8}) {
    const Problem problem = laplacian(9 + below(random, 9), 9 + below(random, 9), 1 + below(random, 5), shift);
    CAPTURE(shift, problem.rows);
    Factored factored(problem, {}, Symmetry::none, HUGE_VAL);
    CHECK_FALSE(is_single(factored));
    const direct::Inertia inertia = factored.solver.inertia().value();
    CHECK(std::pair(inertia.negative, inertia.zero) == std::pair(shift > 0 ? 1 : 0, shift == 0 ? 1 : 0));
    if (shift == 0) continue;
    factored.check_solves(random);
    const std::int64_t before = factored.solver.factorisations();
    factored.factor(problem);
    CHECK(factored.solver.factorisations() == before + 1);
  }
}

TEST_CASE("Factors that are used for many solves get full precision", "[direct]") {
  std::mt19937 random(23);
  const Problem problem = laplacian(12, 11, 3, -1);
  Factored factored(problem, {}, Symmetry::none, 12);
  for (int values = 0; values < 5; ++values) {
    factored.factor(problem);
    factored.check_solves(random);
    CHECK(is_single(factored));
  }
  for (int solves = 0; solves < 6; ++solves) factored.check_solves(random);
  CHECK_FALSE(is_single(factored));
  const std::int64_t before = factored.solver.refinements();
  factored.check_solves(random);
  CHECK(factored.solver.refinements() == before);
}

}  // namespace
}  // namespace test
#endif
