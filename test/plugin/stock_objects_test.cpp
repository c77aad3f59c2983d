// Stock objects behind the launcher: they keep their names, and graft.h takes them.
#include "adoption_fixtures.hpp"

namespace test {
namespace {

template <class Object>
bool compares_as(Object object, const std::string& type) {
  PetscBool same = PETSC_FALSE;
  PetscBool any = PETSC_FALSE;
  OK(PetscObjectTypeCompare(reinterpret_cast<PetscObject>(object), type.c_str(), &same));
  OK(PetscObjectTypeCompareAny(reinterpret_cast<PetscObject>(object), &any, "other", type.c_str(), ""));
  CHECK(same == any);
  return same == PETSC_TRUE;
}

struct LauncherTypes {
  LauncherTypes() {
    OK(MatCreate(layout.comm, A.out()));
    OK(MatSetSizes(A, layout.local(), layout.local(), layout.size, layout.size));
    OK(MatSetFromOptions(A));
    preallocate(A, pattern);
    set_values(A, pattern, diffusion_values(1));
    OK(VecCreate(layout.comm, v.out()));
    OK(VecSetSizes(v, layout.local(), layout.size));
    OK(VecSetFromOptions(v));
    OK(VecSet(v, 2));
  }

  Adopting launcher;
  Pattern pattern = stencil(3, 3, 4);
  Layout layout{pattern.rows};
  std::string kind = ranks() > 1 ? "mpi" : "seq";
  OwnedMat A;
  OwnedVec v;
};

TEST_CASE_METHOD(LauncherTypes, "The launcher's objects have their stock names", "[adopt]") {
  OwnedVec x;
  OK(VecDuplicate(v, x.out()));
  OK(KSPSolve(make_ksp(A, KSPGMRES, PCJACOBI), v, x));
  CHECK(type_of(A) == kind + "aij");
  CHECK(type_of(x) == kind);
  CHECK(compares_as<Mat>(A, kind + "aij"));
  CHECK_FALSE(compares_as<Mat>(A, kind + "baij"));
  // Some programs read this for a matrix that they convert themselves.
  CHECK_FALSE(option("-mat_type"));
}

TEST_CASE_METHOD(LauncherTypes, "Stock objects do not pass for Graft's types", "[adopt][redirects]") {
  CHECK_FALSE(compares_as<Mat>(A, kind + "aijgraft"));
  CHECK_FALSE(compares_as<Vec>(v, kind + "graft"));
}

TEST_CASE_METHOD(LauncherTypes, "The calls of graft.h take them", "[adopt]") {
  CHECK(format_of(A).bytes_per_nonzero > 0);
  OwnedVec other;
  OK(VecDuplicate(v, other.out()));
  const PetscScalar* from = nullptr;
  PetscScalar* to = nullptr;
  OK(GraftVecGetDeviceArrayRead(v, &from));
  CHECK(from != nullptr);
  OK(GraftVecRestoreDeviceArrayRead(v, &from));
  OK(GraftVecGetDeviceArray(v, &to));
  OK(GraftVecRestoreDeviceArray(v, &to));
  OK(GraftVecGetDeviceArrayWrite(other, &to));
  OK(GraftVecRestoreDeviceArray(other, &to));
  CHECK(local_values(v) == Scalars(layout.local(), 2));
  CHECK(type_of(v) == kind);
}

TEST_CASE_METHOD(LauncherTypes, "The launcher's types yield to what a program has chosen or filled", "[adopt]") {
  for (const std::string type : {MATDENSE, MATBAIJ, MATAIJ}) {
    const OwnedMat chosen = make_empty_mat(pattern, type.c_str());
    OK(MatSetUp(chosen));
    OK(MatSetFromOptions(chosen));
    CHECK(type_of(chosen) == kind + type);
  }
  Scalars array(4, 1);
  OwnedVec placed;
  OK(VecCreateMPIWithArray(PETSC_COMM_WORLD, 1, 4, PETSC_DECIDE, array.data(), placed.out()));
  OK(VecSetFromOptions(placed));
  OK(VecScale(placed, 3));
  CHECK(array == Scalars(4, 3));
}

}  // namespace
}  // namespace test
