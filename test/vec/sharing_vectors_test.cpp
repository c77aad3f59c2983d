// Every vector that a program can reach is current after a shared solve, and in its monitors.
#include <petsc/private/kspimpl.h>

#include "sharing_fixtures.hpp"

namespace test {
namespace {

void append(Scalars& seen, Vec v) {
  for (const PetscScalar entry : local_values(v)) seen.push_back(entry);
}

void solve_briefly(const StockSystem& s) {
  OK(KSPSetTolerances(s.ksp, 0, 0, 1e30, 3));
  s.solve();
}

void append_work_vectors(Scalars& seen, KSP ksp) {
  PetscReal norm = 0;
  OK(VecNorm(ksp->work[0], NORM_2, &norm));
  seen.push_back(scalar(norm));
  append(seen, ksp->work[1]);
}

TEST_CASE("A residual that is built after a solve is that solve's", "[sharing][parallel][device]") {
  with_each_grouping([&](int size) {
    for (KSPType method : {KSPRICHARDSON, KSPCG, KSPPIPECG, KSPGCR, KSPBCGS}) {
      CAPTURE(method);
      CHECK(was_shared(check_sights([&](StockSystem& s) {
                         use(s, method, PCJACOBI);
                         Scalars seen;
                         for (int solves = 0; solves < 2; ++solves) {
                           OK(VecShift(s.b, 1));
                           solve_briefly(s);
                           OwnedVec residual;
                           OK(KSPBuildResidual(s.ksp, nullptr, nullptr, residual.out()));
                           append(seen, residual);
                         }
                         return seen;
                       }),
                       size));
    }
  });
}

TEST_CASE("Work vectors are current after a solve and in its monitor", "[sharing][parallel][device]") {
  const auto monitor = [](KSP ksp, PetscInt iteration, PetscReal, void* seen) -> PetscErrorCode {
    if (iteration == 2) append_work_vectors(*static_cast<Scalars*>(seen), ksp);
    return {};
  };
  with_each_grouping([&](int size) {
    for (const bool monitors : {false, true}) {
      CHECK(was_shared(check_sights([&](StockSystem& s) {
                         Scalars seen;
                         use(s, KSPRICHARDSON, PCJACOBI);
                         if (monitors) OK(KSPMonitorSet(s.ksp, monitor, &seen, nullptr));
                         solve_briefly(s);
                         append_work_vectors(seen, s.ksp);
                         return seen;
                       }),
                       size));
    }
  });
}

TEST_CASE("A monitor builds the solution after it has taken the solver to the host", "[sharing][parallel][device]") {
  const auto monitor = [](KSP ksp, PetscInt iteration, PetscReal, void* seen) -> PetscErrorCode {
    if (iteration != 2) return {};
    Vec x = nullptr;
    OK(PCSetType(ksp->pc, PCREDUNDANT));
    OK(KSPBuildSolution(ksp, nullptr, &x));
    append(*static_cast<Scalars*>(seen), x);
    return {};
  };
  with_each_grouping([&](int /*size*/) {
    check_sights([&](StockSystem& s) {
      Scalars seen;
      use(s, KSPFGMRES, PCJACOBI);
      OK(KSPMonitorSet(s.ksp, monitor, &seen, nullptr));
      solve_briefly(s);
      return seen;
    });
  });
}

TEST_CASE_METHOD(Adopting, "Work vectors travel only when they are asked for", "[sharing][parallel][device]") {
  with_each_grouping([&](int size) {
    if (size < ranks()) return;
    StockSystem s;
    use(s, KSPCG, PCJACOBI);
    solve_briefly(s);
    const PetscInt64 vector = rank() == 0 ? s.layout.size * scalar_bytes : 0;
    const PetscInt64 solving = cost_of([&] { s.solve(); }).bytes_to_host;
    CHECK((solving >= vector && solving <= vector * 3 / 2));
    Scalars seen;
    for (const PetscInt64 expected : {vector, PetscInt64{0}})
      CHECK(cost_of([&] { append(seen, static_cast<KSP>(s.ksp)->work[0]); }).bytes_to_host == expected);
  });
}

TEST_CASE("One rank may read the vectors that the program gave to a multigrid", "[sharing][parallel][device]") {
  with_each_grouping([&](int size) {
    CHECK(was_shared(check_sights([&](StockSystem& s) {
                       Pattern identity(s.layout.size, s.layout.size);
                       for (PetscInt i = 0; i < identity.rows; ++i) identity.add(i, i);
                       const ScopedOption quick("-mg_coarse_pc_type", "jacobi");
                       use(s, KSPGMRES, PCMG);
                       OK(PCMGSetLevels(s.pc(), 2, nullptr));
                       OK(PCMGSetGalerkin(s.pc(), PC_MG_GALERKIN_BOTH));
                       OK(PCMGSetInterpolation(s.pc(), 1,
                                               make_mat(
                                                   identity, [](auto, auto) { return scalar(1); }, MATAIJ)));
                       std::array<OwnedVec, 3> given;
                       for (OwnedVec& v : given) OK(MatCreateVecs(s.A, v.out(), nullptr));
                       OK(PCMGSetR(s.pc(), 1, given[0]));
                       OK(PCMGSetX(s.pc(), 0, given[1]));
                       OK(PCMGSetRhs(s.pc(), 0, given[2]));
                       solve_briefly(s);
                       Scalars seen{scalar(s.iterations())};
                       for (const OwnedVec& v : given) {
                         if (rank() == 1) append(seen, v);
                       }
                       return seen;
                     }),
                     size));
  });
}

TEST_CASE("The parts of a frozen composite stay frozen", "[sharing][parallel][device]") {
  const ScopedOption parts("-pc_composite_pcs", "jacobi,gamg");
  with_each_grouping([&](int /*size*/) {
    check_adoption([&](StockSystem& s) {
      use(s, KSPRICHARDSON, PCCOMPOSITE);
      solve_briefly(s);
      OK(KSPSetReusePreconditioner(s.ksp, PETSC_TRUE));
      OK(MatShift(s.A, 0.5));
      s.solve();
    });
  });
}

}  // namespace
}  // namespace test
