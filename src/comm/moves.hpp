// Moves of entries from one array to another on the same rank. Either may be on the host or on the device.
#pragma once

#include "device/mirror.hpp"

namespace graft {

enum class Memory { host, device };

template <class T>
struct Located {
  T* data;
  Memory memory;
};
using Source = Located<const Scalar>;
using Target = Located<Scalar>;

// The part of an array that some places lie in.
struct Reach {
  Range range;
  bool filled = true;  // they name every entry of it
};

Reach reach_of(std::initializer_list<const std::vector<Index>*> lists);

// Evenly spaced places need no list, and a list goes to the device on first use.
class PlaceList {
 public:
  PlaceList() = default;
  explicit PlaceList(std::vector<Index> places);

  Index size() const { return size_; }
  bool consecutive() const { return list_.empty() && spacing_.step == 1; }
  Places in(Memory memory);

 private:
  Index size_ = 0;
  Places spacing_;
  std::vector<Index> list_;
  Buffer<Index> on_device_;
};

class Moves {
 public:
  Moves() = default;
  // Entry sources[k] goes to targets[k]. Those with the same target are combined in this order.
  Moves(std::vector<Index> sources, std::vector<Index> targets);

  Index size() const { return sources_.size(); }
  bool repeats_targets() const { return group_start_.size() > 0; }
  const Reach& reads() const { return reads_; }
  const Reach& writes() const { return writes_; }

  // The arrays may overlap: all is read before anything is written. Only the entries named cross between memories,
  // and the host's side of that is complete on return.
  void run(Source from, Target to, Combine how);

 private:
  void run_apart(Memory memory, const Scalar* from, Scalar* to, Combine how);
  void run_through_buffer(Source from, Target to, Combine how);
  void spread(const Scalar* from, Places sources, Target to, Combine how);
  Moves& changes_in_place();

  PlaceList sources_, targets_, group_start_;
  Reach reads_, writes_;
  std::unique_ptr<Moves> changes_in_place_;
};

}  // namespace graft
