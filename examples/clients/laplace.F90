! A five-point Laplacian in Fortran, with types that the options cannot change:
!   mpifort -ffree-line-length-none $(pkg-config --cflags PETSc) laplace.F90 $(pkg-config --libs PETSc)
!   graft-run ./a.out -graft_view
program laplace
#include <petsc/finclude/petscksp.h>
  use petscksp
  implicit none

  PetscInt, parameter :: n = 96, unknowns = n*n
  PetscInt :: first, last, row, iterations
  PetscScalar, parameter :: centre = 4, side = -1, load = 1.0d0/(n + 1)**2
  PetscReal :: norm
  PetscMPIInt :: rank
  PetscErrorCode :: ierr
  MatType :: name
  Mat :: A
  Vec :: x, b
  KSP :: ksp

  PetscCallA(PetscInitialize(ierr))
  PetscCallMPIA(MPI_Comm_rank(PETSC_COMM_WORLD, rank, ierr))
  PetscCallA(MatCreate(PETSC_COMM_WORLD, A, ierr))
  PetscCallA(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, unknowns, unknowns, ierr))
  PetscCallA(MatSetType(A, MATAIJ, ierr))
  PetscCallA(MatSetUp(A, ierr))
  PetscCallA(MatGetOwnershipRange(A, first, last, ierr))
  do row = first, last - 1
    call put(row, centre, .true.)
    call put(row - n, side, row >= n)
    call put(row + n, side, row < unknowns - n)
    call put(row - 1, side, mod(row, n) > 0)
    call put(row + 1, side, mod(row, n) < n - 1)
  end do
  PetscCallA(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY, ierr))
  PetscCallA(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY, ierr))

  PetscCallA(MatCreateVecs(A, x, b, ierr))
  PetscCallA(VecSet(b, load, ierr))
  PetscCallA(KSPCreate(PETSC_COMM_WORLD, ksp, ierr))
  PetscCallA(KSPSetOperators(ksp, A, A, ierr))
  PetscCallA(KSPSetType(ksp, KSPCG, ierr))
  PetscCallA(KSPSetFromOptions(ksp, ierr))
  PetscCallA(KSPSolve(ksp, b, x, ierr))

  PetscCallA(MatGetType(A, name, ierr))
  PetscCallA(KSPGetIterationNumber(ksp, iterations, ierr))
  PetscCallA(VecNorm(x, NORM_2, norm, ierr))
  if (rank == 0) print '(2a/a,i0/a,es17.10)', 'matrix: ', trim(name), 'iterations: ', iterations, 'norm: ', norm

  PetscCallA(KSPDestroy(ksp, ierr))
  PetscCallA(VecDestroy(x, ierr))
  PetscCallA(VecDestroy(b, ierr))
  PetscCallA(MatDestroy(A, ierr))
  PetscCallA(PetscFinalize(ierr))

contains

  subroutine put(column, entry, inside)
    PetscInt, intent(in) :: column
    PetscScalar, intent(in) :: entry
    logical, intent(in) :: inside

    if (.not. inside) return
    PetscCallA(MatSetValue(A, row, column, entry, INSERT_VALUES, ierr))
  end subroutine put

end program laplace
