/* Graft's C interface: what runtime options cannot say. */
#ifndef GRAFT_H
#define GRAFT_H

#include <petscmat.h>

#define VECGRAFT "graft"
#define VECSEQGRAFT "seqgraft"
#define VECMPIGRAFT "mpigraft"
#define MATAIJGRAFT "aijgraft"
#define MATSEQAIJGRAFT "seqaijgraft"
#define MATMPIAIJGRAFT "mpiaijgraft"
#define MATDENSEGRAFT "densegraft"
#define MATSEQDENSEGRAFT "seqdensegraft"
#define MATMPIDENSEGRAFT "mpidensegraft"
#define MATSOLVERGRAFT "graft"
#define PCGRAFTAMG "graftamg"
#define MATORDERINGMULTICOLOR "multicolor"

/* What this rank has done since PetscInitialize(). */
typedef struct {
  PetscInt64 bytes_to_device;
  PetscInt64 bytes_to_host;
  PetscInt64 kernel_launches;
  PetscInt64 host_waits;
  PetscInt64 host_fallbacks;    /* operations that fetched device data to run on the host */
  PetscInt64 device_bytes;      /* held now by vectors, matrices and plans */
  PetscInt64 peak_device_bytes; /* the most that device_bytes has been */
} GraftCounters;

/* Registers Graft's types. A program that links the library calls this after each PetscInitialize(). */
PETSC_EXTERN PetscErrorCode GraftRegister(void);

/* The back end's name; starts it if nothing has yet. */
PETSC_EXTERN PetscErrorCode GraftGetBackend(const char** name);

/* Runs all deferred work and waits for it, as one must before reading a clock. */
PETSC_EXTERN PetscErrorCode GraftSynchronize(void);

PETSC_EXTERN PetscErrorCode GraftGetCounters(GraftCounters* counters);

/* The format of this rank's diagonal block and its device bytes a nonzero; builds the device copy if need be.
   The name lasts until the matrix changes. */
PETSC_EXTERN PetscErrorCode GraftMatGetFormat(Mat A, const char** name, PetscReal* bytes_per_nonzero);

/* As a gather's root: every rank receives. */
#define GRAFT_ALL_RANKS (-1)

/* Collective. Makes a sequential copy of the whole on rank `root` of the object's communicator, for the caller to
   destroy; other ranks get NULL. The matrix may be AIJ, BAIJ, SBAIJ or dense. */
PETSC_EXTERN PetscErrorCode GraftMatGather(Mat A, PetscMPIInt root, Mat* whole);
PETSC_EXTERN PetscErrorCode GraftVecGather(Vec v, PetscMPIInt root, Vec* whole);

/* The stream that Graft's work runs on: a cudaStream_t with the cuda back end, and otherwise NULL. */
PETSC_EXTERN PetscErrorCode GraftGetStream(void** stream);

/* This rank's entries of a Graft vector, in the back end's memory and current for work on Graft's stream. The Write
   form does not bring the old values. Restore once the kernels are launched; they need not have finished. */
PETSC_EXTERN PetscErrorCode GraftVecGetDeviceArray(Vec v, PetscScalar** array);
PETSC_EXTERN PetscErrorCode GraftVecGetDeviceArrayWrite(Vec v, PetscScalar** array);
PETSC_EXTERN PetscErrorCode GraftVecRestoreDeviceArray(Vec v, PetscScalar** array);
PETSC_EXTERN PetscErrorCode GraftVecGetDeviceArrayRead(Vec v, const PetscScalar** array);
PETSC_EXTERN PetscErrorCode GraftVecRestoreDeviceArrayRead(Vec v, const PetscScalar** array);

#endif
