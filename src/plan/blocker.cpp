#include "plan/blocker.hpp"

#include <algorithm>

namespace graft {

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
