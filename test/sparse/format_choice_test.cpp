// The format that is asked for is in force where it applies, and saves what it should.
#include <fstream>

#include "mat_fixtures.hpp"

namespace test {
namespace {

OwnedMat make_serial(const Pattern& pattern, const Values& values, const std::string& forced) {
  return make_mat(pattern, values, MATAIJGRAFT, Split::serial, forced);
}

// The host back end has one format, whatever is asked.
Verdict uses(Mat A, const std::string& feature) {
  const Format format = format_of(A);
  return {(has_device_memory() ? format.has(feature) : format.name == "csr") ? "" : "the format is " + format.name};
}

double csr_bytes(const Pattern& pattern) {
  constexpr double index_bytes = sizeof(PetscInt);
  return static_cast<double>(pattern.nonzeros()) * (scalar_bytes + index_bytes) +
         static_cast<double>(pattern.rows + 1) * index_bytes;
}

TEST_CASE("A forced format is in force on a matrix that suits it", "[format][serial]") {
  Random random(1);
  const Pattern grid = stencil(64, 8, 6);
  const Pattern band = banded(2000, 100, 4, random);
  CHECK(format_of(make_serial(grid, symmetric(few_values(2, 1)), "csr")).name == "csr");
  CHECK(uses(make_serial(band, random_values(1), "sell"), "sell"));
  CHECK(uses(make_serial(band, random_values(1), "narrow"), "narrow"));
  CHECK(uses(make_serial(grid, random_values(1), "diagonal"), "diagonal"));
  CHECK(uses(make_serial(stencil(21, 13, 9), random_values(1), "diagonal"), "diagonal"));
  CHECK(uses(make_serial(grid, symmetric(random_values(1)), "symmetric"), "symmetric"));
  CHECK(uses(make_serial(grid, few_values(100, 1), "dictionary"), "dictionary"));
  CHECK(uses(make_serial(band, few_values(100, 1), "dictionary"), "dictionary"));
  for (PetscInt block = 2; block <= 8; ++block) {
    for (const bool declared : {true, false}) {
      CAPTURE(block, declared);
      CHECK(uses(make_serial(blocked(stencil(32, 4, 1), block, declared), random_values(1), "block"), "block"));
    }
  }
}

// Each column of the matrix, from a product with a unit vector, which has no rounding.
Verdict holds_exactly(const MatPair& A, PetscInt step) {
  Random random(1);
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  PetscInt columns = 0;
  OK(MatGetSize(A.stock, nullptr, &columns));
  for (PetscInt j = 0; j < columns; j += step) {
    fill(x, [j](PetscInt i) { return scalar(i == j ? 1 : 0); });
    BOTH(MatMult, A, x, y);
    if (local_values(y.graft) != local_values(y.stock)) return {"column " + std::to_string(j) + " differs"};
  }
  return {};
}

constexpr bool real_doubles = !complex_scalars && sizeof(PetscReal) == sizeof(double);

TEST_CASE("Blocks off a grid have one column each", "[format][serial][device]") {
  Random random(2);
  for (PetscInt block = 2; block <= 12; ++block) {
    CAPTURE(block);
    Pattern nodes = banded(41, 12, 3, random);
    nodes.add(40, 0);
    nodes.entries[7].clear();
    const Pattern pattern = blocked(nodes, block, true);
    const MatPair plain = make_mats(pattern, random_values(2), Split::serial, "block");
    CHECK(format_of(plain.graft).name == "block");
    CHECK(format_of(plain.graft).bytes_per_nonzero < scalar_bytes + 1.7);
    CHECK(holds_exactly(plain, 5));
    check_device_operations(plain, pattern.longest_line());
    set_values(plain, pattern, random_values(4));
    CHECK(both_ways_agree(plain, pattern.longest_line()));
  }
}

TEST_CASE("Packed entries lose nothing, and give way to values that they cannot hold", "[format][serial][device]") {
  Random random(3);
  // Some slices have too many pages.
  Pattern pattern = banded(12000, 300, 5, random);
  for (PetscInt k = 0; k < 45; ++k) pattern.add(k % 2 == 0 ? 100 : 11999, 260 * k);
  for (PetscInt k = 0; k < 45; ++k) pattern.add(101, 260 * k + 1);
  const auto spread = [](int binades, double scale) {
    return [=, values = random_values(3)](PetscInt i, PetscInt j) {
      return values(i, j) * scalar((i + j) % 11 == 0 ? 0 : std::ldexp(scale, -static_cast<int>((7 * i + j) % binades)));
    };
  };
  const MatPair A = make_mats(pattern, spread(40, 1), Split::serial, "packed");
  CHECK((format_of(A.graft).name == "packed") == real_doubles);
  if (!real_doubles) return;
  CHECK(format_of(A.graft).bytes_per_nonzero < 9.9);
  check_device_operations(A, 64);
  for (const auto& [binades, scale, fits] :
       {std::tuple{40, 1e-200, true}, {1, 1e18, true}, {90, 1.0, false}, {1, 1e30, false}}) {
    CAPTURE(binades, scale);
    set_values(A, pattern, spread(binades, scale));
    CHECK(holds_exactly(A, 260));
    CHECK((format_of(A.graft).name == "packed") == fits);
  }
}

TEST_CASE("A few odd rows do not cost a stencil its shared offsets", "[format][serial]") {
  Pattern grid = stencil(64, 8, 6);
  grid.add(5, 2000);
  grid.add(1500, 7);
  CHECK(uses(make_serial(grid, random_values(2), "diagonal"), "diagonal"));
}

TEST_CASE("The format reaches the diagonal block of a parallel matrix", "[format]") {
  const Pattern grid = stencil(32, 4, 8 * ranks());
  for (const std::string forced : {"csr", "sell", "diagonal"}) {
    CAPTURE(forced);
    CHECK(uses(make_mat(grid, random_values(3), MATMPIAIJGRAFT, Split::even, forced), forced));
  }
}

TEST_CASE("Symmetric storage and the dictionary give way to values that they cannot hold", "[format][serial]") {
  const Pattern grid = stencil(64, 8, 6);
  const Values suitable = symmetric(few_values(50, 4));
  const Values nearly_symmetric = [&](PetscInt i, PetscInt j) {
    return i == 900 && j == 901 ? scalar(7) : suitable(i, j);
  };
  for (const auto& [feature, unsuitable] :
       {std::pair{"symmetric", nearly_symmetric}, std::pair{"dictionary", few_values(257, 4)}}) {
    const std::string forced = feature;
    CAPTURE(forced);
    const OwnedMat A = make_serial(grid, suitable, forced);
    CHECK(uses(A, forced));
    set_values(A, grid, unsuitable);
    CHECK_FALSE(format_of(A).has(forced));
    // Refilling analyses nothing, so the coding comes back only with a new pattern.
    set_values(A, grid, suitable);
    CHECK_FALSE(format_of(A).has(forced));
  }
}

TEST_CASE("Each coding saves bytes", "[format][serial][device]") {
  const auto bytes = [](const Pattern& pattern, const Values& values, const char* forced) {
    return format_of(make_serial(pattern, values, forced)).bytes_per_nonzero;
  };
  Random random(5);
  const Pattern grid = stencil(64, 12, 8);
  const Pattern band = banded(3000, 100, 4, random);
  const Pattern blocks = blocked(banded(500, 100, 3, random), 3, true);
  const Values plain = random_values(5);
  CHECK(bytes(grid, plain, "csr") >= scalar_bytes + 4);
  CHECK(bytes(grid, plain, "diagonal") < scalar_bytes + 3);
  CHECK(bytes(grid, symmetric(plain), "symmetric") < bytes(grid, plain, "diagonal"));
  CHECK(bytes(grid, few_values(2, 5), "dictionary") < bytes(grid, plain, "diagonal"));
  CHECK(bytes(band, plain, "narrow") < bytes(band, plain, "sell"));
  CHECK(bytes(blocks, plain, "block") < bytes(blocks, plain, "sell"));
}

TEST_CASE("By default a matrix that is only multiplied holds at most 1.1 times its CSR bytes", "[format][serial]") {
  Random random(6);
  Pattern heavy_tailed(4000, 4000);
  for (PetscInt i = 0; i < heavy_tailed.rows; ++i) {
    const PetscInt step = 1 + random.below(1500);
    for (PetscInt j = random.below(step); j < heavy_tailed.columns; j += step) heavy_tailed.add(i, j);
  }
  for (const Pattern& pattern : {stencil(21, 20, 19), stencil(15, 14, 13, true), blocked(stencil(9, 9, 9), 3, false),
                                 banded(5000, 300, 6, random), scattered(6000, 6000, 20, random), heavy_tailed}) {
    CAPTURE(pattern.rows);
    const OwnedMat A = make_serial(pattern, random_values(6), "auto");
    OwnedVec x;
    OwnedVec y;
    OK(MatCreateVecs(A, x.out(), y.out()));
    OK(VecShift(x, 1));
    OK(VecShift(y, 1));
    const auto held = static_cast<double>(cost_of([&] { OK(MatMult(A, x, y)); }).device_bytes);
    const Format format = format_of(A);
    CAPTURE(format.name);
    CHECK(held <= 1.1 * csr_bytes(pattern));
    CHECK(format.bytes_per_nonzero * pattern.nonzeros() <= 1.1 * csr_bytes(pattern));
    if (has_device_memory()) CHECK(held >= 0.9 * format.bytes_per_nonzero * pattern.nonzeros());
  }
}

TEST_CASE("MatView's info names the format", "[format]") {
  const OwnedMat A = make_mat(stencil(32, 4, 8 * ranks()), random_values(7), MATAIJGRAFT, Split::even, "diagonal");
  const std::string name = format_of(A).name;
  const std::string text = viewed(PETSC_COMM_WORLD, [&](PetscViewer viewer) {
    OK(PetscViewerPushFormat(viewer, PETSC_VIEWER_ASCII_INFO));
    OK(MatView(A, viewer));
  });
  if (rank() != 0) return;
  CAPTURE(text);
  CHECK(contains(text, name));
  CHECK(contains(text, "bytes"));
}

TEST_CASE("A format that is unknown, or not on this back end, is refused by name", "[format]") {
  std::vector<std::string> refused{"zigzag"};
  if (backend() != "cuda") refused.emplace_back("cusparse");
  if (backend() != "kokkos") refused.emplace_back("kokkos");
  for (const std::string& name : refused) {
    CAPTURE(name);
    const MatPair A = make_mats(stencil(6, 5, 4), random_values(8));
    CHECK(mult_agrees(A));
    {
      const ScopedOption forced("-mat_graft_format", name);
      CHECK(fails_with(MatSetFromOptions(A.graft), name));
    }
    CHECK(both_ways_agree(A));
  }
}

TEST_CASE("An uploaded matrix takes a new format", "[format][serial]") {
  const MatPair A = make_mats(stencil(64, 4, 4), random_values(9), Split::serial);
  for (const std::string name : {"csr", "diagonal", "sell", "csr"}) {
    const ScopedOption forced("-mat_graft_format", name);
    OK(MatSetFromOptions(A.graft));
    CHECK(uses(A.graft, name));
    CHECK(both_ways_agree(A));
  }
}

TEST_CASE("GraftMatGetFormat refuses a matrix that is not AIJ", "[format][serial]") {
  OwnedMat A;
  OK(MatCreateSeqDense(PETSC_COMM_SELF, 3, 3, nullptr, A.out()));
  const char* name = nullptr;
  PetscReal bytes = 0;
  CHECK(fails_with(GraftMatGetFormat(A, &name, &bytes), MATSEQDENSE));
}

}  // namespace
}  // namespace test
