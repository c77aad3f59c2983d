// New values in an old pattern: by coordinates from the host or the device, and by whole-matrix operations.
#include "mat_comparison.hpp"

namespace test {
namespace {

// Bytes in the back end's memory, where an application's kernel would leave them.
class OnDevice {
 public:
  template <class T>
  explicit OnDevice(const std::vector<T>& host) {
    const std::size_t bytes = host.size() * sizeof(T);
    vector_ = make_vec(Layout(static_cast<PetscInt>(bytes / sizeof(PetscScalar) + 1), Split::serial), VECGRAFT);
    PetscScalar* array = nullptr;
    OK(VecGetArray(vector_, &array));
    std::copy_n(reinterpret_cast<const char*>(host.data()), bytes, reinterpret_cast<char*>(array));
    OK(VecRestoreArray(vector_, &array));
    OK(GraftVecGetDeviceArray(vector_, &values));
  }

  [[nodiscard]] PetscInt* indices() const { return reinterpret_cast<PetscInt*>(values); }
  PetscScalar* values = nullptr;

 private:
  OwnedVec vector_;
};

// Each rank contributes anywhere, with repeats and negative indices.
struct Scattered {
  static constexpr PetscInt size = 90;
  static constexpr PetscInt count = 700;

  Scattered() {
    for (PetscInt k = 0; k < (rank() == 1 ? 0 : count); ++k) {
      rows.push_back(random.below(size + 2) - 2);
      columns.push_back(k % 50 == 0 ? -1 : std::abs(rows.back() + random.below(9) * 11) % size);
    }
  }

  Scalars values() {
    Scalars fresh(rows.size());
    std::generate(fresh.begin(), fresh.end(), [&] { return random.value(); });
    return fresh;
  }

  [[nodiscard]] MatPair empty_mats() const {
    return {make_empty_mat(Pattern(size, size), MATAIJ), make_empty_mat(Pattern(size, size), MATAIJGRAFT)};
  }

  void preallocate(Mat A) const {
    OK(MatSetPreallocationCOO(A, static_cast<PetscCount>(rows.size()), Indices(rows).data(), Indices(columns).data()));
  }

  template <class Object>
  void set(PetscErrorCode (*set_values)(Object, const PetscScalar*, InsertMode), Object stock, Object graft,
           InsertMode mode, bool from_device) {
    const Scalars host = values();
    OK(set_values(stock, host.data(), mode));
    OK(set_values(graft, from_device ? OnDevice(host).values : host.data(), mode));
  }
  void set(const MatPair& A, InsertMode mode, bool from_device) {
    set<Mat>(MatSetValuesCOO, A.stock, A.graft, mode, from_device);
  }

