/* Graft's C interface: what runtime options cannot say. A program behind graft-run needs none of it.

   Link with `pkg-config --cflags --libs graft`, or in CMake with find_package(Graft) and Graft::graft. Call it from one
   thread at a time. A function that asks for a Graft matrix or vector also takes a stock AIJ matrix or a standard
   vector, unless it says otherwise. */
#ifndef GRAFT_H
#define GRAFT_H

#include <petscmat.h>

/* Subclasses of PETSc's standard vectors, AIJ matrices and dense matrices. The first of each three is sequential or
   parallel by its communicator's size. */
#define VECGRAFT "graft"
#define VECSEQGRAFT "seqgraft"
#define VECMPIGRAFT "mpigraft"
#define MATAIJGRAFT "aijgraft"
#define MATSEQAIJGRAFT "seqaijgraft"
#define MATMPIAIJGRAFT "mpiaijgraft"
#define MATDENSEGRAFT "densegraft"
#define MATSEQDENSEGRAFT "seqdensegraft"
#define MATMPIDENSEGRAFT "mpidensegraft"
/* LU, Cholesky, ILU and ICC on the device. The last two are the default for aijgraft. */
#define MATSOLVERGRAFT "graft"
/* Algebraic multigrid that is set up and applied on the device. */
#define PCGRAFTAMG "graftamg"
/* An ordering for incomplete factors whose sweeps have a level for each colour. It serves PETSc's own factors too. */
#define MATORDERINGMULTICOLOR "multicolor"
/* The nested dissection of Graft's direct solver, for PETSc's own factors. */
#define MATORDERINGGRAFTND "graftnd"

/* What this rank has done since PetscInitialize(). */
typedef struct {
  PetscInt64 bytes_to_device;
  PetscInt64 bytes_to_host;
  PetscInt64 kernel_launches;
  PetscInt64 host_waits;        /* times that the host waited for the device */
  PetscInt64 host_fallbacks;    /* operations that moved vectors because they, or an argument, belong to the host */
  PetscInt64 device_bytes;      /* held now by vectors, matrices and plans */
  PetscInt64 peak_device_bytes; /* the most that device_bytes has been */
} GraftCounters;

/* Collective over PETSC_COMM_WORLD. Registers Graft's types and reads the -graft_ options. A program that links the
   library calls this after each PetscInitialize(); a further call reads the options again. Solvers that exist by the
   first call stay on the host. */
PETSC_EXTERN PetscErrorCode GraftRegister(void);

/* The back end's name: cuda, kokkos, host or checked. Starts it if nothing has yet. */
PETSC_EXTERN PetscErrorCode GraftGetBackend(const char** name);

/* The GPU's number among those that this rank sees, or -1 if the back end runs on the CPU. Starts it likewise. */
PETSC_EXTERN PetscErrorCode GraftGetDevice(int* number);

/* Runs all deferred work and waits for it, as one must before reading a clock. */
PETSC_EXTERN PetscErrorCode GraftSynchronize(void);

/* The same, and also waits for what the program has launched on any other stream of that GPU. */
PETSC_EXTERN PetscErrorCode GraftSynchronizeAllStreams(void);

/* This rank's counters. Deferred work counts once it has run. */
PETSC_EXTERN PetscErrorCode GraftGetCounters(GraftCounters* counters);

/* Collective over PETSC_COMM_WORLD. Gives every rank the JSON that -graft_report would write now. The text lasts until
   the next call. */
PETSC_EXTERN PetscErrorCode GraftGetReport(const char** json);

/* The format of this rank's diagonal block of an assembled Graft matrix, and its device bytes a nonzero; builds the
   device copy if need be. The name lasts until the matrix changes. Either output may be NULL. */
PETSC_EXTERN PetscErrorCode GraftMatGetFormat(Mat A, const char** name, PetscReal* bytes_per_nonzero);

/* As a gather's root: every rank receives. */
#define GRAFT_ALL_RANKS (-1)

/* Collective. Copies the whole matrix, with any distribution of rows, to PETSC_COMM_SELF on rank `root` of its
   communicator, for the caller to destroy. Other ranks get NULL, and allocate nothing of the whole's size.

   aijgraft gives seqaijgraft; other AIJ, BAIJ and SBAIJ give seqaij with both triangles; and dense gives seqdense.
   Every rank gets the same error for another type, an unassembled or factored matrix, a root that is out of range or
   differs between ranks, or 2^31 rows or nonzeros. */
PETSC_EXTERN PetscErrorCode GraftMatGather(Mat A, PetscMPIInt root, Mat* whole);

/* The same for a vector. A Graft vector gives seqgraft, and any other seq. */
PETSC_EXTERN PetscErrorCode GraftVecGather(Vec v, PetscMPIInt root, Vec* whole);

/* The stream that Graft's work runs on: a cudaStream_t with the cuda back end, and otherwise NULL.

   Graft works in its GPU's primary context. It sets that for each call, and puts back any other that was current.
   cudaDeviceReset destroys Graft's data: later solves stay on the host, a use of values that only the device had is an
   error, and PetscFinalize succeeds. The same holds in exit handlers that run after CUDA's own. */
PETSC_EXTERN PetscErrorCode GraftGetStream(void** stream);

/* This rank's entries of a Graft vector in the back end's memory, to read and write. It does not wait: a kernel on
   Graft's stream runs in order with Graft's work. For another stream, call GraftSynchronize() after this, and finish
   before restoring. A standard vector is uploaded here and downloaded when it is restored. */
PETSC_EXTERN PetscErrorCode GraftVecGetDeviceArray(Vec v, PetscScalar** array);

/* The same without the old values, for code that writes every entry. */
PETSC_EXTERN PetscErrorCode GraftVecGetDeviceArrayWrite(Vec v, PetscScalar** array);

/* Ends either of those, once the kernels are launched; they need not have finished. Sets *array to NULL. */
PETSC_EXTERN PetscErrorCode GraftVecRestoreDeviceArray(Vec v, PetscScalar** array);

/* As GraftVecGetDeviceArray(), to read only. */
PETSC_EXTERN PetscErrorCode GraftVecGetDeviceArrayRead(Vec v, const PetscScalar** array);

/* Ends that. Sets *array to NULL. */
PETSC_EXTERN PetscErrorCode GraftVecRestoreDeviceArrayRead(Vec v, const PetscScalar** array);

/* Makes a vector use the caller's array in the back end's memory for this rank's entries, with no copy. It first waits
   for the program's streams. Leave the array alone until it is reset. The vector must have the type graft, also behind
   graft-run, and no ghosts. */
PETSC_EXTERN PetscErrorCode GraftVecPlaceDeviceArray(Vec v, PetscScalar* array);

/* Ends that. On return the array holds the vector's last values, and the vector has its own earlier ones again. */
PETSC_EXTERN PetscErrorCode GraftVecResetDeviceArray(Vec v);

#endif
