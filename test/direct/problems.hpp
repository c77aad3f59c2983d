// Seeded matrices for the direct solver, and solves with them.
#pragma once

#include "direct/solver.hpp"
#include "matrices.hpp"

namespace test {

using direct::Symmetry;
using Scalars = std::vector<Scalar>;

inline Real uniform(std::mt19937& random) { return static_cast<Real>(below(random, 2001) - 1000) / 1000; }

template <class T = Scalar>
T any_scalar(std::mt19937& random) {
  if constexpr (std::is_same_v<T, Real>) {
    return uniform(random);
  } else {
    return {uniform(random), uniform(random)};
  }
}

struct Problem {
  // Sets an entry, and its mirror image as the symmetry says.
  void couple(Index i, Index j, Symmetry symmetry, std::mt19937& random) {
    const Scalar value = entries[{i, j}] = any_scalar(random);
    entries[{j, i}] = symmetry == Symmetry::none        ? any_scalar(random)
                      : symmetry == Symmetry::hermitian ? conjugate(value)
                                                        : value;
  }

  // Makes each diagonal entry outweigh its row and column, with the sign that is given for it.
  template <class Sign>
  void dominate(Sign sign) {
    std::vector<Real> sum(rows, 0.01F);
    for (const auto& [at, value] : entries) {
      for (const Index i : {at.first, at.second}) sum[i] += at.first == at.second ? 0 : magnitude(value);
    }
    for (Index i = 0; i < rows; ++i) entries[{i, i}] = sign(i) * sum[i];
  }

  OwnedCsr csr() const {
    OwnedCsr matrix;
    auto entry = entries.begin();
    for (Index i = 0; i < rows; ++i) {
      for (; entry != entries.end() && entry->first.first == i; ++entry) {
        matrix.column.push_back(entry->first.second);
        matrix.value.push_back(entry->second);
      }
      matrix.end_row();
    }
    return matrix;
  }

  // The greatest over the rows of |b - Ax|, divided by what |A||x| would be if all of x were as large as its largest.
  Real backward_error(const Scalar* b, const Scalar* x, bool transposed) const {
    Scalars residual(b, b + rows);
    std::vector<Real> norm(rows);
    for (const auto& [at, value] : entries) {
      const auto [i, j] = transposed ? std::pair(at.second, at.first) : at;
      residual[i] -= value * x[j];
      norm[i] += magnitude(value);
    }
    Real largest = 0;
    for (Index i = 0; i < rows; ++i) largest = greatest(largest, magnitude(x[i]));
    Real error = 0;
    for (Index i = 0; i < rows; ++i) {
      const Real own = residual[i] == Scalar(0) ? 0 : magnitude(residual[i]) / (norm[i] * largest + magnitude(b[i]));
      error = is_nan(own) ? infinity() : greatest(error, own);
    }
    return error;
  }

  Index rows = 0;
  std::map<std::pair<Index, Index>, Scalar> entries{};
};

// Calls join(a, b) for each pair of neighbours on a grid.
template <class Join>
void for_grid_edges(Index nx, Index ny, Index nz, Join join) {
  for (Index a = 0; a < nx * ny * nz; ++a) {
    if (a % nx > 0) join(a, a - 1);
    if (a / nx % ny > 0) join(a, a - nx);
    if (a >= nx * ny) join(a, a - nx * ny);
  }
}

// Each point has `unknowns` that are coupled with all of its own and of its neighbours'. It has no diagonal yet.
inline Problem grid(Index nx, Index ny, Index nz, Index unknowns, Symmetry symmetry, std::mt19937& random) {
  Problem problem{nx * ny * nz * unknowns};
  const auto join = [&](Index a, Index b) {
    for (Index i = a * unknowns; i < (a + 1) * unknowns; ++i) {
      for (Index j = b * unknowns; j < least(i, (b + 1) * unknowns); ++j) problem.couple(i, j, symmetry, random);
    }
  };
  for_grid_edges(nx, ny, nz, join);
  for (Index a = 0; a < nx * ny * nz; ++a) join(a, a);
  return problem;
}

inline Problem laplacian(Index nx, Index ny, Index nz, Real shift) {
  Problem problem{nx * ny * nz};
  for (Index i = 0; i < problem.rows; ++i) problem.entries[{i, i}] = -shift;
  for_grid_edges(nx, ny, nz, [&](Index a, Index b) {
    problem.entries[{a, b}] = problem.entries[{b, a}] = -1;
    for (const Index i : {a, b}) problem.entries[{i, i}] += 1;
  });
  return problem;
}

// Small matrices then take the paths of large ones too.
inline direct::Settings any_settings(std::mt19937& random) {
  return {1 + below(random, 3),
          1 + below(random, 40),
          {below(random, 2) == 0 ? 1e9 : 1e3, below(random, 2) << 24, below(random, 3) * 500.0}};
}

inline Scalars random_columns(Index rows, Index count, std::mt19937& random) {
  Scalars columns(static_cast<std::size_t>(rows) * count);
  for (Scalar& entry : columns) entry = any_scalar(random);
  return columns;
}

class Factored {
 public:
  explicit Factored(const Problem& problem, const direct::Settings& settings = {}, Symmetry declared = Symmetry::none,
                    double single_steps = 0)
      : solver(device(), std::make_shared<direct::Analysis>(problem.csr().view(), settings)),
        single_steps_(single_steps) {
    factor(problem, declared);
  }

  void factor(const Problem& problem, Symmetry declared = Symmetry::none) {
    problem_ = problem;
    solver.take_values(Buffer<Scalar>(device(), problem.csr().value), declared);
    solver.allow_single(single_steps_);
    outcome = solver.factor();
  }

  // Gives nothing if the solver says that it has no solution.
  Scalars solve(const Scalars& b, Index count = 1, bool transposed = false) {
    const Buffer<Scalar> given(device(), b);
    const Buffer<Scalar> x(device(), b.size());
    return solver.solve({given.data(), problem_.rows}, {x.data(), problem_.rows}, count, transposed) ? x.fetch()
                                                                                                     : Scalars();
  }

  void check_solves(std::mt19937& random, Index count = 1) {
    REQUIRE(outcome == direct::Outcome::regular);
    for (const bool transposed : {false, true}) {
      CAPTURE(transposed);
      const Scalars b = random_columns(problem_.rows, count, random);
      const Scalars x = solve(b, count, transposed);
      REQUIRE(x.size() == b.size());
      for (std::size_t first = 0; first < b.size(); first += problem_.rows)
        CHECK(problem_.backward_error(&b[first], &x[first], transposed) <= 2 * direct::Solver::tolerance());
    }
  }

  direct::Solver solver;
  direct::Outcome outcome = direct::Outcome::failed;

 private:
  Problem problem_;
  double single_steps_;
};

}  // namespace test
