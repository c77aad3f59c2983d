// Seeded random call sequences. All values are small whole numbers, so every result must equal stock's exactly,
// however Graft orders and fuses the work.
#include "mat_fixtures.hpp"

namespace test {
namespace {

class Sequence {
 public:
  explicit Sequence(std::uint64_t seed)
      : random_(seed),
        split_(seed % 2 == 0 ? Split::uneven : Split::gap),
        layout_(random_.pick<PetscInt>({5, 33, 96, 257, 1100}), split_),
        with_standard_(types_may_mix && seed % 3 == 0),
        fresh_(new_vector()) {
    for (MatPair& A : matrices_) A = new_matrix();
    for (VecPair& v : vectors_) v = new_vector();
  }

  // The first disagreement, with the calls that led to it.
  Verdict run(int steps) {
    for (int step = 0; step < steps; ++step) {
      choose_operands();
      const PetscInt kind = random_.below(20);
      if (kind < 10) {
        update();
      } else if (kind < 13) {
        multiply();
      } else if (kind < 17) {
        reduce();
      } else if (kind < 19) {
        use_on_host();
      } else {
        change_matrix();
      }
      keep_small();
    }
    for (const VecPair& v : vectors_) expect(agree(v, exactly));
    return verdict_;
  }

 private:
  // Dots of such entries still fit in a float's 24 bits.
  static constexpr PetscReal largest_entry = 60;
  static constexpr PetscInt vector_count = 6;

  VecPair new_vector() {
    VecPair v = make_vecs(layout_, random_, with_standard_ && random_.below(4) == 0 ? VECSTANDARD : VECGRAFT);
    refill(v);
    return v;
  }

  void refill(const VecPair& v) {
    const PetscInt key = random_.below(1 << 30);
    fill(v, [&](PetscInt i) { return random_.keyed(key, i).whole_number(); });
  }

  MatPair new_matrix() {
    const PetscInt n = layout_.size;
    const Pattern pattern = random_.below(2) == 0 ? stencil(n, 1, 1) : banded(n, n / 2, 1, random_);
    const Values values = whole_values(random_.below(1000));
    const bool mirrored = random_.below(2) == 0;
    return make_mats(pattern, mirrored ? symmetric(values) : values, split_, random_.pick(formats()));
  }

  // w, x and y differ from each other; p and q may be any vectors at all.
  void choose_operands() {
    chosen_[0] = random_.below(vector_count);
    const PetscInt gap = 1 + random_.below(vector_count - 2);
    chosen_[1] = (chosen_[0] + gap) % vector_count;
    chosen_[2] = (chosen_[1] + 1 + random_.below(vector_count - 1 - gap)) % vector_count;
    chosen_[3] = chosen_[random_.below(3)];
    chosen_[4] = chosen_[random_.below(3)];
    matrix_ = random_.below(2);
    for (PetscScalar& k : k_) k = random_.whole_number();
  }
  VecPair& w() { return vectors_[chosen_[0]]; }
  VecPair& x() { return vectors_[chosen_[1]]; }
  VecPair& y() { return vectors_[chosen_[2]]; }
  VecPair& p() { return vectors_[chosen_[3]]; }
  VecPair& q() { return vectors_[chosen_[4]]; }
  VecPair& x_or_y() { return chosen_[3] == chosen_[1] ? x() : y(); }
  MatPair& A() { return matrices_[matrix_]; }

  void note(const char* call) {
    std::ostringstream line;
    line << "\n" << call << " with w x y p q =";
    for (const PetscInt number : chosen_) line << " " << number;
    line << ", A = " << matrix_ << ", k = " << k_[0] << " " << k_[1] << " " << k_[2];
    calls_.push_back(line.str());
  }

  void expect(const Verdict& verdict) {
    if (verdict || !verdict_) return;
    verdict_.fault = verdict.fault + " after " + std::to_string(calls_.size()) + " calls, the last being:";
    for (std::size_t i = calls_.size() - std::min<std::size_t>(calls_.size(), 20); i < calls_.size(); ++i) {
      verdict_.fault += calls_[i];
    }
  }

#define STEP(...) (note(#__VA_ARGS__), BOTH(__VA_ARGS__))

  void update() {
    // No vector follows itself in a list: stock PETSc's GEMV path takes that for a stride of 0, and goes wrong.
    auto list = handles({&x(), &y(), &x()});
    switch (random_.below(13)) {
      case 0:
        return STEP(VecSet, w(), k_[0]);
      case 1:
        return STEP(VecCopy, p(), w());
      case 2:
        return STEP(VecSwap, w(), x());
      case 3:
        return STEP(VecScale, w(), k_[0]);
      case 4:
        return STEP(VecShift, w(), k_[0]);
      case 5:
        return STEP(VecAXPY, w(), k_[0], x());
      case 6:
        return STEP(VecAYPX, w(), k_[0], x());
      case 7:
        return STEP(VecAXPBY, w(), k_[0], k_[1], x());
      case 8:
        return STEP(VecWAXPY, w(), k_[0], x(), x_or_y());
      case 9:
        return STEP(VecAXPBYPCZ, w(), k_[0], k_[1], k_[2], x(), y());
      case 10:
        return STEP(VecMAXPY, w(), 1 + random_.below(3), k_.data(), &list);
      case 11:
        return STEP(VecPointwiseMult, w(), p(), q());
      default:
        return STEP(VecPointwiseMin, w(), p(), q());
    }
  }

