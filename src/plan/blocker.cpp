#include "plan/blocker.hpp"

#include <algorithm>

namespace graft {

// test/plan/plan_test.cpp holds the manual's table to this one.
const std::vector<ReasonRow>& reason_table() {
#define ROW(code, text, remedy) \
  ReasonRow { Reason::code, #code, text, remedy }
  // It is never destroyed, since the summary may be written from an exit handler.
  static const auto* const table = new std::vector{
      ReasonRow{Reason::none, "", "", ""},
      ROW(adopt_off, "-graft_adopt is off", "Use `graft-run`, without `-graft_adopt 0`"),
      ROW(host_back_end, "the host back end is no faster than PETSc {}", "Run `graft-run --check`, to find the GPU"),
      ROW(too_small, "it is too small to gain, with fewer than {} rows a rank (-graft_adopt_rows)",
          "Solve a larger problem, or use fewer ranks"),
      ROW(no_gain, "it has too little work to gain, counting start-up and transfers (-graft_if_faster)",
          "Solve a larger problem, or more of them in one run"),
      ROW(no_iterations, "{} does not iterate", "Use a Krylov method"),
      ROW(too_few_iterations, "it is a brief inner solve", "Move the solve around it"),
      ROW(few_ranks,
          "it is the solve of a few ranks, which would take turns with the others on their GPU (-graft_share)",
          "Solve on all the ranks of a GPU"),
      ROW(direct_solver, "{} is a direct solver", "Use an iterative solver"),
      ROW(host_preconditioner, "the preconditioner {} works on the host", "Choose a type that runs on the device"),
      ROW(host_method, "{} works on the host", "Choose a method that runs on the device"),
      ROW(program_code, "{} is the program's own code", "Use one of PETSc's own in its place"),
      ROW(host_product, "the operator multiplies on the host: {}", "Assemble the operator as an AIJ matrix"),
      ROW(unsupported_matrix, "a matrix {}", "Use assembled AIJ, BAIJ or SBAIJ matrices"),
      ROW(unsupported_vector, "a vector {}", "Use standard vectors"),
      ROW(unsupported_blocks, "the blocks cannot be solved together: {}",
          "Give all blocks `preonly`, with the same `ilu`, `icc`, `sor` or `jacobi`"),
      ROW(not_shareable, "a shared GPU cannot run it: {}", "Do without what is named, or run one rank for each GPU"),
      ROW(host_factor, "the factor is on the host: {}",
          "Call `KSPSetUp` in place of `PCSetUp`, and name no solver type"),
      ROW(set_up_on_host, "the preconditioner was set up on the host, apart from this solve",
          "Call `KSPSetUp` in place of `PCSetUp`"),
      ROW(set_up_failed, "the preconditioner's set-up has failed", "Run with `-ksp_error_if_not_converged` to see why"),
      ROW(pc_predates_graft, "the preconditioner was made before Graft was enabled", "Enable Graft first"),
      ROW(chain_of_rows, "its rows form a long chain, which one core sweeps faster",
          "Use a `multicolor` ordering, or multigrid"),
      ROW(too_large, "it is too large for a GPU's 32-bit indices: {}", "Use more GPUs"),
      ROW(out_of_memory, "it does not fit: {}", "Use more GPUs, or a shorter GMRES restart"),
      ROW(unsupported_on_device, "the device cannot do it: {}", "Do without what is named"),
      ROW(device_failed, "the GPU was lost: {}", "Run `graft-run --check`"),
      ROW(untranslated_request, "graftamg has nothing for {}", "Do without what is named"),
      ROW(result_depends_on_method,
          "the result depends on the multigrid itself, since no solve to a tolerance, with room in its iteration "
          "limit, has it as a preconditioner",
          "Give the solve a tolerance, and a higher `-ksp_max_it`"),
      ROW(levels_fetched, "the program {}", "Configure the levels by options"),
      ROW(stand_in_failed, "graftamg gave way: {}", "Give `-graft_amg 0`, to save its attempt"),
  };
#undef ROW
  return *table;
}

Blocker Blocker::from(const Error& failure) {
  switch (failure.cause()) {
    case Cause::out_of_memory:
      return {Reason::out_of_memory, failure.what()};
    case Cause::too_large:
      return {Reason::too_large, failure.what()};
    case Cause::chain:
      return {Reason::chain_of_rows};
    case Cause::unsupported:
      return {Reason::unsupported_on_device, failure.what()};
    default:
      return {Reason::device_failed, failure.what()};
  }
}

std::string Blocker::text() const {
  std::string words = row().text;
  if (const std::size_t gap = words.find("{}"); gap != std::string::npos) words.replace(gap, 2, detail);
  if (prefix.empty()) return words;
  const bool blames_type = reason == Reason::direct_solver || reason == Reason::host_preconditioner;
  return (blames_type ? "-" + prefix + "pc_type: " : "(" + prefix + ") ") + words;
}

Blocker first_of(std::initializer_list<Blocker> blockers) {
  const auto* found = std::find_if(blockers.begin(), blockers.end(), [](auto& one) { return static_cast<bool>(one); });
  return found != blockers.end() ? *found : Blocker();
}

}  // namespace graft
