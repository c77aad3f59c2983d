// graft-run --check: says what it finds, and for each fault what to do. Exits with 1 if there is one.
#include "check.hpp"

#include <dlfcn.h>

#include <iomanip>
#include <iostream>

#include "plugin/front/build_check.hpp"
#include "shell.hpp"

namespace graft {
namespace {

int faults = 0;

void tell(const char* topic, const Finding& finding) {
  constexpr int kWidth = 9;
  std::cout << std::left << std::setw(kWidth) << topic << (finding.remedy.empty() ? "" : "FAULT: ") << finding.text
            << '\n';
  if (!finding.remedy.empty()) {
    ++faults;
    std::cout << std::setw(kWidth) << ""
              << "To do: " << finding.remedy << '\n';
  }
  std::cout.flush();
}

bool mentions(const std::string& text, const char* words) { return text.find(words) != std::string::npos; }

// Graft's own messages give a cause, and after the last colon or semicolon a remedy.
Finding split(const std::string& message, const char* otherwise) {
  const std::size_t place = message.find_last_of(":;");
  if (place == std::string::npos || place + 2 >= message.size()) return {message, otherwise};
  return {message.substr(0, place), message.substr(place + 2)};
}

std::string describe_driver() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  const auto get = reinterpret_cast<int (*)(int*)>(driver != nullptr ? dlsym(driver, "cuDriverGetVersion") : nullptr);
  int version = 0;
  if (get == nullptr || get(&version) != 0) return "none of NVIDIA's";
  return "NVIDIA's, for CUDA up to " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

// Under another MPI's launcher, each rank takes itself for the only one.
Finding check_launcher(const std::string& mpi) {
  const Output found = run_shell("command -v mpiexec");
  if (!found.succeeded) return {"none on PATH, so only one rank or a scheduler's launcher will do"};
  const std::string version = run_shell("mpiexec --version").text;
  const bool is_open_mpi = mentions(version, "Open MPI") || mentions(version, "OpenRTE");
  const bool is_of_mpich = mentions(version, "HYDRA") || mentions(version, "Intel");
  const bool differs = mentions(mpi, "Open MPI") ? is_of_mpich : is_open_mpi;
  if (differs) return {found.after("") + " belongs to another MPI", "put the bin folder of PETSc's MPI first on PATH"};
  return {found.after("")};
}

Finding failure_of(const Output& trial) {
  if (const std::string own = trial.after("PETSC ERROR: Graft: "); !own.empty())
    return split(own, "see that PETSC_OPTIONS has no wrong option");
  if (const std::string lack = trial.after("error while loading shared libraries: "); !lack.empty()) {
    return {lack,
            "install the PETSc and MPI that Graft was built for, put them on LD_LIBRARY_PATH, or build Graft again"};
  }
  return {"a small program fails:\n" + trial.text, "see that PETSc's own programs run here, with these PETSC_OPTIONS"};
}

Finding check_solve(const Output& trial) {
  if (trial.succeeded) return {trial.after("solve: ")};
  if (trial.after("solve: ").empty()) return failure_of(trial);
  return {trial.after("solve: "), "do not use this build; report this output, and that of make test"};
}

// Graft works without these, so neither is a fault.
void tell_of_optional_libraries() {
  tell("SLEPc", {GRAFT_HAS_SLEPC != 0 ? "eigensolvers can run on the GPU"
                                      : "not in this build, so eigensolvers stay on the host; to add it, build Graft "
                                        "again with SLEPC_DIR naming one"});
  tell("METIS",
       {GRAFT_HAS_METIS != 0 ? "the direct solver orders with its help"
                             : "not in this build, so direct solvers may do more work; to add it, install it and "
                               "build Graft again"});
}

void check_installation(const Output& trial) {
  const bool has_started = !trial.after("MPI: ").empty();
  tell("PETSc", has_started ? Finding{trial.after("PETSc: ")} : failure_of(trial));
  if (has_started) tell("MPI", {trial.after("MPI: ")});
  if (has_started) tell("mpiexec", check_launcher(trial.after("MPI: ")));
  tell_of_optional_libraries();
  tell("driver", {describe_driver()});
  if (!has_started) return;

  std::string lack = trial.after("is left out, since ");
  if (lack.empty()) lack = trial.after("on the CPU, since ");
  const std::string gpu = trial.after("GPU: ");
  if (!lack.empty()) {
    tell("GPU", split(lack, "see that nvidia-smi lists one"));
  } else if (!trial.after("back end: ").empty()) {
    tell("GPU", {gpu.empty() ? "none is used, since the options ask for " + trial.after("back end: ") : gpu});
  }
  tell("solve", check_solve(trial));
}

}  // namespace
}  // namespace graft

int main(int argc, char** argv) try {
  using namespace graft;
  const std::filesystem::path libraries = std::filesystem::canonical("/proc/self/exe").parent_path();
  const Output trial = run_shell(R"("$ARGUMENT")", libraries / "graft-check-solve");
  if (mentions(trial.text, "left to the node's first rank")) return 0;
  tell("Graft", {GRAFT_VERSION " in " + libraries.parent_path().string() + ", built for " + petsc_of_build()});
  check_installation(trial);
  if (argc > 1) tell("program", check_program(argv[1], libraries));
  std::cout << (faults == 0 ? "All is well.\n" : std::to_string(faults) + (faults == 1 ? " fault.\n" : " faults.\n"));
  return faults == 0 ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << "graft-run: " << failure.what() << '\n';
  return 1;
}
