// PetscSF on device arrays.
#include <petscsf.h>

#include "scatter_fixtures.hpp"

namespace test {
namespace {

struct Forest {
  static constexpr PetscInt roots = 300;
  static constexpr PetscInt leaves = 400;
  static constexpr PetscInt edges = 24;

  // With `distinct`, no two leaves share a root.
  void connect(PetscSFType type, bool distinct) {
    Random own = random.keyed(rank(), 0);
    Indices mine(edges);
    std::vector<PetscSFNode> remote(edges);
    for (PetscInt e = 0; e < edges; ++e) {
      mine[e] = 3 * e + own.below(3);
      remote[e] = {own.below(ranks()), distinct ? rank() * edges + e : own.below(10)};
    }
    sf.reset();
    OK(PetscSFCreate(PETSC_COMM_WORLD, sf.out()));
    OK(PetscSFSetType(sf, type));
    OK(PetscSFSetGraph(sf, roots, edges, mine.data(), PETSC_COPY_VALUES, remote.data(), PETSC_COPY_VALUES));
  }

  void pass(bool broadcast, MPI_Op op, PetscMemType type, const PetscScalar* from, PetscScalar* to) const {
    const auto begin = broadcast ? PetscSFBcastWithMemTypeBegin : PetscSFReduceWithMemTypeBegin;
    OK(begin(sf, MPIU_SCALAR, type, from, type, to, op));
    OK((broadcast ? PetscSFBcastEnd : PetscSFReduceEnd)(sf, MPIU_SCALAR, from, to, op));
  }

  // Returns what Graft's side cost.
  GraftCounters compare(bool broadcast, MPI_Op op) {
    const VecPair& from = broadcast ? x : y;
    const VecPair& to = broadcast ? y : x;
    const PetscScalar* source = nullptr;
    PetscScalar* target = nullptr;
    OK(VecGetArrayRead(from.stock, &source));
    OK(VecGetArray(to.stock, &target));
    pass(broadcast, op, PETSC_MEMTYPE_HOST, source, target);
    OK(VecRestoreArray(to.stock, &target));
    OK(VecRestoreArrayRead(from.stock, &source));

    OK(GraftVecGetDeviceArrayRead(from.graft, &source));
    OK(GraftVecGetDeviceArray(to.graft, &target));
    const GraftCounters cost = cost_of([&] { pass(broadcast, op, PETSC_MEMTYPE_DEVICE, source, target); });
    OK(GraftVecRestoreDeviceArray(to.graft, &target));
    OK(GraftVecRestoreDeviceArrayRead(from.graft, &source));
    CHECK(agree(to, exactly));
    return cost;
  }

  Random random{7};
  VecPair x = whole_vecs(Layout(roots, Split::serial), random);
  VecPair y = whole_vecs(Layout(leaves, Split::serial), random);
  Handle<PetscSF, PetscSFDestroy> sf;
};

TEST_CASE_METHOD(Forest, "A forest broadcasts and reduces device arrays, and moves only its edges",
                 "[scatter][cpu-petsc]") {
  std::vector<MPI_Op> operations = {MPI_REPLACE, MPIU_SUM};
  if (!complex_scalars) operations.insert(operations.end(), {MPIU_MAX, MPIU_MIN});
  for (MPI_Op op : operations) {
    connect(PETSCSFBASIC, op == MPI_REPLACE);
    for (const bool broadcast : {true, false}) {
      CAPTURE(broadcast);
      compare(broadcast, op);
      CHECK(moves_at_most(compare(broadcast, op), ranks() > 1 ? edges * ranks() : 0));
    }
  }
}

TEST_CASE_METHOD(Forest, "An operation with no device form passes through the host, and is counted",
                 "[scatter][cpu-petsc]") {
  connect(PETSCSFBASIC, true);
  for (const bool broadcast : {true, false}) {
    CHECK(compare(broadcast, MPI_PROD).host_fallbacks == (has_device_memory() ? 1 : 0));
  }
}

}  // namespace
}  // namespace test
