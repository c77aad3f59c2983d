// MatSetValues on a fixed pattern, on the CPU, with and without -graft_assembly.
#include <graft.h>
#include <petscdmda.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "jobs.hpp"
#include "timing.hpp"

namespace bench {
namespace {

struct Assembly {
  Owned<Mat> matrix;
  std::function<void()> insert;
  double entries = 0;  // The rank sets so many.
};

using Point = std::array<PetscInt, 3>;

// Gives the nodes of one cell's elements. Kuhn's six tetrahedra each have their coordinates in one order.
std::vector<std::vector<Point>> elements_of_cell(bool has_tetrahedra, PetscInt order) {
  std::vector<std::vector<Point>> elements;
  std::array<int, 3> axes{0, 1, 2};
  do {
    std::vector<Point>& nodes = elements.emplace_back();
    for (PetscInt k = 0, side = order + 1; k < side * side * side; ++k) {
      const Point at{k % side, k / side % side, k / side / side};
      if (!has_tetrahedra || (at[axes[0]] >= at[axes[1]] && at[axes[1]] >= at[axes[2]])) nodes.push_back(at);
    }
  } while (has_tetrahedra && std::next_permutation(axes.begin(), axes.end()));
  return elements;
}

std::vector<PetscScalar> some_values(std::size_t count) {
  std::vector<PetscScalar> values(count);
  for (std::size_t k = 0; k < count; ++k) values[k] = PetscReal(1) / static_cast<PetscReal>(k + 3);
  return values;
}

// A box with about n nodes a side. Each element lists its nodes in an order of its own, as in an unstructured mesh.
Assembly of_elements(bool has_tetrahedra, PetscInt order, PetscInt unknowns, PetscInt n) {
  const std::string kind = text_option("-bench_indices", "global");
  const bool is_blocked = kind == "blocked";
  const PetscInt cells = n / order;
  const PetscInt side = cells * order + 1;
  const PetscInt nodes = side * side * side;
  Mat A = nullptr;
  check(MatCreate(PETSC_COMM_WORLD, &A));
  Assembly assembly{Owned<Mat>(A), {}};
  check(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, nodes * unknowns, nodes * unknowns));
  check(MatSetBlockSize(A, unknowns));
  check(MatSetType(A, text_option("-bench_matrix", MATAIJ).c_str()));
  PetscInt own = PETSC_DECIDE;
  PetscInt all = nodes;
  check(PetscSplitOwnership(PETSC_COMM_WORLD, &own, &all));
  const std::vector<PetscInt> most(own, std::min(own, PetscPowInt(2 * order + 1, 3)));
  check(MatXAIJSetPreallocation(A, unknowns, most.data(), rank_count() > 1 ? most.data() : nullptr, nullptr, nullptr));
  PetscInt first = 0;
  check(MatGetOwnershipRange(A, &first, nullptr));
  std::vector<PetscInt> same(nodes);
  std::iota(same.begin(), same.end(), 0);
  ISLocalToGlobalMapping mapping = nullptr;
  check(ISLocalToGlobalMappingCreate(PETSC_COMM_WORLD, unknowns, nodes, same.data(), PETSC_COPY_VALUES, &mapping));
  check(MatSetLocalToGlobalMapping(A, mapping, mapping));
  check(ISLocalToGlobalMappingDestroy(&mapping));

  std::vector<PetscInt> indices;
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): both runs must have the same elements
  std::vector<std::vector<Point>> shapes = elements_of_cell(has_tetrahedra, order);
  const PetscInt each = is_blocked ? 1 : unknowns;
  for (PetscInt corner = first / unknowns; corner < first / unknowns + own; ++corner) {
    const Point at{corner % side, corner / side % side, corner / side / side};
    if (std::any_of(at.begin(), at.end(), [&](PetscInt x) { return x % order != 0 || x == side - 1; })) continue;
    for (std::vector<Point>& shape : shapes) {
      std::shuffle(shape.begin(), shape.end(), random);
      for (const auto& [x, y, z] : shape) {
        for (PetscInt u = 0; u < each; ++u) indices.push_back((corner + x + side * (y + side * z)) * each + u);
      }
    }
  }
  const auto count = static_cast<PetscInt>(shapes[0].size()) * each;
  const std::size_t size = shapes[0].size() * unknowns;
  const auto set = is_blocked ? MatSetValuesBlockedLocal : kind == "local" ? MatSetValuesLocal : MatSetValues;
  assembly.entries = static_cast<double>(indices.size() * size * size) / count;
  assembly.insert = [=, values = some_values(size * size)] {
    for (std::size_t e = 0; e < indices.size(); e += count)
      check(set(A, count, &indices[e], count, &indices[e], values.data(), ADD_VALUES));
  };
  return assembly;
}

