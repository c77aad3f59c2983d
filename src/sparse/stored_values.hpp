// An array on the device in full precision, or rounded to single.
#pragma once

#include "device/buffer.hpp"

namespace graft {

// Whether values are to be stored in single precision: it is asked for, and all are in its range. Waits for the device.
inline bool rounds(Device& device, Precision wanted, const Scalar* values, std::size_t count) {
  return wanted == Precision::single && GRAFT_SINGLE == 0 && count < static_cast<std::size_t>(kMaxIndex) &&
         device.reduce(static_cast<Index>(count), LeavesSingleRange{values}) == 0;
}

class StoredValues {
 public:
  StoredValues() = default;
  StoredValues(Device& device, Buffer<Scalar> values, Precision wanted) : full_(std::move(values)) {
    if (!rounds(device, wanted, full_.data(), full_.size())) return;
    single_ = Buffer<Single>(device, full_.size());
    device.for_each(static_cast<Index>(full_.size()), NarrowValues{full_.data(), single_.data()});
    full_ = {};
  }

  std::size_t size() const { return full_.size() + single_.size(); }
  bool is_single() const { return single_.size() > 0; }

  // Calls use(array), with the type that they have.
  template <class Use>
  void visit(Use use) const {
    is_single() ? use(single_.data()) : use(full_.data());
  }

 private:
  Buffer<Scalar> full_;
  Buffer<Single> single_;
};

}  // namespace graft
