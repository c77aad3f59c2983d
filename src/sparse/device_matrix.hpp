// A host matrix's copy on the device: the format, and its renewal when the values change.
#pragma once

#include "sparse/choice.hpp"

namespace graft {

enum class Form {
  plain,
  transposed,
  hermitian,
  nonempty_rows  // only adds to y in place, and leaves the other rows alone
};

class DeviceMatrix {
 public:
  DeviceMatrix(Device& device, const HostCsr& host, Form form, FormatRequest request);
  // The same for a matrix that is on the device already, whose rows come in groups of `block_size` with equal columns.
  DeviceMatrix(Device& device, const Csr& matrix, Index block_size, FormatRequest request);
  // Has the form nonempty_rows. Row i of the matrix is row target[i] of so many.
  DeviceMatrix(Device& device, const Csr& matrix, SharedIndices target, Index rows);
  ~DeviceMatrix();
  DeviceMatrix(const DeviceMatrix&) = delete;
  DeviceMatrix& operator=(const DeviceMatrix&) = delete;

  // The pattern is the one that it was built from. After a failure the object is only fit to be destroyed.
  void set_values(const HostCsr& host);
  // From the device, in the order of format().values().
  void set_values(const SharedValues& values);

  // Defers y = alpha*A*x + beta*z. In single precision it makes a second copy, if that is much smaller.
  void multiply(const char* name, const Product& product, Precision precision = Precision::full) const;

  const Format& format() const { return *format_; }

 private:
  SharedValues values_in_form(const HostCsr& host) const;
  const Format& rounded() const;

  Device& device_;
  Form form_;
  FormatRequest request_;
  Index rows_;
  Index columns_;
  Index block_size_;
  Buffer<Index> origin_;  // of a transpose's values
  std::unique_ptr<Format> format_;
  mutable std::unique_ptr<Format> rounded_;
  mutable bool has_tried_rounding_ = false;  // since the values changed
};

}  // namespace graft
