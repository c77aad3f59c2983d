// Transposes, products and factors of a Csr.
#include "matrices.hpp"
#include "precond/incomplete_factor.hpp"
#include "sparse/heavy_rows.hpp"
#include "sparse/product.hpp"

namespace test {
namespace {

// The transpose of p, times a, times p.
inline Csr galerkin(Device& device, const Csr& a, const Csr& p) {
  return SparseProduct(device, SparseProduct::Kind::btab, a.pattern, p.pattern).of(a.values, p.values);
}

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

TEST_CASE("Products are right with rows that are many and short, or few and far longer than the rest") {
  std::mt19937 random(5);
  constexpr Index kRows = 20000;
  Entries a = scattered(kRows, kRows, 3, random);
  const Entries p = scattered(kRows, kRows, 2, random);
  for (const Index length : {40, 700, 3 * kRows}) {
    for (Index k = 0; k < length; ++k) a.values[{length % 1001, below(random, kRows)}] = 1;
  }
  CHECK(entries_of(multiply(device(), on_device(a), on_device(a))) == times(a, a));
  CHECK(entries_of(galerkin(device(), on_device(a), on_device(p))) == times(transposed(p), times(a, p)));
}

TEST_CASE("A triple product keeps to its limit, and takes new values, in one step or in two") {
  std::mt19937 random(6);
  for (const Index longest : {6, 800}) {
    Entries a = scattered(300, 300, longest, random);
    const Entries p = scattered(300, longest > 6 ? 5 : 60, 9, random);
    const Csr right = on_device(p);
    const Csr left = transpose(device(), right);
    const Entries expected = times(transposed(p), times(a, p));
    const auto nonzeros = static_cast<std::int64_t>(expected.values.size());
    CHECK(!multiply_within(device(), nonzeros - 1, left, on_device(a), right));
    const Csr first = multiply_within(device(), nonzeros, left, on_device(a), right).value_or(right);
    CHECK(entries_of(first) == expected);
    CHECK(entries_of(galerkin(device(), on_device(a), right)) == expected);
    for (auto& [at, value] : a.values) value += 1;
    CHECK(entries_of(multiply_into(device(), first.pattern, left, on_device(a), right)) ==
          times(transposed(p), times(a, p)));
  }
}

TEST_CASE("A triple product sorts the terms of rows that have far more than the rest") {
  std::mt19937 random(7);
  constexpr Index kRows = 12000;
  Entries a = scattered(kRows, kRows, 6, random);
  Entries p = scattered(kRows, 2000, 2, random);
  for (Index row = 0; row < kRows; ++row) {
    p.values[{row, 1234}] = a.values[{77, row}] = 1;
    if (row % 3 != 0) p.values[{row, 0}] = -1;
  }
  const Csr right = on_device(p);
  const Csr left = transpose(device(), right);
  const std::optional<SplitRows> split = split_heavy_rows(device(), left, on_device(a).pattern);
  REQUIRE((split && split->heavy.pattern.nonzeros >= kRows && split->light.pattern.nonzeros > 0));
  CHECK(!multiply_within(device(), kRows, left, on_device(a), right));
  const Csr first = multiply_within(device(), INT64_MAX, left, on_device(a), right).value_or(right);
  CHECK(entries_of(first) == times(transposed(p), times(a, p)));
  for (auto& [at, value] : a.values) value += 1;
  CHECK(entries_of(multiply_into(device(), first.pattern, left, on_device(a), right)) ==
        times(transposed(p), times(a, p)));
}

TEST_CASE("Truncation keeps a row's largest entries and its sum") {
  const Entries left{2, 2, {{{0, 0}, 1}, {{1, 1}, 2}}};
  const Entries right{2, 9, {{{0, 1}, 1}, {{0, 3}, 8}, {{0, 4}, 2}, {{0, 6}, 4}, {{0, 8}, 3}, {{1, 2}, 5}}};
  const Entries two{2, 9, {{{0, 3}, 12}, {{0, 6}, 6}, {{1, 2}, 10}}};
  CHECK(entries_of(multiply(device(), on_device(left), on_device(right), 2)) == two);
  CHECK(entries_of(multiply(device(), on_device(left), on_device(right), kMaxIndex, 0.4)) == two);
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
  const FactorPlan plan{{}, {}, kBlock, false};
  const HostPattern filled = factor_pattern(host.view(), plan);
  IncompleteFactor factor(device(), plan, upload_pattern(device(), filled.view()),
                          analysis_of(filled.view(), sweep_block_size(filled.view(), plan)));
  REQUIRE_FALSE(factor.factor(on_device(a), {}, Precision::full));

  for (const bool transposes : {false, true}) {
    std::vector<Scalar> b(kRows, Scalar(0));
    for (const auto& [at, value] : (transposes ? transposed(a) : a).values) {
      b[at.first] += Scalar(value * static_cast<Real>(at.second % 7));
    }
    const Buffer<Scalar> right(device(), b);
    const Buffer<Scalar> solution(device(), kRows);
    transposes ? factor.solve_transposed(right.data(), solution.data()) : factor.solve(right.data(), solution.data());
    const std::vector<Scalar> x = solution.fetch();
    Real error = 0;
    for (Index i = 0; i < kRows; ++i) error += magnitude(x[i] - Scalar(static_cast<Real>(i % 7)));
    CHECK(error < 20 * kRows * std::numeric_limits<Real>::epsilon());
  }
}

}  // namespace
}  // namespace test
