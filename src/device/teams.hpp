// Launches of team bodies. Only their users include their list, which is long.
#pragma once

#include "backend/kernels/team_list.hpp"
#include "device/buffer.hpp"

namespace graft {

// `lanes` is a wish: a power of two, up to kMostLanes or kMostBlockLanes.
template <class Body>
void for_teams(Device& device, Index count, int lanes, const Body& body, std::size_t scratch_bytes = 0) {
  constexpr std::size_t kAlignment = 16;
  device.for_teams({{TeamKernels::id<Body>(), count, &body}, lanes, ceil_div(scratch_bytes, kAlignment) * kAlignment});
}

// For a body that leaves each item to one lane.
template <class Body>
void for_items(Device& device, Index count, const Body& body) {
  for_teams(device, count, 1, body);
}

// The fewest lanes that cover this many items at once.
inline int lanes_for(double items) {
  int lanes = 1;
  while (lanes < kMostLanes && lanes < items) lanes *= 2;
  return lanes;
}

// Counts on the device, which begin as zeros. Counts is made of Index alone.
template <class Counts>
Buffer<Counts> zeroed(Device& device, Index copies = 1) {
  Buffer<Counts> counts(device, copies);
  device.for_each(static_cast<Index>(counts.bytes() / sizeof(Index)),
                  Fill<Index>{reinterpret_cast<Index*>(counts.data()), 0});
  return counts;
}

}  // namespace graft
