// The layout, and the ways in which programs make a matrix.
#include <algorithm>

#include "program.hpp"

namespace {

void split_with_dmda(Program& p) {
  Grid& g = p.grid;
  // Ranks own whole grid lines, so that PETSc's numbering is the natural one.
  ok(DMDACreate2d(p.comm, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, g.width, g.height, 1, p.ranks,
                  g.fields, 1, nullptr, nullptr, &g.dm));
  ok(DMSetFromOptions(g.dm));
  ok(DMSetUp(g.dm));
  PetscInt first = 0, lines = 0;
  ok(DMDAGetCorners(g.dm, nullptr, &first, nullptr, nullptr, &lines, nullptr));
  g.first_row = first * g.width * g.fields;
  g.local_rows = lines * g.width * g.fields;
  p.clean_ups.emplace_back([&g] { ok(DMDestroy(&g.dm)); });
}

void split_unevenly(Program& p) {
  Grid& g = p.grid;
  g.has_empty_rank = p.ranks > 1 && p.random.one_in(3);
  const int empty = g.has_empty_rank ? p.random.below(p.ranks) : -1;
  std::vector<PetscInt> shares{0};
  for (int r = 0; r < p.ranks; ++r) shares.push_back(shares.back() + (r == empty ? 0 : p.random.between(2, 4)));
  const auto start = [&](int r) { return g.width * g.height * shares[r] / shares.back() * g.fields; };
  g.first_row = start(p.rank);
  g.local_rows = start(p.rank + 1) - g.first_row;
}

std::vector<PetscInt> columns_of(const Grid& g, PetscInt row) {
  const PetscInt node = row / g.fields;
  std::vector<PetscInt> columns;
  for (const PetscInt other : {node - g.width, node - 1, node, node + 1, node + g.width}) {
    const bool in_line = other / g.width == node / g.width || other % g.width == node % g.width;
    if (other < 0 || other >= g.width * g.height || !in_line) continue;
    for (PetscInt field = 0; field < g.fields; ++field) {
      if (g.coupled_fields || other == node || field == row % g.fields) columns.push_back(other * g.fields + field);
    }
  }
  return columns;
}

// The diagonal is positive and the rest negative. A third of the salts give few distinct values, as formats exploit.
PetscScalar entry(const Program& p, PetscInt row, PetscInt column, std::uint64_t salt) {
  const Grid& g = p.grid;
  if (g.symmetric && row > column) std::swap(row, column);
  const std::uint64_t bits = salt % 3 == 0 ? mix(salt, column - row) : mix(mix(salt, row), column);
  if (row == column) return scalar(p.rounded(1.1 + 0.6 * fraction(bits), bits));
  const double neighbours = g.coupled_fields ? 5 * g.fields - 1 : 3 + g.fields;
  const double size = p.rounded(0.5 + 0.5 * fraction(bits), bits) / neighbours;
  return scalar(-size, g.symmetric ? 0 : size / 8);
}

void create_over_arrays(Program& p, Matrix& a) {
  const Grid& g = p.grid;
  Csr &d = a.diagonal, &o = a.off_diagonal;
  const std::uint64_t salt = p.random.bits();
  for (PetscInt row = g.first_row; row < g.first_row + g.local_rows; ++row) {
    for (const PetscInt column : columns_of(g, row)) {
      const bool local = column >= g.first_row && column < g.first_row + g.local_rows;
      (local ? d : o).columns.push_back(local ? column - g.first_row : column);
      (local ? d : o).values.push_back(entry(p, row, column, salt));
    }
    for (Csr* part : {&d, &o}) part->starts.push_back(static_cast<PetscInt>(part->columns.size()));
  }
  a.kept_size = d.starts.back();
  for (Csr* part : {&d, &o}) {  // PETSc takes no null array, even for no entries
    part->columns.push_back(0);
    part->values.push_back(0);
  }
  if (p.ranks == 1) {
    ok(MatCreateSeqAIJWithArrays(p.comm, g.rows(), g.rows(), d.starts.data(), d.columns.data(), d.values.data(),
                                 &a.mat));
  } else {
    ok(MatCreateMPIAIJWithSplitArrays(p.comm, g.local_rows, g.local_rows, g.rows(), g.rows(), d.starts.data(),
                                      d.columns.data(), d.values.data(), o.starts.data(), o.columns.data(),
                                      o.values.data(), &a.mat));
  }
  a.own_arrays = a.keeps_pointer = true;
  a.kept = d.values.data();
}

void create_from_options(Program& p, Matrix& a) {
  const Grid& g = p.grid;
  ok(MatCreate(p.comm, &a.mat));
  ok(MatSetSizes(a.mat, g.local_rows, g.local_rows, g.rows(), g.rows()));
  a.knows_block_size = p.random.one_in(2);
  if (a.knows_block_size) ok(MatSetBlockSize(a.mat, g.fields));
  ok(MatSetFromOptions(a.mat));
  ok(MatSeqAIJSetPreallocation(a.mat, 5 * g.fields, nullptr));
  ok(MatMPIAIJSetPreallocation(a.mat, 5 * g.fields, nullptr, 5 * g.fields, nullptr));
}

}  // namespace