  Random random{static_cast<std::uint64_t>(rank()) + 1};
  Indices rows, columns;
};

TEST_CASE_METHOD(Scattered, "A matrix takes coordinates and values from the host or the device", "[reassembly]") {
  const MatPair A = empty_mats();
  preallocate(A.stock);
  OK(MatSetPreallocationCOO(A.graft, static_cast<PetscCount>(rows.size()), OnDevice(rows).indices(),
                            OnDevice(columns).indices()));
  set(A, ADD_VALUES, true);
  for (const bool from_device : {true, false, rank() == 0}) {
    for (const InsertMode mode : {ADD_VALUES, INSERT_VALUES}) {
      CAPTURE(from_device, mode);
      set(A, mode, from_device);
      set(A, ADD_VALUES, from_device);
      CHECK(entries_agree(A));
      CHECK(both_ways_agree(A));
    }
    // Which the next addition must see.
    BOTH(MatConjugate, A);
    BOTH(MatRealPart, A);
  }
  CHECK(is_graft(A.graft));
  if (!has_device_memory()) return;

  MatPair copy{empty_mats().stock, {}};
  preallocate(copy.stock);
  OK(MatDuplicate(A.graft, MAT_DO_NOT_COPY_VALUES, copy.graft.out()));
  set(copy, ADD_VALUES, true);
  CHECK(entries_agree(copy));
  CHECK(entries_agree(A));
}

TEST_CASE_METHOD(Scattered, "COO follows the option to ignore other ranks' rows, and conversions", "[reassembly]") {
  MatPair A = empty_mats();
  BOTH(MatSetOption, A, MAT_IGNORE_OFF_PROC_ENTRIES, PETSC_TRUE);
  preallocate(A.stock);
  preallocate(A.graft);
  set(A, ADD_VALUES, false);
  CHECK(entries_agree(A));
  for (const MatType type : {MATAIJ, MATAIJGRAFT}) {
    OK(MatConvert(A.graft, type, MAT_INPLACE_MATRIX, A.graft.out()));
    set(A, ADD_VALUES, false);
    CHECK(mult_agrees(A));
  }
}

TEST_CASE_METHOD(Scattered, "Bad coordinates are refused on every rank, and nothing is lost", "[reassembly][device]") {
  const MatPair A = empty_mats();
  preallocate(A.stock);
  preallocate(A.graft);
  set(A, INSERT_VALUES, false);
  PetscInt inside = 0;
  PetscInt outside = rank() == 0 ? size : 0;
  CHECK(fails_with(MatSetPreallocationCOO(A.graft, 1, &inside, &outside), "of contribution 0, is out of range"));
  CHECK(fails_with(MatSetPreallocationCOO(A.graft, 1, &outside, &inside), "out of range"));
  set(A, ADD_VALUES, true);
  CHECK(entries_agree(A));

  const OwnedVec v = make_vec(Layout(size), VECGRAFT);
  CHECK(fails_with(VecSetPreallocationCOO(v, 1, &outside), "out of range"));
  CHECK(fails_with(VecSetValuesCOO(v, values().data(), ADD_VALUES), "VecSetPreallocationCOO"));
  if (ranks() > 1) return;
  OK(MatSetOption(A.graft, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  OK(MatSetValue(A.graft, 0, 5, 1, INSERT_VALUES));
  assemble(A.graft);
  CHECK(fails_with(MatSetValuesCOO(A.graft, values().data(), ADD_VALUES), "pattern has changed"));
}

TEST_CASE_METHOD(Scattered, "A vector takes coordinates and values from the host or the device", "[reassembly]") {
  Random shared(1);
  const VecPair v = make_vecs(Layout(size), shared);
  BOTH(VecSetOption, v, VEC_IGNORE_NEGATIVE_INDICES, PETSC_TRUE);
  OK(VecSetPreallocationCOO(v.stock, static_cast<PetscCount>(rows.size()), rows.data()));
  OK(VecSetPreallocationCOO(v.graft, static_cast<PetscCount>(rows.size()), OnDevice(rows).indices()));
  for (const bool from_device : {true, false}) {
    for (const InsertMode mode : {ADD_VALUES, INSERT_VALUES}) {
      CAPTURE(from_device, mode);
      BOTH(VecScale, v, 0.5);
      const GraftCounters cost = cost_of([&] { set<Vec>(VecSetValuesCOO, v.stock, v.graft, mode, from_device); });
      if (ranks() == 1) CHECK(cost.bytes_to_host == 0);
      CHECK(agree(v, short_rows));
    }
  }
}

TEST_CASE("A step of COO moves the values once, in one direction", "[reassembly][traffic][serial]") {
  const Pattern pattern = stencil(40, 30, 6);
  const auto count = static_cast<std::size_t>(pattern.nonzeros());
  Indices rows;
  Indices columns;
  for (PetscInt row = 0; row < pattern.rows; ++row) {
    rows.insert(rows.end(), pattern.entries[row].size(), row);
    columns.insert(columns.end(), pattern.entries[row].begin(), pattern.entries[row].end());
  }
  const MatPair A{make_empty_mat(pattern, MATAIJ), make_empty_mat(pattern, MATAIJGRAFT)};
  BOTH(MatSetPreallocationCOO, A, static_cast<PetscCount>(count), rows.data(), columns.data());
  Random random(1);
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  for (int step = 0; step < 4; ++step) {
    CAPTURE(step);
    // The symmetry, on which the first format rests, is lost on the way.
    const Values values = step < 2 ? symmetric(random_values(step)) : random_values(step);
    Scalars host(count);
    for (std::size_t k = 0; k < count; ++k) host[k] = values(rows[k], columns[k]);
    const OnDevice resident(host);
    const bool from_device = step % 2 == 0;
    const GraftCounters cost = cost_of([&] {
      BOTH(MatSetValuesCOO, A, Pair<const PetscScalar*>{host.data(), from_device ? resident.values : host.data()},
           INSERT_VALUES);
      BOTH(MatMult, A, x, y);
    });
    CHECK(agree(y, short_rows));
    CHECK(entries_agree(A, exactly));
    if (step == 0 || !has_device_memory() || !has_redirects()) continue;
    CHECK((from_device ? cost.bytes_to_host : cost.bytes_to_device) / 1000 == pattern.nonzeros() * scalar_bytes / 1000);
    CHECK((from_device ? cost.bytes_to_device : cost.bytes_to_host) < 1000);
  }
}

TEST_CASE("Whole-matrix changes reach the host and the device with no full upload", "[reassembly][traffic]") {
  const Pattern pattern = stencil(6, 6, 24 * ranks());
  for (const std::string& forced : thinned(formats(), 4)) {
    const MatPair A = make_mats(pattern, symmetric(few_values(5, 1)), Split::even, forced);
    const MatPair X = make_mats(pattern, random_values(2), Split::even);
    Random random(3);
    const VecPair x = right_vecs(A, random);
    const VecPair y = left_vecs(A, random);
    const std::vector<std::function<void()>> changes = {
        [&] { BOTH(MatScale, A, scalar(-1.5, 0.5)); },
        [&] { BOTH(MatShift, A, scalar(0.25, 1)); },
        [&] { BOTH(MatDiagonalScale, A, x, nullptr); },
        [&] { BOTH(MatAXPY, A, scalar(0.5, -1), X, SAME_NONZERO_PATTERN); },
        [&] { BOTH(MatDiagonalScale, A, x, x); },
        [&] { BOTH(MatZeroEntries, A); },
        [&] { BOTH(MatCopy, X, A, SAME_NONZERO_PATTERN); },
        [&] {
          BOTH(MatAYPX, A, 0.5, X, SAME_NONZERO_PATTERN);
          BOTH(MatShift, A, 1);
        },
    };
    BOTH(MatMult, X, x, y);
    BOTH(MatMult, A, x, y);
    for (std::size_t c = 0; c < changes.size(); ++c) {
      CAPTURE(forced, c);
      const GraftCounters cost = cost_of([&] {
        changes[c]();
        BOTH(MatMult, A, x, y);
      });
      // PETSc makes MatAYPX, the last, and a parallel matrix's changes, of its own calls.
      if (ranks() == 1 && c + 1 < changes.size() ? has_redirects() : redirects_reach_petsc()) {
        CHECK(cost.bytes_to_device <= (ranks() > 1 ? pattern.nonzeros() / ranks() * scalar_bytes / 5 : 0));
      }
      CHECK(agree(y, short_rows));
      CHECK(entries_agree(A));
      CHECK(both_ways_agree(A));
    }
  }
}

TEST_CASE("Changes on the device and on the host mix in any order", "[reassembly]") {
  const Pattern pattern = stencil(5, 4, 6);
  const MatPair A = make_mats(pattern, random_values(1));
  const MatPair X = make_mats(pattern, random_values(2));
  Random random(3);
  const std::vector<std::function<void()>> steps = {
      [&] { BOTH(MatScale, A, -0.75); },
      [&] { BOTH(MatScale, A, 1); },
      [&] { BOTH(MatScale, X, -1); },
      [&] { BOTH(MatShift, A, 0.125); },
      [&] { BOTH(MatAXPY, A, 0.25, X, SAME_NONZERO_PATTERN); },
      [&] { BOTH(MatAXPY, A, -0.5, A, SAME_NONZERO_PATTERN); },
      [&] { BOTH(MatZeroEntries, A); },
      [&] { set_values(A, pattern, random_values(random.below(100))); },
      [&] { set_values(X, pattern, random_values(random.below(100))); },
      [&] { CHECK(mult_agrees(X)); },
      [&] { CHECK(mult_agrees(A)); },
      [&] { CHECK(both_ways_agree(A)); },
  };
  for (int step = 0; step < 300 / ranks(); ++step) random.pick(steps)();
}

TEST_CASE("Adding a matrix gives stock's pattern, whether or not that grows", "[reassembly]") {
  const MatPair A = make_mats(stencil(6, 5, 4), symmetric(random_values(1)));
  const MatPair box = make_mats(stencil(6, 5, 4, true), random_values(2));
  const MatPair star = make_mats(stencil(6, 5, 4), random_values(3));
  for (const MatPair* X : {&star, &box, &star}) {
    CHECK(mult_agrees(A));
    BOTH(MatAXPY, A, scalar(0.5, 2), *X, DIFFERENT_NONZERO_PATTERN);
    CHECK(entries_agree(A));
  }
  BOTH(MatAYPX, A, -2, star, SUBSET_NONZERO_PATTERN);
  CHECK(entries_agree(A));
  CHECK(both_ways_agree(A));

  const MatPair S = make_mats(stencil(6, 5, 4), symmetric(random_values(1)));
  OK(MatSetOption(S.graft, MAT_SYMMETRIC, PETSC_TRUE));
  OK(MatAXPY(S.graft, 1, star.graft, SUBSET_NONZERO_PATTERN));
  PetscBool known = PETSC_TRUE;
  PetscBool is_symmetric = PETSC_TRUE;
  OK(MatIsSymmetricKnown(S.graft, &known, &is_symmetric));
  CHECK(known == PETSC_FALSE);
}

TEST_CASE("A change needs no spare device memory", "[reassembly][serial]") {
  for (const std::string forced : {"csr", "sell"}) {
    const MatPair B = make_mats(stencil(8, 8, 8), random_values(1), Split::serial, forced);
    CHECK(mult_agrees(B));
    {
      const ScopedSetting limit = scoped_memory_limit(counters().device_bytes + 16);
      BOTH(MatScale, B, 2);
    }
    CHECK(mult_agrees(B));
  }
}

TEST_CASE("A vector's device array is current, and a write through it is seen", "[reassembly][serial]") {
  Random random(1);
  const VecPair v = make_vecs(Layout(50), random);
  BOTH(VecScale, v, 3);
  // COO stands in for a kernel that copies one array to another.
  Indices places(50);
  std::generate(places.begin(), places.end(), [next = 0]() mutable { return next++; });
  VecPair copy{make_vec(Layout(50), VECSTANDARD), make_vec(Layout(50), VECGRAFT)};
  OK(VecCopy(v.stock, copy.stock));
  OK(VecSetPreallocationCOO(copy.graft, 50, places.data()));
  const PetscScalar* source = nullptr;
  OK(GraftVecGetDeviceArrayRead(v.graft, &source));
  OK(VecSetValuesCOO(copy.graft, source, INSERT_VALUES));
  OK(GraftVecRestoreDeviceArrayRead(v.graft, &source));
  CHECK(agree(copy));

  PetscScalar* target = nullptr;
  PetscReal norm = 0;
  PetscBool cached = PETSC_TRUE;
  OK(GraftVecGetDeviceArray(v.graft, &target));
  OK(VecNorm(v.graft, NORM_2, &norm));
  OK(GraftVecRestoreDeviceArray(v.graft, &target));
  OK(VecNormAvailable(v.graft, NORM_2, &cached, &norm));
  CHECK(cached == PETSC_FALSE);
  const GraftCounters cost = cost_of([&] { CHECK(agree(v)); });
  CHECK(cost.bytes_to_host == (has_device_memory() ? 50 * scalar_bytes : 0));

  CHECK(fails_with(GraftVecPlaceDeviceArray(v.stock, target), "needs a vector of type"));
  void* stream = &norm;
  OK(GraftGetStream(&stream));
  CHECK((stream != nullptr) == (backend() == "cuda"));
}

TEST_CASE("A vector works in a placed device array, and has its own values back afterwards", "[vec]") {
  const Layout layout(50 * ranks());
  Random random(1);
  const VecPair owner = make_vecs(layout, random);
  const VecPair v = make_vecs(layout, random);
  PetscScalar* array = nullptr;
  OK(GraftVecGetDeviceArray(owner.graft, &array));
  OK(GraftVecPlaceDeviceArray(v.graft, array));
  CHECK(fails_with(GraftVecPlaceDeviceArray(v.graft, array), "placed array already"));
  const GraftCounters cost = cost_of([&] { OK(VecScale(v.graft, 3)); });
  CHECK(cost.bytes_to_device + cost.bytes_to_host == 0);
  OK(VecScale(owner.stock, 3));
  // The last change is on the host.
  for (Vec each : {static_cast<Vec>(v.graft), static_cast<Vec>(owner.stock)}) {
    OK(VecSetValue(each, 50 * rank(), 7, INSERT_VALUES));
    OK(VecAssemblyBegin(each));
    OK(VecAssemblyEnd(each));
  }
  OK(GraftVecResetDeviceArray(v.graft));
  OK(GraftVecRestoreDeviceArray(owner.graft, &array));
  CHECK(agree(owner));
  CHECK(agree(v));

  Scalars on_host(50);
  CHECK(fails_with(GraftVecResetDeviceArray(v.graft), "no placed array"));
  CHECK(fails_with(GraftVecPlaceDeviceArray(v.stock, on_host.data()), "needs a vector of type"));
  if (has_device_memory()) CHECK(fails_with(GraftVecPlaceDeviceArray(v.graft, on_host.data()), "not in the memory"));
}

}  // namespace
}  // namespace test
