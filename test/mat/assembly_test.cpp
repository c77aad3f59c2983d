// Random programs of MatSetValues and its like, with and without -graft_assembly, which must agree bit for bit.
#include <petsc/private/petscimpl.h>

#include <cstring>
#include <thread>

#include "mat_fixtures.hpp"

namespace test {
namespace {

constexpr PetscInt kNodes = 40;

// The rank's rows, with the bits of their values.
std::pair<Indices, std::string> contents_of(Mat A) {
  std::pair<Indices, std::string> all;
  PetscInt first = 0;
  PetscInt end = 0;
  OK(MatGetOwnershipRange(A, &first, &end));
  for (PetscInt row = first; row < end; ++row) {
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* values = nullptr;
    OK(MatGetRow(A, row, &count, &columns, &values));
    all.first.insert(all.first.end(), columns, columns + count);
    all.first.push_back(-1);
    all.second.append(reinterpret_cast<const char*>(values), count * sizeof(PetscScalar));
    OK(MatRestoreRow(A, row, &count, &columns, &values));
  }
  return all;
}

// The option counts when a matrix is made.
void with_assembly(bool is_on, const std::function<void()>& make) {
  {
    const ScopedOption assembly("-graft_assembly", is_on ? "1" : "0");
    OK(GraftRegister());
    make();
  }
  OK(GraftRegister());
}

MatPair make_pair(MatType type, PetscInt block, PetscInt nodes) {
  MatPair A;
  for (const bool graft : {false, true}) {
    OwnedMat& one = graft ? A.graft : A.stock;
    with_assembly(graft, [&] {
      OK(MatCreate(PETSC_COMM_WORLD, one.out()));
      OK(MatSetSizes(one, PETSC_DECIDE, PETSC_DECIDE, nodes * block, nodes * block));
      OK(MatSetBlockSize(one, block));
      OK(MatSetType(one, graft || std::strcmp(type, MATAIJGRAFT) != 0 ? type : MATAIJ));
      OK(MatSetUp(one));
    });
  }
  BOTH(MatSetOption, A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE);
  return A;
}

// Each rank has its own elements, which reach into the rows of others.
class Program {
 public:
  Program(MatType type, PetscInt block, std::uint64_t seed)
      : A(make_pair(type, block, kNodes)),
        block_(block),
        is_aij_(!contains(type, "baij")),
        shared_(seed),
        own_(seed * 100 + rank()) {
    elements_.resize(12);
    for (Indices& element : elements_) element = some_nodes();
    fill(ADD_VALUES, 0);
  }

  void step() {
    switch (shared_.below(10)) {
      case 0:
        turn();
        break;
      case 1:
        if (is_aij_) BOTH(MatSetOption, A, MAT_IGNORE_ZERO_ENTRIES, some_flag());
        break;
      case 2:
        BOTH(MatZeroEntries, A);
        break;
      // This turns zeros negative.
      case 3:
        BOTH(MatScale, A, -1);
        break;
      case 4: {
        const PetscInt row = shared_.below(kNodes * block_);
        BOTH(MatZeroRows, A, 1, &row, 2, nullptr, nullptr);
        break;
      }
      case 5:
        if (ranks() == 1) BOTH(MatSetOption, A, MAT_NEW_NONZERO_LOCATIONS, some_flag());
        break;
      case 6:
        BOTH(MatShift, A, 1);
        break;
      default:
        break;
    }
    fill(shared_.below(3) == 0 ? INSERT_VALUES : ADD_VALUES, shared_.below(3) == 0 ? 2 : 0);
  }

  MatPair A;

 private:
  PetscBool some_flag() { return shared_.below(2) == 0 ? PETSC_TRUE : PETSC_FALSE; }

  // PETSc itself sets wrong values by columns in the off-diagonal block of BAIJ.
  void turn() {
    if (is_aij_ || ranks() == 1) BOTH(MatSetOption, A, MAT_ROW_ORIENTED, some_flag());
  }

  // Some are negative, and some come twice.
  Indices some_nodes() {
    Indices nodes(1 + own_.below(7));
    const PetscInt near = own_.below(kNodes);
    for (PetscInt& node : nodes) node = own_.below(8) == 0 ? -1 : (near + own_.below(9)) % kNodes;
    return nodes;
  }

  // Gives some of the nodes' unknowns, in any order.
  Indices unknowns_of(const Indices& nodes) {
    Indices unknowns;
    for (const PetscInt node : nodes) {
      for (PetscInt u = 0; u < block_; ++u) unknowns.push_back(node < 0 ? -1 : node * block_ + u);
    }
    std::rotate(unknowns.begin(), unknowns.begin() + own_.below(static_cast<PetscInt>(unknowns.size())),
                unknowns.end());
    return unknowns;
  }

