// Preloaded, it counts the calls of MPI that each rank makes. The first rank prints the greatest of each count as JSON.
//
// A collective counts only if its communicator has more ranks than COUNT_ABOVE, which leaves out those within a group.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kMessages, kBytes, kReductions, kGathers, kAllToAlls, kOthers, kCounts };
static long counts[kCounts];

static void note_message(int count, MPI_Datatype type) {
  int size = 0;
  PMPI_Type_size(type, &size);
  ++counts[kMessages];
  counts[kBytes] += (long)count * size;
}

static void note(int kind, MPI_Comm comm) {
  int ranks = 0;
  const char* above = getenv("COUNT_ABOVE");
  PMPI_Comm_size(comm, &ranks);
  counts[kind] += ranks > (above != NULL ? strtol(above, NULL, 10) : 1);
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
#define SEND(name)                                                                                                 \
  int name(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) { \
    note_message(count, type);                                                                                     \
    return P##name(data, count, type, to, tag, comm, request);                                                     \
  }
SEND(MPI_Isend)
SEND(MPI_Issend)

#define COLLECTIVE(kind, name, parameters, arguments) \
  int name parameters {                               \
    note(kind, comm);                                 \
    return P##name arguments;                         \
  }
#define REDUCTION(name)                                                                                    \
  COLLECTIVE(kReductions, name, (const void* a, void* b, int n, MPI_Datatype t, MPI_Op op, MPI_Comm comm), \
             (a, b, n, t, op, comm))
#define FROM_EACH(kind, name)                                                                                   \
  COLLECTIVE(kind, name, (const void* a, int m, MPI_Datatype s, void* b, int n, MPI_Datatype t, MPI_Comm comm), \
             (a, m, s, b, n, t, comm))
REDUCTION(MPI_Allreduce)
REDUCTION(MPI_Scan)
REDUCTION(MPI_Exscan)
FROM_EACH(kGathers, MPI_Allgather)
FROM_EACH(kAllToAlls, MPI_Alltoall)
COLLECTIVE(kGathers, MPI_Allgatherv,
           (const void* a, int m, MPI_Datatype s, void* b, const int* n, const int* at, MPI_Datatype t, MPI_Comm comm),
           (a, m, s, b, n, at, t, comm))
COLLECTIVE(kOthers, MPI_Bcast, (void* a, int n, MPI_Datatype t, int root, MPI_Comm comm), (a, n, t, root, comm))
COLLECTIVE(kOthers, MPI_Barrier, (MPI_Comm comm), (comm))
COLLECTIVE(kOthers, MPI_Ibarrier, (MPI_Comm comm, MPI_Request* request), (comm, request))

int MPI_Finalize(void) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Allreduce(MPI_IN_PLACE, counts, kCounts, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) {
    printf(
        "{\"messages\": %ld, \"bytes\": %ld, \"reductions\": %ld, \"gathers\": %ld, \"all_to_alls\": %ld, \"others\": "
        "%ld}\n",
        counts[kMessages], counts[kBytes], counts[kReductions], counts[kGathers], counts[kAllToAlls], counts[kOthers]);
  }
  return PMPI_Finalize();
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
