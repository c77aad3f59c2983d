// The pressure equations of flow codes, which graftamg solves itself; and the check of their true residuals.
#include <petsc/private/kspimpl.h>

#include "differential/solves/pressure.hpp"
#include "sharing_fixtures.hpp"

namespace test {
namespace {

using Medium = Pressure::Medium;
using Walls = Pressure::Walls;

Problem problem_of(const Pressure& pressure) {
  Pattern pattern(pressure.rows(), pressure.rows());
  auto rows = std::make_shared<std::vector<Pressure::Row>>();
  for (int cell = 0; cell < pressure.rows(); ++cell) {
    for (const auto& entry : rows->emplace_back(pressure.row(cell))) pattern.add(cell, entry.first);
  }
  return {pattern, [rows](PetscInt i, PetscInt j) { return scalar((*rows)[i].at(static_cast<int>(j))); }};
}

Pressure flow(Medium medium, double contrast, Walls walls, int parts = 1) {
  Pressure pressure;
  pressure.size = {40, 37, 1};
  std::tie(pressure.medium, pressure.contrast, pressure.walls, pressure.parts) =
      std::tie(medium, contrast, walls, parts);
  return pressure;
}

// Its load is that of a known solution, and its method tests PETSc's default norm.
struct Flow : AmgSystem {
  Flow(const Pressure& given, KSPType method, const std::string& preconditioner)
      : AmgSystem(problem_of(given), method, preconditioner.c_str(), MATAIJ), pressure(given) {
    OK(KSPSetNormType(ksp, KSP_NORM_DEFAULT));
    OK(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, 300));
    load();
  }

  void load() const {
    fill(x, [&](PetscInt cell) { return scalar(pressure.wave(static_cast<int>(cell))); });
    OK(MatMult(A, x, b));
  }

  // The largest, once each part that floats has its level taken out.
  [[nodiscard]] double error() const {
    PetscInt cell = 0;
    OK(VecGetOwnershipRange(x, &cell, nullptr));
    std::vector<double> ends(2 * static_cast<std::size_t>(pressure.parts), -HUGE_VAL);
    for (const PetscScalar entry : local_values(x)) {
      const double off = PetscRealPart(entry) - pressure.wave(static_cast<int>(cell));
      const int part = pressure.part_of(static_cast<int>(cell++));
      ends[2 * part] = std::max(ends[2 * part], off);
      ends[2 * part + 1] = std::max(ends[2 * part + 1], -off);
    }
    MPI_Allreduce(MPI_IN_PLACE, ends.data(), 2 * pressure.parts, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD);
    double largest = 0;
    for (int part = 0; part < pressure.parts; ++part) {
      const double high = ends[2 * part], low = ends[2 * part + 1];
      largest = std::max(largest, pressure.floats(part) ? high + low : std::max(high, low));
    }
    return largest;
  }

