// A sparse matrix in compressed rows on the device: what products, transposes and factors take and give.
#pragma once

#include <optional>

#include "device/buffer.hpp"
#include "sparse/host_csr.hpp"

namespace graft {

// An array that no longer changes, so that matrices and formats can share it.
template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(Buffer<T> owned) : owned_(std::move(owned)), data_(owned_.data()) {}
  explicit DeviceArray(const T* borrowed) : data_(borrowed) {}

  const T* data() const { return data_; }
  std::size_t bytes() const { return owned_.bytes(); }

 private:
  Buffer<T> owned_;
  const T* data_;
};

template <class T>
using Shared = std::shared_ptr<const DeviceArray<T>>;
using SharedIndices = Shared<Index>;
using SharedValues = Shared<Scalar>;

template <class T>
Shared<T> shared(Buffer<T> buffer) {
  return std::make_shared<DeviceArray<T>>(std::move(buffer));
}

template <class T>
const T* data_of(const Shared<T>& array) {
  return array ? array->data() : nullptr;
}

// A back end that works in the host's memory can use a host array as it is, for as long as that stays.
enum class Ownership { copy, borrow };

template <class T, class HostT>
Shared<T> upload_array(Device& device, const HostT* host, Index size, Ownership ownership = Ownership::copy) {
  if constexpr (std::is_same_v<HostT, T>) {
    if (ownership == Ownership::borrow && device.info().shares_host_memory)
      return std::make_shared<DeviceArray<T>>(host);
  }
  Buffer<T> copy(device, static_cast<std::size_t>(size));
  device.upload(copy.data(), copy.bytes(), [&](void* to, std::size_t offset, std::size_t bytes) {
    std::copy_n(host + offset / sizeof(T), bytes / sizeof(T), static_cast<T*>(to));
  });
  return shared(std::move(copy));
}

// Each row's columns ascend. All counts are of scalars; the block sizes say how many rows or columns make a node.
struct CsrPattern {
  Index rows = 0;
  Index columns = 0;
  Index nonzeros = 0;
  SharedIndices row_start, column;
  Index block_size = 1;
  Index column_block_size = 1;

  CsrView view(const Scalar* value = nullptr) const {
    return {rows, columns, nonzeros, row_start->data(), column->data(), value};
  }
};

struct Csr {
  CsrPattern pattern;
  SharedValues values;

  CsrView view() const { return pattern.view(values->data()); }
};

Csr csr_of(Index columns, Buffer<Index> row_start, Buffer<Index> column, Buffer<Scalar> values);

CsrPattern upload_pattern(Device& device, const HostCsr& host, Ownership ownership = Ownership::copy);
SharedValues upload_values(Device& device, const HostCsr& host, Ownership ownership = Ownership::copy);
Csr upload(Device& device, const HostCsr& host);

// These wait for the device.
HostPattern download(Device& device, const CsrPattern& pattern);
Index longest_row(Device& device, const CsrPattern& pattern);

// Uploads one matrix again and again, and its pattern only when that has changed.
class RepeatedUpload {
 public:
  const CsrPattern& pattern(Device& device, const HostCsr& host);

 private:
  std::optional<std::uint64_t> hash_;
  CsrPattern pattern_;
};

}  // namespace graft
