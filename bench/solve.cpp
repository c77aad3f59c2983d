#include <algorithm>
#include <cmath>

#include "jobs.hpp"
#include "timing.hpp"

namespace bench {
namespace {

// Runs -bench_iterations iterations from a zero guess, with the default norm and convergence test.
class Solver {
 public:
  Solver(const Contender& contender, const std::vector<PetscScalar>& rhs)
      : b_(contender.vector(rhs)), x_(contender.vector(static_cast<PetscInt>(rhs.size()))) {
    KSP created = nullptr;
    check(KSPCreate(PETSC_COMM_WORLD, &created));
    ksp_.reset(created);
    check(KSPSetTolerances(created, 0, 0, PETSC_DEFAULT, integer_option("-bench_iterations", 30)));
  }

  // Puts the vectors on the device, which no clock should see.
  [[nodiscard]] Stopwatch stopwatch(const Contender& contender) const {
    check(VecSet(x_.get(), 1));
    two_norm(b_.get());
    return {contender, x_.get()};
  }

  void attach(Mat matrix) const {
    check(KSPSetOperators(ksp_.get(), matrix, matrix));
    check(KSPSetFromOptions(ksp_.get()));
  }

  void set_up() const {
    check(KSPSetUp(ksp_.get()));
    check(KSPSetUpOnBlocks(ksp_.get()));
  }

  void solve() const { check(KSPSolve(ksp_.get(), b_.get(), x_.get())); }

  [[nodiscard]] PetscInt iterations() const {
    PetscInt count = 0;
    check(KSPGetIterationNumber(ksp_.get(), &count));
    return count;
  }

  [[nodiscard]] Vec solution() const { return x_.get(); }

 private:
  Owned<Vec> b_;
  Owned<Vec> x_;
  Owned<KSP> ksp_;
};

// Judges a solve by its iteration count and by its true residual, which stock AIJ computes for every type.
class Oracle {
 public:
  explicit Oracle(const Csr& csr) : csr_(csr), rhs_(random_entries(csr)) {}

  [[nodiscard]] const std::vector<PetscScalar>& rhs() const { return rhs_; }

  void judge(const Contender& contender, const Solver& solver, Record& record) {
    const double residual = relative_residual(solver.solution());
    record.set("iterations", static_cast<double>(solver.iterations()));
    record.set("residual", residual);
    if (contender.is_stock()) {
      if (!std::isfinite(residual) || solver.iterations() == 0) throw std::runtime_error("the solver broke down");
      residual_ = residual;
      iterations_ = solver.iterations();
      return;
    }
    // Rounding can change GAMG's aggregates, and so the preconditioner; a factor of two is under an iteration's gain.
    const double tolerance = text_option("-pc_type") == PCGAMG ? 1 : 1e-3;
    if (!(std::abs(residual - residual_) <= tolerance * std::min(residual, residual_) + PETSC_SQRT_MACHINE_EPSILON)) {
      throw std::runtime_error("the residual differs from stock AIJ's");
    }
    // Stock SOR has no other ordering. Over hundreds of iterations, rounding adds up.
    if (text_option("-pc_sor_ordering_type") == "multicolor") return;
    if (std::abs(solver.iterations() - iterations_) > 2 + iterations_ / 50) {
      throw std::runtime_error("the iteration count differs from stock AIJ's");
    }
  }

 private:
  [[nodiscard]] double relative_residual(Vec solution) const {
    const Contender stock(MATAIJ);
    const Owned<Mat> matrix = stock.begin_matrix(csr_);
    const Owned<Vec> x = stock.vector(entries_of(solution));
    const Owned<Vec> b = stock.vector(rhs_);
    const Owned<Vec> r = stock.vector(csr_.rows);
    check(MatResidual(matrix.get(), b.get(), x.get(), r.get()));
    return two_norm(r.get()) / two_norm(b.get());
  }

