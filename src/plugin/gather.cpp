// Collects a distributed vector or matrix on one rank, or on all.
#include <climits>
#include <numeric>

#include "graft.h"
#include "mat/types.hpp"
#include "petsc/arrays.hpp"
#include "petsc/type_name.hpp"
#include "vec/types.hpp"

namespace graft {
namespace {

// Who receives. Every refusal here is reached on all ranks alike.
class Collector {
 public:
  Collector(MPI_Comm comm, PetscMPIInt root) : comm_(comm), root_(root) {
    std::array<int, 2> extremes{root, ~root};
    check_mpi(MPI_Allreduce(MPI_IN_PLACE, extremes.data(), 2, MPI_INT, MPI_MAX, comm), "compare the roots");
    if (extremes[0] != ~extremes[1]) throw Error(Cause::bad_size, "the ranks name different roots to gather on");
    if (root != GRAFT_ALL_RANKS && (root < 0 || root >= size_of(comm))) {
      throw Error(Cause::bad_size, "cannot gather on rank " + std::to_string(root) + " of " +
                                       std::to_string(size_of(comm)) + "; name one of them, or GRAFT_ALL_RANKS");
    }
  }

  bool receives() const { return root_ == GRAFT_ALL_RANKS || root_ == rank_in(comm_); }

  // Says how many items this rank gives to each collect() from now on. Returns their number over all ranks.
  std::size_t announce(PetscInt64 count) {
    std::vector<PetscInt64> all(static_cast<std::size_t>(size_of(comm_)));
    check_mpi(MPI_Allgather(&count, 1, MPIU_INT64, all.data(), 1, MPIU_INT64, comm_), "gather sizes");
    const PetscInt64 total = std::accumulate(all.begin(), all.end(), PetscInt64{0});
    if (total > INT_MAX) {
      throw Error(Cause::unsupported, std::to_string(total) + " entries are too many to gather on one rank");
    }
    counts_.assign(all.begin(), all.end());
    starts_.resize(all.size());
    std::exclusive_scan(counts_.begin(), counts_.end(), starts_.begin(), 0);
    return static_cast<std::size_t>(total);
  }

  void collect(const void* mine, void* all, MPI_Datatype type) const {
    const int count = counts_[static_cast<std::size_t>(rank_in(comm_))];
    // In parentheses, past PETSc's logging macros, which differ in what they evaluate.
    check_mpi(root_ == GRAFT_ALL_RANKS
                  ? (MPI_Allgatherv)(mine, count, type, all, counts_.data(), starts_.data(), type, comm_)
                  : (MPI_Gatherv)(mine, count, type, all, counts_.data(), starts_.data(), type, root_, comm_),
              "gather values");
  }

  template <class T>
  std::vector<T> joined(const std::vector<T>& mine, MPI_Datatype type) {
    const std::size_t total = announce(static_cast<PetscInt64>(mine.size()));
    std::vector<T> all(receives() ? total : 0);
    collect(mine.data(), all.data(), type);
    return all;
  }