  void set(Indices rows, Indices columns, InsertMode mode, bool is_whole) {
    // Graft leaves so wide a call to PETSc. PETSc's stash would keep the negative columns.
    if (ranks() == 1 && own_.below(16) == 0) columns.resize(1100, -1);
    // The order in which the values of several other ranks arrive is not fixed.
    const PetscInt* ranges = nullptr;
    OK(MatGetOwnershipRanges(A.stock, &ranges));
    const int next = (rank() + 1) % ranks();
    for (PetscInt& row : rows) {
      const auto has = [&](int owner) { return row * block_ >= ranges[owner] && row * block_ < ranges[owner + 1]; };
      if (!has(rank()) && !has(next)) row = -1;
    }
    if (!is_whole) rows.resize(1 + own_.below(static_cast<PetscInt>(rows.size())));
    Scalars values(rows.size() * columns.size() * block_ * block_);
    for (PetscScalar& value : values) value = own_.below(4) == 0 ? 0 : own_.value();
    const bool is_blocked = own_.below(2) == 0;
    const Indices down = is_blocked ? rows : unknowns_of(rows);
    const Indices across = is_blocked ? columns : unknowns_of(columns);
    BOTH(is_blocked ? MatSetValuesBlocked : MatSetValues, A, static_cast<PetscInt>(down.size()), down.data(),
         static_cast<PetscInt>(across.size()), across.data(), values.data(), mode);
  }

  // So many elements are new.
  void fill(InsertMode mode, int strangers) {
    const bool is_first = !std::exchange(is_filled_, true);
    for (const Indices& element : elements_) {
      set(element, element, mode, is_first);
      if (own_.below(6) < strangers) set(some_nodes(), some_nodes(), mode, false);
      if (shared_.below(20) > 0) continue;
      BOTH(MatAssemblyBegin, A, MAT_FLUSH_ASSEMBLY);
      BOTH(MatAssemblyEnd, A, MAT_FLUSH_ASSEMBLY);
      turn();
    }
    PetscInt first = 0;
    PetscInt end = 0;
    OK(MatGetOwnershipRange(A.stock, &first, &end));
    for (PetscInt row = first; row < end && is_first; ++row) BOTH(MatSetValue, A, row, row, 1, mode);
    assemble(A);
  }

