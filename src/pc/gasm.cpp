// PCGASM, where no subdomain spans several ranks. PETSc lays its subdomains' vectors over the arrays of others, so a
// device of its own gets the group's form too.
#include "pc/schwarz.hpp"
#include "petsc/option_reader.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

// PETSc has no function that tells the type, so Graft watches the one that sets it.
struct ChosenType {
  static constexpr const char* kName = "GraftGASMType";
  static PetscErrorCode call(PetscErrorCode (*stock)(PC, PCGASMType), PC pc, PCGASMType chosen) {
    return guarded([&] { check(stock(pc, attached<ChosenType>(pc).type = chosen)); });
  }
  PCGASMType type = PC_GASM_RESTRICT;
};

// Gives the inner and the outer index set of each subdomain.
std::vector<std::pair<IS, IS>> subdomains_of(PC pc) {
  PetscInt count = 0;
  IS* inner = nullptr;
  IS* outer = nullptr;
  check(PCGASMGetSubdomains(pc, &count, &inner, &outer));
  std::vector<std::pair<IS, IS>> both(static_cast<std::size_t>(count));
  for (PetscInt d = 0; d < count; ++d) both[d] = {inner[d], outer[d]};
  for (IS* list : {inner, outer}) check(PetscFree(list));
  return both;
}

class GasmForm final : public SchwarzForm {
  std::vector<double> version(PC pc) const override {
    return {static_cast<double>(header(subdomains_of(pc).at(0).second)->id),
            static_cast<double>(attached<ChosenType>(pc).type)};
  }

  std::vector<PetscInt> points(PC pc, bool is_way_back, bool transposed) const override {
    const int overlaps = is_way_back != transposed ? PC_GASM_INTERPOLATE : PC_GASM_RESTRICT;
    std::vector<PetscInt> all;
    for (const auto& [inner, outer] : subdomains_of(pc))
      append_points(outer, (attached<ChosenType>(pc).type & overlaps) != 0 ? nullptr : inner, all);
    return all;
  }
};

struct Gasm : Kind {
  Gasm() {
    std::tie(inner_prefix, inner_role, has_only_group_form) = std::tuple("sub", Role::block, true);
    set_up_passes = 60;
  }

  std::vector<Inner> inner(PC pc) const override {
    PetscInt count = 0;
    KSP* solvers = nullptr;
    if (pc->setupcalled) check(PCGASMGetSubdomains(pc, &count, nullptr, nullptr));
    if (count > 0) check(PCGASMGetSubKSP(pc, nullptr, nullptr, &solvers));
    return with_role(Role::block, solvers, count);
  }
  Blocker blocker(PC pc, bool /*is_shared*/) const override { return blocks_blocker(pc); }
  Blocker arrangement_blocker(PC pc) const override {
    if (options_for(header(pc)).count("pc_gasm_use_hierachical_partitioning") == 0) return {};
    return {Reason::unsupported_blocks, "PETSc renumbers their rows"};
  }
  void after_creation(PC pc) const override {
    wrap_composed<ChosenType, 1, decltype(&PCGASMSetType)>(header(pc), "PCGASMSetType_C");
    attached<ChosenType>(pc) = {};
  }
  std::unique_ptr<GroupForm> group_form() const override { return std::make_unique<GasmForm>(); }
};

}  // namespace

const Kind& gasm_kind() { return the<Gasm>(); }

}  // namespace graft
