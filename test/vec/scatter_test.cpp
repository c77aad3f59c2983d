// VecScatter against stock PETSc's.
#include <numeric>

#include "mat_fixtures.hpp"
#include "scatter_fixtures.hpp"

namespace test {
namespace {

Indices shuffled(PetscInt size, Random& random) {
  Indices all(size);
  std::iota(all.begin(), all.end(), 0);
  for (PetscInt i = size; i > 1; --i) std::swap(all[i - 1], all[random.below(i)]);
  return all;
}

// Runs, strides or anything at all.
Indices random_points(PetscInt count, PetscInt size, Random& random) {
  const PetscInt step = random.below(4);
  Indices points = run_of(random.below(size), count, size, step);
  for (PetscInt k = 0; k < count && step == 0; ++k) points[k] = random.below(size);
  return points;
}

OwnedIS block_is(const Indices& points, PetscInt block) {
  OwnedIS is;
  OK(ISCreateBlock(PETSC_COMM_SELF, block, static_cast<PetscInt>(points.size()), points.data(), PETSC_COPY_VALUES,
                   is.out()));
  return is;
}

std::vector<InsertMode> insert_modes() {
  if (complex_scalars) return {INSERT_VALUES, ADD_VALUES};
  return {INSERT_VALUES, INSERT_VALUES, ADD_VALUES, ADD_VALUES, MAX_VALUES, MIN_VALUES};
}

void check_random_scatter(Random& random) {
  const PetscInt block = random.pick<PetscInt>({1, 1, 2, 3});
  const auto random_layout = [&] {
    const Split split = random.pick<Split>({Split::even, Split::uneven, Split::gap, Split::serial});
    return Layout((1 + random.below(40)) * block, split, block);
  };
  const Layout x_layout = random_layout();
  const Layout y_layout = random_layout();
  const PetscInt standard = random.below(6);
  const VecPair x = whole_vecs(x_layout, random, standard == 0 ? VECSTANDARD : VECGRAFT);
  const VecPair y = whole_vecs(y_layout, random, standard == 1 ? VECSTANDARD : VECGRAFT);
  const bool distinct = random.below(2) == 0;
  const PetscInt x_points = x_layout.size / block;
  const PetscInt y_points = y_layout.size / block;
  Random own = random.keyed(rank(), 0);
  const PetscInt count = own.below(5) == 0 ? 0 : own.below(50);
  const auto choose = [&](PetscInt points) {
    if (!distinct) return block_is(random_points(count, points, own), block);
    const Indices order = random.below(2) == 0 ? shuffled(points, random) : run_of(0, points, points);
    const PetscInt total = std::min(x_points, y_points);
    return block_is({order.begin() + total * rank() / ranks(), order.begin() + total * (rank() + 1) / ranks()}, block);
  };
  const OwnedIS from = choose(x_points);
  const OwnedIS to = choose(y_points);
  const ScatterPair sf = make_scatter(x, from, y, to);
  for (int round = 0; round < 4; ++round) {
    InsertMode how = random.pick(insert_modes());
    // With repeated targets on several ranks, stock PETSc inserts whichever comes last, and has no local modes.
    if (!distinct && ranks() > 1 && how == INSERT_VALUES) how = ADD_VALUES;
    const bool local = distinct && random.below(3) == 0;
    const ScatterMode mode = local ? random.pick<ScatterMode>({SCATTER_FORWARD_LOCAL, SCATTER_REVERSE_LOCAL})
                                   : random.pick<ScatterMode>({SCATTER_FORWARD, SCATTER_REVERSE});
    CAPTURE(round, block, standard, how, mode);
    if (own.below(2) == 0) move_to_device(x);
    if (own.below(2) == 0) move_to_device(y);
    (mode & SCATTER_REVERSE) != 0 ? scatter(sf, y, x, how, mode) : scatter(sf, x, y, how, mode);
    // Reading waits for the device, which would hide a buffer that is used again too soon.
    if (round % 2 == 0) continue;
    CHECK(agree(x, exactly));
    CHECK(agree(y, exactly));
  }
}

TEST_CASE("Random scatters agree with stock", "[scatter][random-scatter][ranks-differ]") {
  for (const std::string& aware : mpi_awarenesses()) {
    const ScopedSetting setting = scoped_mpi_awareness(aware);
    for (int seed = 0; seed < 120 / ranks(); ++seed) {
      CAPTURE(aware, seed);
      Random random(seed);
      check_random_scatter(random);
    }
  }
}

TEST_CASE("Messages too long to be buffered arrive, and only they cross", "[scatter][random-scatter]") {
  for (const std::string& aware : mpi_awarenesses()) {
    const ScopedSetting setting = scoped_mpi_awareness(aware);
    for (const PetscInt step : {1, 2}) {
      CAPTURE(aware, step);
      const Ring ring(20000, step);
      const PetscInt64 staged = ranks() == 1 || aware == "true" ? 0 : ring.count;
      CHECK(stays_on_device([&] { scatter(ring.sf, ring.x, ring.y); }, {&ring.x, &ring.y}, staged));
      CHECK(stays_on_device([&] { scatter(ring.sf, ring.y, ring.x, ADD_VALUES, SCATTER_REVERSE); }, {}, staged));
      CHECK(agree(ring.x, exactly));
      CHECK(agree(ring.y, exactly));
    }
  }
}

TEST_CASE("Of repeated targets, the highest other rank's is inserted", "[scatter][own-scatters]") {
  const OwnedVec x = make_vec(Layout(ranks(), Split::even), VECGRAFT);
  const OwnedVec y = make_vec(Layout(1, Split::serial), VECGRAFT);
  fill(x, [](PetscInt i) { return scalar(static_cast<double>(i + 1)); });
  OwnedScatter sf;
  OK(VecScatterCreate(x, make_is(PETSC_COMM_SELF, run_of(0, ranks(), ranks())), y,
                      make_is(PETSC_COMM_SELF, Indices(ranks(), 0)), sf.out()));
  OK(VecScatterBegin(sf, x, y, INSERT_VALUES, SCATTER_FORWARD));
  OK(VecScatterEnd(sf, x, y, INSERT_VALUES, SCATTER_FORWARD));
  CHECK(local_values(y) == Scalars{scalar(rank() + 1 < ranks() ? ranks() : std::max(ranks() - 1, 1))});
}

TEST_CASE("A contiguous range is not packed", "[scatter]") {
  const ScopedSetting setting = scoped_mpi_awareness("false");
  const Ring ring;
  scatter(ring.sf, ring.x, ring.y);
  if (has_device_memory()) CHECK(cost_of([&] { scatter(ring.sf, ring.x, ring.y); }).kernel_launches == (ranks() == 1));
}

TEST_CASE("Parallel products are right with a GPU-aware MPI, which needs no staging", "[scatter][gpu-aware]") {
  const ScopedSetting setting = scoped_mpi_awareness("true");
  Random random(3);
  for (const Pattern& pattern : {stencil(6, 6, 8), scattered(90, 70, 5, random)}) {
    const MatPair A = make_mats(pattern, random_values(3));
    CHECK(both_ways_agree(A));
    const VecPair x = right_vecs(A, random);
    const VecPair y = left_vecs(A, random);
    const auto both_ways = [&] {
      BOTH(MatMult, A, x, y);
      BOTH(MatMultTranspose, A, y, x);
    };
    CHECK(stays_on_device(both_ways, {}, 0));
    CHECK(agree(x, 10000));
  }
}

TEST_CASE("A scatter works in place", "[scatter]") {
  for (const std::string& aware : mpi_awarenesses()) {
    const ScopedSetting setting = scoped_mpi_awareness(aware);
    Random random(4);
    const Layout layout(60);
    const VecPair x = whole_vecs(layout, random);
    const VecPair before = duplicate(x);
    for (const Indices& order : {shuffled(60, random), run_of(7, 60, 60), run_of(0, 60, 60)}) {
      const OwnedIS from = make_is(PETSC_COMM_SELF, {order.begin() + layout.begin, order.begin() + layout.end});
      const ScatterPair sf = make_scatter(x, from, x, nullptr);
      for (const InsertMode how : {INSERT_VALUES, ADD_VALUES}) {
        // Stock PETSc may read an entry that it has just written, so it gets a copy.
        BOTH(VecCopy, x, before);
        const Pair<Vec> source{before.stock, keeps_petsc_scatters() ? before.graft : x.graft};
        BOTH(VecScatterBegin, sf, source, x, how, SCATTER_FORWARD);
        BOTH(VecScatterEnd, sf, source, x, how, SCATTER_FORWARD);
        CHECK(agree(x, exactly));
      }
    }
  }
}

TEST_CASE("Several scatters are under way at once, and end in any order", "[scatter][redirects][ranks-differ]") {
  for (const std::string& aware : mpi_awarenesses()) {
    const ScopedSetting setting = scoped_mpi_awareness(aware);
    Ring first;
    const Ring second(5, 2);
    const VecPair x = whole_vecs(first.layout, first.random);
    const VecPair y = duplicate(first.y);
    // Stock PETSc cannot have one scatter under way twice.
    OwnedScatter copy;
    OK(VecScatterCopy(first.sf.stock, copy.out()));
    const Pair<VecScatter> again{copy, first.sf.graft};
    BOTH(VecScatterBegin, first.sf, first.x, first.y, INSERT_VALUES, SCATTER_FORWARD);
    BOTH(VecScatterBegin, second.sf, second.y, second.x, ADD_VALUES, SCATTER_REVERSE);
    if (!keeps_petsc_scatters()) BOTH(VecScatterBegin, again, x, y, INSERT_VALUES, SCATTER_FORWARD);
    std::vector<std::function<void()>> ends{
        [&] { BOTH(VecScatterEnd, first.sf, first.x, first.y, INSERT_VALUES, SCATTER_FORWARD); },
        [&] { BOTH(VecScatterEnd, second.sf, second.y, second.x, ADD_VALUES, SCATTER_REVERSE); },
        [&] {
          if (!keeps_petsc_scatters()) BOTH(VecScatterEnd, again, x, y, INSERT_VALUES, SCATTER_FORWARD);
        }};
    std::rotate(ends.begin(), ends.begin() + (rank() + 1) % 3, ends.end());
    for (const auto& end : ends) end();
    CHECK(agree(first.y, exactly));
    CHECK(agree(second.x, exactly));
    CHECK(agree(y, exactly));
  }
}

TEST_CASE("Received values win over deferred work, and every rank drops its cached norm", "[scatter]") {
  Random random(5);
  const Layout layout(30);
  const VecPair x = whole_vecs(layout, random);
  const VecPair y = whole_vecs(layout, random);
  // Only the first rank receives, and only the last sends.
  const PetscInt count = rank() == 0 ? 2 : 0;
  const ScatterPair sf = make_scatter(x, make_is(PETSC_COMM_SELF, run_of(28, count, 30)), y,
                                      make_is(PETSC_COMM_SELF, run_of(0, count, 30)));
  Pair<PetscReal> norm;
  for (int round = 0; round < 2; ++round) {
    BOTH(VecAXPY, y, scalar(2), x);
    if (round == 1) BOTH(VecNorm, y, NORM_INFINITY, &norm);
    scatter(sf, x, y);
    BOTH(VecScale, x, scalar(64));
    BOTH(VecNorm, y, NORM_INFINITY, &norm);
    CHECK(agree(norm));
    CHECK(agree(y, exactly));
  }
}

TEST_CASE("Gathers on the first rank and on all agree with stock", "[scatter]") {
  for (const std::string& aware : mpi_awarenesses()) {
    const ScopedSetting setting = scoped_mpi_awareness(aware);
    for (const auto create : {VecScatterCreateToZero, VecScatterCreateToAll}) {
      for (const Split split : {Split::even, Split::gap}) {
        Random random(6);
        const VecPair x = whole_vecs(Layout(60, split), random);
        ScatterPair sf;
        VecPair all;
        BOTH(create, x, &sf, &all);
        // The types of the gathered vectors need not match between ranks.
        if (rank() != 1) OK(VecSetType(all.graft, VECSEQGRAFT));
        for (const InsertMode how : {INSERT_VALUES, ADD_VALUES}) {
          move_to_device(x);
          scatter(sf, x, all, how);
          CHECK(agree(all, exactly));
          BOTH(VecScale, all, scalar(2 + rank()));
          scatter(sf, all, x, how, SCATTER_REVERSE);
          CHECK(agree(x, exactly));
        }
      }
    }
  }
}

TEST_CASE("A few entries go to a standard vector without the rest", "[scatter]") {
  Random random(7);
  const VecPair x = whole_vecs(Layout(3000), random);
  const VecPair probes = whole_vecs(Layout(4, Split::serial), random, VECSTANDARD);
  const ScatterPair sf = make_scatter(x, make_is(PETSC_COMM_SELF, {2999, 5, 1500, 7}), probes, nullptr);
  scatter(sf, x, probes);
  move_to_device(x);
  CHECK(cost_of([&] { scatter(sf, x, probes); }).bytes_to_host <= 4 * ranks() * scalar_bytes);
  CHECK(agree(probes, exactly));
}

TEST_CASE("A scatter follows changes of its graph and its type", "[scatter]") {
  Ring ring;
  const auto check_values = [&] {
    move_to_device(ring.x);
    scatter(ring.sf, ring.x, ring.y, ADD_VALUES);
    CHECK(agree(ring.y, exactly));
  };
  check_values();
  Indices map = shuffled(ring.layout.local(), ring.random);
  for (VecScatter sf : {VecScatter{ring.sf.stock}, VecScatter{ring.sf.graft}})
    OK(VecScatterRemap(sf, map.data(), nullptr));
  check_values();
  for (const PetscInt count : {3, 8}) {
    std::vector<PetscSFNode> roots(count);
    for (PetscInt k = 0; k < count; ++k) roots[k] = {static_cast<int>(k % ranks()), k + 1};
    BOTH(PetscSFReset, ring.sf);
    if (count == 8) BOTH(PetscSFSetType, ring.sf, PETSCSFNEIGHBOR);
    BOTH(PetscSFSetGraph, ring.sf, ring.layout.local(), count, nullptr, PETSC_COPY_VALUES, roots.data(),
         PETSC_COPY_VALUES);
    check_values();
  }
}

TEST_CASE("A forest with no device path goes through the host, and is counted", "[scatter]") {
  Random random(8);
  const Layout layout(ranks() * ranks(), Split::even);
  const VecPair x = whole_vecs(layout, random);
  const VecPair y = whole_vecs(layout, random);
  ScatterPair sf;
  BOTH(PetscSFCreate, PETSC_COMM_WORLD, &sf);
  BOTH(PetscSFSetGraphWithPattern, sf, nullptr, PETSCSF_PATTERN_ALLTOALL);
  move_to_device(x);
  CHECK((cost_of([&] { scatter(sf, x, y); }).host_fallbacks > 0) == has_device_memory());
  CHECK(agree(y, exactly));
}

TEST_CASE("Scatters and products work on part of the ranks", "[scatter]") {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(PETSC_COMM_WORLD, rank() % 2, -rank(), &half);
  {
    const PetscInt size = 20 + rank() % 2;
    MatPair A;
    BOTH(MatCreateAIJ, half, PETSC_DECIDE, PETSC_DECIDE, size, size, 1, nullptr, 1, nullptr, &A);
    for (PetscInt row = 0; row < size; ++row) BOTH(MatSetValue, A, row, size - 1 - row, scalar(2), INSERT_VALUES);
    assemble(A);
    OK(MatConvert(A.graft, MATAIJGRAFT, MAT_INPLACE_MATRIX, A.graft.out()));
    VecPair x;
    VecPair y;
    BOTH(MatCreateVecs, A, &x, &y);
    fill(x, [](PetscInt i) { return scalar(static_cast<double>(i)); });
    BOTH(MatMult, A, x, y);
    scatter(make_scatter(y, make_is(PETSC_COMM_SELF, {0, 19}), x, make_is(PETSC_COMM_SELF, {18, 1})), y, x, ADD_VALUES);
    CHECK(agree(x, exactly));
  }
  MPI_Comm_free(&half);
}

}  // namespace
}  // namespace test
