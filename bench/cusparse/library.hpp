// cuSPARSE's statuses as exceptions, and its handles with owners.
#pragma once

#include <cusparse.h>

#include <stdexcept>

namespace bench {

inline void check(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw std::runtime_error(cusparseGetErrorString(status));
}

template <class Handle, auto Destroy>
struct Owner {
  Owner() = default;
  ~Owner() { Destroy(handle); }
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  Handle handle = nullptr;
};

}  // namespace bench
