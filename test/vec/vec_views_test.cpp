// Subvectors, components and indexed copies, and the matrices that are built on them.
#include "ksp_fixtures.hpp"

namespace test {
namespace {

Verdict moves_nothing(const std::function<void()>& work) {
  work();
  const GraftCounters cost = cost_of(work);
  if (cost.bytes_to_device + cost.bytes_to_host + cost.host_fallbacks == 0) return {};
  return {std::to_string(cost.bytes_to_device) + " bytes went up and " + std::to_string(cost.bytes_to_host) + " down"};
}

struct Whole {
  // About a third of the rank's own entries, in no order.
  [[nodiscard]] Indices shuffled() const {
    Random mine = random.keyed(rank(), 1);
    Indices indices;
    for (PetscInt i = layout.begin; i < layout.end; ++i) {
      if (mine.below(3) == 0)
        indices.insert(indices.begin() + mine.below(static_cast<PetscInt>(indices.size()) + 1), i);
    }
    return indices;
  }

  [[nodiscard]] OwnedIS stride(PetscInt step) const {
    OwnedIS is;
    OK(ISCreateStride(layout.comm, layout.local() / 4, layout.begin + 1, step, is.out()));
    return is;
  }

  void negate_part(IS is) const {
    Pair<Vec> sub;
    BOTH(VecGetSubVector, x, is, &sub);
    BOTH(VecScale, sub, scalar(-0.5));
    BOTH(VecRestoreSubVector, x, is, &sub);
  }

  Layout layout{720, Split::uneven, 4};
  Random random{1};
  VecPair x = make_vecs(layout, random);
};

TEST_CASE_METHOD(Whole, "A subvector of the rank's own entries stays on the device", "[vec][views]") {
  for (const OwnedIS& is : {stride(1), stride(3), make_is(layout.comm, shuffled()), make_is(layout.comm, {})}) {
    CHECK(moves_nothing([&] { negate_part(is); }));
    CHECK(agree(x));
  }
}

TEST_CASE_METHOD(Whole, "A subvector may hold other ranks' entries", "[vec][views]") {
  Indices mirrored = shuffled();
  for (PetscInt& index : mirrored) index = layout.size - 1 - index;
  move_to_device(x);
  negate_part(make_is(layout.comm, mirrored));
  CHECK(agree(x));
}

TEST_CASE_METHOD(Whole, "A contiguous subvector and a local vector are views", "[vec][views]") {
  move_to_device(x);
  const OwnedIS is = stride(1);
  OwnedVec local;
  OK(VecCreateLocalVector(x.graft, local.out()));
  const GraftCounters cost = cost_of([&] {
    Vec sub = nullptr;
    OK(VecGetSubVector(x.graft, is, &sub));
    OK(VecRestoreSubVector(x.graft, is, &sub));
    OK(VecGetLocalVector(x.graft, local));
    OK(VecRestoreLocalVector(x.graft, local));
  });
  CHECK(cost.kernel_launches == 0);
  CHECK(cost.peak_device_bytes == 0);
  CHECK(cost.bytes_to_device + cost.bytes_to_host == 0);
}

TEST_CASE_METHOD(Whole, "Components move between vectors on the device", "[vec][views]") {
  const VecPair one = make_vecs(Layout(layout.size / 4), random);
  const VecPair three = make_vecs(Layout(layout.size / 4 * 3, Split::uneven, 3), random);
  Pair<std::vector<Vec>> parts = handles({&three, &one});
  const Indices chosen{3, 0, 2};
  for (const InsertMode mode : {INSERT_VALUES, ADD_VALUES}) {
    const Verdict stayed = moves_nothing([&] {
      BOTH(VecStrideGather, x, 2, one, mode);
      BOTH(VecStrideScatter, one, 1, x, mode);
      BOTH(VecStrideSubSetGather, x, 3, chosen.data(), nullptr, three, mode);
      BOTH(VecStrideScatterAll, &parts, x, mode);
      BOTH(VecStrideSubSetScatter, three, 3, nullptr, chosen.data(), x, mode);
      BOTH(VecStrideGatherAll, x, &parts, mode);
    });
    if (has_redirects()) CHECK(stayed);
    for (const VecPair* v : {&one, &three, static_cast<const VecPair*>(&x)}) CHECK(agree(*v, 1000));
  }
}

TEST_CASE_METHOD(Whole, "VecISCopy runs on the device, both ways", "[vec][views]") {
  const OwnedIS is = make_is(layout.comm, shuffled());
  VecPair part;
  Pair<Vec> sub;
  BOTH(VecGetSubVector, x, is, &sub);
  BOTH(VecDuplicate, sub, &part);
  BOTH(VecRestoreSubVector, x, is, &sub);
  const Verdict stayed = moves_nothing([&] {
    BOTH(VecISCopy, x, is, SCATTER_REVERSE, part);
    BOTH(VecScale, part, scalar(-0.5));
    BOTH(VecISCopy, x, is, SCATTER_FORWARD, part);
  });
  if (has_redirects()) CHECK(stayed);
  CHECK(agree(x));
  CHECK(agree(part));
}

// Each rank has its own copy, so there is no halo to allow for.
struct Blocks {
  void check_products(const MatPair& A, PetscInt size) {
    const Layout layout(size, Split::serial);
    const VecPair x = make_vecs(layout, random);
    const VecPair y = make_vecs(layout, random);
    const VecPair z = make_vecs(layout, random);
    CHECK(moves_nothing([&] {
      BOTH(MatMult, A, x, y);
      BOTH(MatMultAdd, A, y, x, z);
      BOTH(MatMultTranspose, A, z, y);
    }));
    CHECK(agree(y, 1000));
    CHECK(agree(z, 1000));
  }

