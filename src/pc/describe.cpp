// Reads a preconditioner into the planner's tree.

#include "pc/describe.hpp"
#include "pc/direct/parts.hpp"
#include "pc/stand_in.hpp"
#include "petsc/option_reader.hpp"

namespace graft {
namespace {

Blocker blocker_of_type(const char* type) {
  const Reason reason = kind_named(type).on_host;
  if (reason == Reason::none) return {};
  return {reason, reason == Reason::program_code ? std::string("the preconditioner ") + type : type};
}

// Inner solvers come into being during the set-up, so until then only the options tell what they will be. This gives
// none unless one of them has a blocker.
std::vector<SolverNode> describe_options(PC pc, const Kind& kind) {
  if (pc->setupcalled || kind.inner_prefix == nullptr || (has_type(pc, "") && size_of(comm_of(pc)) == 1)) return {};
  const std::string end = "pc_type";
  std::vector<SolverNode> nodes;
  int blocked = 0;
  bool is_for_all = false;
  for (const auto& [name, value] : options_for(header(pc))) {
    const std::size_t stem = name.size() - least(name.size(), end.size());
    if (name.rfind(kind.inner_prefix, 0) != 0 || name.substr(stem) != end) continue;
    // The coarsest solver of a multigrid further inside may be any.
    if (name.find("mg_coarse_") != std::string::npos) continue;
    SolverNode& node = nodes.emplace_back(SolverNode{kind.inner_role, prefix_of(pc) + name.substr(0, stem)});
    const bool may_be_served = is_among(value, {PCHYPRE, PCML})
                                   ? is_large_enough_to_serve(pc->pmat)
                                   : is_among(value.c_str(), {PCLU, PCCHOLESKY}) && may_hold_direct_solvers(pc);
    const bool is_small = is_among(value, {PCHYPRE, PCML}) && options().amg;
    if (!may_be_served) node.blocker = is_small ? too_small_to_serve(value) : blocker_of_type(value.c_str());
    blocked += node.blocker ? 1 : 0;
    is_for_all = is_for_all || (node.blocker && stem == std::strlen(kind.inner_prefix) + 1);
  }
  // An option for one field leaves another with its default.
  if (nodes.size() == 1 && !is_for_all) nodes.push_back({kind.inner_role});
  for (SolverNode& node : nodes) node.rows = pc->pmat != nullptr ? 1.0 * pc->pmat->rmap->N / nodes.size() : 0;
  return blocked > 0 ? nodes : std::vector<SolverNode>();
}

}  // namespace

Blocker type_blocker(PC pc) {
  Blocker found = blocker_of_type(type_name(pc));
  if (!found || is_served(pc) || kind_of(pc).may_leave_host(pc)) return {};
  if (const StandIn* stand_in = StandIn::of(pc)) found = first_of({stand_in->why_not_method(), found});
  MatSolverType package = nullptr;
  if (has_type_among(pc, {PCLU, PCCHOLESKY, PCQR})) check(PCFactorGetMatSolverType(pc, &package));
  if (package != nullptr && !is_among(package, {MATSOLVERPETSC}))
    found.detail += std::string(", from ") + package + ",";
  return found;
}

SolverNode describe(PC pc, bool is_shared) {
  const Kind& kind = kind_of(pc);
  SolverNode node{Role::none,       prefix_of(pc),
                  type_blocker(pc), pc->pmat != nullptr ? 1.0 * pc->pmat->rmap->N : 0,
                  kind.work,        describe_options(pc, kind)};
  if (node.blocker || !node.inner.empty()) return node;
  const bool has_parts = has_direct_parts(pc);
  node.blocker = is_shared && pc->failedreason != PC_NOERROR ? Blocker{Reason::set_up_failed}
                                                             : kind.blocker(pc, is_shared || has_parts);
  if (has_parts && !node.blocker) node.work = work_of_direct_parts(pc);
  // The kind has looked at the solvers that a group's form takes the place of.
  if (kind.has_only_group_form || kind.inner_role == Role::whole ||
      ((is_shared || has_parts) && kind.inner_role == Role::block))
    return node;
  for (const Inner& inner : kind.inner(pc)) {
    if (is_shared && inner.ksp != nullptr && !node.blocker) node.blocker = steps_around_blocker(inner.ksp);
    // The host may solve so small a system, whatever its solver is.
    if (inner.role == Role::coarse) continue;
    // PETSc sets these up when it first applies them. If graftlu declines one then, that alone stays on the host.
    if ((inner.role == Role::field || inner.role == Role::part) && !inner.pc->setupcalled &&
        is_complete_factor(inner.pc) && may_hold_direct_solvers(pc)) {
      node.inner.push_back({inner.role});
      continue;
    }
    SolverNode& child = node.inner.emplace_back(describe(inner.pc, is_shared));
    child.role = inner.role;
    if (!is_shared || inner.ksp == nullptr) continue;
    child.blocker = first_of(
        {type_blocker(inner.pc), method_blocker(inner.ksp, true), matrix_blocker(inner.pc->mat, true), child.blocker});
  }
  return node;
}

double block_types_of(PC pc) {
  constexpr std::size_t kPrime = 1000000007;
  std::size_t types = 0;
  for (const Inner& inner : kind_of(pc).inner(pc)) {
    if (inner.role == Role::block)
      return static_cast<double>(std::hash<std::string_view>()(type_name(inner.pc)) % kPrime);
    if (inner.ksp == nullptr) types = (31 * types + static_cast<std::size_t>(block_types_of(inner.pc))) % kPrime;
  }
  return static_cast<double>(types);
}

}  // namespace graft
