// With 64-bit indices a rank's part can outgrow the device's 32-bit ones.
#include "mat_fixtures.hpp"

#if defined(PETSC_USE_64BIT_INDICES)

using namespace test;

TEST_CASE("More local nonzeros than 32 bits can count are refused", "[mat][limits][serial][device]") {
  // On one host thread PETSc's own kernel runs, which has no such limit.
  Indices row_start{0, 1};
  Indices column{0};
  Scalars value{3};
  OwnedMat A;
  OK(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 1, 1, row_start.data(), column.data(), value.data(), A.out()));
  OK(MatConvert(A, MATSEQAIJGRAFT, MAT_INPLACE_MATRIX, A.out()));
  OwnedVec x;
  OwnedVec y;
  OK(MatCreateVecs(A, x.out(), y.out()));
  OK(VecSet(x, 2));

  // The count alone stands for such a matrix, which would fill 32 GB. The last would wrap to the true count.
  for (const PetscInt nonzeros : {PetscInt{1} << 31, (PetscInt{1} << 32) + 1}) {
    row_start[1] = nonzeros;
    const std::string cause = std::to_string(nonzeros) + " nonzeros";
    CHECK(fails_with(MatMult(A, x, y), PETSC_ERR_SUP, cause));
    OK(VecLockReadPop(x));  // a failed call leaves its lock
  }
  row_start[1] = 1;
  OK(MatMult(A, x, y));
  CHECK(local_values(y) == Scalars{6});
}

TEST_CASE("Columns beyond 32 bits are refused in one rank's block", "[mat][limits][serial]") {
  Indices row_start{0, 1};
  Indices column{PetscInt{1} << 32};
  Scalars value{3};
  OwnedMat A;
  OK(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, 1, column[0] + 1, row_start.data(), column.data(), value.data(),
                               A.out()));
  OK(MatConvert(A, MATSEQAIJGRAFT, MAT_INPLACE_MATRIX, A.out()));
  const char* format = nullptr;
  PetscReal bytes = 0;
  CHECK(fails_with(GraftMatGetFormat(A, &format, &bytes), PETSC_ERR_SUP, "4294967297 columns"));
}

#endif
