// A program: a run of element-wise vector operations and the reductions after them, done in one pass.
#pragma once

#include <algorithm>

#include "backend/scalar.hpp"

namespace graft {

enum class StepKind : std::uint8_t {
  combine,  // the sum of coefficient * x over the terms
  fill,     // the one term's coefficient; its x is null
  copy,
  shift,  // x + coefficient
  multiply,
  divide,
  max,
  min,
  max_abs,
  reciprocal,
  abs,
  sqrt_abs,
  exp,
  log,
  conjugate
};

struct Term {
  const Scalar* x;
  Scalar coefficient;
};

struct Step {
  Scalar* out;
  StepKind kind;
  std::uint8_t first_term, terms;
};

// Those from abs_max on take a maximum, the others a sum.
enum class ReductionKind : std::uint8_t { dot, tdot, sum, abs_sum, abs_max, max, negated_max, ratio_max };

// One with a single operand names it twice.
struct Reduction {
  const Scalar* x;
  const Scalar* y;
  ReductionKind kind;
};

// Any two operands of which one is written are either the same array or disjoint.
template <int Steps, int Terms, int Reductions>
struct BasicProgram {
  static constexpr int kMaxSteps = Steps;
  static constexpr int kMaxTerms = Terms;
  static constexpr int kMaxReductions = Reductions;

  Index size = 0;
  int steps = 0;
  int terms = 0;
  int reductions = 0;
  Step step[kMaxSteps];
  Term term[kMaxTerms];
  Reduction reduction[kMaxReductions];
};

using Program = BasicProgram<8, 40, 32>;
// A program is a kernel's argument, and a short argument launches sooner.
using ShortProgram = BasicProgram<5, 10, 4>;

inline bool is_short(const Program& program) {
  return program.steps <= ShortProgram::kMaxSteps && program.terms <= ShortProgram::kMaxTerms &&
         program.reductions <= ShortProgram::kMaxReductions;
}

inline ShortProgram shorten(const Program& program) {
  ShortProgram copy{program.size, program.steps, program.terms, program.reductions, {}, {}, {}};
  std::copy_n(program.step, program.steps, copy.step);
  std::copy_n(program.term, program.terms, copy.term);
  std::copy_n(program.reduction, program.reductions, copy.reduction);
  return copy;
}

GRAFT_BODY bool takes_maximum(ReductionKind kind) { return kind >= ReductionKind::abs_max; }

GRAFT_BODY Scalar identity(ReductionKind kind) { return takes_maximum(kind) ? -infinity() : 0; }

// A maximum keeps a NaN.
GRAFT_BODY Scalar join(ReductionKind kind, Scalar a, Scalar b) {
  if (!takes_maximum(kind)) return a + b;
  return real_part(a) > real_part(b) || is_nan(real_part(a)) ? a : b;
}

GRAFT_BODY Scalar reduction_element(ReductionKind kind, Scalar x, Scalar y, Index i) {
  switch (kind) {
    case ReductionKind::dot:
      return x * conjugate(y);
    case ReductionKind::tdot:
      return x * y;
    case ReductionKind::sum:
      return x;
    case ReductionKind::abs_sum:
    case ReductionKind::abs_max:
      return magnitude(x);
    case ReductionKind::ratio_max:
      return magnitude(y == Scalar(0) ? x : x / y);
    default:
      // VecMax and VecMin pass over a NaN unless it is the first entry.
      if (is_nan(real_part(x)) && i != 0) return -infinity();
      return kind == ReductionKind::max ? real_part(x) : -real_part(x);
  }
}

// Every kind but combine. As in PETSc, a zero divisor gives zero, but for 0/0, which gives the coefficient.
GRAFT_BODY Scalar step_element(StepKind kind, Scalar x, Scalar y, Scalar coefficient) {
  switch (kind) {
    case StepKind::fill:
      return coefficient;
    case StepKind::shift:
      return x + coefficient;
    case StepKind::multiply:
      return x * y;
    case StepKind::divide:
      if (y != Scalar(0)) return x / y;
      return x == Scalar(0) ? coefficient : Scalar(0);
    case StepKind::max:
      return real_part(x) < real_part(y) ? real_part(y) : real_part(x);
    case StepKind::min:
      return real_part(x) < real_part(y) ? real_part(x) : real_part(y);
    case StepKind::max_abs:
      return greatest(magnitude(x), magnitude(y));
    case StepKind::reciprocal:
      return x == Scalar(0) ? x : Scalar(1) / x;
    case StepKind::abs:
      return magnitude(x);
    case StepKind::sqrt_abs:
      return std::sqrt(magnitude(x));
    case StepKind::exp:
      return exponential(x);
    case StepKind::log:
      return logarithm(x);
    case StepKind::conjugate:
      return conjugate(x);
    default:
      return x;
  }
}

// The kinds that a product's kernel can absorb. The others would cost it registers.
GRAFT_BODY bool is_light(StepKind kind) { return kind <= StepKind::multiply; }
GRAFT_BODY bool is_light(ReductionKind kind) { return kind <= ReductionKind::tdot; }

// Runs a program on up to Width elements, Stride apart. The latest result stays in registers for the next use.
// Group operands are loaded before any is used, which hides a GPU's latency. A Light one knows only the light kinds.
template <int Width, int Stride, int Group, bool Light>
class Strip {
 public:
  GRAFT_BODY Strip(Index first, int count) : first_(first), count_(count) {}