void assemble(Mat mat) {
  ok(MatAssemblyBegin(mat, MAT_FINAL_ASSEMBLY));
  ok(MatAssemblyEnd(mat, MAT_FINAL_ASSEMBLY));
}

void make_grid(Program& p) {
  Grid& g = p.grid;
  g.fields = p.random.pick({1, 1, 2, 3});
  g.symmetric = p.random.one_in(2);
  g.coupled_fields = !p.random.one_in(3);
  // Large enough for over 20,000 nonzeros on a rank, where a check of a sample of them would miss a change.
  const bool large = p.random.one_in(12);
  g.width = large ? 70 / g.fields + 10 : p.random.between(7, 14);
  g.height = large ? 60 * p.ranks : p.random.between(6, 12) + 2 * p.ranks;
  p.random.one_in(5) ? split_with_dmda(p) : split_unevenly(p);
  p.out.step("grid of " + std::to_string(g.width) + " x " + std::to_string(g.height) + " x " +
             std::to_string(g.fields) + (g.symmetric ? ", symmetric" : "") + (g.coupled_fields ? ", coupled" : "") +
             (g.has_empty_rank ? ", with an empty rank" : ""));
}

void set_values(Program& p, Matrix& a) {
  const Grid& g = p.grid;
  const std::uint64_t salt = p.random.bits();
  for (PetscInt row = g.first_row; row < g.first_row + g.local_rows; ++row) {
    std::vector<PetscInt> columns = columns_of(g, row);
    if (a.format == Format::kSbaij) columns.erase(columns.begin(), std::find(columns.begin(), columns.end(), row));
    std::vector<PetscScalar> values(columns.size());
    std::transform(columns.begin(), columns.end(), values.begin(), [&](PetscInt j) { return entry(p, row, j, salt); });
    ok(MatSetValues(a.mat, 1, &row, static_cast<PetscInt>(columns.size()), columns.data(), values.data(),
                    INSERT_VALUES));
  }
  assemble(a.mat);
}

void add_matrix(Program& p) {
  const Grid& g = p.grid;
  const PetscInt m = g.local_rows, n = g.rows(), most = 5 * g.fields;
  Matrix& a = p.matrices.emplace_back();
  a.label = p.matrices.size() == 1 ? "A" : "P";
  const auto announce = [&](const char* call) { p.out.step(a.label + " = " + call); };
  const int way = p.random.below(10);
  if (g.dm && way < 8) {
    announce("DMCreateMatrix");
    ok(DMCreateMatrix(g.dm, &a.mat));
    a.knows_block_size = true;
  } else if (way < 3) {
    announce("MatSetFromOptions");
    create_from_options(p, a);
  } else if (way < 6) {
    announce("MatCreateAIJ");
    ok(MatCreateAIJ(p.comm, m, m, n, n, most, nullptr, most, nullptr, &a.mat));
  } else if (way < 8) {
    announce("AIJ over the program's arrays");
    create_over_arrays(p, a);
  } else {
    a.format = g.symmetric && p.random.one_in(2) ? Format::kSbaij : Format::kBaij;
    const bool upper = a.format == Format::kSbaij;
    announce(upper ? "MatCreateSBAIJ" : "MatCreateBAIJ");
    ok((upper ? MatCreateSBAIJ : MatCreateBAIJ)(p.comm, g.fields, m, m, n, n, 5, nullptr, 5, nullptr, &a.mat));
    a.knows_block_size = true;
  }
  a.knows_block_size = a.knows_block_size || g.fields == 1;
  if (!a.own_arrays) {
    if (a.format == Format::kAij && !g.dm && p.random.one_in(4)) {
      p.out.step("no inodes");
      ok(MatSetOption(a.mat, MAT_USE_INODES, PETSC_FALSE));
    }
    set_values(p, a);
  }
  if (g.symmetric && p.random.one_in(2)) {
    p.out.step("declare it symmetric");
    ok(MatSetOption(a.mat, MAT_SYMMETRIC, PETSC_TRUE));
    ok(MatSetOption(a.mat, MAT_SYMMETRY_ETERNAL, PETSC_TRUE));
  }
  p.clean_ups.emplace_back([&a] {
    drop_pointer(a);
    ok(MatDestroy(&a.mat));
  });
}
