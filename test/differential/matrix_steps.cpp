// Steps that change or use a matrix between solves.
#include "program.hpp"

namespace {

Mat diagonal_block(const Matrix& a) {
  Mat block = nullptr;
  ok(MatGetDiagonalBlock(a.mat, &block));
  return block;
}

PetscInt nonzeros(Mat block) {
  MatInfo info;
  ok(MatGetInfo(block, MAT_LOCAL, &info));
  return static_cast<PetscInt>(info.nz_used);
}

// Makes one row more dominant. Only diagonal entries are positive, and only they leave symmetry alone.
void alter(const Grid& g, PetscScalar* values, PetscInt size, std::uint64_t salt) {
  if (size == 0) return;
  auto k = static_cast<PetscInt>(salt % size);
  while (g.symmetric && PetscRealPart(values[k]) <= 0) k = (k + 1) % size;
  values[k] += PetscRealPart(values[k]) > 0 ? scalar(0.5) : values[k] * scalar(-0.75);
}

void add_multiple(Program& p, Matrix& a) {
  Matrix other;
  ok(MatDuplicate(a.mat, MAT_COPY_VALUES, &other.mat));
  // PETSc's duplicate of a converted parallel BAIJ can refuse entries that it has.
  if (a.format == Format::kAij) set_values(p, other);
  ok(MatShift(other.mat, scalar(0.125)));
  if (p.random.one_in(2)) {
    ok(MatScale(a.mat, scalar(0.75)));
    ok(MatAXPY(a.mat, scalar(0.25), other.mat, SAME_NONZERO_PATTERN));
  } else {
    ok(MatCopy(other.mat, a.mat, SAME_NONZERO_PATTERN));
  }
  ok(MatDestroy(&other.mat));
}

void scale_rows_and_columns(Program& p, Matrix& a) {
  Vec scales = nullptr;
  ok(MatCreateVecs(a.mat, &scales, nullptr));
  fill(p, scales, p.random.bits());
  ok(VecAbs(scales));
  ok(VecScale(scales, scalar(0.05)));
  ok(VecShift(scales, scalar(0.95)));
  ok(MatDiagonalScale(a.mat, scales, scales));
  ok(VecDestroy(&scales));
}

void zero_row(Program& p, Matrix& a, bool keep_pattern) {
  const PetscInt row = p.random.below(p.grid.rows());
  ok(MatSetOption(a.mat, MAT_KEEP_NONZERO_PATTERN, truth(keep_pattern)));
  ok((p.grid.symmetric ? MatZeroRowsColumns : MatZeroRows)(a.mat, p.rank == 0, &row, scalar(1.25), nullptr, nullptr));
}

void store_and_retrieve(Program& p, Matrix& a) {
  ok(MatSetOption(a.mat, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  ok(MatStoreValues(a.mat));
  a.stored = true;
  ok(MatShift(a.mat, scalar(0.5)));
  solve(p);
  p.out.step("MatRetrieveValues of " + a.label);
  ok(MatRetrieveValues(a.mat));
  if (p.random.one_in(2)) assemble(a.mat);
}

// Most preconditioners hold parts of the matrix, which another format or block size makes void.
void renew_preconditioners(Program& p) {
  for (Solver& s : p.solvers) {
    if (s.pc != PCNONE && s.pc != PCJACOBI) configure(p, s, false, true);
  }
}

}  // namespace

void change_values(Program& p) {
  Matrix& a = p.random.among(p.matrices);
  const auto announce = [&](const char* what) { p.out.step(what + (" " + a.label)); };
  const bool aij = a.format == Format::kAij;
  const int choice = p.random.below(9);
  if (choice == 0) {
    announce("MatScale of");
    ok(MatScale(a.mat, scalar(p.random.pick({0.875, 1.125}))));
  } else if (choice == 1) {
    announce("MatAXPY or MatCopy into");
    add_multiple(p, a);
  } else if (choice == 2) {
    announce("new values in");
    ok(MatZeroEntries(a.mat));
    set_values(p, a);
  } else if (choice == 3) {
    announce("MatDiagonalScale of");
    scale_rows_and_columns(p, a);
  } else if (choice == 4 && aij) {
    announce("zero a row of");
    zero_row(p, a, true);
  } else if (choice == 5 && aij) {
    announce("MatStoreValues and MatShift of");
    store_and_retrieve(p, a);
  } else if (choice >= 6 && aij) {
    announce(a.keeps_pointer ? "write an entry through the kept pointer of" : "write an entry of the block of");
    write_entry(p, a, p.random.bits());
  } else {
    announce("MatShift of");
    ok(MatShift(a.mat, scalar(0.125)));
  }
  if (p.relaxes) assemble(a.mat);
}

void change_pattern(Program& p) {
  Matrix& a = p.random.among(p.matrices);
  if (a.own_arrays || a.stored || (p.relaxes && p.grid.coupled_fields)) return;
  p.out.step("new nonzeros in " + a.label);
  drop_pointer(a);
  for (Solver& s : p.solvers) drop_inner(s);
  ok(MatSetOption(a.mat, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  ok(MatSetOption(a.mat, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  const PetscInt half = p.grid.rows() / 2;
  for (int k = 0; k < 3; ++k) {
    const PetscInt i = p.random.below(half), j = half + p.random.below(half);
    if (p.rank != 0) continue;
    ok(MatSetValue(a.mat, i, j, scalar(-0.0625), INSERT_VALUES));
    if (a.format != Format::kSbaij) ok(MatSetValue(a.mat, j, i, scalar(-0.0625), INSERT_VALUES));
  }
  assemble(a.mat);
  // Multigrid keeps the pattern of its first set-up, and PETSc's ASM can crash on a new one in BAIJ.
  for (Solver& s : p.solvers) {
    if (s.pc == PCGAMG || s.pc == PCMG || (s.pc == PCASM && a.format != Format::kAij)) configure(p, s, false, true);
  }
}

void change_blocks(Program& p) {
  Matrix& a = p.random.among(p.matrices);
  if (!a.knows_block_size) {
    p.out.step("MatSetBlockSize of " + a.label);
    ok(MatSetBlockSize(a.mat, p.grid.fields));
    a.knows_block_size = true;
  } else {
    // The lower halves of SBAIJ's diagonal blocks are not set, and a copy of the matrix may hold a wrapped operation.
    if (a.own_arrays || a.format == Format::kSbaij || !p.wrapped.empty() || p.grid.dm) return;
    const bool aij = a.format == Format::kAij;
    p.out.step("convert " + a.label + (aij ? " to BAIJ" : " to AIJ") + " in place");
    drop_pointer(a);
    ok(MatConvert(a.mat, aij ? MATBAIJ : MATAIJ, MAT_INPLACE_MATRIX, &a.mat));
    a.format = aij ? Format::kBaij : Format::kAij;
    a.stored = false;
  }
  renew_preconditioners(p);
}

void change_on_one_rank(Program& p) {
  Matrix& a = p.random.among(p.matrices);
  Solver& s = p.random.among(p.solvers);
  if (a.format != Format::kAij) return;
  const int writer = p.random.below(p.ranks);
  const std::uint64_t salt = p.random.bits();
  // That rank alone then sets the preconditioner up again, or has Chebyshev estimate eigenvalues.
  const bool raises_state =
      s.pc_is_local && !p.relaxes && std::string(s.method.type) != KSPCHEBYSHEV && p.random.one_in(2);
  p.out.step("rank " + std::to_string(writer) + " writes an entry of " + a.label +
             (raises_state ? " and raises its state" : ""));
  if (raises_state) ok(KSPSetUp(s.ksp));
  if (p.rank == writer) {
    write_entry(p, a, salt);
    if (raises_state) ok(PetscObjectStateIncrease(object(a.mat)));
  }
  ok(KSPSetOperators(s.ksp, p.amat().mat, p.pmat().mat));
  if (!raises_state) assemble(a.mat);
  solve_with(p, s);
  if (raises_state) assemble(a.mat);
}

void keep_matrix_pointer(Program& p) {
  Matrix& a = p.random.among(p.matrices);
  if (a.format != Format::kAij || a.keeps_pointer) return;
  a.open = p.random.one_in(2);
  p.out.step("keep a pointer into " + a.label + (a.open ? ", open" : ", after Restore"));
  Mat block = diagonal_block(a);
  PetscScalar* values = nullptr;
  ok(MatSeqAIJGetArray(block, &values));
  a.kept = values;
  a.kept_size = nonzeros(block);
  a.keeps_pointer = true;
  if (!a.open) ok(MatSeqAIJRestoreArray(block, &values));
}

void drop_pointer(Matrix& a) {
  if (a.open) ok(MatSeqAIJRestoreArray(diagonal_block(a), &a.kept));
  a.open = a.keeps_pointer = false;
}

void write_entry(const Program& p, Matrix& a, std::uint64_t salt) {
  if (a.keeps_pointer) return alter(p.grid, a.kept, a.kept_size, salt);
  Mat block = diagonal_block(a);
  PetscScalar* values = nullptr;
  ok(MatSeqAIJGetArray(block, &values));
  alter(p.grid, values, nonzeros(block), salt);
  ok(MatSeqAIJRestoreArray(block, &values));
}

void use_matrix(Program& p) {
  Matrix& a = p.random.among(p.matrices);
  const auto [x, y, z] = three_vectors(p);
  const int choice = p.random.below(4);
  const std::array calls{"MatMult", "MatMultTranspose", "MatMultAdd", "MatGetDiagonal"};
  p.out.step(y->label + " = " + calls[choice] + " of " + a.label + " and " + x->label);
  if (choice == 0) ok(MatMult(a.mat, x->vec, y->vec));
  if (choice == 1) ok(MatMultTranspose(a.mat, x->vec, y->vec));
  if (choice == 2) ok(MatMultAdd(a.mat, x->vec, z->vec, y->vec));
  if (choice == 3) ok(MatGetDiagonal(a.mat, y->vec));
  observe(p, "product", *y);
  if (a.keeps_pointer) p.out.array("matrix through its pointer", a.kept, a.kept_size);
  p.out.type("matrix", a.mat);
  p.out.type("diagonal block", diagonal_block(a));
}
