// The operations that vectors run on the device.
#include "vec_fixtures.hpp"

namespace test {
namespace {

// Works on the vectors, and may leave up to four results.
struct Operation {
  const char* name;
  PetscErrorCode (*run)(Vec w, Vec x, Vec y, PetscScalar* results);
};

const PetscScalar alpha = scalar(0.75, -0.5);
const PetscScalar beta = scalar(-1.25, 0.25);

template <PetscErrorCode (*function)(Vec)>
PetscErrorCode unary(Vec w, Vec /*x*/, Vec /*y*/, PetscScalar* /*results*/) {
  return function(w);
}

template <PetscErrorCode (*function)(Vec, Vec, Vec)>
PetscErrorCode pointwise(Vec w, Vec x, Vec y, PetscScalar* /*results*/) {
  return function(w, x, y);
}

template <NormType type>
PetscErrorCode norm(Vec w, Vec /*x*/, Vec /*y*/, PetscScalar* results) {
  std::array<PetscReal, 2> norms{};
  const PetscErrorCode code = VecNorm(w, type, norms.data());
  std::copy(norms.begin(), norms.end(), results);
  return code;
}

template <PetscErrorCode (*function)(Vec, PetscInt*, PetscReal*)>
PetscErrorCode extreme(Vec w, Vec /*x*/, Vec /*y*/, PetscScalar* results) {
  PetscReal value = 0;
  const PetscErrorCode code = function(w, nullptr, &value);
  results[0] = value;
  return code;
}

template <PetscErrorCode (*function)(Vec, Vec, PetscReal*)>
PetscErrorCode real_of_two(Vec w, Vec x, Vec /*y*/, PetscScalar* results) {
  PetscReal value = 0;
  const PetscErrorCode code = function(w, x, &value);
  results[0] = value;
  return code;
}

template <PetscErrorCode (*function)(Vec, PetscInt, const Vec[], PetscScalar[])>
PetscErrorCode multiple_dot(Vec w, Vec x, Vec y, PetscScalar* results) {
  return function(w, 3, std::array{x, y, w}.data(), results);
}

const std::vector<Operation> operations = {
    {"VecSet", [](Vec w, Vec, Vec, PetscScalar*) { return VecSet(w, alpha); }},
    {"VecZeroEntries", unary<VecZeroEntries>},
    {"VecCopy", [](Vec w, Vec x, Vec, PetscScalar*) { return VecCopy(x, w); }},
    {"VecSwap", [](Vec w, Vec x, Vec, PetscScalar*) { return VecSwap(w, x); }},
    {"VecScale", [](Vec w, Vec, Vec, PetscScalar*) { return VecScale(w, alpha); }},
    {"VecShift", [](Vec w, Vec, Vec, PetscScalar*) { return VecShift(w, alpha); }},
    {"VecAXPY", [](Vec w, Vec x, Vec, PetscScalar*) { return VecAXPY(w, alpha, x); }},
    {"VecAYPX", [](Vec w, Vec x, Vec, PetscScalar*) { return VecAYPX(w, alpha, x); }},
    {"VecAXPBY", [](Vec w, Vec x, Vec, PetscScalar*) { return VecAXPBY(w, alpha, beta, x); }},
    {"VecWAXPY", [](Vec w, Vec x, Vec y, PetscScalar*) { return VecWAXPY(w, alpha, x, y); }},
    {"VecAXPBYPCZ", [](Vec w, Vec x, Vec y, PetscScalar*) { return VecAXPBYPCZ(w, alpha, beta, -alpha, x, y); }},
    {"VecMAXPY",
     [](Vec w, Vec x, Vec y, PetscScalar*) {
       return VecMAXPY(w, 2, std::array{alpha, beta}.data(), std::array{x, y}.data());
     }},
    {"VecPointwiseMult", pointwise<VecPointwiseMult>},
    {"VecPointwiseDivide", pointwise<VecPointwiseDivide>},
    {"VecPointwiseMax", pointwise<VecPointwiseMax>},
    {"VecPointwiseMin", pointwise<VecPointwiseMin>},
    {"VecPointwiseMaxAbs", pointwise<VecPointwiseMaxAbs>},
    {"VecReciprocal", unary<VecReciprocal>},
    {"VecAbs", unary<VecAbs>},
    {"VecSqrtAbs", unary<VecSqrtAbs>},
    {"VecExp", unary<VecExp>},
    {"VecLog", unary<VecLog>},
    {"VecConjugate", unary<VecConjugate>},
    {"VecNormalize", [](Vec w, Vec, Vec, PetscScalar*) { return VecNormalize(w, nullptr); }},
    {"VecDot", [](Vec w, Vec x, Vec, PetscScalar* results) { return VecDot(w, x, results); }},
    {"VecTDot", [](Vec w, Vec x, Vec, PetscScalar* results) { return VecTDot(w, x, results); }},
    {"VecDotRealPart", real_of_two<VecDotRealPart>},
    {"VecMDot", multiple_dot<VecMDot>},
    {"VecMTDot", multiple_dot<VecMTDot>},
    {"VecDotNorm2",
     [](Vec w, Vec x, Vec, PetscScalar* results) {
       PetscReal square = 0;
       const PetscErrorCode code = VecDotNorm2(w, x, results, &square);
       results[1] = square;
       return code;
     }},
    {"NORM_1", norm<NORM_1>},
    {"NORM_2", norm<NORM_2>},
    {"NORM_FROBENIUS", norm<NORM_FROBENIUS>},
    {"NORM_INFINITY", norm<NORM_INFINITY>},
    {"NORM_1_AND_2", norm<NORM_1_AND_2>},
    {"VecSum", [](Vec w, Vec, Vec, PetscScalar* results) { return VecSum(w, results); }},
    {"VecMax", extreme<VecMax>},
    {"VecMin", extreme<VecMin>},
    {"VecMaxPointwiseDivide", real_of_two<VecMaxPointwiseDivide>},
};

// Three vectors that start each operation afresh from the same values.
class Operands {
 public:
  // Bit k of `standard` gives operand k a stock type on Graft's side too.
  Operands(const Layout& layout, bool on_device, unsigned standard = 0) : size_(layout.size), on_device_(on_device) {
    Random random(layout.size);
    for (unsigned k = 0; k < 3; ++k) {
      start_[k] = make_vecs(layout, random, VECSTANDARD);
      v_[k] = make_vecs(layout, random, ((standard >> k) & 1U) != 0 ? VECSTANDARD : VECGRAFT);
    }
  }