  void multiply() {
    switch (random_.below(8)) {
      case 0:
        return STEP(MatMultAdd, A(), x(), p(), w());
      case 1:
        return STEP(MatResidual, A(), x_or_y(), x(), w());
      case 2:
        return STEP(MatMultTranspose, A(), x(), w());
      case 3:
        return STEP(MatMultTransposeAdd, A(), x(), p(), w());
      case 4:
        return STEP(MatGetDiagonal, A(), w());
      default:
        return STEP(MatMult, A(), x(), w());
    }
  }

  void reduce() {
    Pair<Scalars> dots{Scalars(3), Scalars(3)};
    Pair<PetscReal> real;
    Pair<PetscInt> index;
    auto list = handles({&x_or_y(), &w(), &x()});
    switch (random_.below(8)) {
      case 0:
        STEP(VecMDot, w(), 3, &list, &dots);
        break;
      case 1:
        STEP(VecDotNorm2, p(), q(), &dots, &real);
        break;
      case 2:
        STEP(VecMax, p(), &index, &real);
        break;
      case 3:
        STEP(VecSum, p(), &dots);
        break;
      case 4:
        STEP(VecTDot, p(), q(), &dots);
        break;
      case 5:
        STEP(VecNorm, p(), random_.pick<NormType>({NORM_1, NORM_2, NORM_INFINITY}), &real);
        break;
      default:
        STEP(VecDot, p(), q(), &dots);
    }
    expect(agree(dots, exactly));
    expect(agree(real, layout_.size));
    if (index.graft != index.stock) expect({"the index of the maximum differs"});
  }

  void use_on_host() {
    switch (random_.below(5)) {
      case 0:
        note("set one entry of w");
        return set_entry(w(), random_.below(layout_.size), k_[0]);
      case 1:
        note("overwrite w");
        return refill(w());
      case 2:
        note("destroy w and make it anew");
        w() = {};
        w() = duplicate(x());
        return;
      case 3: {
        Pair<Scalars> placed{local_values(y().stock), local_values(y().stock)};
        STEP(VecPlaceArray, x(), &placed);
        STEP(VecAXPY, w(), k_[0], x());
        STEP(VecScale, x(), k_[1]);
        STEP(VecResetArray, x());
        return expect(agree(placed, exactly));
      }
      default:
        note("read w");
        return expect(agree(w(), exactly));
    }
  }

  void change_matrix() {
    switch (random_.below(5)) {
      case 0:
        return STEP(MatScale, A(), scalar(-1));
      case 1:
        return STEP(MatShift, A(), k_[0]);
      case 2:
        return STEP(MatDiagonalSet, A(), x(), INSERT_VALUES);
      case 3: {
        note("set one entry of A");
        const PetscInt row = random_.below(layout_.size);
        return set_entry(A(), row, random_.below(layout_.size), k_[0]);
      }
      default:
        note("destroy A and make it anew");
        A() = {};
        A() = new_matrix();
    }
  }

  // Looks at the stock side alone and mends by a device operation, so that Graft's queue is left to grow.
  void keep_small() {
    const Scalars values = local_values(w().stock);
    const auto too_large = [](PetscScalar value) { return PetscAbsScalar(value) > largest_entry; };
    if (!anywhere(std::any_of(values.begin(), values.end(), too_large))) return;
    // Reducing w first keeps the large result from being lost unseen.
    Pair<PetscReal> largest;
    if (random_.below(2) == 0) STEP(VecNorm, w(), NORM_INFINITY, &largest);
    expect(agree(largest));
    STEP(VecCopy, fresh_, w());
  }

#undef STEP

  Random random_;
  Split split_;
  Layout layout_;
  bool with_standard_;
  VecPair fresh_;
  std::array<VecPair, vector_count> vectors_;
  std::array<MatPair, 2> matrices_;
  std::array<PetscInt, 5> chosen_{};
  PetscInt matrix_ = 0;
  std::array<PetscScalar, 3> k_{};
  std::vector<std::string> calls_;
  Verdict verdict_;
};

TEST_CASE("Random call sequences agree with stock, fused and unfused", "[sequence]") {
  for (const bool fused : {true, false}) {
    const ScopedSetting fusion = scoped_fusion(fused);
    const int sequences = (ranks() == 1 ? 90 : 9) / (fused ? 1 : 3);
    for (int seed = 0; seed < sequences; ++seed) {
      CAPTURE(fused, seed);
      CHECK(Sequence(seed).run(150));
    }
  }
}

}  // namespace
}  // namespace test
