// Sweeps by strands and by levels, on rows and on blocks.
#include "matrices.hpp"
#include "precond/incomplete_factor.hpp"
#include "precond/relaxation.hpp"

namespace test {
namespace {

// A plane grid with 5 or 9 points and a few far links, whose rows outweigh their neighbours.
Entries plane(Index width, Index height, Index size, bool box, std::mt19937& random) {
  const Index nodes = width * height;
  Entries a{nodes * size, nodes * size, {}};
  const auto link = [&](Index from, Index to) {
    for (Index k = 0; k < size * size; ++k) {
      const Index row = from * size + k / size;
      const Index column = to * size + k % size;
      a.values[{row, column}] = static_cast<Real>(row == column ? 12 * size : below(random, 5) - 2);
    }
  };
  for (Index node = 0; node < nodes; ++node) {
    for (Index k = 0; k < 9; ++k) {
      const Index x = node % width + k % 3 - 1;
      const Index y = node / width + k / 3 - 1;
      if (x >= 0 && x < width && y >= 0 && y < height && (box || k % 2 == 1 || k == 4)) link(node, y * width + x);
    }
    // Further back than a strand's ring reaches.
    if (node % width == width - 1 && node % 3 == 0) link(node, node + 1 - width);
  }
  return a;
}

// One triangle with its diagonal blocks, whose sweep is then an exact solve.
Entries triangle_of(Entries a, Index size, bool lower) {
  for (auto entry = a.values.begin(); entry != a.values.end();) {
    const Index side = entry->first.second / size - entry->first.first / size;
    entry = (lower ? side > 0 : side < 0) ? a.values.erase(entry) : std::next(entry);
  }
  return a;
}

// Of solve(b, x), for a known solution.
template <class Solve>
Real error_of(const Entries& a, Solve solve) {
  std::vector<Scalar> b(static_cast<std::size_t>(a.rows), Scalar(0));
  for (const auto& [at, value] : a.values) b[at.first] += Scalar(value * static_cast<Real>(at.second % 7));
  const Buffer<Scalar> right(device(), b);
  const Buffer<Scalar> solution(device(), b.size());
  solve(right.data(), solution.data());
  const std::vector<Scalar> x = solution.fetch();
  Real error = 0;
  for (Index i = 0; i < a.rows; ++i) error += magnitude(x[i] - Scalar(static_cast<Real>(i % 7)));
  return error / static_cast<Real>(a.rows) / std::numeric_limits<Real>::epsilon();
}

TEST_CASE("Narrow levels are swept by strands, with the results of a substitution") {
  std::mt19937 random(5);
  for (const Index size : {1, 2, 3, 4}) {
    for (const bool box : {false, true}) {
      const Entries whole = plane(80 / size + 9, 70 / size, size, box, random);
      for (const bool lower : {true, false}) {
        CAPTURE(size, box, lower);
        const Entries a = triangle_of(whole, size, lower);
        const HostMatrix host(a);
        const Levels levels(host.view(), size, find_diagonal(host.view(), size).value(),
                            lower ? Side::lower : Side::upper);
        CHECK(levels.strands.start.size() > 1);

        Relaxation relaxation(device());
        const Csr matrix = upload(device(), host.view());
        relaxation.take_pattern(matrix.pattern, matrix.pattern, {}, analysis_of(host.view(), size));
        REQUIRE(relaxation.fill(matrix.values, {}));
        CHECK(error_of(a, [&](const Scalar* b, Scalar* x) { relaxation.relax(b, x, {lower, !lower, true, 1}); }) < 20);

        CHECK(sweep_block_size(host.view(), {}) == size);
        IncompleteFactor factor(device(), {}, matrix.pattern, analysis_of(host.view(), size));
        REQUIRE_FALSE(factor.factor(matrix, {}, Precision::full));
        CHECK(error_of(a, [&](const Scalar* b, Scalar* x) { factor.solve(b, x); }) < 20);
      }
    }
  }
}

TEST_CASE("Strands are refused where they are short, or would wait for blocks") {
  const auto staggered = [](Index count, Index length, Index step) {
    std::vector<Range> spans(static_cast<std::size_t>(count));
    for (Index s = 0; s < count; ++s) spans[s] = {s * step, s * step + length};
    return spans;
  };
  CHECK(strands_pay(staggered(24, 800, 32)));
  CHECK(strands_pay(staggered(2000, 800, 32)));
  CHECK_FALSE(strands_pay(staggered(2000, 800, 0)));
  CHECK_FALSE(strands_pay(staggered(24, 3, 1)));
  CHECK_FALSE(strands_pay({}));
}

}  // namespace
}  // namespace test
