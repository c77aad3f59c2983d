// Why work stays on the host. Code tests a blocker's reason, and only the summary and error messages use its text.
#pragma once

#include <array>
#include <initializer_list>
#include <string>
#include <tuple>

#include "backend/error.hpp"

namespace graft {

// Each row has a code, a text and a remedy. test/plan/plan_test.cpp holds the manual's table to this one.
#define GRAFT_REASONS(ROW)                                                                                             \
  ROW(adopt_off, "-graft_adopt is off", "Use `graft-run`, without `-graft_adopt 0`")                                   \
  ROW(host_back_end, "the host back end is no faster than PETSc {}", "Run `graft-run --check`, to find the GPU")       \
  ROW(too_small, "it is too small to gain, with fewer than {}", "Solve a larger problem, or use fewer ranks")          \
  ROW(no_gain, "it has too little work to gain, counting start-up and transfers (-graft_if_faster)",                   \
      "Solve a larger problem, or more of them in one run")                                                            \
  ROW(no_iterations, "{} does not iterate", "Use a Krylov method")                                                     \
  ROW(too_few_iterations, "it is a brief inner solve", "Move the solve around it")                                     \
  ROW(bare_application, "the program applies the preconditioner by itself, outside any KSP", "Let a KSP iterate")      \
  ROW(few_ranks, "it is the solve of a few ranks, which would take turns with the others on their GPU (-graft_share)", \
      "Solve on all the ranks of a GPU")                                                                               \
  ROW(direct_solver, "{} is a direct solver", "Use an iterative solver")                                               \
  ROW(host_preconditioner, "the preconditioner {} works on the host", "Choose a type that runs on the device")         \
  ROW(host_method, "{} works on the host", "Choose a method that runs on the device")                                  \
  ROW(program_code, "{} is the program's own code", "Use one of PETSc's own in its place")                             \
  ROW(host_product, "the operator multiplies on the host: {}", "Assemble the operator as an AIJ matrix")               \
  ROW(unsupported_matrix, "a matrix {}", "Use assembled AIJ, BAIJ or SBAIJ matrices")                                  \
  ROW(unsupported_vector, "a vector {}", "Use standard vectors")                                                       \
  ROW(unsupported_blocks, "the blocks cannot be solved together: {}",                                                  \
      "Give all blocks `preonly`, with the same `ilu`, `icc`, `lu`, `cholesky`, `sor` or `jacobi`")                    \
  ROW(not_shareable, "a shared GPU cannot run it: {}", "Do without what is named, or run one rank for each GPU")       \
  ROW(host_factor, "the factor is on the host: {}", "Call `KSPSetUp` in place of `PCSetUp`, and name no solver type")  \
  ROW(set_up_on_host, "the preconditioner was set up on the host, apart from this solve",                              \
      "Call `KSPSetUp` in place of `PCSetUp`")                                                                         \
  ROW(set_up_failed, "the preconditioner's set-up has failed", "Run with `-ksp_error_if_not_converged` to see why")    \
  ROW(pc_predates_graft, "the preconditioner was made before Graft was enabled", "Enable Graft first")                 \
  ROW(chain_of_rows, "its rows form a long chain, which one core sweeps faster",                                       \
      "Use a `multicolor` ordering, or multigrid")                                                                     \
  ROW(too_large, "it is too large for a GPU's 32-bit indices: {}", "Use more GPUs")                                    \
  ROW(out_of_memory, "it does not fit: {}", "Use more GPUs, or a shorter GMRES restart")                               \
  ROW(unsupported_on_device, "the device cannot do it: {}", "Do without what is named")                                \
  ROW(device_failed, "the GPU was lost: {}", "Run `graft-run --check`")                                                \
  ROW(untranslated_request, "graftamg has nothing for {}", "Do without what is named")                                 \
  ROW(result_depends_on_method,                                                                                        \
      "the result depends on the multigrid itself, since no solve to a tolerance, with room in its iteration limit, "  \
      "has it as a preconditioner",                                                                                    \
      "Give the solve a tolerance, and a higher `-ksp_max_it`")                                                        \
  ROW(levels_fetched, "the program {}", "Configure the levels by options")                                             \
  ROW(stand_in_failed, "graftamg gave way: {}", "Give `-graft_amg 0`, to save its attempt")                            \
  ROW(package_needed, "the direct solver that was asked for is needed for {}", "Do without what is named")             \
  ROW(direct_solver_failed, "graftlu gave way: {}", "Give `-graft_direct 0`, to save its attempt")

#define GRAFT_CODE(code, text, remedy) code,
enum class Reason { none, GRAFT_REASONS(GRAFT_CODE) };

struct ReasonRow {
  const char* code;    // The report gives this stable word as reason_code.
  const char* text;    // A blocker's detail takes the place of {}.
  const char* remedy;  // The manual gives this.
};
#define GRAFT_ROW(code, text, remedy) ReasonRow{#code, text, remedy},
inline constexpr std::array kReasonTable{ReasonRow{"", "", ""}, GRAFT_REASONS(GRAFT_ROW)};

struct Blocker {
  // Turns a failure that the host can make up for into the reason for staying there.
  static Blocker from(const Error& failure);
  static Blocker too_few_rows(long fewest) {
    return {Reason::too_small, std::to_string(fewest) + " rows a rank (-graft_adopt_rows)"};
  }

  explicit operator bool() const { return reason != Reason::none; }
  const ReasonRow& row() const { return kReasonTable[static_cast<std::size_t>(reason)]; }
  std::string text() const;
  bool operator<(const Blocker& other) const {
    return std::tie(reason, detail, prefix) < std::tie(other.reason, other.detail, other.prefix);
  }

  Reason reason = Reason::none;
  std::string detail{};
  std::string prefix{};  // This is the options prefix of an inner solver that is to blame.
};

Blocker first_of(std::initializer_list<Blocker> blockers);

}  // namespace graft