 private:
  MPI_Comm comm_;
  PetscMPIInt root_;
  std::vector<int> counts_, starts_;
};

void create_whole(Mat A, MatType type, Mat* whole) {
  check(MatCreate(PETSC_COMM_SELF, whole));
  check(MatSetSizes(*whole, A->rmap->N, A->cmap->N, A->rmap->N, A->cmap->N));
  check(MatSetBlockSizesFromMats(*whole, A, A));
  check(MatSetType(*whole, type));
}

void gather_sparse(Mat A, Collector& collector, Mat* whole) {
  std::vector<PetscInt> lengths;
  std::vector<PetscInt> columns;
  std::vector<PetscScalar> values;
  for (PetscInt row = A->rmap->rstart; row < A->rmap->rend; ++row) {
    PetscInt length = 0;
    const PetscInt* column = nullptr;
    const PetscScalar* value = nullptr;
    check(MatGetRow(A, row, &length, &column, &value));
    lengths.push_back(length);
    columns.insert(columns.end(), column, column + length);
    values.insert(values.end(), value, value + length);
    check(MatRestoreRow(A, row, &length, &column, &value));
  }
  lengths = collector.joined(lengths, MPIU_INT);
  columns = collector.joined(columns, MPIU_INT);
  values = collector.joined(values, MPIU_SCALAR);
  if (!collector.receives()) return;
  std::vector<PetscInt> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  create_whole(A, is_named(A) ? MATSEQAIJGRAFT : MATSEQAIJ, whole);
  check(MatSeqAIJSetPreallocationCSR(*whole, starts.data(), columns.data(), values.data()));
}

void gather_dense(Mat A, Collector& collector, Mat* whole) {
  const std::size_t rows = collector.announce(A->rmap->n);
  std::optional<HostArray<Mat>> all;
  if (collector.receives()) {
    create_whole(A, MATSEQDENSE, whole);
    check(MatSeqDenseSetPreallocation(*whole, nullptr));
    assemble(*whole);
    all.emplace(*whole, Intent::write);
  }
  PetscInt stride = 0;
  check(MatDenseGetLDA(A, &stride));
  const HostArray mine(A, Intent::read);
  for (std::size_t column = 0; column < static_cast<std::size_t>(A->cmap->N) && rows > 0; ++column) {
    collector.collect(mine.data() != nullptr ? mine.data() + column * static_cast<std::size_t>(stride) : nullptr,
                      all ? all->data() + column * rows : nullptr, MPIU_SCALAR);
  }
}

bool derives_from(Mat A, MatType sequential, MatType parallel) {
  PetscBool match = PETSC_FALSE;
  check(PetscObjectBaseTypeCompareAny(header(A), &match, sequential, parallel, ""));
  return match == PETSC_TRUE;
}

void gather(Mat A, Collector& collector, Mat* whole) {
  const bool dense = derives_from(A, MATSEQDENSE, MATMPIDENSE);
  const bool one_triangle = derives_from(A, MATSEQSBAIJ, MATMPISBAIJ);
  if (!dense && !one_triangle && !derives_from(A, MATSEQAIJ, MATMPIAIJ) && !derives_from(A, MATSEQBAIJ, MATMPIBAIJ)) {
    throw Error(Cause::unsupported, std::string("only AIJ, BAIJ, SBAIJ and dense matrices can be gathered, and this ") +
                                        "one's type is " + (has_type(A, "") ? "not set" : type_name(A)));
  }
  if (!all_ranks(comm_of(A), A->assembled == PETSC_TRUE && A->factortype == MAT_FACTOR_NONE)) {
    throw Error(Cause::wrong_state, "only an assembled, unfactored matrix can be gathered");
  }
  if (dense) return gather_dense(A, collector, whole);
  OwnedMat full;
  if (one_triangle) check(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, full.out()));
  gather_sparse(one_triangle ? full : A, collector, whole);
}

void require_arguments(const void* object, const void* result) {
  if (object == nullptr || result == nullptr) throw Error(Cause::wrong_state, "a gather was given a null argument");
}

}  // namespace
}  // namespace graft

using namespace graft;

PetscErrorCode GraftMatGather(Mat A, PetscMPIInt root, Mat* whole) {
  return guarded([&] {
    require_arguments(A, whole);
    *whole = nullptr;
    Collector collector(comm_of(A), root);
    OwnedMat result;
    gather(A, collector, result.out());
    *whole = result.release();
  });
}

PetscErrorCode GraftVecGather(Vec v, PetscMPIInt root, Vec* whole) {
  return guarded([&] {
    require_arguments(v, whole);
    *whole = nullptr;
    Collector collector(comm_of(v), root);
    if (header(v)->type_name == nullptr) throw Error(Cause::wrong_state, "a vector with no type cannot be gathered");
    collector.announce(v->map->n);
    OwnedVec result =
        collector.receives() ? sequential_vector(v->map->N, v, is_named(v) ? VECSEQGRAFT : VECSEQ) : OwnedVec();
    const HostArray mine(v, Intent::read);
    collector.collect(mine.data(), result != nullptr ? HostArray<Vec>(result, Intent::write).data() : nullptr,
                      MPIU_SCALAR);
    *whole = result.release();
  });
}
