// What crosses between host and device, and what the device holds.
#include "mat_fixtures.hpp"

namespace test {
namespace {

// Room for coefficients, results and descriptors.
constexpr PetscInt64 small_change = 512;

// Whether `moved` is about `expected`; on the host back end nothing may move.
Verdict moves(PetscInt64 moved, PetscInt64 expected) {
  const bool right = has_device_memory() ? expected <= moved && moved <= expected + small_change : moved == 0;
  return {right ? "" : std::to_string(moved) + " bytes moved, for " + std::to_string(expected)};
}

struct Product {
  void multiply() const { OK(MatMult(A.graft, x.graft, y.graft)); }

  Random random{1};
  Pattern pattern = stencil(16, 16, 12);
  MatPair A = make_mats(pattern, random_values(1), Split::serial);
  VecPair x = right_vecs(A, random);
  VecPair y = left_vecs(A, random);
  PetscInt64 vector_bytes = pattern.rows * scalar_bytes;
  PetscInt64 value_bytes = pattern.nonzeros() * scalar_bytes;
};

TEST_CASE_METHOD(Product, "A vector crosses only when the other side needs it", "[traffic][serial]") {
  GraftCounters cost = cost_of([&] {
    OK(VecCopy(x.graft, y.graft));
    OK(VecScale(y.graft, 2));
  });
  CHECK(moves(cost.bytes_to_device, vector_bytes));
  CHECK(cost.bytes_to_host == 0);

  cost = cost_of([&] {
    local_values(y.graft);
    local_values(y.graft);
    OK(VecAXPY(x.graft, 1, y.graft));
  });
  CHECK(moves(cost.bytes_to_host, vector_bytes));
  CHECK(cost.bytes_to_device <= vector_bytes + small_change);

  cost = cost_of([&] {
    OK(VecAXPY(x.graft, 1, y.graft));
    fill(x.graft, [](PetscInt) { return scalar(1); });
    OK(VecSet(x.graft, 2));
    const VecPair fresh = duplicate(x);
    OK(VecAXPY(fresh.graft, 1, x.graft));
  });
  CHECK(moves(cost.bytes_to_device + cost.bytes_to_host, 0));
}

TEST_CASE_METHOD(Product, "A second product uploads nothing", "[traffic][serial]") {
  const GraftCounters first = cost_of([&] { multiply(); });
  CHECK((first.bytes_to_device >= value_bytes) == has_device_memory());
  const VecPair z = duplicate(y);
  const auto use_every_way = [&] {
    multiply();
    OK(MatMultAdd(A.graft, x.graft, y.graft, z.graft));
    OK(MatResidual(A.graft, y.graft, x.graft, z.graft));
    OK(MatMultTranspose(A.graft, y.graft, z.graft));
    OK(MatMultHermitianTransposeAdd(A.graft, y.graft, x.graft, z.graft));
    OK(MatGetDiagonal(A.graft, z.graft));
  };
  CHECK(cost_of([&] { multiply(); }).bytes_to_device == 0);
  use_every_way();
  const GraftCounters again = cost_of(use_every_way);
  CHECK(again.bytes_to_device == 0);
  CHECK(again.bytes_to_host == 0);
  CHECK(again.host_fallbacks == 0);
  CHECK(again.device_bytes == 0);
}

TEST_CASE_METHOD(Product, "A change of values uploads the values alone", "[traffic][serial]") {
  for (const std::string& forced : formats()) {
    CAPTURE(forced);
    A.graft = make_mat(pattern, symmetric(random_values(1)), MATAIJGRAFT, Split::serial, forced);
    multiply();
    const GraftCounters cost = cost_of([&] {
      set_values(A.graft, pattern, symmetric(random_values(2)));
      multiply();
    });
    CHECK(cost.bytes_to_device <= (has_device_memory() ? value_bytes + small_change : 0));
    CHECK((cost.bytes_to_device > 0) == has_device_memory());
    CHECK(moves(cost.bytes_to_host, 0));
  }
}

TEST_CASE_METHOD(Product, "Reading a matrix on the host costs no upload", "[traffic][serial]") {
  multiply();
  const GraftCounters cost = cost_of([&] {
    PetscReal norm = 0;
    const PetscScalar* values = nullptr;
    OK(MatNorm(A.graft, NORM_FROBENIUS, &norm));
    OK(MatSeqAIJGetArrayRead(A.graft, &values));
    OK(MatSeqAIJRestoreArrayRead(A.graft, &values));
    multiply();
  });
  CHECK(cost.bytes_to_device == 0);
}

TEST_CASE_METHOD(Product, "A host fallback is counted when it fetches device data", "[traffic][serial]") {
  OK(MatShift(A.graft, 8));
  const auto relax = [&] { OK(MatSOR(A.graft, y.graft, 1, SOR_APPLY_UPPER, 0, 1, 1, x.graft)); };
  CHECK(cost_of(relax).host_fallbacks == 0);
  multiply();
  const GraftCounters cost = cost_of(relax);
  CHECK((cost.host_fallbacks > 0) == has_device_memory());
  CHECK(moves(cost.bytes_to_host, vector_bytes));
}

TEST_CASE("Device memory is given back", "[traffic]") {
  const auto use_and_destroy = [] {
    const MatPair A = make_mats(stencil(12, 11, 10), random_values(3));
    const PetscInt64 before = counters().device_bytes;
    CHECK(both_ways_agree(A));
    const GraftCounters now = counters();
    if (has_device_memory()) CHECK(now.device_bytes > before);
    CHECK(now.peak_device_bytes >= now.device_bytes);
  };
  use_and_destroy();  // Scratch space may stay.
  CHECK(cost_of(use_and_destroy).device_bytes == 0);
}

// Deferred work may report its failure at the next wait.
PetscErrorCode finished(PetscErrorCode code) { return code != 0 ? code : GraftSynchronize(); }

TEST_CASE("Exhausted device memory is reported with the bytes asked for, and vectors survive",
          "[traffic][serial][device]") {
  constexpr PetscInt n = 65536;  // a round size, so that no allocator pads the request
  Random random(4);
  const VecPair resident = make_vecs(Layout(n, Split::serial), random);
  const VecPair newcomer = make_vecs(Layout(n, Split::serial), random);
  move_to_device(resident);
  {
    const ScopedSetting limit = scoped_memory_limit(counters().device_bytes + 1000);
    const std::string asked = std::to_string(n * scalar_bytes);
    CHECK(fails_with(finished(VecScale(newcomer.graft, 2)), PETSC_ERR_MEM, asked));
    CHECK(fails_with(finished(VecSwap(resident.graft, newcomer.graft)), PETSC_ERR_MEM, asked));
    CHECK(fails_with(finished(VecPointwiseMult(resident.graft, resident.graft, newcomer.graft)), PETSC_ERR_MEM, asked));
    CHECK(fails_with(finished(VecPointwiseMult(newcomer.graft, resident.graft, resident.graft)), PETSC_ERR_MEM, asked));
    CHECK(agree(resident, exactly));
    CHECK(agree(newcomer, exactly));
  }
  Pair<PetscScalar> dot;
  BOTH(VecDot, resident, newcomer, &dot);
  CHECK(agree(dot, n));
}

TEST_CASE_METHOD(Product, "A matrix survives running out of device memory at any stage", "[traffic][serial][device]") {
  int failures = 0;
  for (PetscInt64 room = 1000; room < 4 * value_bytes; room += value_bytes / 3) {
    CAPTURE(room);
    A.graft = make_mat(pattern, random_values(1), MATAIJGRAFT, Split::serial);
    const VecPair input = right_vecs(A, random);  // PETSc leaves it locked when the product fails.
    randomize(y, random);
    move_to_device(input);
    move_to_device(y);
    {
      const ScopedSetting limit = scoped_memory_limit(counters().device_bytes + room);
      const PetscErrorCode code = finished(MatMult(A.graft, input.graft, y.graft));
      if (code == 0) {
        OK(MatMult(A.stock, input.stock, y.stock));
      } else {
        CHECK(fails_with(code, PETSC_ERR_MEM, "bytes"));
        ++failures;
      }
    }
    CHECK(agree(input, exactly));
    CHECK(agree(y, short_rows));
    CHECK(mult_agrees(A));
  }
  CHECK(failures > 0);
}

}  // namespace
}  // namespace test
