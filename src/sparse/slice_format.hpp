// What the formats with slices of 32 rows have in common. They keep CSR's row starts, and none of its other arrays.
#pragma once

#include "sparse/format.hpp"

namespace graft {

class SliceFormat : public Format {
 public:
  SliceFormat(Device& device, CsrPattern pattern) : device_(device), rows_(std::move(pattern)) { rows_.column.reset(); }

  bool absorbs() const override { return true; }

  // Where a launch costs more than the product. For longer vectors a pass of their own reads many operands faster.
  int most_reductions() const override {
    constexpr Index kFewRows = 1 << 17;
    return rows_.rows <= kFewRows ? device_.info().reductions_after_slices : ShortProgram::kMaxReductions;
  }

  CsrPattern pattern() const override {
    Buffer<Index> column(device_, static_cast<std::size_t>(rows_.nonzeros));
    expand(column.data(), nullptr);
    CsrPattern whole = rows_;
    whole.column = shared(std::move(column));
    return whole;
  }

  SharedValues values() const override {
    Buffer<Scalar> value(device_, static_cast<std::size_t>(rows_.nonzeros));
    expand(nullptr, value.data());
    return shared(std::move(value));
  }

 protected:
  // Writes one of CSR's arrays; the other is null.
  virtual void expand(Index* column, Scalar* value) const = 0;

  Device& device_;
  CsrPattern rows_;
};

}  // namespace graft