  void restart() const {
    for (unsigned k = 0; k < 3; ++k) {
      Pair<PetscScalar*> to;
      const Scalars from = local_values(start_[k].stock);
      BOTH(VecGetArrayWrite, v_[k], &to);
      std::copy(from.begin(), from.end(), to.stock);
      std::copy(from.begin(), from.end(), to.graft);
      BOTH(VecRestoreArrayWrite, v_[k], &to);
      if (on_device_) move_to_device(v_[k]);
    }
  }

  // PETSc 3.19 to 3.22 join the ranks' parts of these wrongly.
  static bool stock_is_wrong(const Operation& operation) {
    const std::string name = operation.name;
    return PETSC_VERSION_MINOR >= 19 && PETSC_VERSION_MINOR <= 22 && ranks() > 1 &&
           (name == "NORM_FROBENIUS" || name == "VecMaxPointwiseDivide");
  }

  Pair<Scalars> run(const Operation& operation) const {
    Pair<Scalars> results{Scalars(4), Scalars(4)};
    BOTH(operation.run, v_[0], v_[1], v_[2], &results);
    return results;
  }

  void check(const Operation& operation) const {
    CAPTURE(operation.name, size_, on_device_);
    if (stock_is_wrong(operation)) return;
    restart();
    CHECK(agree(run(operation), size_));
    for (const VecPair& v : v_) CHECK(agree(v));
  }