  Random random{2};
  Pattern pattern = stencil(4, 3, 3);
  MatPair first = make_mats(pattern, random_values(1), Split::serial);
  MatPair second = make_mats(pattern, random_values(2), Split::serial);
};

TEST_CASE_METHOD(Blocks, "A nest of Graft matrices multiplies on the device", "[mat][views][serial]") {
  for (const PetscInt step : {1, 2}) {
    std::array<OwnedIS, 2> fields;
    for (const PetscInt f : {0, 1}) {
      OK(ISCreateStride(PETSC_COMM_SELF, pattern.rows, step == 1 ? f * pattern.rows : f, step, fields[f].out()));
    }
    const std::array<IS, 2> sets{fields[0], fields[1]};
    Pair<std::vector<Mat>> blocks{{first.stock, second.stock, nullptr, first.stock},
                                  {first.graft, second.graft, nullptr, first.graft}};
    MatPair nest;
    BOTH(MatCreateNest, PETSC_COMM_SELF, 2, sets.data(), 2, sets.data(), &blocks, &nest);
    check_products(nest, 2 * pattern.rows);
  }
}

template <PetscErrorCode (*multiply)(Mat, Vec, Vec)>
PetscErrorCode through_shell(Mat shell, Vec x, Vec y) {
  Mat inner = nullptr;
  const PetscErrorCode code = MatShellGetContext(shell, &inner);
  return code != 0 ? code : multiply(inner, x, y);
}

TEST_CASE_METHOD(Blocks, "A scaled and shifted shell multiplies on the device", "[mat][views][serial]") {
  MatPair shell;
  const PetscInt n = pattern.rows;
  const Pair<void*> inner{static_cast<Mat>(first.stock), static_cast<Mat>(first.graft)};
  BOTH(MatCreateShell, PETSC_COMM_SELF, n, n, n, n, inner, &shell);
  OK(MatShellSetVecType(shell.graft, VECGRAFT));
  BOTH(MatShellSetOperation, shell, MATOP_MULT, reinterpret_cast<void (*)()>(through_shell<MatMult>));
  BOTH(MatShellSetOperation, shell, MATOP_MULT_TRANSPOSE,
       reinterpret_cast<void (*)()>(through_shell<MatMultTranspose>));
  BOTH(MatShift, shell, scalar(0.5));
  BOTH(MatDiagonalScale, shell, left_vecs(shell, random), right_vecs(shell, random));
  check_products(shell, n);
}

}  // namespace
}  // namespace test
