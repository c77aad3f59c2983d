#include "petsc/options.hpp"

#include <array>

#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"
#include "sparse/choice.hpp"

namespace graft {
namespace {

struct Raw {
  std::array<char, PETSC_MAX_PATH_LEN> backend{};
  std::array<char, PETSC_MAX_PATH_LEN> report{};
  std::array<char, 64> gpu_aware_mpi{"auto"};
  PetscInt device = -1;
  PetscReal memory_limit = 0;
  PetscInt fault = 0;
  PetscInt fault_length = kMaxIndex;
  PetscBool fuse = PETSC_TRUE;
  PetscBool adopt = PETSC_FALSE;
  PetscInt adopt_rows = -1;
  PetscBool amg = PETSC_FALSE;
  PetscInt amg_rows = -1;
  PetscBool share = PETSC_FALSE;
  PetscInt ranks_per_device = 0;
  PetscBool if_faster = PETSC_TRUE;
  PetscBool if_faster_set = PETSC_FALSE;
  PetscBool amg_rows_set = PETSC_FALSE;
  PetscInt precision = 0;
  PetscBool require_device = PETSC_FALSE;
  PetscBool redirects = PETSC_TRUE;
  PetscBool strict = PETSC_FALSE;
  PetscBool view = PETSC_FALSE;
  PetscBool backend_set = PETSC_FALSE;
  PetscBool report_set = PETSC_FALSE;
};

PetscErrorCode query(Raw& raw) {
  PetscFunctionBegin;
  const std::string backends = "One of " + backend_names() + "; by default a GPU if there is one";
  PetscOptionsBegin(PETSC_COMM_WORLD, nullptr, "Graft options", nullptr);
  PetscCall(PetscOptionsString("-graft_backend", backends.c_str(), nullptr, "", raw.backend.data(), raw.backend.size(),
                               &raw.backend_set));
  PetscCall(PetscOptionsInt("-graft_device", "The GPU to use; -1 spreads a node's ranks over its GPUs", nullptr,
                            raw.device, &raw.device, nullptr));
  PetscCall(PetscOptionsBool("-graft_fuse", "Defer operations and run them as few kernels", nullptr, raw.fuse,
                             &raw.fuse, nullptr));
  PetscCall(PetscOptionsString("-graft_gpu_aware_mpi", "Hand MPI device memory: true, false, or auto to ask it",
                               nullptr, "auto", raw.gpu_aware_mpi.data(), raw.gpu_aware_mpi.size(), nullptr));
  PetscCall(PetscOptionsReal("-graft_memory_limit", "Device bytes that a rank may hold; 0 for no limit", nullptr,
                             raw.memory_limit, &raw.memory_limit, nullptr));
  PetscCall(PetscOptionsBool("-graft_adopt", "Solve on the device with stock matrices and vectors too", nullptr,
                             raw.adopt, &raw.adopt, nullptr));
  PetscCall(PetscOptionsInt("-graft_adopt_rows", "The fewest rows a rank to adopt; -1 for 2000 on a GPU, else 0",
                            nullptr, raw.adopt_rows, &raw.adopt_rows, nullptr));
  PetscCall(PetscOptionsBool("-graft_amg", "Serve requests for gamg and boomeramg with graftamg", nullptr, raw.amg,
                             &raw.amg, nullptr));
  PetscCall(PetscOptionsInt("-graft_amg_rows", "The fewest global rows for which it does; by default 20000", nullptr,
                            raw.amg_rows, &raw.amg_rows, &raw.amg_rows_set));
  PetscCall(PetscOptionsBool("-graft_share", "Let ranks with one GPU solve through one of them", nullptr, raw.share,
                             &raw.share, nullptr));
  PetscCall(PetscOptionsInt("-graft_ranks_per_device", "Form groups of this many ranks; 0 to go by their GPUs", nullptr,
                            raw.ranks_per_device, &raw.ranks_per_device, nullptr));
  PetscCall(PetscOptionsBool("-graft_if_faster",
                             "Adopt only solves that should gain, counting start-up; by default on a GPU", nullptr,
                             raw.if_faster, &raw.if_faster, &raw.if_faster_set));
  const std::array<const char*, 2> precisions{"full", "mixed"};
  PetscCall(PetscOptionsEList("-graft_precision", "With mixed, preconditioners store their data in single precision",
                              nullptr, precisions.data(), 2, precisions[0], &raw.precision, nullptr));
  PetscCall(PetscOptionsBool("-graft_require_device", "Make an iterative solve that is left alone an error", nullptr,
                             raw.require_device, &raw.require_device, nullptr));
  PetscCall(PetscOptionsBool("-graft_redirects", "Redirect some of PETSc's public functions, for speed", nullptr,
                             raw.redirects, &raw.redirects, nullptr));
  PetscCall(PetscOptionsBool("-graft_strict", "Make a host fallback inside a solve an error", nullptr, raw.strict,
                             &raw.strict, nullptr));
  PetscCall(
      PetscOptionsBool("-graft_view", "Print a summary at PetscFinalize()", nullptr, raw.view, &raw.view, nullptr));
  PetscCall(PetscOptionsString("-graft_report", "Write that summary to a JSON file", nullptr, "", raw.report.data(),
                               raw.report.size(), &raw.report_set));
  // Matrices read this. It is listed here since -help shows the Mat options only once, maybe for a stock matrix.
  std::array<char, 64> format{};
  const std::string formats = "The device format of matrices: " + format_names();
  PetscCall(
      PetscOptionsString("-mat_graft_format", formats.c_str(), nullptr, "auto", format.data(), format.size(), nullptr));
  PetscCall(PetscOptionsInt("-graft_fault", "On checked, the first allocation, copy or launch to fail; 0 for none",
                            nullptr, raw.fault, &raw.fault, nullptr));
  PetscCall(PetscOptionsInt("-graft_fault_length", "How many in a row fail", nullptr, raw.fault_length,
                            &raw.fault_length, nullptr));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

}  // namespace

Options read_options() {
  Raw raw;
  check(query(raw));
  if (raw.backend_set == PETSC_TRUE) require_known_backend(raw.backend.data());
  if (raw.report_set == PETSC_TRUE && raw.report[0] == '\0') {
    throw Error(Cause::bad_option, "-graft_report needs a file name");
  }
  if (raw.device < -1 || raw.device >= kMaxIndex) {
    throw Error(Cause::bad_option, "-graft_device " + std::to_string(raw.device) + " is no GPU's number");
  }
  constexpr PetscReal kLargestLimit = 1e18;
  if (!(raw.memory_limit >= 0 && raw.memory_limit <= kLargestLimit)) {
    throw Error(Cause::bad_option, "-graft_memory_limit takes a number of bytes, such as 8e9");
  }
  if (raw.fault < 0 || raw.fault_length < 0) {
    throw Error(Cause::bad_option, "-graft_fault and -graft_fault_length take counts, which cannot be negative");
  }
  if (raw.ranks_per_device < 0 || raw.ranks_per_device >= kMaxIndex) {
    throw Error(Cause::bad_option, "-graft_ranks_per_device takes a number of ranks, or 0");
  }
  if (raw.amg_rows_set == PETSC_TRUE && raw.amg_rows < 0)
    throw Error(Cause::bad_option, "-graft_amg_rows takes a count, which cannot be negative");
  Options options;
  options.fault = raw.fault;
  options.fault_length = raw.fault_length;
  options.backend = raw.backend.data();
  options.device = static_cast<int>(raw.device);
  options.fuse = raw.fuse == PETSC_TRUE;
  options.memory_limit = static_cast<std::size_t>(raw.memory_limit);
  if (std::string(raw.gpu_aware_mpi.data()) != "auto") {
    PetscBool aware = PETSC_FALSE;
    check(PetscOptionsStringToBool(raw.gpu_aware_mpi.data(), &aware));
    options.gpu_aware_mpi = aware == PETSC_TRUE;
  }
  options.adopt = raw.adopt == PETSC_TRUE;
  options.adopt_rows = raw.adopt_rows;
  options.amg = raw.amg == PETSC_TRUE;
  options.amg_rows = raw.amg_rows;
  options.share = raw.share == PETSC_TRUE;
  options.ranks_per_device = static_cast<int>(raw.ranks_per_device);
  if (raw.if_faster_set == PETSC_TRUE) options.if_faster = raw.if_faster == PETSC_TRUE;
  options.mixed_precision = raw.precision == 1;
  options.require_device = raw.require_device == PETSC_TRUE;
  options.redirects = raw.redirects == PETSC_TRUE;
  options.strict = raw.strict == PETSC_TRUE;
  options.view = raw.view == PETSC_TRUE;
  options.report = raw.report.data();
  return options;
}

}  // namespace graft
