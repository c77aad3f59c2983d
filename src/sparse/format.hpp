// A sparse matrix on the device, in one of Graft's formats.
#pragma once

#include "device/operation.hpp"
#include "sparse/csr.hpp"

namespace graft {

class Format : public Multiplier {
 public:
  virtual std::string name() const = 0;
  virtual std::size_t bytes() const = 0;
  // Whether the same matrix would be much smaller with its values in single precision.
  virtual bool gains_by_rounding() const { return false; }

  // Takes new values, in CSR order. False if this format cannot hold them; only pattern() is of use then.
  virtual bool refill(const SharedValues& values) = 0;

  // The matrix as CSR again.
  virtual CsrPattern pattern() const = 0;
  virtual SharedValues values() const = 0;
  Csr csr() const { return {pattern(), values()}; }

  // The first `size` entries of the main diagonal.
  virtual void diagonal(Scalar* out, Index size) const = 0;
};

// Uploads the values when first called, so that this overlaps the work on the pattern.
using ValueSource = std::function<SharedValues()>;

// With `target`, row i of the pattern is row target[i] of the result, and products absorb nothing.
std::unique_ptr<Format> make_csr(Device& device, const Csr& matrix, SharedIndices target = {});
std::unique_ptr<Format> make_vendor(Device& device, const Csr& matrix, Index longest_row);

// What slices may use where it applies.
struct SliceFeatures {
  bool narrow = false;
  bool diagonal = false;
  bool symmetric = false;
  bool dictionary = false;
  Index block_size = 1;
  Precision precision = Precision::full;  // where no coding without loss is as small
};

// Null if the padding would take it past `max_bytes`, or past what its indices can address. A matrix that neither
// diagonals nor a dictionary suit gets what `otherwise` gives, if that is not null.
std::unique_ptr<Format> make_sliced(Device& device, const CsrPattern& pattern, const ValueSource& values,
                                    const SliceFeatures& features, std::size_t max_bytes,
                                    const std::function<std::unique_ptr<Format>()>& otherwise);

// Null unless the pattern is made of blocks of that size, which is more than 1.
std::unique_ptr<Format> make_blocks(Device& device, const CsrPattern& pattern, const ValueSource& values, Index size,
                                    Precision precision);
// Null if a value would change, or if more columns than that are in slices with too many pages.
std::unique_ptr<Format> make_packed(Device& device, const CsrPattern& pattern, const ValueSource& values,
                                    Index most_listed);

}  // namespace graft
