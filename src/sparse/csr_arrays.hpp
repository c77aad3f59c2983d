// CSR arrays on the host and on the device.
#pragma once

#include <algorithm>
#include <vector>

#include "device/buffer.hpp"
#include "device/host_threads.hpp"

namespace graft {

struct HostCsr {
  Index rows = 0;
  Index columns = 0;
  Index block_size = 1;  // as declared
  const HostIndex* row_start = nullptr;
  const HostIndex* column = nullptr;
  const Scalar* value = nullptr;

  Index nonzeros() const { return static_cast<Index>(row_start[rows]); }
  Index length(Index row) const { return static_cast<Index>(row_start[row + 1] - row_start[row]); }

  // Tells two patterns apart, short of one chance in 2^64.
  std::uint64_t pattern_hash() const;
};

// A transpose, made on the host. `origin` says where each value came from.
struct HostTranspose {
  explicit HostTranspose(const HostCsr& source);

  std::vector<HostIndex> row_start;
  Uncleared<HostIndex> column;
  Uncleared<Index> origin;
};

// An array for the device: a copy, or the host's own where the back end shares its memory.
template <class T>
class DeviceArray {
 public:
  DeviceArray() = default;
  explicit DeviceArray(Buffer<T> owned) : owned_(std::move(owned)), data_(owned_.data()) {}

  template <class HostT>
  DeviceArray(const HostT* host, Index size) {
    if constexpr (std::is_same_v<HostT, T>) {
      if (device().info().shares_host_memory) {
        data_ = host;
        return;
      }
    }
    owned_ = Buffer<T>(static_cast<std::size_t>(size));
    data_ = owned_.data();
    device().upload(owned_.data(), owned_.bytes(), [&](void* to, std::size_t offset, std::size_t bytes) {
      std::copy_n(host + offset / sizeof(T), bytes / sizeof(T), static_cast<T*>(to));
    });
  }

  const T* data() const { return data_; }
  std::size_t bytes() const { return owned_.bytes(); }

 private:
  Buffer<T> owned_;
  const T* data_ = nullptr;
};

using SharedIndices = std::shared_ptr<const DeviceArray<Index>>;
using SharedValues = std::shared_ptr<const DeviceArray<Scalar>>;

// The arrays are shared, so that a format keeps just those that it needs.
struct DevicePattern {
  Index rows = 0;
  Index columns = 0;
  Index nonzeros = 0;
  SharedIndices row_start, column;

  static DevicePattern upload(const HostCsr& host);
  CsrView view(const Scalar* value = nullptr) const {
    return {rows, columns, nonzeros, row_start->data(), column->data(), value};
  }
};

SharedValues upload_values(const HostCsr& host);

}  // namespace graft
