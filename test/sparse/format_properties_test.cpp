// Every format, forced in turn, gives stock's results, whether or not it suits the matrix.
#include "mat_fixtures.hpp"

namespace test {
namespace {

// Runs `check` on the matrix in each format. Several ranks take turns at the formats instead.
void in_each_format(const Pattern& pattern, const Values& values, const std::function<void(const MatPair&)>& check) {
  static std::size_t turn = 0;
  std::vector<std::string> names = formats();
  if (ranks() > 1) names = {names[turn++ % names.size()]};
  for (const std::string& forced : names) {
    const MatPair A = make_mats(pattern, values, Split::uneven, forced);
    const std::string in_force = format_of(A.graft).name;
    CAPTURE(forced, in_force, pattern.rows, pattern.columns, pattern.block);
    check(A);
  }
}

// Values that every coding can take, so that none falls back needlessly.
Values compact_values() { return symmetric(few_values(200, 1)); }

void check_formats(const Pattern& pattern, const Values& values = compact_values()) {
  const PetscInt terms = std::max(pattern.longest_line(), short_rows);
  in_each_format(pattern, values, [terms](const MatPair& A) { check_device_operations(A, terms); });
}

Pattern with_odd_rows(Pattern pattern, bool mirrored) {
  Random random(1);
  for (const PetscInt row : Indices{0, 40, 41, pattern.rows / 2, pattern.rows - 1}) {
    const PetscInt column = random.below(pattern.columns);
    pattern.add(row, column);
    if (mirrored) pattern.add(column, row);
  }
  if (!mirrored) {
    pattern.entries[70].clear();
    pattern.entries[100] = {100};
  }
  return pattern;
}

// An arrow: one full row, and with `mirrored` its column too.
Pattern with_huge_row(Pattern pattern, PetscInt row, bool mirrored) {
  for (PetscInt j = 0; j < pattern.columns; ++j) {
    pattern.add(row, j);
    if (mirrored) pattern.add(j, row);
  }
  return pattern;
}

TEST_CASE("Formats take sizes around the slice and the sorting window", "[format]") {
  Random random(1);
  for (const PetscInt n : thinned<PetscInt>({33, 0, 1, 31, 32, 64, 255, 256, 257, 513})) {
    check_formats(banded(n, 40, 3, random));
    check_formats(scattered(n, n, 12, random), random_values(1));
  }
}

TEST_CASE("Formats take empty rows, slices and matrices", "[format]") {
  Random random(2);
  check_formats(Pattern(70, 70));
  Pattern pattern = scattered(700, 700, 2, random);
  for (PetscInt i = 0; i < pattern.rows; ++i) {
    if (i < 40 || (250 <= i && i < 520) || i > 660) pattern.entries[i].clear();
  }
  check_formats(pattern);
}

TEST_CASE("Formats take rectangular matrices", "[format]") {
  Random random(3);
  check_formats(scattered(0, 40, 3, random));
  check_formats(scattered(40, 0, 3, random));
  check_formats(scattered(1, 300, 100, random));
  check_formats(scattered(300, 3, 3, random));
  check_formats(scattered(70, 333, 9, random));
  check_formats(blocked(scattered(50, 21, 4, random), 3, true));

  // Shared offsets that run off the matrix's edge, and a symmetric square with rows to spare.
  Pattern wide = stencil(32, 3, 3);
  wide.rows = 200;
  wide.entries.resize(wide.rows);
  check_formats(wide);
  Pattern tall = stencil(32, 3, 2);
  tall.rows = 250;
  tall.entries.resize(tall.rows);
  check_formats(tall);
}

TEST_CASE("Formats take huge rows", "[format]") {
  Random random(4);
  check_formats(with_huge_row(stencil(3000, 1, 1), 1234, true));
  check_formats(with_huge_row(with_huge_row(scattered(70, 9000, 4, random), 0, false), 69, false), random_values(4));

  Pattern heavy_tailed(300, 2000);
  for (PetscInt i = 0; i < heavy_tailed.rows; ++i) {
    for (PetscInt j = i % 7; j < heavy_tailed.columns; j += 1 + i * 37 % 300) heavy_tailed.add(i, j);
  }
  check_formats(heavy_tailed);
}

TEST_CASE("Formats take grid stencils", "[format]") {
  for (const bool box : {false, true}) {
    for (const Pattern& grid : {stencil(32, 4, 4, box), stencil(13, 7, 5, box), stencil(65, 9, 1, box)}) {
      check_formats(grid);
      check_formats(grid, random_values(5));
    }
  }
  check_formats(stencil(64, 5, 3), symmetric(random_values(5)));
}

TEST_CASE("Formats take stencils with a few odd rows", "[format]") {
  for (const bool mirrored : {false, true}) {
    check_formats(with_odd_rows(stencil(32, 5, 4), mirrored));
    check_formats(with_odd_rows(stencil(21, 6, 5), mirrored), symmetric(random_values(6)));
  }
}

TEST_CASE("Formats take blocks of 2 to 9, declared or not", "[format]") {
  Random random(7);
  for (PetscInt block = 2; block <= 9; ++block) {
    CAPTURE(block);
    const bool declared = block % 2 == 0;
    check_formats(blocked(stencil(35, 2, 1), block, declared));
    check_formats(blocked(scattered(37, 37, 4, random), block, !declared), random_values(7));
  }
}

Pattern incomplete_blocks() {
  Pattern pattern = blocked(stencil(33, 3, 1), 3, true);
  for (PetscInt i = 1; i < pattern.rows; i += 17) pattern.entries[i].pop_back();
  return pattern;
}

TEST_CASE("Formats take a declared block size that the pattern does not honour", "[format]") {
  check_formats(incomplete_blocks());
  Pattern points = stencil(16, 6, 3);
  points.block = 4;
  check_formats(points);
}

TEST_CASE("Formats take columns that 16 bits cannot span", "[format][serial]") {
  constexpr PetscInt width = 70000;
  Random random(8);
  Pattern pattern(224, width);
  for (PetscInt i = 0; i < pattern.rows; ++i) {
    // Each slice spans its own distance, on either side of the signed and unsigned limits.
    const PetscInt span = Indices{100, 32767, 32768, 65534, 65535, 65536, width - 40}[i / 32];
    pattern.add(i, i % 32 == 0 ? 0 : random.below(span));
    pattern.add(i, random.below(span));
    pattern.add(i, span);
  }
  VecPair x = make_vecs(Layout(width), random);
  in_each_format(pattern, random_values(8), [&](const MatPair& A) {
    const VecPair y = left_vecs(A, random);
    BOTH(MatMult, A, x, y);
    CHECK(agree(y, short_rows));
  });
}

void check_bad_entries_stay_put(const MatPair& A) {
  Random random(9);
  const VecPair x = right_vecs(A, random);
  const VecPair y = left_vecs(A, random);
  PetscInt n = 0;
  OK(VecGetSize(x.stock, &n));
  // Padding tends to point at the first or last column, or at the row's own.
  for (const Indices& places : {Indices{0, n - 1}, Indices{31, 32, 70, n / 2}}) {
    for (const PetscReal bad : {not_a_number, infinity}) {
      CAPTURE(places, bad);
      randomize(x, random);
      for (const PetscInt place : places) set_entry(x, place, bad);
      for (const auto multiply : {MatMult, MatMultTranspose}) {
        BOTH(multiply, A, x, y);
        CHECK(agree(y, 300));
      }
    }
  }
}

TEST_CASE("NaN and Inf in x reach just the rows that refer to them", "[format]") {
  Random random(9);
  for (const Pattern& pattern :
       {stencil(32, 3, 3), stencil(11, 5, 4, true), with_odd_rows(stencil(32, 3, 3), false), banded(300, 50, 2, random),
        scattered(300, 300, 9, random), incomplete_blocks(), blocked(stencil(34, 2, 1), 2, false)}) {
    in_each_format(pattern, compact_values(), check_bad_entries_stay_put);
  }
}

TEST_CASE("A stored zero is not taken for padding", "[format]") {
  const Values values = symmetric([](PetscInt i, PetscInt j) { return scalar(static_cast<double>((i + j) % 3)); });
  in_each_format(stencil(32, 3, 3), values, check_bad_entries_stay_put);
}

TEST_CASE("NaN and Inf in the matrix reach just their own rows", "[format]") {
  in_each_format(stencil(32, 3, 3), compact_values(), [](const MatPair& A) {
    set_entry(A, 33, 34, not_a_number);
    set_entry(A, 100, 100, infinity);
    CHECK(both_ways_agree(A));
    set_entry(A, 34, 33, not_a_number);
    CHECK(both_ways_agree(A));
  });
}

TEST_CASE("One unit in the last place breaks symmetry", "[format]") {
  constexpr PetscInt row = 130;
  constexpr PetscInt column = 98;
  const Values values = compact_values();
  const PetscScalar old = values(row, column);
  const PetscScalar nudged = scalar(std::nextafter(PetscRealPart(old), infinity), PetscImaginaryPart(old));
  in_each_format(stencil(32, 3, 3), values, [&](const MatPair& A) {
    Random random(10);
    const VecPair x = right_vecs(A, random);
    const VecPair y = left_vecs(A, random);
    for (const auto& [lower, upper] : {std::pair{nudged, old}, {nudged, nudged}, {nudged, old}, {old, old}}) {
      set_entry(A, row, column, lower);
      set_entry(A, column, row, upper);
      // A unit vector picks out a column, with no rounding to hide the difference.
      for (const PetscInt unit : {row, column}) {
        fill(x, [unit](PetscInt i) { return scalar(i == unit ? 1 : 0); });
        for (const auto multiply : {MatMult, MatMultTranspose}) {
          BOTH(multiply, A, x, y);
          CHECK(agree(y, exactly));
        }
      }
    }
  });
}

TEST_CASE("Values may leave and regain symmetry and the dictionary", "[format]") {
  Random random(11);
  for (const Pattern& pattern : {stencil(32, 5, 4), banded(600, 30, 3, random), blocked(stencil(33, 2, 1), 3, true)}) {
    in_each_format(pattern, compact_values(), [&](const MatPair& A) {
      int stage = 0;
      for (const Values& values : {symmetric(random_values(11)), few_values(256, 2), few_values(257, 2),
                                   random_values(11), symmetric(few_values(1, 3))}) {
        CAPTURE(++stage);
        set_values(A, pattern, values);
        CHECK(both_ways_agree(A));
      }
    });
  }
}

Scalars product_and_transpose(Mat A, Vec x) {
  OwnedVec y;
  OwnedVec z;
  OK(MatCreateVecs(A, z.out(), y.out()));
  OK(MatMult(A, x, y));
  OK(MatMultTranspose(A, y, z));
  return local_values(z);
}

TEST_CASE("Products repeat bit for bit", "[format]") {
  Random random(12);
  for (const Pattern& pattern : {stencil(20, 9, 5), with_huge_row(banded(1500, 700, 2, random), 9, true)}) {
    const VecPair x = make_vecs(Layout(pattern.rows), random);
    for (const std::string& forced : thinned(formats())) {
      CAPTURE(forced, pattern.rows);
      const auto make = [&] {
        return make_mat(pattern, symmetric(random_values(12)), MATAIJGRAFT, Split::uneven, forced);
      };
      const OwnedMat A = make();
      const Scalars first = product_and_transpose(A, x.graft);
      CHECK(agree(product_and_transpose(A, x.graft), first, exactly));
      // Timing may lead `tune` to another format next time.
      if (forced != "tune") CHECK(agree(product_and_transpose(make(), x.graft), first, exactly));
    }
  }
}

}  // namespace
}  // namespace test
