// Host access to vectors whose newest values are on the device, or still only queued.
#include "vec_fixtures.hpp"

namespace test {
namespace {

// Two vectors, with work pending that reads and writes each.
struct BusyVectors {
  BusyVectors() { keep_busy(); }

  void keep_busy() const {
    BOTH(VecAXPBY, x, scalar(0.5), scalar(-0.75), y);
    BOTH(VecAXPBY, y, scalar(0.5), scalar(0.75), x);
  }

  // Has the device use what the host did, and compares.
  void check_both() const {
    keep_busy();
    CHECK(agree(x, 8));
    CHECK(agree(y, 8));
  }

  template <class Pointer>
  [[nodiscard]] Verdict arrays_agree(const Pair<Pointer>& array) const {
    const PetscInt n = layout.local();
    return agree(Scalars(array.graft, array.graft + n), Scalars(array.stock, array.stock + n), 8);
  }

  void overwrite(const Pair<PetscScalar*>& array, PetscInt stride = 1) const {
    for (PetscInt i = 0; i < layout.local(); i += stride) {
      array.stock[i] = array.graft[i] = random.keyed(stride, i).value();
    }
  }

  Layout layout{600, Split::uneven, 3};
  Random random{1};
  VecPair x = make_vecs(layout, random);
  VecPair y = make_vecs(layout, random);
};

TEST_CASE_METHOD(BusyVectors, "VecGetArray sees the device's values, and the device sees its writes", "[vec]") {
  for (int round = 0; round < 3; ++round) {
    Pair<PetscScalar*> array;
    BOTH(VecGetArray, x, &array);
    CHECK(arrays_agree(array));
    overwrite(array, 7);
    BOTH(VecRestoreArray, x, &array);
    keep_busy();
  }
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "VecGetArrayWrite does not disturb pending readers", "[vec]") {
  randomize(x, random);
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "An array held for reading outlasts operations that read its vector", "[vec]") {
  Pair<const PetscScalar*> outer;
  Pair<const PetscScalar*> inner;
  BOTH(VecGetArrayRead, x, &outer);
  BOTH(VecAXPY, y, scalar(-1), x);
  BOTH(VecGetArrayRead, x, &inner);
  BOTH(VecRestoreArrayRead, x, &inner);
  Pair<PetscScalar> dot;
  BOTH(VecDot, x, y, &dot);
  CHECK(agree(dot, layout.size));
  CHECK(arrays_agree(outer));
  BOTH(VecRestoreArrayRead, x, &outer);
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "An array held for writing outlasts operations on other vectors", "[vec]") {
  Pair<PetscScalar*> array;
  BOTH(VecGetArray, x, &array);
  overwrite(array, 2);
  BOTH(VecScale, y, scalar(0.5));
  OK(GraftSynchronize());
  overwrite(array, 3);
  BOTH(VecRestoreArray, x, &array);
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "An array held for writing stays in step with operations on its vector", "[vec]") {
  Pair<PetscScalar*> array;
  BOTH(VecGetArray, x, &array);
  overwrite(array, 2);
  BOTH(VecAXPY, y, scalar(1), x);
  overwrite(array, 3);
  BOTH(VecAXPY, y, scalar(-0.5), x);
  BOTH(VecScale, x, scalar(0.5));
  CHECK(arrays_agree(array));
  overwrite(array, 5);
  BOTH(VecRestoreArray, x, &array);
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "VecSetValues changes single entries, on any rank", "[vec]") {
  const Indices indices{rank(), layout.size - 1 - rank(), 300 + rank()};
  const Scalars values{scalar(1, 1), scalar(-2), scalar(0.5)};
  for (const InsertMode mode : {INSERT_VALUES, ADD_VALUES}) {
    BOTH(VecSetValues, x, 3, indices.data(), values.data(), mode);
    BOTH(VecAssemblyBegin, x);
    BOTH(VecAssemblyEnd, x);
    keep_busy();
    const PetscInt block = 100 + rank();
    BOTH(VecSetValuesBlocked, y, 1, &block, values.data(), mode);
    BOTH(VecAssemblyBegin, y);
    BOTH(VecAssemblyEnd, y);
    keep_busy();
  }
  Pair<PetscScalar> entry;
  BOTH(VecGetValues, x, 1, &layout.begin, &entry);
  CHECK(agree(entry, 8));
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "A placed array holds the result at reset, and is then left alone", "[vec]") {
  Pair<Scalars> placed{local_values(y.stock), local_values(y.stock)};
  BOTH(VecPlaceArray, x, &placed);
  keep_busy();
  BOTH(VecResetArray, x);
  CHECK(agree(placed, 8));
  const Scalars scribble(layout.local(), scalar(99));
  std::copy(scribble.begin(), scribble.end(), placed.graft.begin());
  check_both();
  CHECK(agree(placed.graft, scribble, exactly));
}

TEST_CASE_METHOD(BusyVectors, "A placed array that is only read may be overwritten right after reset", "[vec]") {
  Scalars placed = local_values(y.stock);
  for (int round = 0; round < 2; ++round) {
    BOTH(VecPlaceArray, x, placed.data());
    BOTH(VecAXPY, y, scalar(0.5), x);
    BOTH(VecResetArray, x);
    std::fill(placed.begin(), placed.end(), scalar(round));
  }
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "VecReplaceArray gives the vector new values for good", "[vec]") {
  for (int round = 0; round < 2; ++round) {
    Pair<PetscScalar*> array;
    OK(PetscMalloc1(layout.local(), &array.stock));
    OK(PetscMalloc1(layout.local(), &array.graft));
    overwrite(array);
    BOTH(VecReplaceArray, x, array);
    check_both();
  }
}

TEST_CASE_METHOD(BusyVectors, "A local vector reads and writes its parent", "[vec]") {
  VecPair local;
  BOTH(VecCreateLocalVector, x, &local);
  BOTH(VecGetLocalVector, x, local);
  BOTH(VecShift, local, scalar(0.25));
  BOTH(VecRestoreLocalVector, x, local);
  keep_busy();

  Pair<PetscScalar> sum;
  BOTH(VecGetLocalVectorRead, y, local);
  BOTH(VecSum, local, &sum);
  BOTH(VecRestoreLocalVectorRead, y, local);
  CHECK(agree(sum, layout.size));
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "A subvector reads and writes its parent", "[vec]") {
  for (const PetscInt step : {1, 2}) {
    CAPTURE(step);
    OwnedIS part;
    OK(ISCreateStride(PETSC_COMM_WORLD, layout.local() / 3, layout.begin + 3, step, part.out()));
    Pair<Vec> sub;
    Pair<PetscReal> norm;
    BOTH(VecGetSubVector, x, part, &sub);
    BOTH(VecNorm, sub, NORM_1, &norm);
    BOTH(VecScale, sub, scalar(-0.5));
    BOTH(VecRestoreSubVector, x, part, &sub);
    CHECK(agree(norm, layout.size));
    check_both();
  }
}

TEST_CASE_METHOD(BusyVectors, "Operations that only the host has work on device data", "[vec]") {
  Pair<PetscReal> norm;
  BOTH(VecStrideNorm, x, 1, NORM_1, &norm);
  CHECK(agree(norm, layout.size));
  keep_busy();
  BOTH(VecStrideScale, y, 2, scalar(-0.5));
  keep_busy();
  BOTH(VecSetRandom, x, nullptr);
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "A cached norm does not outlive a write", "[vec]") {
  for (const auto& write : std::vector<std::function<void()>>{
           [&] { set_entry(x, 5, scalar(9)); },
           [&] { BOTH(VecSwap, y, x); },
           [&] { BOTH(VecShift, x, scalar(1)); },
           [&] { BOTH(VecSet, x, scalar(0)); },
           [&] { BOTH(VecExp, x); },
           [&] { BOTH(VecShift, x, scalar(3)); },
           [&] { BOTH(VecSqrtAbs, x); },
           [&] { BOTH(VecReciprocal, x); },
           [&] { BOTH(VecLog, x); },
           [&] { BOTH(VecCopy, y, x); },
       }) {
    write();
    Pair<PetscReal> norm;
    BOTH(VecNorm, x, NORM_2, &norm);
    CHECK(agree(norm, layout.size));
  }
}

TEST_CASE_METHOD(BusyVectors, "Pending work survives the destruction of what it reads", "[vec]") {
  x = {};
  x = duplicate(y);  // likely to get the same memory
  BOTH(VecSet, x, scalar(3));
  check_both();
}

TEST_CASE_METHOD(BusyVectors, "Stock and Graft read each other's vector files", "[vec]") {
  const Pair<TemporaryFile> file;
  OK(VecView(x.stock, file.stock.open_binary(FILE_MODE_WRITE)));
  OK(VecView(x.graft, file.graft.open_binary(FILE_MODE_WRITE)));
  OK(VecLoad(y.stock, file.graft.open_binary(FILE_MODE_READ)));
  OK(VecLoad(y.graft, file.stock.open_binary(FILE_MODE_READ)));
  check_both();

  VecPair sizeless;
  BOTH(VecCreate, PETSC_COMM_WORLD, &sizeless);
  OK(VecSetType(sizeless.stock, VECSTANDARD));
  OK(VecSetType(sizeless.graft, VECGRAFT));
  OK(VecLoad(sizeless.stock, file.stock.open_binary(FILE_MODE_READ)));
  OK(VecLoad(sizeless.graft, file.stock.open_binary(FILE_MODE_READ)));
  CHECK(type_of(sizeless.graft) == type_of(x.graft));
  move_to_device(sizeless);
  CHECK(agree(sizeless, exactly));
  OK(PetscOptionsClearValue(nullptr, "-vecload_block_size"));  // left behind by the .info files
}

TEST_CASE_METHOD(BusyVectors, "Duplicates keep the type and block size, start at zero, and share nothing", "[vec]") {
  constexpr PetscInt count = 3;
  Pair<Vec*> many;
  BOTH(VecDuplicateVecs, x, count, &many);
  const VecPair one = duplicate(x);
  for (Vec copy : {static_cast<Vec>(one.graft), many.graft[0], many.graft[count - 1]}) {
    PetscInt block = 0;
    OK(VecGetBlockSize(copy, &block));
    CHECK(block == layout.block);
    CHECK(type_of(copy) == type_of(x.graft));
    OK(VecAXPY(copy, 1, x.graft));
    CHECK(agree(local_values(copy), local_values(x.stock), 8));
  }
  CHECK(agree(local_values(many.graft[1]), Scalars(layout.local()), exactly));
  BOTH(VecDestroyVecs, count, &many);
  check_both();
}

TEST_CASE("The vector type follows the communicator, or is named outright", "[vec]") {
  const Layout layout(40);
  CHECK(type_of(make_vec(layout, VECGRAFT)) == (ranks() == 1 ? VECSEQGRAFT : VECMPIGRAFT));
  CHECK(type_of(make_vec(Layout(40, Split::serial), VECGRAFT)) == VECSEQGRAFT);

  Random random(2);
  const VecPair v = make_vecs(layout, random, VECMPIGRAFT);
  CHECK(type_of(v.graft) == VECMPIGRAFT);
  Pair<PetscScalar> dot;
  BOTH(VecDot, v, v, &dot);
  CHECK(agree(dot, layout.size));

  const ScopedOption chosen("-vec_type", VECGRAFT);
  const OwnedVec standard = make_vec(layout, VECSTANDARD);
  OK(VecSetFromOptions(standard));
  CHECK(contains(type_of(standard), VECGRAFT));
}

TEST_CASE("Vectors of different sizes are refused, and keep their values", "[vec][serial]") {
  Random random(3);
  const VecPair x = make_vecs(Layout(40, Split::serial), random);
  const VecPair y = make_vecs(Layout(41, Split::serial), random);
  move_to_device(x);
  PetscScalar dot = 0;
  CHECK(fails_with(VecAXPY(x.graft, 1, y.graft), PETSC_ERR_ARG_INCOMP));
  CHECK(fails_with(VecCopy(y.graft, x.graft), PETSC_ERR_ARG_INCOMP));
  CHECK(fails_with(VecSwap(x.graft, y.graft), PETSC_ERR_ARG_INCOMP));
  CHECK(fails_with(VecPointwiseMult(x.graft, x.graft, y.graft), PETSC_ERR_ARG_INCOMP));
  CHECK(fails_with(VecDot(x.graft, y.graft, &dot), PETSC_ERR_ARG_INCOMP));
  CHECK(agree(x, exactly));
  CHECK(agree(y, exactly));
}

}  // namespace
}  // namespace test
