#include "ksp_fixtures.hpp"

namespace test {
namespace {

// Stock PETSc alone does the arithmetic, whoever found `solution`.
PetscReal true_residual(Mat stock, Vec b, Vec solution) {
  OwnedVec x;
  OwnedVec r;
  OK(MatCreateVecs(stock, x.out(), r.out()));
  PetscInt begin = 0;
  OK(VecGetOwnershipRange(x, &begin, nullptr));
  const Scalars values = local_values(solution);
  fill(x, [&](PetscInt i) { return values[i - begin]; });
  PetscReal norm = 0;
  OK(MatResidual(stock, b, x, r));
  OK(VecNorm(r, NORM_2, &norm));
  return norm;
}

}  // namespace

OwnedKSP make_ksp(Mat A, KSPType method, PCType preconditioner) {
  OwnedKSP ksp;
  PC pc = nullptr;
  OK(KSPCreate(PetscObjectComm(reinterpret_cast<PetscObject>(A)), ksp.out()));
  OK(KSPSetOperators(ksp, A, A));
  OK(KSPSetType(ksp, method));
  OK(KSPGetPC(ksp, &pc));
  OK(PCSetType(pc, preconditioner));
  OK(KSPSetTolerances(ksp, solver_tolerance, 0, 1e5, 1000));
  // The spectrum of diffusion_values() under Jacobi. Estimating it would add a GMRES solve to Chebyshev's.
  if (std::string(method) == KSPCHEBYSHEV) OK(KSPChebyshevSetEigenvalues(ksp, 2, 0.05));
  OK(KSPSetFromOptions(ksp));
  return ksp;
}

void check_solve(const MatPair& A, KSPType method, PCType preconditioner) {
  CAPTURE(method, preconditioner);
  Random random(4);
  const VecPair b = left_vecs(A, random);
  const VecPair x = right_vecs(A, random);
  const Pair<OwnedKSP> ksp{make_ksp(A.stock, method, preconditioner), make_ksp(A.graft, method, preconditioner)};
  BOTH(KSPSolve, ksp, b, x);

  Pair<KSPConvergedReason> reason;
  Pair<PetscInt> iterations;
  BOTH(KSPGetConvergedReason, ksp, &reason);
  BOTH(KSPGetIterationNumber, ksp, &iterations);
  CHECK(reason.stock > 0);
  CHECK(reason.graft == reason.stock);
  CAPTURE(iterations.graft, iterations.stock);
  CHECK(std::abs(iterations.graft - iterations.stock) <= 2);

  // Stock may happen to land far below the tolerance, which Graft, one iteration earlier, need not match.
  PetscReal b_norm = 0;
  OK(VecNorm(b.stock, NORM_2, &b_norm));
  const PetscReal expected = std::max(true_residual(A.stock, b.stock, x.stock), solver_tolerance * b_norm);
  CHECK(true_residual(A.stock, b.stock, x.graft) <= 4 * expected);
  CHECK(agree(b, exactly));
}

GraftCounters cost_of_iterations(Mat A, KSPType method, PCType preconditioner, PetscInt iterations) {
  OwnedVec x;
  OwnedVec b;
  OK(MatCreateVecs(A, x.out(), b.out()));
  const Random random(5);
  fill(b, [&](PetscInt i) { return random.keyed(0, i).value(); });
  const OwnedKSP ksp = make_ksp(A, method, preconditioner);
  const auto cost_of_solve = [&](PetscInt length) {
    OK(KSPSetTolerances(ksp, 0, 0, 1e5, length));
    const GraftCounters cost = cost_of([&] { OK(KSPSolve(ksp, b, x)); });
    PetscInt done = 0;
    OK(KSPGetIterationNumber(ksp, &done));
    CHECK(done >= length);  // Some pipelined methods count one more.
    return cost;
  };
  constexpr PetscInt lead_in = 5;
  cost_of_solve(lead_in + iterations);
  const GraftCounters brief = cost_of_solve(lead_in);
  return cost_of_solve(lead_in + iterations) - brief;
}

}  // namespace test
