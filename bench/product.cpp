#include <graft.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "direct_product.hpp"
#include "jobs.hpp"
#include "timing.hpp"

namespace bench {
namespace {

// The workloads' scale keeps a chain of this length, and its square, within range.
constexpr int kLongestChain = sizeof(PetscReal) == sizeof(float) ? 80 : 400;
constexpr double kTolerance = 1000 * PETSC_MACHINE_EPSILON;

double relative_error(const std::vector<PetscScalar>& actual, const std::vector<PetscScalar>& expected) {
  double error = 0;
  double largest = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double difference = PetscAbsScalar(actual[i] - expected[i]);
    error = std::isnan(difference) ? std::numeric_limits<double>::infinity() : std::max(error, difference);
    largest = std::max<double>(largest, PetscAbsScalar(expected[i]));
  }
  return over_ranks(MPI_MAX, error) / over_ranks(MPI_MAX, largest);
}

double graft_device_bytes() {
  GraftCounters counters{};
  check(GraftGetCounters(&counters));
  return over_ranks(MPI_SUM, static_cast<double>(counters.device_bytes));
}

class Product {
 public:
  explicit Product(const Csr& csr) : csr_(csr), start_(random_entries(csr)) {}

  void operator()(const Contender& contender, Record& record) {
    if (contender.is_direct()) return run_direct(contender, record);
    const Owned<Mat> matrix = contender.begin_matrix(csr_);
    const Owned<Vec> x = contender.vector(start_);
    const Owned<Vec> y = contender.vector(csr_.rows);
    const Owned<Vec> z = contender.vector(csr_.rows);
    // Each product reads the one before it, and the last lands in y.
    const auto chain = [&](int count) {
      Vec from = x.get();
      for (int left = count; left > 0; --left) {
        Vec to = left % 2 == 1 ? y.get() : z.get();
        check(MatMult(matrix.get(), std::exchange(from, to), to));
      }
    };

    {
      const DeviceLock lock(contender);
      for (Vec output : {y.get(), z.get()}) check(VecSet(output, 1));
      for (Vec resident : {x.get(), y.get(), z.get()}) two_norm(resident);
      const Stopwatch stopwatch(contender, y.get());
      const double bytes_before = graft_device_bytes();
      const double first = stopwatch.time([&] {
        contender.finish_matrix(matrix.get());
        chain(1);
      });
      record.set("first_seconds", first);
      if (contender.is_graft()) record.set("device_bytes", graft_device_bytes() - bytes_before);
      record_format(contender, matrix.get(), record);

      const bool once_only = contender.is_stock() && first > kLongForStock;
      if (!once_only) stopwatch.measure(chain, kLongestChain, 1, record);
      if (!std::isnormal(two_norm(y.get()))) throw std::runtime_error("the timed chain of products left the range");
      const double pair = stopwatch.time([&] { chain(2); });
      if (once_only) record.set("seconds", pair / 2);
    }

    if (contender.is_stock()) {
      expected_ = entries_of(y.get());
      return;
    }
    compare(entries_of(y.get()), record);
  }

 private:
  void run_direct(const Contender& contender, Record& record) const {
    const DeviceLock lock(contender);
    const std::unique_ptr<DirectProduct> product = load_direct_product(contender.type(), csr_, start_);
    product->chain(1);
    Stopwatch(contender, nullptr).measure([&](int count) { product->chain(count); }, kLongestChain, 1, record);
    product->chain(2);
    std::vector<PetscScalar> result(start_.size());
    product->fetch_result(reinterpret_cast<graft::Scalar*>(result.data()));
    compare(result, record);
  }

  void compare(const std::vector<PetscScalar>& result, Record& record) const {
    const double error = relative_error(result, expected_);
    record.set("error", error);
    if (!(error <= kTolerance)) throw std::runtime_error("the product differs from stock AIJ's");
  }

  const Csr& csr_;
  std::vector<PetscScalar> start_;
  std::vector<PetscScalar> expected_;
};

}  // namespace

Job product_job(const Csr& csr) { return Product(csr); }

void record_format(const Contender& contender, Mat matrix, Record& record) {
  if (!contender.is_graft()) return;
  const char* format = nullptr;
  PetscReal bytes_per_nonzero = 0;
  check(GraftMatGetFormat(matrix, &format, &bytes_per_nonzero));
  record.set("format", format);
  record.set("bytes_per_nonzero", bytes_per_nonzero);
}

}  // namespace bench
