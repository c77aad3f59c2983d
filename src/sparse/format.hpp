// A sparse matrix on the device, in one of Graft's formats.
#pragma once

#include "device/operation.hpp"
#include "sparse/csr.hpp"

namespace graft {

class Format : public Multiplier {
 public:
  virtual std::string name() const = 0;
  virtual std::size_t bytes() const = 0;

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
};

// Null if the padding would take it past `max_bytes`, or past what its indices can address.
std::unique_ptr<Format> make_sliced(Device& device, const CsrPattern& pattern, const ValueSource& values,
                                    const SliceFeatures& features, std::size_t max_bytes);

}  // namespace graft
