#include "petsc/hints.hpp"

#include <array>

namespace graft {
namespace {

struct Hint {
  const char* part_of_name;
  const char* text;
};

constexpr const char* kHostPreconditioner =
    "a preconditioner ran on the host; jacobi does so once, and sor, ilu, icc, bjacobi, asm and gamg need not";
constexpr const char* kCallback = "a callback reads a vector; compute what it needs with VecNorm or VecDot";
constexpr const char* kOutput = "output passes through the host; write less often";

// The first that fits counts.
constexpr std::array<Hint, 18> kHints{{
    {"(host vector)",
     "an argument is a standard vector; make it with MatCreateVecs, VecDuplicate or VecSetFromOptions"},
    {"MatSolve",
     "a factor is solved on the host, which suits a coarse grid; for more, use ilu or icc of the solver type graft"},
    {"MatSOR", kHostPreconditioner},
    {"PCSetUp", "set-up reads a vector on the host, once for each change of the matrix"},
    {"PC", kHostPreconditioner},
    {"MatNullSpace", "the null space is removed on the host; give it vectors rather than a function that reads arrays"},
    {"MatMult", "the matrix is not of type aijgraft, or is a shell that reads arrays; call MatSetFromOptions on it"},
    {"KSPMonitor", kCallback},
    {"KSP", "the Krylov method or a convergence test reads arrays; cg, gmres and bcgs with the default test do not"},
    {"Monitor", kCallback},
    {"Compute", "the application's function works on the host; this costs a transfer for each evaluation"},
    {"View", kOutput},
    {"SetValues", "single entries are set on the host; set them all before the device next uses the vector"},
    {"GetValues", "single entries are read on the host; gather them with a VecScatter"},
    {"Scatter", "this kind of scatter has no device form; use -sf_type basic"},
    {"PetscSF", "on the device a forest of type basic replaces, sums or takes extrema of MPIU_SCALAR"},
    {"ResetArray", "a placed array is filled at each reset; use a vector that owns its storage"},
    {"", "the operation has no device form; keep it out of inner loops"},
}};

}  // namespace

const char* hint_for(const std::string& operation) {
  for (const Hint& hint : kHints) {
    if (operation.find(hint.part_of_name) != std::string::npos) return hint.text;
  }
  return kHints.back().text;
}

}  // namespace graft
