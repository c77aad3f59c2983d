// Sparsity patterns, values for them, matrix pairs, and the products that every matrix must get right.
#pragma once

#include "vec_fixtures.hpp"

namespace test {

using MatPair = Pair<OwnedMat>;

// A whole matrix's pattern, the same on every rank.
struct Pattern {
  Pattern(PetscInt rows, PetscInt columns) : rows(rows), columns(columns), entries(rows) {}
  void add(PetscInt row, PetscInt column);
  [[nodiscard]] PetscInt nonzeros() const;
  [[nodiscard]] PetscInt longest_line() const;  // row or column

  PetscInt rows;
  PetscInt columns;
  PetscInt block = 1;            // the block size that PETSc is told
  std::vector<Indices> entries;  // each row's columns, ascending
};

// Each row has from 0 to `longest` entries, anywhere.
Pattern scattered(PetscInt rows, PetscInt columns, PetscInt longest, Random& random);
// Structurally symmetric, with a full diagonal and about 2 * `pairs` more entries a row, all within `reach` of it.
Pattern banded(PetscInt size, PetscInt reach, PetscInt pairs, Random& random);
// A grid in natural order: 7-point, or 27-point with `box`.
Pattern stencil(PetscInt nx, PetscInt ny, PetscInt nz, bool box = false);
// Each entry becomes a dense block.
Pattern blocked(const Pattern& nodes, PetscInt block, bool declared);

using Values = std::function<PetscScalar(PetscInt row, PetscInt column)>;

Values random_values(std::uint64_t seed);
Values whole_values(std::uint64_t seed);
Values few_values(PetscInt distinct, std::uint64_t seed);
Values symmetric(const Values& values);
// Real, and just diagonally dominant on a 7-point stencil: positive definite once symmetric().
Values diffusion_values(std::uint64_t seed);

// A matrix with sizes and a type, but no entries. A `format` is set through the matrix's options prefix.
OwnedMat make_empty_mat(const Pattern& pattern, MatType type, Split split = Split::uneven,
                        const std::string& format = "");
void preallocate(Mat A, const Pattern& pattern);
// Inserts the rank's rows and assembles.
void set_values(Mat A, const Pattern& pattern, const Values& values);
void set_values(const MatPair& A, const Pattern& pattern, const Values& values);
void set_entry(const MatPair& A, PetscInt row, PetscInt column, PetscScalar value);
void assemble(Mat A);
void assemble(const MatPair& A);

OwnedMat make_mat(const Pattern& pattern, const Values& values, MatType type, Split split = Split::uneven,
                  const std::string& format = "");
MatPair make_mats(const Pattern& pattern, const Values& values, Split split = Split::uneven,
                  const std::string& format = "");

// Random vectors from MatCreateVecs: x and y of y = A x.
VecPair right_vecs(const MatPair& A, Random& random);
VecPair left_vecs(const MatPair& A, Random& random);

// The sequential matrices under A: itself, or its diagonal and off-diagonal blocks.
std::vector<Mat> blocks_of(Mat A);
// Whether A and its blocks have Graft's types.
Verdict is_graft(Mat A);

struct Format {
  std::string name;
  PetscReal bytes_per_nonzero = 0;
  [[nodiscard]] bool has(const std::string& feature) const { return contains(name, feature); }
};
Format format_of(Mat A);
// The values of -mat_graft_format that make a difference on this back end.
std::vector<std::string> formats();

// These compare with stock, and leave the matrix with a device copy. `terms` is as for agree().
constexpr PetscInt short_rows = 32;
Verdict mult_agrees(const MatPair& A, PetscInt terms = short_rows);
Verdict both_ways_agree(const MatPair& A, PetscInt terms = short_rows);  // MatMult and MatMultTranspose
void check_device_operations(const MatPair& A, PetscInt terms = short_rows);

}  // namespace test
