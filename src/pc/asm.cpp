// PCASM. On a device of its own, PETSc's scatters and inner solvers turn to the device by themselves.
#include <petsc/private/pcasmimpl.h>

#include "pc/schwarz.hpp"

namespace graft {
namespace {

const PC_ASM& data_of(PC pc) { return *static_cast<const PC_ASM*>(pc->data); }

class AsmForm final : public SchwarzForm {
  std::vector<double> version(PC pc) const override {
    return {static_cast<double>(header(data_of(pc).restriction)->id), static_cast<double>(data_of(pc).type)};
  }

  std::vector<PetscInt> points(PC pc, bool is_way_back, bool transposed) const override {
    const PC_ASM& data = data_of(pc);
    const bool keeps_overlap =
        data.type == (transposed ? PC_ASM_RESTRICT : PC_ASM_INTERPOLATE) && compat::kAsmCutsOneWay;
    const bool only_core = is_way_back && data.lprolongation != nullptr && !keeps_overlap;
    std::vector<PetscInt> all;
    for (PetscInt d = 0; d < data.n_local_true; ++d)
      append_points(data.is[d], only_core ? data.is_local[d] : nullptr, all);
    if ((data.type & (is_way_back != transposed ? PC_ASM_INTERPOLATE : PC_ASM_RESTRICT)) != 0) return all;
    const PetscLayout own = pc->pmat->rmap;
    std::replace_if(
        all.begin(), all.end(), [&](PetscInt point) { return point < own->rstart || point >= own->rend; }, -1);
    return all;
  }
};

struct Asm : Kind {
  Asm() {
    std::tie(inner_prefix, inner_role) = std::pair("sub", Role::block);
    set_up_passes = 60;
  }

  std::vector<Inner> inner(PC pc) const override {
    return with_role(Role::block, data_of(pc).ksp, pc->setupcalled ? data_of(pc).n_local_true : 0);
  }
  Blocker blocker(PC pc, bool is_shared) const override { return is_shared ? blocks_blocker(pc) : Blocker(); }
  Blocker arrangement_blocker(PC pc) const override {
    if (data_of(pc).loctype == PC_COMPOSITE_ADDITIVE) return {};
    return {Reason::unsupported_blocks, "they are solved one after another"};
  }
  std::unique_ptr<GroupForm> group_form() const override { return std::make_unique<AsmForm>(); }
};

}  // namespace

const Kind& asm_kind() { return the<Asm>(); }

}  // namespace graft
