// What a user can do about a fallback.
#include "petsc/fallbacks.hpp"

#include <array>

namespace graft {
namespace {

struct Hint {
  const char* part_of_name;
  const char* text;
};

constexpr const char* kCallback = "a callback reads a vector's array; VecNorm and VecDot would stay on the device";
constexpr const char* kScatter = "this kind of scatter has no device form";

// A hint gives the cause, and advice only where the fallback shows that it has not been followed. The first that fits
// counts.
constexpr std::array<Hint, 17> kHints{{
    {"(callbacks)", "the program's code may run inside the solve, so the arrays that it can reach are kept current"},
    {"(host vector)", "an argument is a standard vector, which crosses in each call"},
    {"MatSolve", "the factor is on the host: it is complete, blocked, another package's, or a long chain of rows"},
    {"MatSOR", "this SOR runs on the host: the matrix is blocked, lacks a diagonal entry, or is a long chain of rows"},
    {"PC", "this preconditioner, or a part of it, works on host arrays"},
    {"MatNullSpace", "the null space is removed on the host, by a function that reads arrays"},
    {"MatMult",
     "this matrix multiplies on the host; only AIJ matrices, and BAIJ and SBAIJ in an adopted solve, do so on the "
     "device"},
    {"KSPMonitor", kCallback},
    {"KSP", "the Krylov method or its convergence test reads arrays"},
    {"Monitor", kCallback},
    {"Compute", "the application's function works on the host; this costs a transfer for each evaluation"},
    {"View", "output passes through the host"},
    {"Values", "single entries are set and read on the host"},
    {"Scatter", kScatter},
    {"PetscSF", kScatter},
    {"ResetArray", "a placed array is filled at each reset"},
    {"", "the operation has no device form"},
}};

}  // namespace

const char* hint_for(const std::string& operation, bool avoidable) {
  if (!avoidable)
    return "only in a set-up, on a coarsest grid or in an inner solver that works on the host, where that is usual";
  for (const Hint& hint : kHints) {
    if (operation.find(hint.part_of_name) != std::string::npos) return hint.text;
  }
  return kHints.back().text;
}

}  // namespace graft
