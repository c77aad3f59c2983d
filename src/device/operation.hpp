// One deferred operation: a step of a program, or a product.
#pragma once

#include <array>

#include "backend/kernels/product.hpp"
#include "device/region.hpp"

namespace graft {

// What the queue knows of a matrix. It must stay as it is until Queue::flush_products().
class Multiplier {
 public:
  virtual ~Multiplier() = default;
  // Whether multiply() takes a program that is not empty.
  virtual bool absorbs() const = 0;
  virtual int most_reductions() const { return ShortProgram::kMaxReductions; }
  // Room for the result of a product with a combined input. Null if it takes none; else the matrix is square.
  virtual Scalar* room_ahead() const { return nullptr; }
  virtual void multiply(const Product& product, const Program& program, Scalar* results) const = 0;
};

struct Operation {
  static constexpr int kMaxTerms = 32;

  const char* name;  // of the PETSc call, for errors and profiles
  Index size;
  Scalar* out;
  StepKind kind = StepKind::combine;
  int terms = 0;
  std::array<Term, kMaxTerms> term;  // a product has (x, alpha), and (z, beta) if there is a z
  const Multiplier* matrix = nullptr;
  Index columns = 0;

  Operation(const char* name, Index size, Scalar* out) : name(name), size(size), out(out) {}

  Region output() const { return Region::of(out, size); }
  Region input(int t) const { return Region::of(term[t].x, matrix != nullptr && t == 0 ? columns : size); }

  template <class Test>
  bool any_input(Test test) const {
    for (int t = 0; t < terms; ++t) {
      if (test(input(t))) return true;
    }
    return false;
  }

  bool touches(const Region& region) const {
    return output().overlaps(region) || any_input([&](const Region& in) { return in.overlaps(region); });
  }

  bool touches(const Operation& other) const {
    return other.touches(output()) || any_input([&](const Region& in) { return other.touches(in); });
  }
};

}  // namespace graft
