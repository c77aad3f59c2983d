// Zeros, ones, ties, NaN and Inf in vector operations.
#include "vec_fixtures.hpp"

namespace test {
namespace {

// w = a x + b y + c w, where the operation takes those coefficients that `takes` names.
struct Combination {
  const char* name;
  std::string takes;
  PetscErrorCode (*run)(Vec w, Vec x, Vec y, const PetscScalar* abc);
};

const std::vector<Combination> combinations = {
    {"VecScale", "c", [](Vec w, Vec, Vec, const PetscScalar* k) { return VecScale(w, k[2]); }},
    {"VecAXPY", "a", [](Vec w, Vec x, Vec, const PetscScalar* k) { return VecAXPY(w, k[0], x); }},
    {"VecAYPX", "c", [](Vec w, Vec x, Vec, const PetscScalar* k) { return VecAYPX(w, k[2], x); }},
    {"VecWAXPY", "a", [](Vec w, Vec x, Vec y, const PetscScalar* k) { return VecWAXPY(w, k[0], x, y); }},
    {"VecAXPBY", "ac", [](Vec w, Vec x, Vec, const PetscScalar* k) { return VecAXPBY(w, k[0], k[2], x); }},
    {"VecAXPBYPCZ", "abc",
     [](Vec w, Vec x, Vec y, const PetscScalar* k) { return VecAXPBYPCZ(w, k[0], k[1], k[2], x, y); }},
    {"VecMAXPY", "ab",
     [](Vec w, Vec x, Vec y, const PetscScalar* k) {
       return VecMAXPY(w, 2, k, std::array{x, y}.data());
     }},
};

// Every way to give 0, 1, -1 or another value to the coefficients that are taken; the rest are 1.
std::vector<Scalars> coefficient_choices(const std::string& takes) {
  std::vector<Scalars> choices{Scalars(3, 1)};
  for (const char letter : takes) {
    for (Scalars choice : std::vector(choices)) {
      for (const PetscScalar value : {scalar(0), scalar(-1), scalar(1.5, 0.5)}) {
        choice[letter - 'a'] = value;
        choices.push_back(choice);
      }
    }
  }
  return choices;
}

TEST_CASE("Coefficients 0, 1 and -1 act as in stock, and what stock does not read may hold NaN", "[vec][serial]") {
  const Layout layout(45, Split::serial);
  Random random(1);
  const std::array<VecPair, 3> v{make_vecs(layout, random), make_vecs(layout, random), make_vecs(layout, random)};
  const auto& [x, y, w] = v;
  for (const Combination& combination : combinations) {
    int unread = 0;
    for (const Scalars& k : coefficient_choices(combination.takes)) {
      for (int poisoned = -1; poisoned < 3; ++poisoned) {
        if (poisoned >= 0 && k[poisoned] != scalar(0)) continue;
        CAPTURE(combination.name, k, poisoned);
        for (const VecPair& each : v) randomize(each, random);
        if (poisoned >= 0) fill(v[poisoned], not_a_number);
        BOTH(combination.run, w, x, y, k.data());
        // Stock's way of multiplying some operands by zero varies with its version, and need not be copied.
        if (poisoned >= 0 && !all_finite(local_values(w.stock))) continue;
        CHECK(agree(w));
        if (poisoned >= 0) ++unread;
      }
    }
    CAPTURE(combination.name);
    CHECK(unread > 0);
  }
}

TEST_CASE("An output that is only written may hold NaN", "[vec]") {
  Random random(2);
  const VecPair x = make_vecs(Layout(45), random);
  const VecPair y = make_vecs(Layout(45), random);
  const VecPair w = duplicate(x);
  for (const auto& write : std::vector<std::function<void()>>{
           [&] { BOTH(VecSet, w, scalar(0)); },
           [&] { BOTH(VecCopy, x, w); },
           [&] { BOTH(VecWAXPY, w, scalar(2), x, y); },
           [&] { BOTH(VecPointwiseMult, w, x, y); },
           [&] { BOTH(VecPointwiseMax, w, x, y); },
       }) {
    BOTH(VecSet, w, scalar(not_a_number));
    write();
    CHECK(agree(w));
  }
}

TEST_CASE("Division by zero gives what stock gives", "[vec]") {
  Random random(3);
  const VecPair x = make_vecs(Layout(100), random);
  const VecPair y = duplicate(x);
  const VecPair w = duplicate(x);
  fill(x, [](PetscInt i) { return scalar(static_cast<double>(i % 3) * 50); });
  fill(y, [](PetscInt i) { return scalar(static_cast<double>(i % 2) * 4); });

  BOTH(VecPointwiseDivide, w, x, y);
  CHECK(agree(w));
  Pair<PetscReal> ratio;
  BOTH(VecMaxPointwiseDivide, x, y, &ratio);
  CHECK(agree(ratio));
  BOTH(VecReciprocal, y);
  CHECK(agree(y));
  BOTH(VecLog, x);
  CHECK(agree(x));
}

void check_extremes(const VecPair& v) {
  for (const auto extreme : {VecMax, VecMin}) {
    Pair<PetscInt> index;
    Pair<PetscReal> value;
    BOTH(extreme, v, &index, &value);
    CHECK(index.graft == index.stock);
    CHECK(value.graft == value.stock);
  }
}

TEST_CASE("Min and max give the first index among ties", "[vec]") {
  Random random(4);
  for (const PetscInt n : thinned<PetscInt>({0, 1, 2, 33, 257, 1025, 20000})) {
    CAPTURE(n);
    const VecPair v = make_vecs(Layout(n, Split::gap), random);
    check_extremes(v);
    for (const double level : {-3.0, 3.0}) {
      BOTH(VecSet, v, scalar(level));
      check_extremes(v);
    }
    for (int round = 0; n > 0 && round < 4; ++round) {
      randomize(v, random);
      for (int tie = 0; tie < 6; ++tie) set_entry(v, random.below(n), scalar(tie % 2 == 0 ? 2 : -2));
      check_extremes(v);
    }
  }
}

TEST_CASE("Min and max find an infinite extreme", "[vec][serial]") {
  Random random(5);
  const VecPair v = make_vecs(Layout(300, Split::serial), random);
  for (const PetscReal extreme : {infinity, -infinity}) {
    randomize(v, random);
    set_entry(v, 277, extreme);
    check_extremes(v);
    fill(v, extreme);
    check_extremes(v);
  }
}

TEST_CASE("One NaN or Inf anywhere reaches every norm, dot and sum", "[vec][serial]") {
  constexpr PetscInt n = 5000;
  Random random(6);
  const VecPair x = make_vecs(Layout(n, Split::serial), random);
  const VecPair y = make_vecs(Layout(n, Split::serial), random);
  for (const PetscReal bad : {not_a_number, -infinity}) {
    for (const PetscInt place : Indices{0, 31, 32, 1000, n - 1}) {
      CAPTURE(bad, place);
      randomize(x, random);
      set_entry(x, place, bad);
      for (const NormType type : {NORM_1, NORM_2, NORM_INFINITY}) {
        CAPTURE(type);
        Pair<PetscReal> norm;
        BOTH(VecNorm, x, type, &norm);
        CHECK_FALSE(std::isfinite(norm.graft));
        CHECK(agree(norm));
      }
      Pair<PetscScalar> result;
      BOTH(VecDot, x, y, &result);
      CHECK(agree(result));
      BOTH(VecSum, x, &result);
      CHECK(agree(result));
    }
  }
}

}  // namespace
}  // namespace test
