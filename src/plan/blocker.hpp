// Why work stays on the host. Code tests a blocker's reason, and only the summary and error messages use its text.
#pragma once

#include <initializer_list>
#include <string>
#include <tuple>
#include <vector>

#include "backend/error.hpp"

namespace graft {

// blocker.cpp has a row for each, in this order.
enum class Reason {
  none,
  adopt_off,
  host_back_end,
  too_small,
  no_gain,
  no_iterations,
  too_few_iterations,
  few_ranks,
  direct_solver,
  host_preconditioner,
  host_method,
  program_code,
  host_product,
  unsupported_matrix,
  unsupported_vector,
  unsupported_blocks,
  not_shareable,
  host_factor,
  set_up_on_host,
  set_up_failed,
  pc_predates_graft,
  chain_of_rows,
  too_large,
  out_of_memory,
  unsupported_on_device,
  device_failed,
  untranslated_request,
  result_depends_on_method,
  levels_fetched,
  stand_in_failed,
};

struct ReasonRow {
  Reason reason;
  const char* code;    // The report gives this stable word as reason_code.
  const char* text;    // A blocker's detail takes the place of {}.
  const char* remedy;  // The manual gives this.
};
const std::vector<ReasonRow>& reason_table();

struct Blocker {
  // Turns a failure that the host can make up for into the reason for staying there.
  static Blocker from(const Error& failure);

  explicit operator bool() const { return reason != Reason::none; }
  const ReasonRow& row() const { return reason_table()[static_cast<std::size_t>(reason)]; }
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
