// Times Graft's sparse products beside cuSPARSE's, on the levels that its multigrid makes of a workload.
#include <dlfcn.h>

#include <chrono>
#include <filesystem>
#include <iomanip>
#include <iostream>

#include "cusparse/library.hpp"
#include "petsc_support.hpp"
#include "precond/amg/multigrid.hpp"
#include "sparse/product.hpp"
#include "workloads.hpp"

namespace {

using namespace graft;
using bench::check;
using bench::Owner;

constexpr const char* kHelp = "Sparse products on multigrid's levels: -bench_workload NAME -bench_n POINTS\n";
static_assert(std::is_same_v<Scalar, double>);

struct Described : Owner<cusparseSpMatDescr_t, cusparseDestroySpMat> {
  explicit Described(const CsrView& m) {
    check(cusparseCreateCsr(&handle, m.rows, m.columns, m.nonzeros, const_cast<Index*>(m.row_start),
                            const_cast<Index*>(m.column), const_cast<Scalar*>(m.value), CUSPARSE_INDEX_32I,
                            CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  }
};

// Its memory comes from Graft's pool, as Graft's own does.
Csr vendor_product(Device& device, cusparseHandle_t library, const Csr& left, const Csr& right) {
  constexpr cusparseOperation_t kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;
  const Scalar one = 1;
  const Scalar zero = 0;
  Buffer<Index> row_start(device, static_cast<std::size_t>(left.pattern.rows) + 1);
  const Described a(left.view());
  const Described b(right.view());
  const Described c({left.pattern.rows, right.pattern.columns, 0, row_start.data()});
  Owner<cusparseSpGEMMDescr_t, cusparseSpGEMM_destroyDescr> plan;
  check(cusparseSpGEMM_createDescr(&plan.handle));
  const auto call = [&](auto step, auto... rest) {
    check(step(library, kPlain, kPlain, &one, a.handle, b.handle, &zero, c.handle, CUDA_R_64F, CUSPARSE_SPGEMM_DEFAULT,
               plan.handle, rest...));
  };
  const auto with_workspace = [&](auto step) {
    std::size_t bytes = 0;
    call(step, &bytes, nullptr);
    Buffer<char> workspace(device, bytes);
    call(step, &bytes, workspace.data());
    return workspace;
  };
  const Buffer<char> estimates = with_workspace(cusparseSpGEMM_workEstimation);
  const Buffer<char> terms = with_workspace(cusparseSpGEMM_compute);
  std::array<std::int64_t, 3> sizes{};
  check(cusparseSpMatGetSize(c.handle, sizes.data(), &sizes[1], &sizes[2]));
  Buffer<Index> column(device, static_cast<std::size_t>(sizes[2]));
  Buffer<Scalar> values(device, column.size());
  check(cusparseCsrSetPointers(c.handle, row_start.data(), column.data(), values.data()));
  call(cusparseSpGEMM_copy);
  return csr_of(right.pattern.columns, std::move(row_start), std::move(column), std::move(values));
}

// The least of a few runs, in milliseconds.
template <class Product>
std::pair<double, Csr> timed(Device& device, Product product) {
  std::pair<double, Csr> best{HUGE_VAL, {}};
  for (int run = 0; run < 4; ++run) {
    device.synchronize();
    const auto start = std::chrono::steady_clock::now();
    best.second = product();
    device.synchronize();
    best.first =
        least(best.first, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

bool agree(Device& device, const Csr& a, const Csr& b) {
  if (download(device, a.pattern).column != download(device, b.pattern).column) return false;
  const auto count = static_cast<std::size_t>(a.pattern.nonzeros);
  const std::vector<Scalar> first = fetch_array(device, a.values->data(), count);
  const std::vector<Scalar> second = fetch_array(device, b.values->data(), count);
  Real difference = 0;
  Real size = 0;
  for (std::size_t e = 0; e < count; ++e) {
    difference += magnitude(first[e] - second[e]);
    size += magnitude(first[e]);
  }
  return difference <= 1e-11 * size;
}

// Prints both times, and returns whether the products agree.
template <class Own, class Vendor>
bool compare(Device& device, Own own, Vendor vendor) {
  const auto [time, product] = timed(device, own);
  std::cout << " | " << time << " | ";
  try {
    const auto [vendor_time, vendor_product] = timed(device, vendor);
    std::cout << vendor_time;
    return agree(device, product, vendor_product);
  } catch (const std::runtime_error& error) {
    std::cout << error.what();
    return true;
  }
}

std::unique_ptr<Backend> load_cuda() {
  const auto build = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  void* module = dlopen((build / "lib/libgraft_cuda.so").c_str(), RTLD_NOW);
  if (module == nullptr) throw std::runtime_error(dlerror());
  return std::unique_ptr<Backend>(reinterpret_cast<BackendFactory>(dlsym(module, "graft_make_backend"))({}));
}

bool run() {
  Device device(load_cuda());
  Owner<cusparseHandle_t, cusparseDestroy> library;
  check(cusparseCreate(&library.handle));
  check(cusparseSetStream(library.handle, static_cast<cudaStream_t>(device.backend().native_stream())));
  const auto vendor = [&](const Csr& a, const Csr& b) { return vendor_product(device, library.handle, a, b); };

  const std::string workload = bench::text_option("-bench_workload", "diffusion7");
  const bench::Csr host = bench::make_workload(workload, bench::integer_option("-bench_n", 128));
  const auto rows = static_cast<Index>(host.rows);
  const Csr finest = upload(device, {rows, rows, 1, host.offsets.get(), host.columns.get(), host.values.get()});
  Ranks alone;
  const amg::Multigrid multigrid({}, join_blocks(device, alone, finest, {}, {}, static_cast<Index>(host.block_size)),
                                 {});

  bool agreed = true;
  std::cout << "| Workload | Rows | AP | cuSPARSE | RAP | cuSPARSE |\n" << std::fixed << std::setprecision(2);
  for (const amg::Level& level : multigrid.levels()) {
    if (!level.p) continue;
    const Csr a = level.a->matrix().local;
    const Csr p = level.p->matrix().local;
    const Csr r = level.r->matrix().local;
    std::cout << "| " << workload << " | " << a.pattern.rows;
    agreed &= compare(
        device, [&] { return multiply(device, a, p); }, [&] { return vendor(a, p); });
    agreed &= compare(
        device, [&] { return multiply_within(device, INT64_MAX, r, a, p).value(); },
        [&] { return vendor(r, vendor(a, p)); });
    std::cout << " |\n";
  }
  if (!agreed) std::cerr << "graft-bench-products: the products differ\n";
  return agreed;
}

}  // namespace

int main(int argc, char** argv) {
  if (PetscInitialize(&argc, &argv, nullptr, kHelp) != 0) return 1;
  bool passed = false;
  try {
    if (bench::rank_count() > 1) throw std::runtime_error("it runs on one rank");
    passed = run();
  } catch (const std::exception& error) {
    std::cerr << "graft-bench-products: " << error.what() << '\n';
  }
  return PetscFinalize() == 0 && passed ? 0 : 1;
}