  const Csr& csr_;
  std::vector<PetscScalar> rhs_;
  double residual_ = 0;
  PetscInt iterations_ = 0;
};

void time_solve(const Csr& csr, Oracle& oracle, const Contender& contender, Record& record) {
  constexpr int kMostSolves = 100;
  if (contender.is_sell() && text_option("-pc_type") != PCJACOBI) throw Skipped("it has no ILU and no GAMG");
  const Owned<Mat> matrix = contender.begin_matrix(csr);
  const Solver solver(contender, oracle.rhs());
  {
    const DeviceLock lock(contender);
    const Stopwatch stopwatch = solver.stopwatch(contender);
    const double set_up = stopwatch.time([&] {
      contender.finish_matrix(matrix.get());
      solver.attach(matrix.get());
      solver.set_up();
    });
    const double first = stopwatch.time([&] { solver.solve(); });
    record.set("first_seconds", set_up + first);
    record_format(contender, matrix.get(), record);

    const auto iterations = static_cast<double>(solver.iterations());
    const auto solves = [&](int count) {
      for (int i = 0; i < count; ++i) solver.solve();
    };
    if (contender.is_stock() && first > kLongForStock) {
      record.set("seconds", first / iterations);
    } else {
      stopwatch.measure(solves, kMostSolves, iterations, record);
    }
  }
  oracle.judge(contender, solver, record);
}

// Steps of (new values, solve). Three sets of values take turns, and the last step's is `csr`'s own, which neither
// the first solve nor the step before has: stale values fail the check.
class Reassembly {
 public:
  Reassembly(const Csr& csr, const std::string& workload, PetscInt n)
      : csr_(csr), oracle_(csr), others_{make_workload(workload, n, 1), make_workload(workload, n, 2)} {}

  void run(const Contender& contender, Record& record) {
    if (contender.is_sell()) throw Skipped("it has no COO assembly of its own");
    // PETSc may overwrite the index arrays, so every type gets its own.
    std::vector<PetscInt> rows(csr_.nonzeros());
    std::vector<PetscInt> columns(csr_.columns.get(), csr_.columns.get() + csr_.nonzeros());
    for (PetscInt row = 0; row < csr_.rows; ++row) {
      std::fill_n(rows.begin() + csr_.offsets[row], csr_.row_length(row), csr_.first_row + row);
    }
    const Owned<Mat> matrix = contender.empty_matrix(csr_);
    const Solver solver(contender, oracle_.rhs());
    const auto renew = [&](int steps_left) {
      const Csr& source = steps_left % 3 == 0 ? csr_ : others_.at(steps_left % 3 - 1);
      check(MatSetValuesCOO(matrix.get(), source.values.get(), INSERT_VALUES));
      solver.set_up();
    };

    {
      const DeviceLock lock(contender);
      const Stopwatch stopwatch = solver.stopwatch(contender);
      const double first = stopwatch.time([&] {
        check(MatSetPreallocationCOO(matrix.get(), csr_.nonzeros(), rows.data(), columns.data()));
        solver.attach(matrix.get());
        renew(kSteps);
        solver.solve();
      });
      record.set("first_seconds", first);

      // No step depends on the one before, so the last alone gives stock AIJ's answer.
      const int steps = contender.is_stock() && first > kLongForStock ? 1 : kSteps;
      double renewing = 0;
      double solving = 0;
      for (int left = steps - 1; left >= 0; --left) {
        renewing += stopwatch.time([&] { renew(left); });
        solving += stopwatch.time([&] { solver.solve(); });
      }
      record.set("seconds", (renewing + solving) / steps);
      record.set("renew_seconds", renewing / steps);
      record.set("solve_seconds", solving / steps);
      record_format(contender, matrix.get(), record);
    }
    oracle_.judge(contender, solver, record);
  }

 private:
  static constexpr int kSteps = 20;
  static_assert(kSteps % 3 != 0, "the first solve must not have the last step's values");

  const Csr& csr_;
  Oracle oracle_;
  std::array<Csr, 2> others_;
};

}  // namespace

Job solve_job(const Csr& csr) {
  return [&csr, oracle = Oracle(csr)](const Contender& contender, Record& record) mutable {
    time_solve(csr, oracle, contender, record);
  };
}

Job reassembly_job(const Csr& csr, const std::string& workload, PetscInt n) {
  return [job = std::make_shared<Reassembly>(csr, workload, n)](const Contender& contender, Record& record) {
    job->run(contender, record);
  };
}

}  // namespace bench