 private:
  PetscInt size_;
  bool on_device_;
  std::array<VecPair, 3> start_;
  std::array<VecPair, 3> v_;
};

TEST_CASE("Every vector operation agrees with stock at sizes around warps and blocks", "[vec]") {
  bool on_device = false;
  for (const PetscInt n :
       thinned<PetscInt>({0, 31, 32, 33, 1, 2, 255, 256, 257, 1023, 1024, 1025, 4097, 4095, 4096}, 4)) {
    on_device = !on_device;
    const Operands operands(Layout(n, on_device ? Split::gap : Split::uneven), on_device);
    for (const Operation& operation : operations) operands.check(operation);
  }
}

TEST_CASE("Every vector operation agrees with stock on a long vector", "[vec][serial]") {
  const Operands operands(Layout(100003, Split::serial), true);
  for (const Operation& operation : operations) operands.check(operation);
}

TEST_CASE("A standard vector works as any argument", "[vec][mixes-types]") {
  for (const unsigned standard : thinned<unsigned>({1, 2, 3, 6, 4, 5})) {
    CAPTURE(standard);
    const Operands operands(Layout(70), true, standard);
    for (const Operation& operation : operations) operands.check(operation);
  }
}

TEST_CASE("Vector operations move no vector, and repeat bit for bit", "[vec][traffic]") {
  const Operands operands(Layout(9000, Split::even), true);
  for (const Operation& operation : operations) {
    CAPTURE(operation.name);
    operands.restart();
    Scalars first;
    const GraftCounters cost = cost_of([&] { first = operands.run(operation).graft; });
    CHECK(cost.bytes_to_device + cost.bytes_to_host <= (has_device_memory() ? 64 * scalar_bytes : 0));
    CHECK(cost.host_fallbacks == 0);
    operands.restart();
    CHECK(agree(operands.run(operation).graft, first, exactly));
  }
}

TEST_CASE("Pointwise operations take one vector as several arguments", "[vec]") {
  Random random(1);
  const std::array<VecPair, 2> v{make_vecs(Layout(300), random), make_vecs(Layout(300), random)};
  for (const auto function : {VecPointwiseMult, VecPointwiseDivide, VecPointwiseMax, VecPointwiseMin}) {
    for (unsigned choice = 0; choice < 4; ++choice) {
      CAPTURE(choice);
      for (const VecPair& each : v) randomize(each, random);
      BOTH(function, v[0], v[choice & 1U], v[choice >> 1U]);
      for (const VecPair& each : v) CHECK(agree(each));
    }
  }
}

TEST_CASE("MDot, MTDot and MAXPY take from 1 to 70 vectors", "[vec]") {
  constexpr PetscInt most = 70;
  const Layout layout(261);
  Random random(2);
  const VecPair x = make_vecs(layout, random);
  std::vector<VecPair> basis(most);
  std::vector<const VecPair*> members;
  Scalars weights;
  Indices counts;
  for (VecPair& v : basis) {
    v = make_vecs(layout, random);
    members.push_back(&v);
    weights.push_back(random.value());
    counts.push_back(static_cast<PetscInt>(members.size()));
  }
  auto list = handles(members);
  for (const PetscInt count : thinned(counts, 23)) {
    CAPTURE(count);
    randomize(x, random);
    Pair<Scalars> dots{Scalars(most), Scalars(most)};
    BOTH(VecMDot, x, count, &list, &dots);
    CHECK(agree(dots, layout.size));
    BOTH(VecMAXPY, x, count, weights.data(), &list);
    BOTH(VecMTDot, x, count, &list, &dots);
    CHECK(agree(dots, layout.size * count));
    CHECK(agree(x, count));
  }
}

TEST_CASE("Split reductions use the values at Begin", "[vec]") {
  for (const PetscInt n : {0, 2, 1000}) {
    CAPTURE(n);
    Random random(3);
    const VecPair x = make_vecs(Layout(n), random);
    const VecPair y = make_vecs(Layout(n), random);
    auto list = handles({&y, &x});
    Pair<PetscScalar> dot;
    Pair<PetscScalar> tdot;
    Pair<Scalars> dots{Scalars(2), Scalars(2)};
    Pair<Scalars> tdots{Scalars(2), Scalars(2)};
    const std::array types{NORM_1, NORM_2, NORM_INFINITY};
    std::array<Pair<PetscReal>, 3> norms;

    BOTH(VecAXPY, x, alpha, y);
    BOTH(VecDotBegin, x, y, &dot);
    BOTH(VecTDotBegin, x, y, &tdot);
    BOTH(VecMDotBegin, x, 2, &list, &dots);
    BOTH(VecMTDotBegin, x, 2, &list, &tdots);
    for (std::size_t k = 0; k < types.size(); ++k) BOTH(VecNormBegin, x, types[k], &norms[k]);
    OK(PetscCommSplitReductionBegin(PetscObjectComm(x.graft.object())));
    BOTH(VecScale, y, beta);
    BOTH(VecDotEnd, x, y, &dot);
    BOTH(VecTDotEnd, x, y, &tdot);
    BOTH(VecMDotEnd, x, 2, &list, &dots);
    BOTH(VecMTDotEnd, x, 2, &list, &tdots);
    for (std::size_t k = 0; k < types.size(); ++k) BOTH(VecNormEnd, x, types[k], &norms[k]);

    CHECK(agree(dot, n));
    CHECK(agree(tdot, n));
    CHECK(agree(dots, n));
    CHECK(agree(tdots, n));
    for (const auto& each : norms) CHECK(agree(each, n));
  }
}

}  // namespace
}  // namespace test