  Pressure pressure;
};

// By name, and in the place of another.
void check_solved(const Pressure& pressure, KSPType method, PetscInt most_iterations, double most_error) {
  for (const std::string& type : {std::string(PCGRAFTAMG), requests().back()}) {
    CAPTURE(pressure.description(), method, type);
    const Flow system(pressure, method, type);
    const Outcome outcome = system.solve();
    CAPTURE(outcome);
    CHECK((outcome.reason > 0 && outcome.iterations <= most_iterations));
    CHECK(system.error() < most_error);
    CHECK(system.is_served() == (type != PCGRAFTAMG));
  }
}

TEST_CASE_METHOD(StandingIn, "Singular matrices need no null space, in any number of parts",
                 "[amg][amg-ranks][device][redirects][double]") {
  const ScopedSetting shares("-graft_share", "1", "0");
  const ScopedSetting groups("-graft_ranks_per_device", ranks() > 1 ? "2" : "0", "0");
  for (const auto& [medium, contrast, parts] : {std::tuple(Medium::bubble, 1e3, 1),
                                                {Medium::drop, 1e6, 1},
                                                {Medium::metal, 1e6, 3},
                                                {Medium::blocks, 1e6, 2}}) {
    for (KSPType method : thinned<KSPType>({KSPGMRES, KSPCG, KSPBCGS}))
      check_solved(flow(medium, contrast, Walls::closed, parts), method, 20, 1e-5);
  }
  Pressure nearly = flow(Medium::bubble, 1e3, Walls::closed);
  nearly.inertia = 1e-7;
  check_solved(nearly, KSPGMRES, 20, 1e-5);
}

TEST_CASE_METHOD(StandingIn, "Rows may have other scales than their neighbours", "[amg][device][redirects][double]") {
  for (const Walls walls :
       {Walls::one_sided, Walls::ghosts, Walls::lid, Walls::periodic, Walls::penalty, Walls::pinned}) {
    for (const double scale : thinned<double>({1600, 1e-6})) {
      Pressure pressure = flow(Medium::bubble, 10, walls);
      pressure.scale = scale;
      check_solved(pressure, KSPGMRES, 20, 1e-5);
    }
  }
}

TEST_CASE_METHOD(StandingIn, "Heavy pieces float, whether they are large or small",
                 "[amg][device][redirects][double]") {
  // The load's own rounding moves them by 1e-4.
  check_solved(flow(Medium::metal, 1e12, Walls::open), KSPCG, 20, 1e-2);
  check_solved(flow(Medium::bubble, 1e12, Walls::open), KSPGMRES, 20, 1e-2);
  Pressure grains = flow(Medium::metal, 1e6, Walls::open);
  grains.size = {11, 13, 10};
  grains.salt = 3;
  check_solved(grains, KSPGMRES, 20, 1e-5);
}

TEST_CASE("The transposed cycle of a matrix with scaled rows is its transpose", "[amg][double]") {
  Pressure pressure = flow(Medium::bubble, 1, Walls::one_sided);
  pressure.scale = 1600;
  const Flow system(pressure, KSPGMRES, PCGRAFTAMG);
  OwnedVec u, image;
  Pair<PetscScalar> forms;
  for (OwnedVec* v : {&u, &image}) OK(VecDuplicate(system.b, v->out()));
  fill(u, [random = Random(1)](PetscInt i) { return random.keyed(0, i).value(); });
  OK(PCApply(system.pc(), system.b, image));
  OK(VecTDot(image, u, &forms.stock));
  OK(PCApplyTranspose(system.pc(), u, image));
  OK(VecTDot(image, system.b, &forms.graft));
  CHECK(PetscAbsScalar(forms.graft - forms.stock) < 1e-9 * PetscAbsScalar(forms.stock));
}

TEST_CASE_METHOD(StandingIn, "Levels follow a time loop", "[amg][device][redirects][double]") {
  const std::vector<std::vector<double>> loops{
      {50, 1e-4, 5e-5}, {1e-4, 50, 1e-4}, {8, 4, 2, 1, 0.5, 0.25, 0.1, 0.05, 0.02}};
  for (const std::vector<double>& inertias : loops) {
    Pressure pressure = flow(Medium::bubble, 1, Walls::open);
    pressure.inertia = inertias[0];
    Flow system(pressure, KSPCG, requests().back());
    // The first step has no load.
    OK(VecSet(system.b, 0));
    OK(KSPSolve(system.ksp, system.b, system.x));
    for (const double inertia : inertias) {
      if (inertia == system.pressure.inertia) continue;
      CAPTURE(inertias[0], inertia);
      system.pressure.inertia = inertia;
      system.set_values(problem_of(system.pressure));
      system.load();
      CHECK(system.solve().iterations <= 2 * Flow(system.pressure, KSPCG, requests().back()).solve().iterations);
    }
    CHECK(system.is_served());
  }
}

TEST_CASE_METHOD(StandingIn, "Levels follow a bubble that drifts", "[amg][device][redirects][double]") {
  for (const double contrast : {8.0, 1e3}) {
    Flow system(flow(Medium::bubble, contrast, Walls::closed), KSPCG, requests().back());
    for (int step = 0; step < 16; ++step) {
      CAPTURE(contrast, step);
      system.pressure.drift += 0.4;
      system.set_values(problem_of(system.pressure));
      system.load();
      CHECK(system.solve().iterations <= 2 * Flow(system.pressure, KSPCG, requests().back()).solve().iterations);
      CHECK(system.error() < 1e-5);
    }
    CHECK(system.is_served());
  }
}

TEST_CASE_METHOD(StandingIn, "A solve goes on until its true residual is near its tolerance",
                 "[amg][device][redirects][double]") {
  for (KSPType method : {KSPCG, KSPGMRES, KSPBCGS}) {
    CAPTURE(method);
    Pressure pressure = flow(Medium::bubble, 1, Walls::open);
    pressure.size = {70, 70, 1};
    const Flow system(pressure, method, requests().back());
    OK(VecSet(system.b, 1));
    CHECK(system.solve(1e-6).residual < 1e-4);
    CHECK(system.is_served());
  }
}

TEST_CASE_METHOD(StandingIn, "Penalty rows hide no error from the check", "[amg][device][redirects][double]") {
  const ScopedSetting smaller("-graft_amg_rows", "20", "200");
  for (PCType outer : {PCType{}, PCBJACOBI}) {
    const ScopedOption inner("-sub_pc_type", requests().back());
    const Flow system(flow(Medium::bubble, 1, Walls::penalty), KSPCG, outer != nullptr ? outer : requests().back());
    OK(KSPSetNormType(system.ksp, KSP_NORM_UNPRECONDITIONED));
    CHECK(system.solve().reason > 0);
    CHECK(system.error() < 1e-3);
    CHECK(system.is_served());
  }
}

TEST_CASE_METHOD(StandingIn, "The check accepts a tolerance at the limit of the precision, for one product",
                 "[amg][device][redirects][serial]") {
  const AmgSystem system = asking_for(requests().back());
  OK(KSPSetNormType(system.ksp, KSP_NORM_PRECONDITIONED));
  CHECK(system.solve(PETSC_MACHINE_EPSILON / 2).reason > 0);
  CHECK(system.is_served());

  int products = 0;
  const auto multiply = [](Mat S, Vec x, Vec y) -> PetscErrorCode {
    std::pair<Mat, int*>* counted = nullptr;
    OK(MatShellGetContext(S, &counted));
    ++*counted->second;
    return MatMult(counted->first, x, y);
  };
  std::pair<Mat, int*> counted(system.A, &products);
  OwnedMat S;
  const PetscInt rows = problem.pattern.rows;
  OK(MatCreateShell(PETSC_COMM_WORLD, rows, rows, rows, rows, &counted, S.out()));
  OK(MatShellSetOperation(S, MATOP_MULT, reinterpret_cast<void (*)()>(+multiply)));
  OK(KSPSetOperators(system.ksp, S, system.A));
  const PetscInt iterations = system.solve().iterations;
  CHECK(products == iterations + 1);
}

TEST_CASE_METHOD(StandingIn, "A solve whose true residual stays large is the stock method's",
                 "[amg][device][redirects][double]") {
  // With the constants taken out, a preconditioned norm falls although no solution has this load.
  const Flow system(flow(Medium::bubble, 1, Walls::closed), KSPGMRES, PCGAMG);
  Handle<MatNullSpace, MatNullSpaceDestroy> constants;
  OK(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, constants.out()));
  OK(MatSetNullSpace(system.A, constants));
  CHECK(system.solve().reason > 0);
  CHECK(system.is_served());
  OK(VecShift(system.b, 0.01));
  system.solve();
  CHECK(!system.is_served());
}

}  // namespace
}  // namespace test
