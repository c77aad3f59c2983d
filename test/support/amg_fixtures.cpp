#include "amg_fixtures.hpp"

namespace test {

Problem conduction(PetscInt n, const Conductance& conductance, double wall) {
  const Pattern pattern = stencil(n, n, n);
  const auto face = [=](PetscInt i, PetscInt j) { return conductance(std::min(i, j), std::max(i, j)); };
  return {pattern, [=](PetscInt i, PetscInt j) {
            if (i != j) return scalar(-face(i, j));
            double sum = wall * static_cast<double>(7 - pattern.entries[i].size());
            for (const PetscInt other : pattern.entries[i]) sum += other != i ? face(i, other) : 0;
            return scalar(sum);
          }};
}

Problem diffusion(PetscInt n, std::uint64_t seed) {
  return conduction(n, [random = Random(seed)](PetscInt i, PetscInt j) { return 1 + random.keyed(i, j).real() / 2; });
}

Problem layers(PetscInt n, PetscInt stride) {
  return conduction(
      n, [=](PetscInt i, PetscInt j) { return j - i == stride ? 1 : 1e-3; }, 1e-3);
}

Problem jumps(PetscInt n, std::uint64_t seed) {
  const double decades = sizeof(PetscReal) == sizeof(double) ? 3 : 1;
  const auto resistance = [=, random = Random(seed)](PetscInt i) {
    return std::pow(10, decades * random.keyed(i % n / 4 + i / n % n / 4 * n, i / n / n / 4).real());
  };
  return conduction(n, [=](PetscInt i, PetscInt j) { return 2 / (resistance(i) + resistance(j)); });
}

Problem convection(PetscInt n) {
  return {stencil(n, n, n), [](PetscInt i, PetscInt j) { return i == j ? scalar(18, 0.1) : scalar(j < i ? -5 : -1); }};
}

Problem truss(PetscInt length, PetscInt width) {
  const Pattern nodes = stencil(width, width, length, true);
  const auto place = [=](PetscInt node, PetscInt axis) {
    return static_cast<double>(axis == 0 ? node % width : axis == 1 ? node / width % width : node / width / width);
  };
  const auto spring = [=](PetscInt p, PetscInt q, PetscInt a, PetscInt b) {
    return (place(p, a) - place(q, a)) * (place(p, b) - place(q, b));
  };
  Problem problem{blocked(nodes, 3, true), [=](PetscInt i, PetscInt j) {
                    if (i / 3 != j / 3) return scalar(-spring(i / 3, j / 3, i % 3, j % 3));
                    double sum = i == j && place(i / 3, 2) == 0 ? 10 : 0;
                    for (const PetscInt other : nodes.entries[i / 3]) sum += spring(i / 3, other, i % 3, j % 3);
                    return scalar(sum);
                  }};
  for (PetscInt i = 0; i < problem.pattern.rows; ++i) problem.coordinates.push_back(place(i / 3, i % 3));
  return problem;
}

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  return out << KSPConvergedReasons[outcome.reason] << " after " << outcome.iterations << ", at " << outcome.residual;
}

AmgSystem::AmgSystem(const Problem& problem, KSPType method, PCType preconditioner, MatType type, Split split)
    : A(make_mat(problem.pattern, problem.values, type, split)), ksp(make_ksp(A, method, preconditioner)) {
  OK(MatCreateVecs(A, x.out(), b.out()));
  fill(b, [random = Random(3)](PetscInt i) { return random.keyed(0, i).value(); });
  if (std::string(method) != KSPPREONLY) OK(KSPSetNormType(ksp, KSP_NORM_UNPRECONDITIONED));
}

PC AmgSystem::pc() const {
  PC pc = nullptr;
  OK(KSPGetPC(ksp, &pc));
  return pc;
}

void AmgSystem::set_values(const Problem& problem) const { test::set_values(A, problem.pattern, problem.values); }

void AmgSystem::give_coordinates(const Problem& problem) const {
  PetscInt begin = 0;
  PetscInt end = 0;
  OK(MatGetOwnershipRange(A, &begin, &end));
  std::vector<PetscReal> all = problem.coordinates;
  OK(PCSetCoordinates(pc(), 3, (end - begin) / 3, all.data() + begin));
}

void AmgSystem::give_rigid_motions(const Problem& problem) const {
  PetscInt rows = 0;
  OK(MatGetLocalSize(A, &rows, nullptr));
  OwnedVec coordinates;
  OK(VecCreateMPI(PetscObjectComm(A.object()), rows, PETSC_DETERMINE, coordinates.out()));
  OK(VecSetBlockSize(coordinates, 3));
  fill(coordinates, [&](PetscInt i) { return scalar(problem.coordinates[i]); });
  Handle<MatNullSpace, MatNullSpaceDestroy> motions;
  OK(MatNullSpaceCreateRigidBody(coordinates, motions.out()));
  OK(MatSetNearNullSpace(A, motions));
}

Outcome AmgSystem::solve(PetscReal tolerance) const {
  Outcome outcome{KSP_CONVERGED_ITERATING, 0, 0, tolerance};
  OK(KSPSetTolerances(ksp, tolerance, 0, 1e5, PETSC_DEFAULT));
  OK(KSPSolve(ksp, b, x));
  OK(KSPGetConvergedReason(ksp, &outcome.reason));
  OK(KSPGetIterationNumber(ksp, &outcome.iterations));
  if (outcome.reason < 0) return outcome;
  OwnedVec r;
  PetscReal size = 0;
  OK(VecDuplicate(b, r.out()));
  OK(MatResidual(A, b, x, r));
  OK(VecNorm(r, NORM_2, &outcome.residual));
  OK(VecNorm(b, NORM_2, &size));
  outcome.residual /= size;
  return outcome;
}

std::string AmgSystem::view() const {
  return viewed(PetscObjectComm(ksp.object()), [&](PetscViewer viewer) { OK(KSPView(ksp, viewer)); });
}

double AmgSystem::figure(const std::string& label) const {
  const std::string text = view();
  const std::size_t at = text.find(label);
  return at != std::string::npos ? std::stod(text.substr(at + label.size())) : not_a_number;
}

std::vector<std::string> requests() {
  std::vector<std::string> types{PCGAMG};
  if (PetscDefined(HAVE_ML) != 0) types.emplace_back(PCML);
  if (PetscDefined(HAVE_HYPRE) != 0 && PetscDefined(HAVE_HYPRE_DEVICE) == 0) types.emplace_back(PCHYPRE);
  return types;
}

PetscInt iterations_of(const AmgSystem& system) {
  const Outcome outcome = system.solve();
  CAPTURE(outcome);
  CHECK(outcome.converged());
  return outcome.iterations;
}

}  // namespace test