  PetscInt block_;
  bool is_aij_, is_filled_ = false;
  Random shared_, own_;
  std::vector<Indices> elements_;
};

TEST_CASE("Random programs of insertions give stock's bits", "[assembly]") {
  std::uint64_t seed = 0;
  for (const char* type : {MATAIJ, MATBAIJ, MATAIJGRAFT, MATMPIAIJ, MATMPIBAIJ}) {
    for (const PetscInt block : thinned<PetscInt>({3, 1, 2, 7, 4, 5, 6})) {
      CAPTURE(type, block);
      Program program(type, block, ++seed);
      for (int step = 0; step < 25; ++step) {
        program.step();
        CAPTURE(step);
        const bool agree = contents_of(program.A.graft) == contents_of(program.A.stock);
        CHECK(agree);
        if (anywhere(!agree)) break;
      }
    }
  }
}

TEST_CASE("Stencils of any dimension give stock's bits, also with points beyond the grid", "[assembly]") {
  Random random(5);
  for (const PetscInt shape : {0, 1, 2, 3, 4, 5}) {
    const PetscInt dimensions = 1 + shape / 2;
    const PetscInt components = 1 + shape % 2 * 2;
    CAPTURE(dimensions, components);
    OwnedDM grid;
    OK(DMDACreate(PETSC_COMM_WORLD, grid.out()));
    OK(DMSetDimension(grid, dimensions));
    OK(DMDASetSizes(grid, 9, dimensions > 1 ? 7 : 1, dimensions > 2 ? 6 : 1));
    OK(DMDASetDof(grid, components));
    OK(DMDASetStencilWidth(grid, 1));
    OK(DMSetUp(grid));
    MatPair A;
    with_assembly(false, [&] { OK(DMCreateMatrix(grid, A.stock.out())); });
    with_assembly(true, [&] { OK(DMCreateMatrix(grid, A.graft.out())); });
    DMDALocalInfo own;
    OK(DMDAGetLocalInfo(grid, &own));
    for (int call = 0; call < 200; ++call) {
      const MatStencil row{own.zs + random.below(own.zm), own.ys + random.below(own.ym), own.xs + random.below(own.xm),
                           random.below(components)};
      std::array<MatStencil, 4> columns{};
      std::array<PetscScalar, 4> values{};
      for (std::size_t c = 0; c < columns.size(); ++c) {
        columns[c] = {row.k - random.below(2), row.j - random.below(2), row.i - random.below(2),
                      random.below(components)};
        values[c] = random.value();
      }
      BOTH(MatSetValuesStencil, A, 1, &row, 4, columns.data(), values.data(), ADD_VALUES);
    }
    assemble(A);
    CHECK(contents_of(A.graft) == contents_of(A.stock));
  }
}

// Gives a tridiagonal matrix of 6 nodes a rank.
MatPair make_chain(MatType type, PetscInt block, PetscInt nodes = 6) {
  MatPair A = make_pair(type, block, nodes * ranks());
  const Scalars ones(3 * block * block, 1);
  for (PetscInt node = nodes * rank(); node < nodes * (rank() + 1); ++node) {
    const Indices columns{node - 1, node, node + 1 < nodes * ranks() ? node + 1 : -1};
    BOTH(MatSetValuesBlocked, A, 1, &node, 3, columns.data(), ones.data(), INSERT_VALUES);
  }
  assemble(A);
  return A;
}

TEST_CASE("An insertion that fails has stock's error, and has set what stock's had", "[assembly]") {
  for (const char* type : {MATAIJ, MATBAIJ}) {
    const MatPair A = make_chain(type, 2);
    BOTH(MatSetOption, A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_TRUE);
    BOTH(MatSetOption, A, MAT_NO_OFF_PROC_ENTRIES, PETSC_TRUE);
    const PetscInt own = 12 * rank();
    const PetscInt foreign = ranks() > 1 ? (own + 12) % (12 * ranks()) : own + 11;
    const Scalars values{1, 2, 3, 4, 5, 6};
    for (const Indices& rows : {Indices{own, own + 10, own + 1}, Indices{own, foreign, own + 1}}) {
      const Indices columns{own + 1, own + 2};
      const PetscErrorCode expected =
          MatSetValues(A.stock, 3, rows.data(), 2, columns.data(), values.data(), ADD_VALUES);
      const std::string message = take_error_text();
      CHECK(fails_with(MatSetValues(A.graft, 3, rows.data(), 2, columns.data(), values.data(), ADD_VALUES), expected,
                       message.substr(0, message.find('\n'))));
      assemble(A);
      CHECK(contents_of(A.graft) == contents_of(A.stock));
    }
  }
}

// A debugging PETSc keeps one stack of calls for all threads.
#ifndef PETSC_USE_DEBUG
TEST_CASE("Threads may set different rows at once", "[assembly][serial]") {
  constexpr PetscInt kRows = 4000;
  const MatPair A = make_chain(MATAIJ, 1, kRows);
  const auto fill = [&](Mat matrix, PetscInt first, PetscInt step) {
    for (PetscInt row = first + 1; row < kRows - 1; row += step) {
      const std::array<PetscInt, 3> columns{row + 1, row - 1, row};
      const std::array<PetscScalar, 3> values{PetscReal(row), 2, 3};
      (void)MatSetValues(matrix, 1, &row, 3, columns.data(), values.data(), ADD_VALUES);
    }
  };
  for (int round = 0; round < 20; ++round) {
    fill(A.stock, 0, 1);
    std::vector<std::thread> threads(4);
    for (PetscInt t = 0; t < 4; ++t) threads[t] = std::thread(fill, static_cast<Mat>(A.graft), t, 4);
    for (std::thread& thread : threads) thread.join();
    assemble(A);
  }
  CHECK(contents_of(A.graft) == contents_of(A.stock));
}
#endif

// PETSc's insertion raises the state in each call, and so shows who has worked.
TEST_CASE("A DMDA's matrix takes the quick way, and logs stock's flops", "[assembly][serial]") {
  Pair<PetscLogDouble> flops;
  Pair<PetscObjectState> raised;
  for (const bool graft : {false, true}) {
    OwnedDM grid;
    OwnedMat A;
    OK(DMDACreate1d(PETSC_COMM_SELF, DM_BOUNDARY_NONE, 30, 1, 1, nullptr, grid.out()));
    OK(DMSetUp(grid));
    with_assembly(graft, [&] { OK(DMCreateMatrix(grid, A.out())); });
    const auto measure = [&](PetscInt first, PetscInt end) {
      const PetscScalar one = 1;
      for (MatStencil at{0, 0, first, 0}; at.i < end; ++at.i)
        OK(MatSetValuesStencil(A, 1, &at, 1, &at, &one, ADD_VALUES));
      std::pair<PetscLogDouble, PetscObjectState> found;
      OK(PetscGetFlops(&found.first));
      found.second = A.object()->state;
      return found;
    };
    const auto before = measure(0, 1);
    const auto after = measure(1, 30);
    (graft ? flops.graft : flops.stock) = after.first - before.first;
    (graft ? raised.graft : raised.stock) = after.second - before.second;
  }
  CHECK(flops.graft == flops.stock);
  CHECK(raised.stock > 0);
  CHECK(raised.graft == 0);
}

}  // namespace
}  // namespace test
