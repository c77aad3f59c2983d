#include "adoption_fixtures.hpp"

namespace test {

StockSystem::StockSystem(MatType type, PetscInt block, Split split)
    : pattern(blocked(stencil(3, 3, 60 / block), block, true)), layout(pattern.rows, split, block) {
  const Values values = symmetric(diffusion_values(1));
  // Dominant enough for blocks too.
  const Values dominant = [&](PetscInt i, PetscInt j) { return values(i, j) * scalar(i == j ? 1.1 * block : 1.0); };
  A = make_mat(pattern, dominant, MATAIJ, split);
  if (std::string(type) == MATSBAIJ) OK(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  OK(MatConvert(A, type, MAT_INPLACE_MATRIX, A.out()));
  const PetscInt ghost = layout.end % layout.size;
  OK(VecCreateGhost(layout.comm, layout.local(), layout.size, 1, &ghost, x.out()));
  OK(VecDuplicate(x, b.out()));
  const Random random(1);
  fill(b, [&](PetscInt i) { return random.keyed(0, i).value(); });
}

PetscInt StockSystem::iterations() const {
  PetscInt count = 0;
  OK(KSPGetTotalIterations(ksp, &count));
  return count;
}

PC StockSystem::pc() const {
  PC pc = nullptr;
  OK(KSPGetPC(ksp, &pc));
  return pc;
}

void use(StockSystem& system, KSPType method, PCType preconditioner) {
  system.ksp = make_ksp(system.A, method, preconditioner);
}

GraftCounters check_adoption(const std::function<void(StockSystem&)>& scenario, MatType type, PetscInt block,
                             Split split) {
  StockSystem stock(type, block, split);
  StockSystem adopted(type, block, split);
  CHECK(cost_of([&] { scenario(stock); }).kernel_launches == 0);
  const Adopting adopting;
  const GraftCounters cost = cost_of([&] { scenario(adopted); });
  CHECK(type_of(adopted.A) == type_of(stock.A));
  CHECK(type_of(adopted.x) == type_of(stock.x));
  CHECK(agree(local_values(adopted.b), local_values(stock.b), 8));
  CHECK(std::abs(adopted.iterations() - stock.iterations()) <= 2);

  PetscReal size = 0;
  PetscReal difference = 0;
  OK(VecNorm(stock.x, NORM_2, &size));
  OK(VecAXPY(stock.x, -1, adopted.x));
  OK(VecNorm(stock.x, NORM_2, &difference));
  CHECK(size > 0);
  CHECK(difference <= 100 * solver_tolerance * size);
  return cost;
}

GraftCounters check_sights(const std::function<Scalars(StockSystem&)>& scenario, MatType type, PetscInt block) {
  std::vector<Scalars> sights;
  const GraftCounters cost = check_adoption([&](StockSystem& s) { sights.push_back(scenario(s)); }, type, block);
  CHECK(!sights[0].empty());
  CHECK(agree(sights[1], sights[0], 10000));
  return cost;
}

}  // namespace test
