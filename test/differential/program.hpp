// The objects of one random program, and what it must know of them to stay legal.
//
// Every matrix is diagonally dominant, and it and every vector have entries near 1. Each step keeps that so.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "petsc.hpp"
#include "random.hpp"
#include "transcript.hpp"

// A five-point grid with `fields` unknowns at a node.
struct Grid {
  PetscInt width = 0, height = 0, fields = 1;
  PetscInt first_row = 0, local_rows = 0;
  bool has_empty_rank = false;
  bool symmetric = false;
  bool coupled_fields = false;  // which gives inodes
  DM dm = nullptr;

  PetscInt rows() const { return width * height * fields; }
};

enum class Format { kAij, kBaij, kSbaij };

struct Csr {
  std::vector<PetscInt> starts{0}, columns;
  std::vector<PetscScalar> values;
};

struct Matrix {
  Mat mat = nullptr;
  std::string label;
  Format format = Format::kAij;
  bool knows_block_size = false;
  bool own_arrays = false;
  Csr diagonal, off_diagonal;
  bool stored = false;  // by MatStoreValues, whose copy cannot grow

  // Into the values of the diagonal block.
  PetscScalar* kept = nullptr;
  PetscInt kept_size = 0;
  bool keeps_pointer = false, open = false;
};

struct Vector {
  Vec vec = nullptr;
  std::string label;
  bool ghosted = false;
  std::vector<PetscScalar> storage;
  PetscScalar* kept = nullptr;
  bool keeps_pointer = false;
};

struct Method {
  const char* type;
  const char* options;
  unsigned traits;
};

enum Trait : unsigned {
  kSturdy = 1,      // neither breaks down when the preconditioner is exact, nor hides its iterate
  kTransposes = 2,  // serves KSPSolveTranspose
  kMinimises = 4,   // so that many iterations do not amplify rounding errors
  kAdjoint = 8,     // applies transposes itself
  kNoIterations = 16
};

struct Solver {
  KSP ksp = nullptr;
  std::string prefix;
  Method method{};
  std::string pc;
  bool pc_transposes = false;
  bool pc_is_local = false;  // its set-up sends no message
  bool nonzero_guess = false;
  int monitors = 0;
  std::vector<std::string> method_options, pc_options;

  // Referenced, and fetched before later solves and changes.
  std::vector<KSP> inner;
  Mat factor = nullptr;
};

struct Program;

struct Callback {
  Program* program;
  int choice;
  std::uint64_t salt;
  int last_step = -1, calls = 0;
};

using Product = PetscErrorCode (*)(Mat, Vec, Vec);

struct Program {
  Program(PetscInt seed, Transcript& transcript, bool jitters) : random(seed), out(transcript), jitter(jitters) {}

  Random random;
  Transcript& out;
  bool jitter;
  MPI_Comm comm = PETSC_COMM_WORLD;
  PetscMPIInt rank = 0, ranks = 1;
  int step = 0;

  Grid grid;
  bool has_null_spaces = false;
  // PETSc's SOR keeps the inverse of the diagonal until the next assembly, and its size for ever. From the first SOR
  // on, the steps stay clear of changes that leave it stale.
  bool relaxes = false;
  std::deque<Matrix> matrices;  // the operator, then any separate Pmat
  std::deque<Vector> vectors;
  std::deque<Solver> solvers;
  std::deque<Callback> callbacks;
  std::map<MatOperation, Product> wrapped;
  std::vector<Vec> survivors;                    // made by callbacks
  std::vector<std::function<void()>> clean_ups;  // run last to first

  // Of the running solve.
  Vector* solution = nullptr;
  Vector* bystander = nullptr;

  Matrix& amat() { return matrices.front(); }
  Matrix& pmat() { return matrices.back(); }

  // Jitter stands in for another order of sums, to test the test's tolerances.
  double rounded(double value, std::uint64_t bits) const {
    return jitter ? value * (1 + 4 * PETSC_MACHINE_EPSILON * (fraction(mix(bits, 1)) - 0.5)) : value;
  }
};

// matrices.cpp
void make_grid(Program& p);
void add_matrix(Program& p);
void set_values(Program& p, Matrix& a);
void assemble(Mat mat);

// matrix_steps.cpp
void change_values(Program& p);
void change_pattern(Program& p);
void change_blocks(Program& p);
void change_on_one_rank(Program& p);
void keep_matrix_pointer(Program& p);
void drop_pointer(Matrix& a);
void write_entry(const Program& p, Matrix& a, std::uint64_t salt);
void use_matrix(Program& p);

// vectors.cpp
void add_vector(Program& p);
void fill(const Program& p, Vec vec, std::uint64_t salt);
void flip_signs(const Program& p, Vector& v, std::uint64_t salt);
void observe(Program& p, const std::string& label, const Vector& v);
std::array<Vector*, 3> three_vectors(Program& p);
void keep_vector_pointer(Program& p);
void change_vector(Program& p);
void use_survivors(Program& p);

// configuration.cpp
void configure(Program& p, Solver& s, bool method, bool pc);
void clear_options(std::vector<std::string>& names);

// solver_steps.cpp
void add_solver(Program& p);
void destroy(Solver& s);
void solve_with(Program& p, Solver& s);
void solve(Program& p);
void reconfigure(Program& p);
void adjust_solver(Program& p);
void apply_preconditioner(Program& p);

// inner_solvers.cpp
void fetch_inner(Program& p);
void use_inner(Program& p);
void drop_inner(Solver& s);

// callbacks.cpp
void add_callback(Program& p);
void add_inner_monitor(Program& p, KSP inner, std::uint64_t salt);
void make_shell(Program& p, PC pc);
void set_null_space(Program& p);

// operations.cpp
void replace_mat_operation(Program& p);
void replace_vec_operation(Program& p);
