// What a matrix is being used for, which its own operations are not told.
#pragma once

#include <utility>

#include "petsc/runtime.hpp"

namespace graft {

// Of the data that is a preconditioner's alone.
inline Precision preconditioner_precision() { return options().mixed_precision ? Precision::single : Precision::full; }

struct Usage {
  Precision precision = Precision::full;  // that products and SOR need
  bool multicolor = false;                // for SOR

  static const Usage& current();
};

// Makes one current, for its own lifetime.
class InUsage {
 public:
  explicit InUsage(Usage usage) : before_(std::exchange(current_, usage)) {}
  ~InUsage() { current_ = before_; }
  InUsage(const InUsage&) = delete;
  InUsage& operator=(const InUsage&) = delete;

 private:
  friend struct Usage;

  static inline Usage current_;
  Usage before_;
};

inline const Usage& Usage::current() { return InUsage::current_; }

}  // namespace graft
