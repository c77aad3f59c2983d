// Time to solution with a direct solver: a first solve, one with new values, one alone, and one for many
// right-hand sides.
#include <dlfcn.h>
#include <graft.h>

#include <chrono>
#include <filesystem>

#include "factorisation.hpp"
#include "jobs.hpp"
#include "timing.hpp"

namespace bench {
namespace {

constexpr PetscReal kTolerance = PetscDefined(USE_REAL_SINGLE) ? 1e-1 : 1e-11;
constexpr int kManyColumns = 32;

// Asks for MUMPS as a program would, or for Graft's solver by its name.
class ByPetsc final : public Factorisation {
 public:
  ByPetsc(Request request, bool by_name) : request_(request) {
    KSP ksp = nullptr;
    PC pc = nullptr;
    check(KSPCreate(PETSC_COMM_WORLD, &ksp));
    ksp_.reset(ksp);
    check(KSPSetType(ksp, KSPPREONLY));
    check(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
    check(KSPGetPC(ksp, &pc));
    check(PCSetType(pc, request == Request::lu ? PCLU : PCCHOLESKY));
    check(PCFactorSetMatSolverType(pc, by_name ? MATSOLVERGRAFT : MATSOLVERMUMPS));
    check(KSPSetFromOptions(ksp));
  }

  void assemble(const Csr& csr) override {
    const Owned<Mat> given = stock_.begin_matrix(csr);
    if (matrix_) return check(MatCopy(given.get(), matrix_.get(), SAME_NONZERO_PATTERN));
    Mat copy = nullptr;
    check(MatDuplicate(given.get(), MAT_COPY_VALUES, &copy));
    matrix_.reset(copy);
    if (request_ == Request::definite) check(MatSetOption(copy, MAT_SPD, PETSC_TRUE));
    check(KSPSetOperators(ksp_.get(), copy, copy));
    b_ = stock_.vector(csr.rows);
    x_ = stock_.vector(csr.rows);
  }

  void factor() override { check(KSPSetUp(ksp_.get())); }

  void solve(const std::vector<PetscScalar>& b, std::vector<PetscScalar>& x, PetscInt columns) override {
    if (columns > 1) {
      const auto over = [&](const std::vector<PetscScalar>& entries) {
        Mat dense = nullptr;
        check(MatCreateDense(PETSC_COMM_WORLD, static_cast<PetscInt>(entries.size()) / columns, PETSC_DECIDE,
                             PETSC_DETERMINE, columns, const_cast<PetscScalar*>(entries.data()), &dense));
        return Owned<Mat>(dense);
      };
      return check(KSPMatSolve(ksp_.get(), over(b).get(), over(x).get()));
    }
    check(VecPlaceArray(b_.get(), b.data()));
    check(VecPlaceArray(x_.get(), x.data()));
    check(KSPSolve(ksp_.get(), b_.get(), x_.get()));
    check(VecResetArray(b_.get()));
    check(VecResetArray(x_.get()));
  }

 private:
  Request request_;
  Contender stock_{MATAIJ};
  Owned<Mat> matrix_;
  Owned<Vec> b_, x_;
  Owned<KSP> ksp_;
};

std::unique_ptr<Factorisation> make(const std::string& solver, Request request, bool by_name = false) {
  if (solver != "cudss") {
    if (solver == MATSOLVERMUMPS && PetscDefined(HAVE_MUMPS) == 0) throw Skipped("this PETSc has no MUMPS");
    return std::make_unique<ByPetsc>(request, by_name || PetscDefined(HAVE_MUMPS) == 0);
  }
  const auto path = std::filesystem::canonical("/proc/self/exe").parent_path() / "../lib/libbench_cudss.so";
  if (rank_count() > 1 || !std::filesystem::exists(path))
    throw Skipped("it needs one rank, and a build with CUDSS_ROOT");
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* maker = module != nullptr ? dlsym(module, "make_factorisation") : nullptr;
  if (maker == nullptr) throw Skipped(dlerror());
  return std::unique_ptr<Factorisation>(
      reinterpret_cast<MakeFactorisation>(maker)(request, static_cast<int>(integer_option("-bench_threads", 1))));
}

// Column k is k + 1 times the given one.
std::vector<PetscScalar> multiples(const std::vector<PetscScalar>& column, int count) {
  std::vector<PetscScalar> all;
  all.reserve(column.size() * count);
  for (int k = 1; k <= count; ++k) {
    for (const PetscScalar entry : column) all.push_back(static_cast<PetscReal>(k) * entry);
  }
  return all;
}

// By stock AIJ.
double relative_residual(const Csr& csr, const std::vector<PetscScalar>& b, const std::vector<PetscScalar>& x) {
  const Contender stock(MATAIJ);
  const Owned<Vec> given = stock.vector(b);
  const Owned<Vec> residual = stock.vector(csr.rows);
  check(MatResidual(stock.begin_matrix(csr).get(), given.get(), stock.vector(x).get(), residual.get()));
  return two_norm(residual.get()) / two_norm(given.get());
}

}  // namespace

void time_direct_solve(const Csr& csr, const std::string& workload, PetscInt n, const std::string& solver,
                       Record& record) {
  const std::string word = text_option("-bench_request", "lu");
  const Request request = word == "definite"     ? Request::definite
                          : word == "indefinite" ? Request::indefinite
                                                 : Request::lu;
  const bool is_graft = solver.rfind("graftlu", 0) == 0;
  for (const char* name : {"-graft_adopt", "-graft_direct", "-graft_share"})
    check(PetscOptionsSetValue(nullptr, name, is_graft ? "1" : "0"));
  check(GraftRegister());
  const Csr renewed = make_workload(workload, n, 1);
  const std::vector<PetscScalar> b = random_entries(csr);
  std::vector<PetscScalar> x(b.size());
  const DeviceLock lock(Contender(solver == MATSOLVERMUMPS ? MATAIJ : MATAIJGRAFT));

  // This starts the device.
  const Csr small = make_workload(workload, 5);
  const std::unique_ptr<Factorisation> warm_up = make(solver, request, is_graft);
  std::vector<PetscScalar> unused(small.rows);
  warm_up->assemble(small);
  warm_up->factor();
  warm_up->solve(random_entries(small), unused, 1);

  GraftCounters before{};
  check(GraftGetCounters(&before));
  const std::unique_ptr<Factorisation> factorisation = make(solver, request);
  double residual = 0;
  const auto note = [&](double found) { residual = found <= residual ? residual : found; };
  for (const auto& [key, matrix] : {std::pair("first_seconds", &csr), std::pair("seconds", &renewed)}) {
    factorisation->assemble(*matrix);
    record.set(key, seconds_of([&] {
                 factorisation->factor();
                 factorisation->solve(b, x, 1);
               }));
    note(relative_residual(*matrix, b, x));
  }
  for (const auto& [key, columns] : {std::pair("solve_seconds", 1), std::pair("columns_seconds", kManyColumns)}) {
    const std::vector<PetscScalar> given = multiples(b, columns);
    std::vector<PetscScalar> found(given.size());
    std::vector<double> solves(columns == 1 ? 5 : 3);
    for (double& seconds : solves)
      seconds = seconds_of([&, count = columns] { factorisation->solve(given, found, count); });
    record.set(key, median(solves));
    const auto last_of = [&](const auto& all) { return std::vector<PetscScalar>(all.end() - renewed.rows, all.end()); };
    note(relative_residual(renewed, last_of(given), last_of(found)));
  }
  record.set("residual", residual);
  if (!is_graft) return;
  GraftCounters after{};
  check(GraftGetCounters(&after));
  record.set("peak_device_bytes", over_ranks(MPI_SUM, static_cast<double>(after.peak_device_bytes)));
  if (over_ranks(MPI_SUM, static_cast<double>(after.kernel_launches - before.kernel_launches)) == 0)
    throw Skipped("it does not stand in for so small a problem, or on this back end");
  if (!(residual <= kTolerance)) throw std::runtime_error("it missed the tolerance");
}

}  // namespace bench
