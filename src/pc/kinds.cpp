#include "pc/kinds.hpp"

#include "graft.h"
#include "pc/blocks.hpp"

namespace graft {

// The second argument is the function that the kind's file defines.
#define ROW(type, function)                       \
  {                                               \
    type, []() -> const Kind& {                   \
      extern const Kind& function(); /* NOLINT */ \
      return function();                          \
    }                                             \
  }

const Kind& kind_of(PC pc) { return kind_named(type_name(pc)); }

const Kind& kind_named(std::string_view type) {
  static constexpr std::pair<std::string_view, const Kind& (*)()> kTable[]{
      ROW(PCNONE, none_kind),
      ROW(PCJACOBI, jacobi_kind),
      ROW(PCPBJACOBI, point_block_jacobi_kind),
      ROW(PCVPBJACOBI, point_block_jacobi_kind),
      ROW(PCSOR, sor_kind),
      ROW(PCILU, incomplete_factor_kind),
      ROW(PCICC, incomplete_factor_kind),
      ROW(PCBJACOBI, block_jacobi_kind),
      ROW(PCASM, asm_kind),
      ROW(PCGASM, gasm_kind),
      ROW(PCMG, mg_kind),
      ROW(PCGAMG, gamg_kind),
      ROW(PCHYPRE, external_multigrid_kind),
      ROW(PCML, external_multigrid_kind),
      ROW(PCGRAFTAMG, graftamg_kind),
      ROW(PCFIELDSPLIT, field_split_kind),
      ROW(PCCOMPOSITE, composite_kind),
      ROW(PCKSP, ksp_kind),
      ROW(PCLSC, lsc_kind),
      ROW(PCLU, direct_kind),
      ROW(PCCHOLESKY, direct_kind),
      ROW(PCQR, direct_kind),
      ROW(PCSVD, direct_kind),
      ROW(PCREDUNDANT, redundant_kind),
      ROW(PCTELESCOPE, telescope_kind),
      ROW(PCSHELL, shell_kind),
      ROW(PCPYTHON, shell_kind),
      ROW("", default_kind),
  };
  for (const auto& [name, kind] : kTable) {
    if (name == type) return kind();
  }
  struct Unknown : Kind {
    Unknown() {
      on_host = Reason::host_preconditioner;
      may_run_program = true;
    }
  };
  return the<Unknown>();
}

std::unique_ptr<BlockSolver> Kind::block_solver() const { return nullptr; }

Blocker Kind::block_blocker(PC pc) const {
  if (block_solver()) return {};
  return {Reason::unsupported_blocks, std::string("there is no such form of blocks with ") + type_name(pc)};
}

std::vector<Inner> with_role(Role role, const KSP* solvers, PetscInt count) {
  std::vector<Inner> inner;
  for (PetscInt k = 0; k < count; ++k) {
    if (solvers[k] != nullptr && solvers[k]->pc != nullptr) inner.push_back({role, solvers[k]->pc, solvers[k]});
  }
  return inner;
}

void for_each_pc(PC pc, const std::function<void(PC)>& visit) {
  visit(pc);
  for (const Inner& inner : kind_of(pc).inner(pc)) for_each_pc(inner.pc, visit);
}

}  // namespace graft
