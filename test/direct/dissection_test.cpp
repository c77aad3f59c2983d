// The ordering: that it separates, how well, and that it repeats.
#include <csignal>

#include "direct/estimate.hpp"
#include "problems.hpp"

namespace test {
namespace {

using direct::Dissection;
using direct::SymmetricPattern;

// With a seven-point stencil. It is quicker to make than a Problem.
HostPattern grid_pattern(Index nx, Index ny, Index nz) {
  std::vector<std::vector<Index>> lower(static_cast<std::size_t>(nx) * ny * nz);
  for_grid_edges(nx, ny, nz, [&](Index a, Index b) { lower[a].insert(lower[a].begin(), b); });
  HostPattern pattern;
  for (const std::vector<Index>& row : lower) {
    pattern.column.insert(pattern.column.end(), row.begin(), row.end());
    pattern.end_row();
  }
  return pattern;
}

TEST_CASE("Each entry joins a node with itself or with an ancestor", "[direct]") {
  std::mt19937 random(1);
  for (int seed = 0; seed < 40; ++seed) {
    const Index rows = seed < 2 ? seed : below(random, 1500);
    const SymmetricPattern pattern(HostMatrix(scattered(rows, rows, seed % 5, random)).view(), 1);
    const Dissection dissection = dissect(pattern, 1 + below(random, 30), 2);
    Index crossings = 0;
    for (Index i = 0; i < rows; ++i) {
      for (Index e = pattern.row_start[i]; e < pattern.row_start[i + 1]; ++e) {
        const Index other = dissection.node_of[pattern.column[e]];
        Index node = dissection.node_of[i];
        while (node != Dissection::kNoParent && node < other) node = dissection.parent[node];
        crossings += node == Dissection::kNoParent || (node != other && dissection.node_of[i] < other) ? 1 : 0;
      }
    }
    CAPTURE(seed, rows);
    CHECK(crossings == 0);
  }
}

TEST_CASE("The ordering is the same on any number of threads, and leaves rand() and the signals alone", "[direct]") {
  const SymmetricPattern pattern(grid_pattern(300, 170, 2).view(), 3);
  struct sigaction before {};
  struct sigaction own {};
  own.sa_sigaction = [](int, siginfo_t*, void*) {};
  own.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGTERM, &own, &before);
  // NOLINTBEGIN(cert-msc30-c, cert-msc32-c, cert-msc50-cpp, cert-msc51-cpp)
  std::srand(5);
  const int expected = std::rand();
  std::srand(5);
  const Dissection first = dissect(pattern, 24, 1);
  CHECK(std::rand() == expected);
  // NOLINTEND(cert-msc30-c, cert-msc32-c, cert-msc50-cpp, cert-msc51-cpp)
  sigaction(SIGTERM, &before, &own);
  CHECK((own.sa_flags & (SA_SIGINFO | SA_RESTART)) == (SA_SIGINFO | SA_RESTART));
  for (const int threads : {2, 7}) {
    const Dissection again = dissect(pattern, 24, threads);
    CHECK(again.parent == first.parent);
    CHECK(again.node_of == first.node_of);
  }
}

// George's dissection of a plane of side n takes 829/42 n^3 flops, and one of a cube by planes about 23 n^6.
TEST_CASE("Grids cost less than by straight cuts, and a chain has a shallow tree", "[direct]") {
  const auto fronts_of = [](Index nx, Index ny, Index nz) {
    const SymmetricPattern pattern(grid_pattern(nx, ny, nz).view(), 1);
    return direct::Fronts(pattern, {dissect(pattern, 24, 2)}, 2);
  };
  CHECK(fronts_of(200, 200, 1).flops() < 829.0 / 42 * std::pow(200, 3));
  CHECK(fronts_of(30, 30, 30).flops() < 7 * std::pow(30, 6));
  CHECK(fronts_of(30000, 1, 1).levels.size() < 16);
}

TEST_CASE("The guess at the work is of the right order, with any number of unknowns at a point", "[direct]") {
  std::mt19937 random(14);
  for (const auto& [nx, ny, nz, unknowns] :
       {std::tuple(22, 24, 20, 1), std::tuple(150, 100, 1, 1), std::tuple(200, 9, 8, 1), std::tuple(60, 60, 4, 1),
        std::tuple(50, 40, 1, 4), std::tuple(9, 10, 11, 3)}) {
    Problem problem = grid(nx, ny, nz, unknowns, Symmetry::none, random);
    problem.dominate([](Index /*row*/) -> Real { return 1; });
    const OwnedCsr matrix = problem.csr();
    const SymmetricPattern pattern(matrix.view(), 1);
    const direct::Estimate guess = direct::estimate_work(matrix.view());
    const double ratio = guess.flops / direct::Fronts(pattern, {dissect(pattern, 24, 2)}, 2).flops();
    CAPTURE(nx, ny, nz, unknowns, ratio);
    CHECK((ratio > (unknowns == 1 ? 1.0 / 15 : 1.0 / 5) && ratio < 4));
    CHECK(std::abs(guess.unknowns_a_point / unknowns - 1) < 0.15);
  }
}

TEST_CASE("A failure in one of the host's tasks reaches the caller", "[direct]") {
  const auto fail = [](HostTasks& tasks) {
    tasks.start([&] {
      tasks.for_ranges(100, 1, [](Index first, Index /*end*/) {
        if (first == 57) throw std::bad_alloc();
      });
    });
  };
  CHECK_THROWS_AS(HostTasks::run(4, fail), std::bad_alloc);
}

TEST_CASE("Only a matrix with its rows out of place needs a matching", "[direct]") {
  const Problem grid = laplacian(30, 20, 5, 0);
  Problem saddle{2 * grid.rows};
  Problem shifted{grid.rows};
  for (const auto& [at, value] : grid.entries) {
    saddle.entries[{at.first, grid.rows + at.second}] = saddle.entries[{grid.rows + at.first, at.second}] = value;
    shifted.entries[{(at.first + 77) % grid.rows, at.second}] = value;
  }
  CHECK_FALSE(direct::needs_matching(grid.csr().view()));
  CHECK_FALSE(direct::needs_matching(saddle.csr().view()));
  CHECK(direct::needs_matching(shifted.csr().view()));
}

}  // namespace
}  // namespace test
