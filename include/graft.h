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

#endif
