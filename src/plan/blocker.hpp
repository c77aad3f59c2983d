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
  ROW(too_small, "it is too small to gain, with fewer than {}",                                                        \
      "Leave it, since the host is quicker. Only a larger problem gains")                                              \
  ROW(no_gain, "it has too little work to gain, counting start-up and transfers (-graft_if_faster)",                   \
      "Leave it. A larger problem gains, and so do more solves in one run")                                            \
  ROW(no_iterations, "{} does not iterate", "Use a Krylov method")                                                     \
  ROW(too_few_iterations, "it is a brief inner solve", "Remove the outer solve's reason, and this one moves with it")  \
  ROW(bare_application, "the program applies the preconditioner by itself, outside any KSP",                           \
      "Use a `KSP` in place of your own iteration")                                                                    \
  ROW(few_ranks, "it is the solve of a few ranks, which would take turns with the others on their GPU (-graft_share)", \
      "Solve on a communicator that has all the ranks of the GPU")                                                     \
  ROW(direct_solver, "{} is a direct solver that graftlu does not stand in for",                                       \
      "Ask for MUMPS or PETSc's own solver, and do not give `-graft_direct 0`")                                        \
  ROW(host_preconditioner, "the preconditioner {} works on the host",                                                  \
      "Keep it, or choose one that the table of solvers puts on the device")                                           \
  ROW(host_method, "{} works on the host", "Choose a method that the table of solvers puts on the device")             \
  ROW(program_code, "{} is the program's own code",                                                                    \
      "Keep it, or replace the part that is named with one that PETSc has")                                            \
  ROW(host_product, "the operator multiplies on the host: {}", "Assemble the operator as an AIJ matrix")               \
  ROW(unsupported_matrix, "a matrix {}", "Use assembled AIJ, BAIJ or SBAIJ matrices")                                  \
  ROW(unsupported_vector, "a vector {}", "Use standard vectors")                                                       \
  ROW(unsupported_blocks, "the blocks cannot be solved together: {}",                                                  \
      "Give all blocks `preonly`, with the same `ilu`, `icc`, `lu`, `cholesky`, `sor` or `jacobi`")                    \
  ROW(not_shareable, "a shared GPU cannot run it: {}",                                                                 \
      "Do without the feature that is named, or run one rank for each GPU")                                            \
  ROW(host_factor, "the factor is on the host: {}",                                                                    \
      "Give no `-pc_factor_mat_solver_type` or `-pc_factor_in_place`, and call `KSPSetUp` if you now call `PCSetUp`")  \
  ROW(set_up_on_host, "the preconditioner was set up on the host, apart from this solve",                              \
      "Call `KSPSetUp` in place of `PCSetUp`")                                                                         \
  ROW(set_up_failed, "the preconditioner's set-up has failed", "Run with `-ksp_error_if_not_converged` to see why")    \
  ROW(pc_predates_graft, "the preconditioner was made before Graft was enabled",                                       \
      "Enable Graft before you make the solver")                                                                       \
  ROW(chain_of_rows, "its rows form a long chain, which one core sweeps faster",                                       \
      "Give `-pc_factor_mat_ordering_type multicolor` or `-pc_sor_ordering_type multicolor`, or use multigrid")        \
  ROW(too_large, "it is too large for a GPU's 32-bit indices: {}", "Use more GPUs")                                    \
  ROW(out_of_memory, "it does not fit: {}",                                                                            \
      "Use more GPUs or a shorter GMRES restart. A direct solver needs a larger GPU, since it uses only one")          \
  ROW(unsupported_on_device, "the device cannot do it: {}", "Do without the feature that is named")                    \
  ROW(device_failed, "the GPU was lost: {}", "Run `graft-run --check`")                                                \
  ROW(untranslated_request, "graftamg has nothing for {}", "Leave out the option that is named")                       \
  ROW(result_depends_on_method,                                                                                        \
      "the result depends on the multigrid itself, since no solve to a tolerance, with room in its iteration limit, "  \
      "has it as a preconditioner",                                                                                    \
      "Give the solve a tolerance, and a `-ksp_max_it` of at least 4 plus 2 for each of its digits")                   \
  ROW(levels_fetched, "the program {}", "Configure the levels with options such as `-mg_levels_ksp_type`")             \
  ROW(stand_in_failed, "graftamg gave way: {}", "Give `-graft_amg 0`, to save the time of the first attempt")          \
  ROW(package_needed, "the direct solver that was asked for is needed for {}", "Do without the feature that is named") \
  ROW(direct_solver_failed, "graftlu gave way: {}", "Give `-graft_direct 0`, to save the time of the first attempt")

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
