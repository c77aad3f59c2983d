// graft-tests [Catch2's arguments] [-- PETSc's options]
#ifdef GRAFT_CATCH2_V3
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using Listener = Catch::EventListenerBase;
using AssertionReply = void;
#else
#define CATCH_CONFIG_EXTERNAL_INTERFACES
#include <catch2/catch.hpp>
using Listener = Catch::TestEventListenerBase;
using AssertionReply = bool;
#endif

#include <unistd.h>

#include <csignal>
#include <iostream>
#include <string_view>

#include "runner.hpp"
#include "scatter_fixtures.hpp"

namespace {

constexpr unsigned patience_seconds = 20;

void give_up(int /*signal*/) {
  constexpr std::string_view text = "graft-tests: the ranks fell out of step after a failure; stopping them all\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, text.data(), text.size());
  _exit(EXIT_FAILURE);
}

// A rank that leaves a test early strands the others in a collective call. So once it has failed, a rank must meet
// them at the end of each section in good time, or else it exits, and mpiexec ends the rest.
class Lockstep : public Listener {
 public:
  using Listener::Listener;

  void testRunStarting(const Catch::TestRunInfo& /*info*/) override {
    MPI_Comm_dup(PETSC_COMM_WORLD, &meeting_);
    std::signal(SIGALRM, give_up);
  }

  AssertionReply assertionEnded(const Catch::AssertionStats& stats) override {
    if (!stats.assertionResult.isOk() && test::ranks() > 1) {
      failed_ = true;
      alarm(patience_seconds);
    }
    return static_cast<AssertionReply>(true);
  }

  void sectionEnded(const Catch::SectionStats& /*stats*/) override {
    MPI_Barrier(meeting_);
    if (failed_) alarm(patience_seconds);
  }

  // Empties the pool. The checked back end may pay for every idle block at each launch.
  void testCaseEnded(const Catch::TestCaseStats& /*stats*/) override { test::check_cleanup(GraftRegister()); }

  void testRunEnded(const Catch::TestRunStats& /*stats*/) override { MPI_Comm_free(&meeting_); }

 private:
  MPI_Comm meeting_ = MPI_COMM_NULL;
  bool failed_ = false;
};

// A test with one of these tags is skipped where its need is not met.
std::vector<test::Need> needs() {
  using namespace test;
  return {
      {"[device]", has_device_memory(), "device memory"},
      {"[faults]", backend() == "checked", "the checked back end"},
      {"[own-products]", backend() != "kokkos", "a back end that prefers Graft's formats"},
      {"[own-scatters]", !keeps_petsc_scatters(), "a back end that scatters by itself"},
      {"[serial]", ranks() == 1, "a run on one rank"},
      {"[parallel]", ranks() > 1, "several ranks"},
      {"[gpu-aware]", mpi_awarenesses().back() == "true", "an MPI that takes device memory"},
      {"[real]", !complex_scalars, "real scalars"},
      {"[double]", sizeof(PetscReal) == sizeof(double), "double precision"},
      {"[optimised]", PetscDefined(USE_DEBUG) == 0, "a PETSc without debugging"},
      {"[ranks-differ]", PetscDefined(USE_DEBUG) == 0 || ranks() == 1, "a PETSc that lets ranks differ in their calls"},
      {"[mixes-types]", types_may_mix, "a PETSc that lets vector types mix"},
      {"[cpu-petsc]", PetscDefined(HAVE_DEVICE) == 0, "a PETSc without a GPU of its own"},
      {"[petsc-gpu]", option("-test_peer_mat_type").has_value(), "PETSc's own GPU types"},
      {"[redirects]", has_redirects(), "redirects"},
      {"[inner-redirects]", redirects_reach_petsc(), "redirects that reach PETSc's own calls"}};
}

int run_suite(int argc, char** argv) {
  const char* name = nullptr;
  if (test::anywhere(GraftRegister() != 0)) {
    std::cerr << test::take_error_text();
    return EXIT_FAILURE;
  }
  const PetscErrorCode started = GraftGetBackend(&name);
  if (test::anywhere(started != 0)) {
    std::cerr << test::take_error_text();
    // A GPU that is there but fails to start is a failure.
    const bool broken = test::anywhere(started != 0 && started != PETSC_ERR_SUP);
    return test::option("-graft_backend") == "cuda" && !broken ? test::exit_skipped : EXIT_FAILURE;
  }
  const int status = test::run_tests(argc, argv, needs());
  return test::anywhere(status == EXIT_FAILURE) ? EXIT_FAILURE : status;
}

}  // namespace

CATCH_REGISTER_LISTENER(Lockstep)

int main(int argc, char** argv) {
  char** const end = argv + argc;
  char** const divider = std::find(argv, end, std::string_view("--"));
  std::vector<char*> options{argv[0]};
  if (divider != end) options.insert(options.end(), divider + 1, end);
  int petsc_argc = static_cast<int>(options.size());
  options.push_back(nullptr);
  char** petsc_argv = options.data();

  std::cout << std::unitbuf;  // A rank that is killed must have said all it knew.
  PetscCall(PetscInitialize(&petsc_argc, &petsc_argv, nullptr, nullptr));
  PetscCall(PetscPushErrorHandler(test::record_error, nullptr));
  const int status = run_suite(static_cast<int>(divider - argv), argv);
  PetscCall(PetscPopErrorHandler());
  PetscCall(PetscFinalize());
  return status;
}
