#include "direct_fixtures.hpp"

#include <cstdlib>

namespace test {
namespace {

Pattern solid() { return stencil(7, 6, 5); }

// SuperLU_DIST's threads give wrong answers now and then if the BLAS is not thread-safe.
bool is_reliable(const std::string& package) {
  const char* threads = std::getenv("OMP_NUM_THREADS");
  return package != MATSOLVERSUPERLU_DIST || (threads != nullptr && std::string(threads) == "1");
}

}  // namespace

std::vector<std::string> packages_for(Mat A, MatFactorType type) {
  std::vector<std::string> found;
  for (const char* name : {MATSOLVERMUMPS, MATSOLVERPETSC, MATSOLVERSUPERLU_DIST, MATSOLVERSUPERLU, MATSOLVERUMFPACK,
                           MATSOLVERCHOLMOD, MATSOLVERKLU}) {
    if (is_reliable(name) && has_package(name, type, type_of(A).c_str())) found.emplace_back(name);
  }
  return found;
}

bool has_package(const char* name, MatFactorType type, MatType matrix) {
  PetscErrorCode (*get)(Mat, MatFactorType, Mat*) = nullptr;
  OK(MatSolverTypeGet(name, matrix, type, nullptr, nullptr, &get));
  return get != nullptr;
}

bool has_parallel_lu() { return ranks() == 1 || has_package(MATSOLVERMUMPS, MAT_FACTOR_LU, MATMPIAIJ); }

double allowed_for_whole(double solves) {
  const int size = std::stoi(option("-graft_ranks_per_device").value_or("0"));
  return less_than_a_vector + (ranks() == 1 || size == ranks() ? 0 : 4 * solves);
}

OwnedMat solid_diffusion(std::uint64_t seed, MatType type, Split split) {
  return make_mat(solid(), symmetric(diffusion_values(seed)), type, split);
}

void set_solid_diffusion(Mat A, std::uint64_t seed) { set_values(A, solid(), symmetric(diffusion_values(seed))); }

OwnedMat floating_solid() {
  const Pattern pattern = solid();
  const auto entry = [&](PetscInt i, PetscInt j) {
    return scalar(i == j ? static_cast<double>(pattern.entries[i].size()) - 1 : -1);
  };
  return make_mat(pattern, entry, MATAIJ);
}

DirectSolve::DirectSolve(Mat A, MatFactorType type, const std::string& package, Mat P) {
  OK(KSPCreate(PetscObjectComm(reinterpret_cast<PetscObject>(A)), ksp.out()));
  OK(KSPSetOperators(ksp, A, P != nullptr ? P : A));
  OK(KSPSetType(ksp, KSPPREONLY));
  OK(KSPGetPC(ksp, &pc));
  OK(PCSetType(pc, type == MAT_FACTOR_LU ? PCLU : PCCHOLESKY));
  OK(PCFactorSetMatSolverType(pc, package.c_str()));
  OK(KSPSetFromOptions(ksp));
  OK(MatCreateVecs(A, x.out(), b.out()));
}

Scalars DirectSolve::solve(bool transposed) const {
  Mat A = nullptr;
  OK(KSPGetOperators(ksp, &A, nullptr));
  const Random random(1);
  fill(x, [&](PetscInt i) { return random.keyed(0, i).value(); });
  OK((transposed ? MatMultTranspose : MatMult)(A, x, b));
  OK(VecSet(x, 0));
  OK((transposed ? KSPSolveTranspose : KSPSolve)(ksp, b, x));
  return local_values(x);
}

Mat DirectSolve::factor() const {
  Mat F = nullptr;
  OK(PCFactorSetUpMatSolverType(pc));
  OK(PCFactorGetMatrix(pc, &F));
  return F;
}

KSPConvergedReason DirectSolve::reason() const {
  KSPConvergedReason found{};
  OK(KSPGetConvergedReason(ksp, &found));
  return found;
}

bool DirectSolve::is_served() const {
  return contains(viewed(PetscObjectComm(ksp.object()), [&](PetscViewer viewer) { OK(PCView(pc, viewer)); }),
                  "served by graftlu");
}

bool check_request(const std::function<OwnedMat()>& make, MatFactorType type, const std::string& package,
                   const std::function<Scalars(const DirectSolve&, Mat)>& scenario) {
  CAPTURE(package, type);
  const auto play = [&] {
    const OwnedMat A = make();
    const DirectSolve solver(A, type, package);
    const Scalars seen = scenario(solver, A);
    return std::tuple(seen, solver.reason(), solver.is_served());
  };
  const auto [expected, stock_reason, stock_is_served] = play();
  REQUIRE(!stock_is_served);
  const ServingDirect serving;
  const auto [found, reason, is_served] = play();
  CHECK(reason == stock_reason);
  if (stock_reason > 0) CHECK(relative_difference(found, expected) <= direct_tolerance);
  return is_served;
}

}  // namespace test
