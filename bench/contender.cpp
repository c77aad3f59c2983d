#include "contender.hpp"

#include <graft.h>

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

constexpr const char* kFormatOption = "-mat_graft_format";

// Entries that PETSc's SELL would store for each nonzero.
double sell_padding(const Csr& csr) {
  constexpr PetscInt kSliceHeight = 16;
  double stored = 0;
  for (PetscInt first = 0; first < csr.rows; first += kSliceHeight) {
    PetscInt width = 0;
    for (PetscInt row = first; row < std::min(csr.rows, first + kSliceHeight); ++row) {
      width = std::max(width, csr.row_length(row));
    }
    stored += static_cast<double>(width * kSliceHeight);
  }
  return over_ranks(MPI_SUM, stored) / over_ranks(MPI_SUM, static_cast<double>(csr.nonzeros()));
}

}  // namespace

Contender::Contender(const std::string& label) : type_(label.substr(0, label.find(':'))) {
  if (type_ == label) return;
  forces_format_ = true;
  users_format_ = text_option(kFormatOption, "auto");
  check(PetscOptionsSetValue(nullptr, kFormatOption, label.substr(type_.size() + 1).c_str()));
}

Contender::~Contender() {
  if (forces_format_) (void)PetscOptionsSetValue(nullptr, kFormatOption, users_format_.c_str());
}

bool Contender::is_graft() const { return type_ == MATAIJGRAFT; }

void Contender::warm_up() {
  if (is_direct()) return;
  const Csr csr = make_workload("diffusion7", 8);
  const Owned<Mat> matrix = begin_matrix(csr);
  finish_matrix(matrix.get());
  VecType vector_type = nullptr;
  check(MatGetVecType(matrix.get(), &vector_type));
  vector_type_ = vector_type;
  const Owned<Vec> x = vector(random_entries(csr));
  const Owned<Vec> y = vector(csr.rows);
  check(MatMult(matrix.get(), x.get(), y.get()));
  two_norm(y.get());
}

Owned<Mat> Contender::empty_matrix(const Csr& csr) const {
  Mat created = nullptr;
  check(MatCreate(PETSC_COMM_WORLD, &created));
  Owned<Mat> matrix(created);
  check(MatSetSizes(created, csr.rows, csr.rows, csr.size, csr.size));
  check(MatSetBlockSize(created, csr.block_size));
  check(MatSetType(created, type_.c_str()));
  check(MatSetFromOptions(created));
  return matrix;
}

Owned<Mat> Contender::begin_sell(const Csr& csr) const {
  constexpr double kMostPadding = 3;
  if (const double padding = sell_padding(csr); padding > kMostPadding) {
    throw Skipped("padding would store about " + std::to_string(std::lround(padding)) + " entries a nonzero");
  }
  std::vector<PetscInt> local(csr.rows);
  std::vector<PetscInt> remote(csr.rows);
  const auto is_local = [&](PetscInt column) { return column >= csr.first_row && column < csr.first_row + csr.rows; };
  for (PetscInt row = 0; row < csr.rows; ++row) {
    const PetscInt* columns = &csr.columns[csr.offsets[row]];
    local[row] = static_cast<PetscInt>(std::count_if(columns, columns + csr.row_length(row), is_local));
    remote[row] = csr.row_length(row) - local[row];
  }
  // MatConvert from AIJ takes minutes at the benchmark's sizes.
  Owned<Mat> matrix = empty_matrix(csr);
  check(MatSeqSELLSetPreallocation(matrix.get(), 0, local.data()));
  check(MatMPISELLSetPreallocation(matrix.get(), 0, local.data(), 0, remote.data()));
  for (PetscInt row = 0; row < csr.rows; ++row) {
    const PetscInt global_row = csr.first_row + row;
    const PetscInt start = csr.offsets[row];
    check(MatSetValues(matrix.get(), 1, &global_row, csr.row_length(row), &csr.columns[start], &csr.values[start],
                       INSERT_VALUES));
  }
  return matrix;
}

Owned<Mat> Contender::begin_matrix(const Csr& csr) const {
  if (is_sell()) return begin_sell(csr);
  Mat created = nullptr;
  if (rank_count() == 1) {
    check(MatCreateSeqAIJWithArrays(PETSC_COMM_WORLD, csr.rows, csr.size, csr.offsets.get(), csr.columns.get(),
                                    csr.values.get(), &created));
  } else {
    check(MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, csr.rows, csr.rows, csr.size, csr.size, csr.offsets.get(),
                                    csr.columns.get(), csr.values.get(), &created));
  }
  Owned<Mat> matrix(created);
  check(MatSetBlockSize(created, csr.block_size));
  return matrix;
}

void Contender::finish_matrix(Mat matrix) const {
  if (is_sell()) {
    check(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
  } else if (!is_stock()) {
    const std::string exact_type = (rank_count() == 1 ? "seq" : "mpi") + type_;
    check(MatConvert(matrix, exact_type.c_str(), MAT_INPLACE_MATRIX, &matrix));
    check(MatSetFromOptions(matrix));
  }
}

Owned<Vec> Contender::vector(PetscInt local_size) const {
  Vec created = nullptr;
  check(VecCreate(PETSC_COMM_WORLD, &created));
  Owned<Vec> x(created);
  check(VecSetSizes(created, local_size, PETSC_DETERMINE));
  check(VecSetType(created, vector_type_.c_str()));
  return x;
}

Owned<Vec> Contender::vector(const std::vector<PetscScalar>& entries) const {
  Owned<Vec> x = vector(static_cast<PetscInt>(entries.size()));
  PetscScalar* array = nullptr;
  check(VecGetArrayWrite(x.get(), &array));
  std::copy(entries.begin(), entries.end(), array);
  check(VecRestoreArrayWrite(x.get(), &array));
  return x;
}

void Contender::wait(Vec result) const {
  if (is_graft()) {
    check(GraftSynchronize());
  } else if (!is_stock() && !is_direct()) {
    // A reduction of the result is right whichever stream the type works on.
    two_norm(result);
  }
}

std::vector<PetscScalar> entries_of(Vec x) {
  PetscInt size = 0;
  const PetscScalar* array = nullptr;
  check(VecGetLocalSize(x, &size));
  check(VecGetArrayRead(x, &array));
  std::vector<PetscScalar> entries(array, array + size);
  check(VecRestoreArrayRead(x, &array));
  return entries;
}

double two_norm(Vec x) {
  PetscScalar square = 0;
  check(VecDot(x, x, &square));
  return std::sqrt(static_cast<double>(PetscRealPart(square)));
}

}  // namespace bench
