// A scatter or a product that fails on one rank must end in errors, and leave the ranks in step.
#include "mat_fixtures.hpp"
#include "scatter_fixtures.hpp"

namespace test {
namespace {

PetscErrorCode run(VecScatter sf, Vec from, Vec to, ScatterMode mode = SCATTER_FORWARD) {
  const PetscErrorCode code = VecScatterBegin(sf, from, to, INSERT_VALUES, mode);
  return code != 0 ? code : VecScatterEnd(sf, from, to, INSERT_VALUES, mode);
}

// A debugging PETSc objects that the ranks then make different calls.
TEST_CASE("A vector that is too short fails its rank and the one that waits for it",
          "[scatter][own-scatters][optimised]") {
  for (const std::string& aware : mpi_awarenesses()) {
    const ScopedSetting setting = scoped_mpi_awareness(aware);
    const Ring ring(20000);
    const OwnedVec stub = make_vec(Layout(3, Split::serial), VECGRAFT);
    const PetscErrorCode code = run(ring.sf.graft, ring.x.graft, rank() == 0 ? stub : ring.y.graft);
    if (rank() == 0) {
      CHECK(fails_with(code, PETSC_ERR_ARG_SIZ, "on rank 0 the scatter writes local entry 19999"));
    } else if (rank() == ranks() - 1) {
      CHECK(fails_with(code, "rank " + std::to_string(rank()) + " expected 20000 entries from rank 0, which failed"));
    } else {
      CHECK(code == 0);
    }
    scatter(ring.sf, ring.x, ring.y);
    CHECK(agree(ring.y, exactly));
  }
}

TEST_CASE("A message of the wrong size names both ranks", "[scatter][own-scatters][parallel]") {
  Random random(1);
  const Layout layout(10 * ranks(), Split::even);
  const VecPair x = whole_vecs(layout, random);
  const VecPair y = whole_vecs(Layout(5, Split::serial), random);
  // The first rank takes 5 entries from the second, which takes 2 from it; they then disagree on the direction.
  const PetscInt count = rank() == 0 ? 5 : rank() == 1 ? 2 : 0;
  const ScatterPair sf = make_scatter(x, make_is(PETSC_COMM_SELF, run_of(rank() == 0 ? 10 : 0, count, 20)), y,
                                      make_is(PETSC_COMM_SELF, run_of(0, count, 5)));
  const PetscErrorCode code =
      rank() == 1 ? run(sf.graft, y.graft, x.graft, SCATTER_REVERSE) : run(sf.graft, x.graft, y.graft);
  if (rank() == 0) CHECK(fails_with(code, "rank 0 expected 5 entries from rank 1, but got 2"));
  if (rank() == 1) CHECK(fails_with(code, "rank 1 expected 5 entries from rank 0, but got 2"));

  const PetscErrorCode other =
      rank() == 0 ? run(sf.graft, y.graft, x.graft, SCATTER_REVERSE) : run(sf.graft, x.graft, y.graft);
  if (rank() == 0) CHECK(fails_with(other, "rank 0 expected 2 entries from rank 1, but got more"));
  if (rank() == 1) CHECK(fails_with(other, "rank 1 expected 2 entries from rank 0, but got more"));
  CHECK(agree(x, exactly));
  CHECK(agree(y, exactly));
}

// A debugging PETSc checks more calls collectively, and would wait for the rank that failed.
TEST_CASE("A product that runs out of memory on one rank fails its neighbour too",
          "[scatter][device][parallel][optimised]") {
  const MatPair A = make_mats(stencil(6, 6, 4 * ranks()), random_values(2), Split::even);
  Random random(2);
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  {
    const ScopedSetting limit = scoped_memory_limit(rank() == 0 ? 1 : 0);
    const PetscErrorCode code = MatMult(A.graft, x.graft, y.graft);
    if (rank() == 0) CHECK(fails_with(code, PETSC_ERR_MEM));
    if (rank() == 1) CHECK(fails_with(code, "rank 1 expected 36 entries from rank 0, which failed"));
  }
  CHECK(both_ways_agree(A));
}

}  // namespace
}  // namespace test
