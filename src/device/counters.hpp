// What a rank has asked of its back end, counted where it happens.
#pragma once

#include <cstdint>

namespace graft {

struct Counters {
  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t kernel_launches = 0;
  std::int64_t host_waits = 0;
  std::int64_t evictions = 0;
};

}  // namespace graft
