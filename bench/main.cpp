// Runs one case of the benchmark for several matrix types. run.py chooses the cases and makes the table.
#include <graft.h>

#include <algorithm>
#include <iostream>
#include <sstream>
#include <vector>

#include "jobs.hpp"
#include "timing.hpp"

namespace bench {
namespace {

constexpr const char* kHelp =
    "One case of Graft's benchmark; bench/run.py runs them all.\n"
    "  -bench_job machine|matrix|product|solve|reassembly|solution|direct|assembly\n"
    "  -bench_workload NAME|FILE.graph  -bench_n POINTS  -bench_iterations COUNT\n"
    "  -bench_types TYPE[:FORMAT],...   the types to run after stock AIJ; for a solution, graftamg or hypre\n"
    "  -bench_request lu|indefinite|definite   for a direct solve, whose types are graftlu, mumps and cudss\n"
    "  -bench_unknowns COUNT  -bench_matrix aij|baij  -bench_indices global|local|blocked   for an assembly\n"
    "  -bench_threads COUNT  -bench_time_limit SECONDS  -bench_lock FILE  -bench_records FILE\n";

// Bytes read and written a second by VecCopy between Graft vectors that are much larger than any cache.
double copy_bandwidth(PetscInt size) {
  Contender graft(MATAIJGRAFT);
  graft.warm_up();
  const Owned<Vec> x = graft.vector(size);
  const Owned<Vec> y = graft.vector(size);
  check(VecSet(x.get(), 1));
  check(VecSet(y.get(), 2));
  const Stopwatch stopwatch(graft, y.get());
  // One copy between clock readings, because Graft would fuse several into one pass.
  std::vector<double> copies(21);
  for (double& seconds : copies) seconds = stopwatch.time([&] { check(VecCopy(x.get(), y.get())); });
  return 2.0 * static_cast<double>(size) * sizeof(PetscScalar) / median(copies);
}

void describe_machine() {
  const char* backend = nullptr;
  check(GraftGetBackend(&backend));
  std::array<char, 256> version{};
  check(PetscGetVersion(version.data(), version.size()));
  check(MatInitializePackage());
  std::string peers;
  for (const std::string type : {"aijcusparse", "sellcuda"}) {
    PetscErrorCode (*constructor)(Mat) = nullptr;
    check(PetscFunctionListFind(MatList, ("seq" + type).c_str(), &constructor));
    if (constructor != nullptr) peers += type + " ";
  }
  const bool on_cpu = std::string(backend) == "host" || std::string(backend) == "checked";

  Record record;
  record.set("backend", backend);
  record.set("device", on_cpu ? "cpu" : "gpu");
  record.set("petsc", version.data());
  record.set("peers", peers);
  record.set("hypre", PetscDefined(HAVE_HYPRE));
  record.set("mumps", PetscDefined(HAVE_MUMPS));
  record.set("scalar_bytes", sizeof(PetscScalar));
  record.set("index_bytes", sizeof(PetscInt));
  record.set("copy_bytes_per_second", copy_bandwidth(on_cpu ? 1 << 24 : 1 << 26));
  record.write();
}

// With `thorough`, also what takes a pass over the matrix to know.
void describe_matrix(const Csr& csr, bool thorough) {
  Record record;
  record.set("rows", static_cast<double>(csr.size));
  record.set("nonzeros", over_ranks(MPI_SUM, static_cast<double>(csr.nonzeros())));
  if (thorough) {
    const Owned<Mat> matrix = Contender(MATAIJ).begin_matrix(csr);
    PetscBool symmetric = PETSC_FALSE;
    PetscReal norm = 0;
    PetscInt longest = 0;
    check(MatIsSymmetric(matrix.get(), 0, &symmetric));
    check(MatNorm(matrix.get(), NORM_INFINITY, &norm));
    for (PetscInt row = 0; row < csr.rows; ++row) longest = std::max(longest, csr.row_length(row));
    record.set("symmetric", symmetric == PETSC_TRUE ? 1 : 0);
    record.set("infinity_norm", norm);
    record.set("longest_row", over_ranks(MPI_MAX, static_cast<double>(longest)));
  }
  record.write();
}

// Returns false if the type failed.
bool record_run(const std::string& label, const std::function<void(Record&)>& run) {
  Record record;
  record.set("type", label);
  PetscLogStage stage = 0;
  check(PetscLogStageRegister(label.c_str(), &stage));
  check(PetscLogStagePush(stage));
  bool passed = true;
  try {
    run(record);
  } catch (const Skipped& reason) {
    record.set("skipped", reason.what());
  } catch (const std::exception& error) {
    record.set("failed", error.what());
    passed = false;
  }
  record.write();
  check(PetscLogStagePop());
  return passed;
}

bool run_type(const Job& job, const std::string& label) {
  return record_run(label, [&](Record& record) {
    Contender contender(label);
    if (contender.is_direct() && text_option("-bench_job", "product") != "product") throw Skipped("it only multiplies");
    contender.warm_up();
    job(contender, record);
  });
}

// Calls run(label) for each that -bench_types names. Returns false if any call does.
template <class Run>
bool run_each(const char* usual, Run run) {
  bool passed = true;
  std::istringstream labels(text_option("-bench_types", usual));
  for (std::string label; std::getline(labels, label, ',');) passed = run(label) && passed;
  return passed;
}

bool run_case() {
  const std::string name = text_option("-bench_job", "product");
  if (name == "machine") {
    describe_machine();
    return true;
  }
  const std::string workload = text_option("-bench_workload", "diffusion7");
  const PetscInt n = integer_option("-bench_n", 32);
  if (name == "assembly") return record_run("graft", [&](Record& record) { time_assembly(workload, n, record); });
  const Csr csr = make_workload(workload, n);
  describe_matrix(csr, name == "matrix");
  if (name == "matrix") return true;

  if (name == "solution" || name == "direct") {
    const auto time = name == "direct" ? time_direct_solve : time_solution;
    return run_each(name == "direct" ? "graftlu" : PCGRAFTAMG, [&](const std::string& label) {
      return record_run(label, [&](Record& record) { time(csr, workload, n, label, record); });
    });
  }

  Job job;
  if (name == "product") job = product_job(csr);
  if (name == "solve") job = solve_job(csr);
  if (name == "reassembly") job = reassembly_job(csr, workload, n);
  if (!job) throw std::runtime_error("unknown job " + name);

  return run_type(job, MATAIJ) && run_each(MATAIJGRAFT, [&](const std::string& label) { return run_type(job, label); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  if (PetscInitialize(&argc, &argv, nullptr, bench::kHelp) != 0) return 1;
  bool passed = false;
  try {
    bench::check(GraftRegister());
    bench::start_time_limit();
    passed = bench::run_case();
  } catch (const std::exception& error) {
    std::cerr << "graft-bench: " << error.what() << '\n';
    // Other ranks may be waiting in a collective call.
    if (bench::rank_count() > 1) MPI_Abort(PETSC_COMM_WORLD, 1);
  }
  return PetscFinalize() == 0 && passed ? 0 : 1;
}