  // Starts from a result that the caller has just stored.
  GRAFT_BODY void hold(const Scalar* array, Scalar value) {
    held_array_ = array;
    held_[0] = value;
  }

  template <class AnyProgram>
  GRAFT_BODY void run_steps(const AnyProgram& program) {
    GRAFT_NO_UNROLL
    for (int s = 0; s < program.steps; ++s) {
      const Step step = program.step[s];
      const Term* term = program.term + step.first_term;
      if (step.kind == StepKind::combine) {
        combine(term, step.terms);
      } else {
        map(step.kind, term, step.terms);
      }
      held_array_ = step.out;
      each([&](int w) { step.out[first_ + w * Stride] = held_[w]; });
    }
  }

  // Calls take(r, part) with this strip's part of each reduction, also when the strip is empty.
  template <class AnyProgram, class Take>
  GRAFT_BODY void run_reductions(const AnyProgram& program, Take take) {
    GRAFT_NO_UNROLL
    for (int r = 0; r < program.reductions;) {
      const Scalar* shared = program.reduction[r].x;
      load(shared, held_);
      held_array_ = shared;
      Scalar y[Group][Width];
      int members = 0;
      GRAFT_UNROLL
      for (int g = 0; g < Group; ++g) {
        if (members == g && r + g < program.reductions && program.reduction[r + g].x == shared) {
          load(program.reduction[r + g].y, y[g]);
          ++members;
        }
      }
      GRAFT_UNROLL
      for (int g = 0; g < Group; ++g) {
        if (g < members) take(r + g, reduce(program.reduction[r + g].kind, y[g]));
      }
      r += members;
    }
  }

 private:
  template <class Body>
  GRAFT_BODY void each(Body body) const {
#if GRAFT_ON_GPU
    GRAFT_UNROLL
    for (int w = 0; w < Width; ++w) {
      if (w < count_) body(w);
    }
#else
    for (int w = 0; w < least(count_, Width); ++w) body(w);
#endif
  }

  GRAFT_BODY void load(const Scalar* array, Scalar (&to)[Width]) const {
    const bool held = array == held_array_;
    each([&](int w) { to[w] = held ? held_[w] : array[first_ + w * Stride]; });
  }

  GRAFT_BODY void combine(const Term* term, int terms) {
    Scalar sum[Width];
    each([&](int w) { sum[w] = Real(-0.0); });  // the one start that keeps a negative zero
    GRAFT_NO_UNROLL
    for (int t = 0; t < terms; t += Group) {
      Scalar x[Group][Width];
      GRAFT_UNROLL
      for (int g = 0; g < Group; ++g) {
        if (t + g < terms) load(term[t + g].x, x[g]);
      }
      GRAFT_UNROLL
      for (int g = 0; g < Group; ++g) {
        if (t + g >= terms) continue;
        const Scalar coefficient = term[t + g].coefficient;
        each([&](int w) { sum[w] += coefficient * x[g][w]; });
      }
    }
    each([&](int w) { held_[w] = sum[w]; });
  }

  GRAFT_BODY void map(StepKind kind, const Term* term, int terms) {
    const Scalar coefficient = term[0].coefficient;
    if (kind == StepKind::fill) {
      each([&](int w) { held_[w] = coefficient; });
      return;
    }
    Scalar x[Width] = {};
    Scalar y[Width] = {};
    load(term[0].x, x);
    load(term[terms - 1].x, y);
    // A kind that is a constant takes the switch out of the loop.
    if (kind == StepKind::multiply) {
      each([&](int w) { held_[w] = step_element(StepKind::multiply, x[w], y[w], coefficient); });
    } else if (kind == StepKind::copy) {
      each([&](int w) { held_[w] = x[w]; });
    } else {
      each([&](int w) { held_[w] = step_element(Light ? StepKind::shift : kind, x[w], y[w], coefficient); });
    }
  }

  GRAFT_BODY Scalar reduce(ReductionKind kind, const Scalar (&y)[Width]) const {
    if ((Light && GRAFT_COMPLEX == 0) || kind == ReductionKind::dot) return reduce_as(ReductionKind::dot, y);
    return reduce_as(Light ? ReductionKind::tdot : kind, y);
  }

  GRAFT_BODY Scalar reduce_as(ReductionKind kind, const Scalar (&y)[Width]) const {
    Scalar part = identity(kind);
    each([&](int w) { part = join(kind, part, reduction_element(kind, held_[w], y[w], first_ + w * Stride)); });
    return part;
  }

  Index first_;
  int count_;
  const Scalar* held_array_ = nullptr;
  Scalar held_[Width] = {};
};

}  // namespace graft
