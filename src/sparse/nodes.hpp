// The nodes of a grid that a rank works with: its own, and then ghosts of other ranks'. Ranks own consecutive ranges.
#pragma once

#include <unordered_map>

#include "device/buffer.hpp"
#include "sparse/ranks.hpp"

namespace graft {

class Nodes {
 public:
  // Where each rank's range starts, and the total.
  using Starts = std::vector<std::int64_t>;

  Nodes(Device& device, Ranks& ranks, Starts starts) : device_(&device), ranks_(&ranks), starts_(std::move(starts)) {}
  // Collective.
  static Starts starts_for(Ranks& ranks, Index owned);

  Device& device() const { return *device_; }
  Ranks& ranks() const { return *ranks_; }
  const Starts& starts() const { return starts_; }
  std::int64_t first() const { return starts_[ranks_->rank()]; }
  std::int64_t total() const { return starts_.back(); }
  Index owned() const { return static_cast<Index>(starts_[ranks_->rank() + 1] - first()); }
  Index size() const { return owned() + static_cast<Index>(ghosts_.size()); }
  int owner(std::int64_t global) const;
  // How many ranks own any.
  int active_ranks() const;

  std::int64_t global(Index node) const { return node < owned() ? first() + node : ghosts_[node - owned()]; }
  // Makes it the last ghost if it is new, so no node's number changes.
  Index local(std::int64_t global);

  // Collective, after the last new ghost and before any of the calls below.
  void connect();

  // Collective. Gives each ghost its owner's record, of `width` items.
  template <class T>
  void fill(T* records, Index width = 1) const {
    static_assert(sizeof(T) % sizeof(Index) == 0);
    const std::size_t bytes = sizeof(T) * width;
    std::vector<char> sent = pack(records, bytes);
    ranks_->look_for_failures();
    unpack(pass(std::move(sent), bytes), records, bytes);
  }
  // Its steps, for a caller that goes on after a failure. The second is between neighbours, and takes nothing for
  // zeros.
  std::vector<char> pack(const void* records, std::size_t bytes) const;
  std::vector<char> pass(std::vector<char> sent, std::size_t bytes) const;
  void unpack(const std::vector<char>& received, void* records, std::size_t bytes) const;
  bool has_neighbours() const { return !readers_.empty() || !owners_.empty(); }

  // Collective. Adds each ghost's count to its owner's.
  void add_to_owners(Index* counts) const;
  // Collective. The same as fill() for numbers of `other`'s nodes, or -1. That gets the ghosts that it lacks.
  void fill_references(Index* references, Nodes& other) const;

  // For each rank that has ghosts of this one's nodes, those nodes.
  const std::map<int, std::vector<Index>>& readers() const { return readers_; }

 private:
  using Lists = std::map<int, std::vector<Index>>;

  Device* device_;
  Ranks* ranks_;
  Starts starts_;
  std::vector<std::int64_t> ghosts_;
  std::unordered_map<std::int64_t, Index> ghost_of_;
  Lists readers_, owners_;                     // the second counts from the first ghost
  std::shared_ptr<const Buffer<Index>> read_;  // all of readers_
};

}  // namespace graft
