// Solves with many right-hand sides.
#include "dense_fixtures.hpp"
#include "sharing_fixtures.hpp"

namespace test {
namespace {

constexpr PetscInt width = 5;
constexpr PetscInt terms = 3600;  // of a dot

struct Solver {
  KSPType method;
  PCType preconditioner;
  std::string options{};
};

struct ManySolves {
  ManySolves(const Problem& problem, const Solver& solver, MatType sparse, MatType dense)
      : layout(problem.pattern.rows),
        A(make_mat(problem.pattern, problem.values, sparse)),
        B(make_dense(layout, Layout(width), dense, random_values(1))),
        ksp(make_ksp(A, solver.method, solver.preconditioner)) {
    OK(MatDuplicate(B, MAT_DO_NOT_COPY_VALUES, X.out()));
    if (solver.preconditioner == std::string(PCMG)) add_coarse_grid(sparse);
  }

  void add_coarse_grid(MatType sparse) const {
    constexpr PetscInt aggregate = 90;
    Pattern pattern(layout.size, layout.size / aggregate);
    for (PetscInt i = 0; i < layout.size; ++i) pattern.add(i, i / aggregate);
    PC pc = nullptr;
    OK(KSPGetPC(ksp, &pc));
    OK(PCMGSetLevels(pc, 2, nullptr));
    OK(PCMGSetGalerkin(pc, PC_MG_GALERKIN_BOTH));
    OK(PCMGSetInterpolation(pc, 1,
                            make_mat(
                                pattern, [](PetscInt, PetscInt) { return scalar(1); }, sparse)));
  }

  GraftCounters solve(PetscInt iterations) const {
    OK(KSPSetTolerances(ksp, 0, 0, 1e30, iterations));
    return cost_of([&] { OK(KSPMatSolve(ksp, B, X)); });
  }

  Layout layout;
  OwnedMat A, B, X;
  OwnedKSP ksp;
};

// A long, thin grid, whose halos are a small part of a column.
Problem rod() { return {stencil(3, 3, 400), symmetric(diffusion_values(2))}; }

// The same solver, given one named vector at a time.
struct ByColumns {
  explicit ByColumns(const ManySolves& system) {
    OwnedVec b;
    OwnedVec x;
    OK(MatCreateVecs(system.A, x.out(), b.out()));
    solutions.resize(system.layout.local() * width);
    for (PetscInt j = 0; j < width; ++j) {
      OK(MatGetColumnVector(system.B, b, j));
      bytes += traffic(cost_of([&] { OK(KSPSolve(system.ksp, b, x)); }));
      const Scalars values = local_values(x);
      for (std::size_t i = 0; i < values.size(); ++i) solutions[i * width + j] = values[i];
    }
  }

  Scalars solutions;  // by rows
  PetscInt64 bytes = 0;
};

void check_solves(const Solver& solver) {
  CAPTURE(solver.method, solver.preconditioner, solver.options);
  const auto given = scoped_options(solver.options);
  const Problem problem = rod();
  const ManySolves graft(problem, solver, MATAIJGRAFT, MATDENSEGRAFT);
  graft.solve(2);
  const GraftCounters cost = graft.solve(2);
  const ByColumns singly(graft);
  // In parallel, halos and multigrid's small levels cross for any vector.
  CHECK(traffic(cost) < (ranks() > 1 ? singly.bytes : 0) + graft.layout.local() * scalar_bytes);
  CHECK(is_dense_graft(graft.X));
  CHECK(agree(entries_of(graft.X).values, singly.solutions, terms));
  if (solver.preconditioner == std::string(PCGRAFTAMG)) return;
  const ManySolves stock(problem, solver, MATAIJ, MATDENSE);
  stock.solve(2);
  CHECK(agree(entries_of(graft.X).values, entries_of(stock.X).values, terms));
}

TEST_CASE("KSPMatSolve moves no column", "[dense]") {
  for (const KSPType method : thinned<KSPType>({KSPPREONLY, KSPCG, KSPGMRES}, 2)) {
    for (const PCType type : {PCNONE, PCJACOBI, PCBJACOBI, PCSOR, PCGRAFTAMG}) check_solves({method, type});
    if (ranks() == 1) check_solves({method, PCILU});
  }
  check_solves({KSPPREONLY, PCBJACOBI, "-sub_pc_type icc -ksp_matsolve_batch_size 2"});
  check_solves({KSPPREONLY, PCBJACOBI, "-pc_bjacobi_local_blocks 2"});
}

// A complete factor on the coarsest grid asks for the type by name.
TEST_CASE("PETSc's multigrid cycles on all columns at once, on the device", "[dense][inner-redirects]") {
  for (const KSPType method : {KSPPREONLY, KSPCG}) {
    check_solves({method, PCMG, "-mg_levels_ksp_chebyshev_eigenvalues 0.1,1.1"});
    // GAMG's coarse grid is on one rank.
    if (method == std::string(KSPPREONLY) && !stock_multiplies_with_empty_ranks()) continue;
    check_solves({method, PCGAMG, "-pc_gamg_esteig_ksp_type cg"});
    check_solves({method, PCGAMG, "-mg_levels_ksp_type richardson -mg_levels_pc_type sor -pc_mg_type full"});
  }
}

TEST_CASE("Preconditioners that work on the host take Graft's dense matrices", "[dense][inner-redirects]") {
  const Problem problem = rod();
  for (const Solver& solver :
       {Solver{KSPPREONLY, PCBJACOBI, "-sub_pc_type lu"}, {KSPPREONLY, PCBJACOBI, "-sub_pc_type cholesky"}}) {
    const auto given = scoped_options(solver.options);
    const ManySolves graft(problem, solver, MATAIJGRAFT, MATDENSEGRAFT);
    const ManySolves stock(problem, solver, MATAIJ, MATDENSE);
    for (const ManySolves* system : {&graft, &stock}) {
      OK(MatScale(system->B, 2));
      system->solve(1);
      OK(MatScale(system->X, 2));
    }
    CHECK(agree(entries_of(graft.X).values, entries_of(stock.X).values, terms));
  }
}

TEST_CASE("Behind the launcher no column crosses in an iteration of KSPMatSolve",
          "[dense][sharing][parallel][device]") {
  const Problem problem = rod();
  for (const Solver& solver : {Solver{KSPCG, PCJACOBI}, {KSPGMRES, PCBJACOBI}}) {
    const ManySolves stock(problem, solver, MATAIJ, MATDENSE);
    stock.solve(6);
    with_each_grouping([&](int size) {
      const Adopting adopting;
      for (const int named : {0, 1, 2}) {
        CAPTURE(solver.preconditioner, named);
        const ManySolves system(problem, solver, named == 2 ? MATAIJGRAFT : MATAIJ,
                                named > 0 ? MATDENSEGRAFT : MATDENSE);
        system.solve(6);
        const GraftCounters few = system.solve(2);
        const GraftCounters more = system.solve(6);
        CHECK(agree(entries_of(system.X).values, entries_of(stock.X).values, terms));
        // PETSc factors a stock matrix before it shows any column, and so for a solve that the ranks share.
        if (named == 1 && solver.preconditioner == std::string(PCBJACOBI)) continue;
        // Matrices of a named type are on each rank's own device.
        CHECK((named == 0 ? was_shared(more - few, size) : more.kernel_launches > few.kernel_launches));
        const PetscInt64 an_iteration = traffic(more - few) / (4 * width);
        CHECK(an_iteration < system.layout.local() * scalar_bytes / 4);
      }
    });
  }
}

}  // namespace
}  // namespace test