// The rows of a DMDA's inner points, one at a time. A plane has as many points as a box with n a side.
Assembly of_stencil(PetscInt points, PetscInt n) {
  const bool is_plane = points == 5 || points == 9;
  const bool is_star = points == 5 || points == 7;
  const auto side = is_plane ? static_cast<PetscInt>(std::pow(n, 1.5)) : n;
  DM grid = nullptr;
  const DMBoundaryType none = DM_BOUNDARY_NONE;
  const DMDAStencilType shape = is_star ? DMDA_STENCIL_STAR : DMDA_STENCIL_BOX;
  check(is_plane ? DMDACreate2d(PETSC_COMM_WORLD, none, none, shape, side, side, PETSC_DECIDE, PETSC_DECIDE, 1, 1,
                                nullptr, nullptr, &grid)
                 : DMDACreate3d(PETSC_COMM_WORLD, none, none, none, shape, side, side, side, PETSC_DECIDE, PETSC_DECIDE,
                                PETSC_DECIDE, 1, 1, nullptr, nullptr, nullptr, &grid));
  check(DMSetUp(grid));
  Mat A = nullptr;
  check(DMCreateMatrix(grid, &A));
  Point low{};
  Point high{};
  check(DMDAGetCorners(grid, low.data(), &low[1], &low[2], high.data(), &high[1], &high[2]));
  check(DMDestroy(&grid));
  Assembly assembly{Owned<Mat>(A), {}, static_cast<double>(points)};
  for (std::size_t d = 0; d < (is_plane ? 2 : 3); ++d) {
    high[d] = std::min(low[d] + high[d], side - 1);
    low[d] = std::max<PetscInt>(low[d], 1);
    assembly.entries *= static_cast<double>(high[d] - low[d]);
  }
  std::vector<Point> steps;
  for (PetscInt k = 0; k < 27; ++k) {
    const Point step{k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
    if ((!is_plane || step[2] == 0) && (!is_star || std::count(step.begin(), step.end(), 0) >= 2))
      steps.push_back(step);
  }
  assembly.insert = [=, values = some_values(points)] {
    std::array<MatStencil, 27> columns{};
    MatStencil row{};
    for (row.k = low[2]; row.k < high[2]; ++row.k) {
      for (row.j = low[1]; row.j < high[1]; ++row.j) {
        for (row.i = low[0]; row.i < high[0]; ++row.i) {
          for (PetscInt p = 0; p < points; ++p)
            columns[p] = {row.k + steps[p][2], row.j + steps[p][1], row.i + steps[p][0], 0};
          check(MatSetValuesStencil(A, 1, &row, points, columns.data(), values.data(), INSERT_VALUES));
        }
      }
    }
  };
  return assembly;
}

// Gives the seconds of the insertions alone.
double assemble(const Assembly& assembly) {
  Mat A = assembly.matrix.get();
  check(MatZeroEntries(A));
  const double seconds = seconds_of(assembly.insert);
  check(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  return seconds;
}

}  // namespace

void time_assembly(const std::string& workload, PetscInt n, Record& record) {
  const std::size_t digits = workload.find_first_of("123456789");
  const std::string family = workload.substr(0, digits);
  if (digits == std::string::npos || (family != "stencil" && family != "tets" && family != "hexes"))
    throw std::runtime_error("unknown workload " + workload + ": give stencilPOINTS, tetsORDER or hexesORDER");
  const PetscInt number = std::stoi(workload.substr(digits));
  // A matrix keeps the way that it was made with.
  std::array<Assembly, 2> both;
  for (const int is_graft : {0, 1}) {
    check(PetscOptionsSetValue(nullptr, "-graft_assembly", is_graft != 0 ? "1" : "0"));
    check(GraftRegister());
    both[is_graft] = family == "stencil"
                         ? of_stencil(number, n)
                         : of_elements(family == "tets", number, integer_option("-bench_unknowns", 1), n);
    assemble(both[is_graft]);
  }
  std::array<std::vector<double>, 2> times;
  for (std::size_t round = 0; round < 14; ++round) times[round % 2].push_back(assemble(both[round % 2]));
  const double entries = over_ranks(MPI_MAX, both[0].entries);
  record.set("stock_seconds", median(times[0]) / entries);
  record.set("seconds", median(times[1]) / entries);
  PetscBool are_equal = PETSC_FALSE;
  check(MatEqual(both[0].matrix.get(), both[1].matrix.get(), &are_equal));
  if (are_equal == PETSC_FALSE) throw std::runtime_error("its matrix is not stock's");
}

}  // namespace bench
