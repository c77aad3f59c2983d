// graft-tests [Catch2's arguments] [-- PETSc's options]
#ifdef GRAFT_CATCH2_V3
#include <catch2/catch_session.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using Listener = Catch::EventListenerBase;
using AssertionReply = void;
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
using Listener = Catch::TestEventListenerBase;
using AssertionReply = bool;
#endif

#include <unistd.h>

#include <csignal>
#include <iostream>
#include <string_view>

#include "support.hpp"

namespace {

constexpr int exit_skipped = 77;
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
    return test::option("-graft_backend") == "cuda" && !broken ? exit_skipped : EXIT_FAILURE;
  }
  Catch::Session session;
  session.configData().rngSeed = 1;  // Catch2 may shuffle the tests, and every rank needs the same order.
  // Catch2 can return the number of failures, which must not be taken for exit_skipped.
  return test::anywhere(session.run(argc, argv) != 0) ? EXIT_FAILURE : EXIT_SUCCESS;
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
