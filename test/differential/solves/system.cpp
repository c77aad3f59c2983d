// The matrices and vectors of a program.
#include <algorithm>
#include <cmath>

#include "program.hpp"

namespace {

constexpr bool kIsDouble = sizeof(PetscReal) == sizeof(double);

bool has_floating_part(Pressure pressure) {
  pressure.inertia = 0;
  for (int part = 0; part < pressure.parts; ++part) {
    if (pressure.floats(part)) return true;
  }
  return false;
}

Pressure draw_pressure(Random& random, int side, bool is_tame) {
  using Walls = Pressure::Walls;
  Pressure drawn;
  const bool is_solid = random.one_in(4);
  if (is_solid) side = static_cast<int>(std::cbrt(2.0 * side * side));
  drawn.size = {side + random.below(5), side + random.below(5), is_solid ? side : 1};
  drawn.medium = static_cast<Pressure::Medium>(random.below(4));
  drawn.salt = random.bits();
  drawn.scale = random.pick({1.0, 1.0, 1.0 * side * side, 1e-6});
  if (is_tame) {
    drawn.contrast = random.pick({1.0, kIsDouble ? 100.0 : 2.0});
    drawn.inertia = random.pick({0.0, 0.1, 2.0});
    return drawn;
  }
  drawn.walls = random.pick({Walls::open, Walls::closed, Walls::closed, Walls::pinned, Walls::penalty, Walls::one_sided,
                             Walls::ghosts, Walls::lid, Walls::periodic});
  drawn.parts = random.pick({1, 1, 1, 2, 3});
  const bool floats = has_floating_part(drawn);
  drawn.contrast = floats ? random.pick({1.0, 1e3, 1e6}) : random.pick({1.0, 1e3, 1e6, 1e9, 1e12});
  drawn.inertia = random.pick({0.0, 0.0, 0.0, 1e-10, 1e-6}) * (floats ? drawn.contrast : 1);
  return drawn;
}

Mat empty_matrix(const Pressure& pressure) {
  Mat A = nullptr;
  ok(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, pressure.rows(), pressure.rows(), 7, nullptr, 7,
                  nullptr, &A));
  return A;
}

template <class Value>
void fill(Vec v, Value value) {
  PetscInt first = 0, end = 0;
  PetscScalar* entries = nullptr;
  ok(VecGetOwnershipRange(v, &first, &end));
  ok(VecGetArray(v, &entries));
  for (PetscInt row = first; row < end; ++row)
    entries[row - first] = value(static_cast<int>(row), entries[row - first]);
  ok(VecRestoreArray(v, &entries));
}

double norm_of(Vec v) {
  PetscReal norm = 0;
  ok(VecNorm(v, NORM_2, &norm));
  return norm;
}

// The level of a part that floats is arbitrary, and nearly so if only a little inertia holds it.
void remove_levels(const Pressure& pressure, Vec v) {
  Pressure without_inertia = pressure;
  if (pressure.inertia < 1e-3 * pressure.contrast) without_inertia.inertia = 0;
  std::vector<double> sums(2 * static_cast<std::size_t>(pressure.parts));
  fill(v, [&](int cell, PetscScalar entry) {
    sums[pressure.part_of(cell)] += PetscRealPart(entry);
    sums[pressure.parts + pressure.part_of(cell)] += 1;
    return entry;
  });
  ok(MPI_Allreduce(MPI_IN_PLACE, sums.data(), 2 * pressure.parts, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  fill(v, [&](int cell, PetscScalar entry) {
    const int part = pressure.part_of(cell);
    return without_inertia.floats(part) ? entry - scalar(sums[part] / sums[pressure.parts + part]) : entry;
  });
}

}  // namespace

void make_system(Program& p, int side) {
  p.is_tame = !kIsDouble || p.random.one_in(2);
  p.pressure = draw_pressure(p.random, side, p.is_tame);
  p.pmat = p.amat = empty_matrix(p.pressure);
  if (p.random.one_in(4)) p.pmat = empty_matrix(p.pressure);
  set_values(p);
  ok(MatCreateVecs(p.amat, &p.x, &p.b));
  for (Vec* v : {&p.exact, &p.work}) ok(VecDuplicate(p.x, v));
  if (p.pressure.parts > 1 || !p.pressure.floats(0) || p.random.one_in(2)) return;
  p.out.step("MatSetNullSpace");
  MatNullSpace constants = nullptr;
  ok(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, nullptr, &constants));
  ok(MatSetNullSpace(p.amat, constants));
  ok(MatNullSpaceDestroy(&constants));
}

void destroy_system(Program& p) {
  if (p.pmat != p.amat) ok(MatDestroy(&p.pmat));
  ok(MatDestroy(&p.amat));
  for (Vec* v : {&p.x, &p.b, &p.exact, &p.work}) ok(VecDestroy(v));
}

void set_values(Program& p) {
  p.out.step("assemble " + p.pressure.description());
  for (Mat A : p.pmat == p.amat ? std::vector{p.amat} : std::vector{p.amat, p.pmat}) {
    PetscInt first = 0, end = 0;
    ok(MatGetOwnershipRange(A, &first, &end));
    for (PetscInt row = first; row < end; ++row) {
      for (const auto& [column, value] : p.pressure.row(static_cast<int>(row)))
        ok(MatSetValue(A, row, column, scalar(value), INSERT_VALUES));
    }
    ok(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
    ok(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  }
}

void set_load(Program& p, bool smooth_load) {
  if (!smooth_load || has_floating_part(p.pressure)) {
    fill(p.exact, [&](int cell, PetscScalar) { return scalar(p.pressure.wave(cell)); });
    return ok(MatMult(p.amat, p.exact, p.b));
  }
  fill(p.b, [&](int cell, PetscScalar) { return scalar(p.pressure.is_condition(cell) ? 0 : p.pressure.scale); });
  KSP direct = nullptr;
  PC pc = nullptr;
  ok(KSPCreate(PETSC_COMM_WORLD, &direct));
  ok(KSPSetOperators(direct, p.amat, p.amat));
  ok(KSPSetType(direct, KSPPREONLY));
  ok(KSPGetPC(direct, &pc));
  ok(PCSetType(pc, PCREDUNDANT));
  ok(KSPSolve(direct, p.b, p.exact));
  ok(KSPDestroy(&direct));
}

void observe_bounds(Program& p, double tolerance, bool has_converged) {
  double residual = HUGE_VAL, error = HUGE_VAL, rounding = 0;
  if (has_converged) {
    // Each row counts by its size. A solution that is far larger than its load leaves more rounding.
    const auto scaled_norm = [&](Vec v) {
      fill(v, [&](int cell, PetscScalar entry) { return entry / scalar(p.pressure.row(cell).at(cell)); });
      return norm_of(v);
    };
    ok(VecCopy(p.b, p.work));
    const double load = scaled_norm(p.work);
    ok(MatResidual(p.amat, p.b, p.x, p.work));
    residual = scaled_norm(p.work) / load;
    rounding = PETSC_MACHINE_EPSILON * norm_of(p.exact) / load;
    ok(VecWAXPY(p.work, -1, p.exact, p.x));
    remove_levels(p.pressure, p.work);
    error = norm_of(p.work) / norm_of(p.exact);
  }
  p.out.bound("true residual", residual, std::max(tolerance, rounding));
  // The load's own rounding moves a heavy piece that only light ones hold.
  p.out.bound("error", error, std::max(tolerance, 10 * PETSC_MACHINE_EPSILON * p.pressure.contrast));
}
