// Transposes, products and factors of a Csr.
#include "matrices.hpp"
#include "precond/incomplete_factor.hpp"
#include "sparse/product.hpp"

namespace test {
namespace {

Entries transposed(const Entries& a) {
  Entries result{a.columns, a.rows, {}};
  for (const auto& [at, value] : a.values) result.values[{at.second, at.first}] = value;
  return result;
}

Entries times(const Entries& a, const Entries& b) {
  Entries result{a.rows, b.columns, {}};
  for (const auto& [at, value] : a.values) {
    const auto end = b.values.lower_bound({at.second + 1, 0});
    for (auto term = b.values.lower_bound({at.second, 0}); term != end; ++term) {
      result.values[{at.first, term->first.second}] += value * term->second;
    }
  }
  return result;
}

TEST_CASE("Transposes and products have the entries that they should, in order") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 24; ++trial) {
    const Index rows = trial < 2 ? trial : below(random, 150);
    const Index columns = trial == 2 ? 0 : below(random, 200);
    const Index longest = trial % 4 == 3 ? 90 : 5;
    CAPTURE(trial, rows, columns);
    const Entries a = scattered(rows, rows, longest, random);
    const Entries p = scattered(rows, columns, 6, random);
    CHECK(entries_of(transpose(device(), on_device(p))) == transposed(p));
    CHECK(entries_of(multiply(device(), on_device(a), on_device(p))) == times(a, p));
    CHECK(entries_of(galerkin(device(), on_device(a), on_device(p))) == times(transposed(p), times(a, p)));
  }
}

TEST_CASE("Block sizes go with the rows and columns that they describe") {
  std::mt19937 random(2);
  Csr a = on_device(scattered(12, 12, 4, random));
  Csr p = on_device(scattered(12, 6, 3, random));
  a.pattern.block_size = a.pattern.column_block_size = p.pattern.block_size = 3;
  p.pattern.column_block_size = 6;
  const auto blocks = [](const Csr& m) { return std::pair(m.pattern.block_size, m.pattern.column_block_size); };
  CHECK(blocks(transpose(device(), p)) == std::pair(6, 3));
  CHECK(blocks(multiply(device(), a, p)) == std::pair(3, 6));
  CHECK(blocks(galerkin(device(), a, p)) == std::pair(6, 6));
}

TEST_CASE("A product takes new values, and refuses rows past its limit") {
  std::mt19937 random(3);
  Entries a = scattered(40, 40, 6, random);
  const Csr first = on_device(a);
  const Index longest = longest_row(device(), first.pattern);
  const SparseProduct square(device(), SparseProduct::Kind::atb, first.pattern, first.pattern);
  for (auto& [at, value] : a.values) value += 1;
  const Csr second = on_device(a);
  CHECK(entries_of(square.of(second.values, second.values)) == times(transposed(a), a));
  CHECK_NOTHROW(SparseProduct(device(), SparseProduct::Kind::ab, first.pattern, first.pattern, longest));
  CHECK_THROWS_AS(SparseProduct(device(), SparseProduct::Kind::ab, first.pattern, first.pattern, longest - 1), Error);
}

TEST_CASE("A factor with all its fill solves exactly") {
  constexpr Index kBlock = 6;
  constexpr Index kRows = 50 * kBlock;
  std::mt19937 random(4);
  Entries a{kRows, kRows, {}};
  for (Index i = 0; i < kRows; ++i) {
    a.values[{i, i - i % kBlock + below(random, kBlock)}] = -1;
    a.values[{i, i - i % kBlock + below(random, kBlock)}] = 2;
    a.values[{i, i}] = 8;
  }
  const HostMatrix host(a);
  RepeatedUpload source;
  const auto factor = IncompleteFactor::analyse(device(), source, host.view(), {{}, {}, kBlock, false});
  REQUIRE(factor);
  REQUIRE_FALSE(factor->factor(source.matrix(device(), host.view()), {}));

  for (const bool transposes : {false, true}) {
    std::vector<Scalar> b(kRows, Scalar(0));
    for (const auto& [at, value] : (transposes ? transposed(a) : a).values) {
      b[at.first] += Scalar(value * static_cast<Real>(at.second % 7));
    }
    const Buffer<Scalar> right(device(), b);
    const Buffer<Scalar> solution(device(), kRows);
    transposes ? factor->solve_transposed(right.data(), solution.data()) : factor->solve(right.data(), solution.data());
    const std::vector<Scalar> x = solution.fetch();
    Real error = 0;
    for (Index i = 0; i < kRows; ++i) error += magnitude(x[i] - Scalar(static_cast<Real>(i % 7)));
    CHECK(error < 20 * kRows * std::numeric_limits<Real>::epsilon());
  }
}

}  // namespace
}  // namespace test
