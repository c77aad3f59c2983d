#include "block_fixtures.hpp"

namespace test {

Values block_values(const BlockCase& given, std::uint64_t seed) {
  const Values noise = given.symmetric ? symmetric(random_values(seed)) : random_values(seed);
  return [noise, given](PetscInt i, PetscInt j) {
    const PetscInt size = given.block;
    const bool pivots = given.pivots && size > 1;
    const PetscInt strong = pivots ? i / size * size + (i + 1) % size : i;
    return j == strong ? noise(i, j) + scalar(3 + 2.5 * std::sqrt(size)) : pivots && i == j ? scalar(0) : noise(i, j);
  };
}

void make_block_system(StockSystem& system, const BlockCase& given, std::uint64_t seed) {
  Random random(static_cast<std::uint64_t>(given.block));
  const PetscInt nodes = system.layout.size / given.block;
  system.pattern = blocked(banded(nodes, 9, 2, random), given.block, true);
  // The rows' layout is that of blocks in any case.
  OwnedMat A;
  OK(MatCreate(system.layout.comm, A.out()));
  OK(MatSetSizes(A, system.layout.local(), system.layout.local(), system.layout.size, system.layout.size));
  OK(MatSetType(A, given.type));
  const PetscInt size = given.declared ? given.block : 1;
  const Indices most(static_cast<std::size_t>(system.layout.local()), 19 * given.block / size);
  Indices inner = most;
  for (PetscInt& count : inner) count = std::min(count, system.layout.local() / size);
  OK(MatXAIJSetPreallocation(A, size, inner.data(), most.data(), inner.data(), most.data()));
  if (std::string(given.type) == MATSBAIJ) OK(MatSetOption(A, MAT_IGNORE_LOWER_TRIANGULAR, PETSC_TRUE));
  set_values(A, system.pattern, block_values(given, seed));
  if (given.symmetric) OK(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  if (given.symmetric) OK(MatSetOption(A, MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
  system.A = std::move(A);
}

// From 3.20 to 3.25, PETSc's SOR goes on with a block matrix's first diagonal.
static Values later_values(const BlockCase& given) {
  constexpr bool kKeepsDiagonal = PETSC_VERSION_GE(3, 20, 0) && PETSC_VERSION_LT(3, 26, 0);
  if (!kKeepsDiagonal || given.options.find("pc_type sor") == std::string::npos) return block_values(given, 2);
  return [size = given.block, first = block_values(given, 1), later = block_values(given, 2)](PetscInt i, PetscInt j) {
    return i / size == j / size ? first(i, j) : later(i, j);
  };
}

GraftCounters check_block_case(const BlockCase& given, Split split) {
  CAPTURE(given.type, given.block, given.options, given.symmetric, given.pivots, given.declared);
  const auto options = scoped_options(given.options);
  std::vector<Scalars> solutions;
  const GraftCounters cost = check_adoption(
      [&](StockSystem& s) {
        make_block_system(s, given);
        use(s, KSPGMRES, PCBJACOBI);
        OK(KSPSetTolerances(s.ksp, 0, 0, 1e30, 1));
        s.solve();
        solutions.push_back(local_values(s.x));
        set_values(s.A, s.pattern, later_values(given));
        s.solve();
        solutions.push_back(local_values(s.x));
      },
      MATAIJ, given.block, split);
  for (const std::size_t k : {0, 1}) CHECK(agree(solutions[2 + k], solutions[k], 100));
  return cost;
}

std::vector<BlockCase> block_cases(PetscInt block) {
  const std::string own = ranks() == 1 ? "-pc_type ilu -" : "-sub_pc_type ilu -sub_";
  const std::string cholesky = ranks() == 1 ? "-pc_type icc -" : "-sub_pc_type icc -sub_";
  // PETSc has no Hermitian product with larger blocks.
  const std::string both_ways =
      !std::is_same_v<PetscScalar, PetscReal> && block > 5 && ranks() == 1 ? "" : " -ksp_type bicg";
  std::vector<BlockCase> cases{
      {MATBAIJ, block, own + "pc_factor_levels 0", false, true},
      {MATBAIJ, block, own + "pc_factor_levels 1" + both_ways, false, true},
      {MATBAIJ, block, "-pc_type asm -sub_pc_factor_mat_ordering_type rcm -sub_pc_factor_levels 2", false, true},
      {MATBAIJ, block, "-pc_bjacobi_local_blocks 2 -sub_pc_factor_mat_ordering_type multicolor" + both_ways},
      {MATBAIJ, block, cholesky + "pc_factor_levels 0", true},
      {MATBAIJ, block, "-pc_type sor -pc_sor_local_forward 1 -pc_sor_its 2 -pc_sor_lits 2", false, true},
      {MATBAIJ, block, "-pc_type pbjacobi", false, true},
      {MATSBAIJ, block, "-pc_type jacobi -ksp_type bicg", true},
      {MATSBAIJ, block, cholesky + "pc_factor_levels 0", true},
      {MATAIJ, block, own + "pc_factor_levels 1 -ksp_type bicg", false, false, block % 2 == 0},
      {MATAIJ, block, cholesky + "pc_factor_mat_ordering_type rcm", true, false, block % 2 == 1},
      {MATAIJ, block, "-pc_type sor -pc_sor_its 2", false, false, block % 2 == 0}};
  // For size 7, PETSc's leaves the last block of the result zero.
  if (block != 7 && block > 1) cases.push_back({MATBAIJ, block, "-pc_type sor -pc_sor_local_backward 1", false, true});
  if (block > 1) cases.push_back({MATBAIJ, block, "-pc_type sor", false, true});
  if (block > 1) cases.push_back({MATBAIJ, block, "-sub_pc_type sor -sub_pc_sor_its 2"});
  if (block == 1) cases.push_back({MATSBAIJ, 1, cholesky + "pc_factor_levels 2", true});
  if (block == 1) cases.push_back({MATSBAIJ, 1, "-pc_type sor -pc_sor_omega 1.2 -pc_sor_its 2", true});
  return cases;
}

}  // namespace test
