// The kinds that need no code on the device: those made of other solvers or of vector operations, and the host's.
#include "pc/kinds.hpp"

namespace graft {
namespace {

constexpr PcWork kOfSolvers{6};

struct None : Kind {
  None() {
    work = {1, false};
    is_leaf = true;
  }
};

// A preconditioner with no type yet becomes block Jacobi, or on one rank an incomplete factor.
struct Default : Kind {
  Default() { std::tie(inner_prefix, inner_role) = std::pair("sub", Role::block); }
};

struct Composite : Kind {
  Composite() { work = kOfSolvers; }
  std::vector<Inner> inner(PC pc) const override {
    PetscInt count = 0;
    check(PCCompositeGetNumberPC(pc, &count));
    std::vector<Inner> parts(static_cast<std::size_t>(count), {Role::part, nullptr});
    for (PetscInt k = 0; k < count; ++k) check(PCCompositeGetPC(pc, k, &parts[k].pc));
    return parts;
  }
};

struct InnerKsp : Kind {
  InnerKsp() { std::tie(work, inner_prefix, inner_role) = std::tuple(kOfSolvers, "ksp", Role::part); }
  std::vector<Inner> inner(PC pc) const override {
    KSP solver = nullptr;
    if (pc->setupcalled) check(PCKSPGetKSP(pc, &solver));
    return with_role(Role::part, &solver, 1);
  }
};

// It keeps a diagonal, as Jacobi does.
struct Lsc : Kind {
  bool depends_on_device(PC /*pc*/, bool /*has_met_set_up*/) const override { return true; }
};

struct Shell : Kind {
  Shell() {
    on_host = Reason::program_code;
    may_run_program = true;
  }
};

}  // namespace

const Kind& none_kind() { return the<None>(); }
const Kind& default_kind() { return the<Default>(); }
const Kind& composite_kind() { return the<Composite>(); }
const Kind& ksp_kind() { return the<InnerKsp>(); }
const Kind& lsc_kind() { return the<Lsc>(); }
const Kind& shell_kind() { return the<Shell>(); }

}  // namespace graft
