// What an application sees of its own objects while Graft solves with them.
#include "adoption_fixtures.hpp"

namespace test {
namespace {

Scalars with_ghosts(Vec v) {
  Vec local = nullptr;
  OK(VecGhostUpdateBegin(v, INSERT_VALUES, SCATTER_FORWARD));
  OK(VecGhostUpdateEnd(v, INSERT_VALUES, SCATTER_FORWARD));
  OK(VecGhostGetLocalForm(v, &local));
  Scalars values = local_values(local);
  OK(VecGhostRestoreLocalForm(v, &local));
  return values;
}

struct Onlooker {
  static PetscErrorCode monitor(KSP ksp, PetscInt iteration, PetscReal /*norm*/, void* context) {
    auto& self = *static_cast<Onlooker*>(context);
    const StockSystem& s = *self.system;
    std::array<Mat, 4> operators{};
    Vec solution = nullptr;
    Vec built = nullptr;
    OwnedVec residual;
    OK(KSPGetOperators(ksp, operators.data(), &operators[1]));
    OK(PCGetOperators(s.pc(), &operators[2], &operators[3]));
    OK(KSPGetSolution(ksp, &solution));
    OK(KSPBuildSolution(ksp, nullptr, &built));
    OK(KSPBuildResidual(ksp, nullptr, nullptr, residual.out()));
    CHECK(std::count(operators.begin(), operators.end(), static_cast<Mat>(s.A)) == 4);
    CHECK(solution == s.x);
    if (types_may_mix) CHECK(type_of(built) + type_of(s.x) + type_of(residual) == "mpimpimpi");
    if (iteration != 2) return static_cast<PetscErrorCode>(0);
    for (Vec v : {built, solution, static_cast<Vec>(residual)}) {
      const Scalars values = with_ghosts(v);
      self.seen.insert(self.seen.end(), values.begin(), values.end());
    }
    return static_cast<PetscErrorCode>(0);
  }

  const StockSystem* system;
  Scalars seen;
};

TEST_CASE("A monitor finds the application's objects, with their types, values and ghosts", "[adopt]") {
  for (const KSPType method : {KSPCG, KSPGMRES}) {
    std::vector<Scalars> seen;
    CHECK(was_adopted(check_adoption([&](StockSystem& s) {
      Onlooker onlooker{&s, {}};
      const PetscScalar* array = nullptr;
      OK(VecGetArrayRead(s.x, &array));
      const PetscScalar* const own = array;
      OK(VecRestoreArrayRead(s.x, &array));
      use(s, method, PCJACOBI);
      OK(KSPMonitorSet(s.ksp, Onlooker::monitor, &onlooker, nullptr));
      s.solve();
      CHECK(agree(Scalars(own, own + s.layout.local()), local_values(s.x), exactly));
      seen.push_back(onlooker.seen);
    })));
    CHECK(!seen[0].empty());
    CHECK(agree(seen[1], seen[0], 1000));
  }
}

PetscErrorCode duplicate_standard(KSP /*ksp*/, PetscInt /*iteration*/, PetscReal /*norm*/, void* context) {
  auto& vectors = *static_cast<std::vector<OwnedVec>*>(context);
  OwnedVec copy;
  OK(VecDuplicate(vectors[0], copy.out()));
  OK(VecSet(copy, 2));
  OK(VecAXPY(vectors[0], 1, copy));
  vectors.push_back(std::move(copy));
  return static_cast<PetscErrorCode>(0);
}

TEST_CASE("A monitor may duplicate a vector that has no part in the solve, and keep it", "[adopt]") {
  CHECK(was_adopted(check_sights([](StockSystem& s) {
    std::vector<OwnedVec> vectors;
    vectors.push_back(make_vec(Layout(5, Split::serial), VECSEQ));
    use(s, KSPCG, PCJACOBI);
    OK(KSPMonitorSet(s.ksp, duplicate_standard, &vectors, nullptr));
    s.solve();
    OK(KSPMonitorCancel(s.ksp));
    return local_values(vectors.back());
  })));
}

PetscErrorCode solve_inside(PC pc, Vec x, Vec y) {
  KSP inner = nullptr;
  OK(PCShellGetContext(pc, &inner));
  CHECK(type_of(x) == VECMPI);
  return KSPSolve(inner, x, y);
}

TEST_CASE("A shell preconditioner gets standard vectors, and a solve within it is adopted", "[adopt]") {
  const GraftCounters cost = check_adoption([](StockSystem& s) {
    const OwnedKSP inner = make_ksp(s.A, KSPCG, PCNONE);
    use(s, KSPFGMRES, PCSHELL);
    OK(PCShellSetContext(s.pc(), inner));
    OK(PCShellSetApply(s.pc(), solve_inside));
    s.solve();
  });
  CHECK(was_adopted(cost));
  CHECK(cost.host_fallbacks == 0);
}

PetscErrorCode read_solution(KSP ksp, PetscInt iteration, PetscReal /*norm*/, void* /*context*/) {
  Vec x = nullptr;
  const PetscScalar* values = nullptr;
  OK(KSPGetSolution(ksp, &x));
  if (iteration == 0) return static_cast<PetscErrorCode>(0);
  const PetscErrorCode code = VecGetArrayRead(x, &values);
  return code != 0 ? code : VecRestoreArrayRead(x, &values);
}

TEST_CASE("-graft_strict refuses a fallback in a solve, and the application gets its objects back",
          "[adopt][serial][device]") {
  const Adopting adopting;
  const ScopedSetting strict("-graft_strict", "1", "0");
  StockSystem s;
  use(s, KSPCG, PCNONE);
  OK(KSPMonitorSet(s.ksp, read_solution, nullptr, nullptr));
  CHECK(fails_with(KSPSolve(s.ksp, s.b, s.x), PETSC_ERR_SUP, "-graft_strict: KSPMonitor"));
  OK(VecLockReadPop(s.b));  // PETSc leaves it locked after any error

  Mat A = nullptr;
  PetscReal norm = 0;
  OK(KSPGetOperators(s.ksp, &A, nullptr));
  CHECK(A == s.A);
  CHECK(cost_of([&] { OK(VecNorm(s.x, NORM_1, &norm)); }).kernel_launches == 0);
  CHECK(norm > 0);
  OK(KSPMonitorCancel(s.ksp));
  s.solve();
}

}  // namespace
}  // namespace test
