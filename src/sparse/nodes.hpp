// The nodes of a grid that a rank works with: its own, and then ghosts of other ranks'.
#pragma once

#include <unordered_map>

#include "device/buffer.hpp"
#include "sparse/ranks.hpp"

namespace graft {

class Nodes {
 public:
  // A rank's part of all nodes.
  struct Share {
    // Collective.
    static Share of(Ranks& ranks, Index owned);

    Index owned;
    std::int64_t before, total;  // on the ranks before this one, and on all
    int active_ranks;            // that own any
  };

  Nodes(Device& device, Ranks& ranks, Share share) : device_(&device), ranks_(&ranks), share_(share) {}

  // A node's global name holds its owner, so that no rank needs to know the others' sizes.
  static constexpr std::int64_t kNamesOfRank = std::int64_t{1} << 32U;
  static std::int64_t name(int owner, std::int64_t node) { return owner * kNamesOfRank + node; }
  static int owner(std::int64_t global) { return static_cast<int>(global / kNamesOfRank); }
  static Index at_owner(std::int64_t global) { return static_cast<Index>(global % kNamesOfRank); }

  Device& device() const { return *device_; }
  Ranks& ranks() const { return *ranks_; }
  const Share& share() const { return share_; }
  std::int64_t first() const { return share_.before; }
  std::int64_t total() const { return share_.total; }
  Index owned() const { return share_.owned; }
  Index size() const { return owned() + static_cast<Index>(ghosts_.size()); }
  int active_ranks() const { return share_.active_ranks; }

  std::int64_t global(Index node) const {
    return node < owned() ? name(ranks_->rank(), node) : ghosts_[node - owned()];
  }
  // Makes it the last ghost if it is new, so no node's number changes.
  Index local(std::int64_t global);

  // Collective, after the last new ghost and before any of the calls below.
  void connect();

  // Collective. Gives each ghost its owner's record, of `width` items.
  template <class T>
  void fill(T* records, Index width = 1) const {
    static_assert(sizeof(T) % sizeof(Index) == 0);
    fill_bytes(records, sizeof(T) * width);
  }
  // For vectors with `width` entries at each node, whose ghosts count from the first. It is null on one rank.
  const std::shared_ptr<Halo>& halo(Index width) const;

  // Collective. Gives each ghost the number that its owner has for it. An owner lists those in the order of readers().
  std::vector<std::int64_t> tell_readers(const std::vector<std::int64_t>& numbers) const;
  // Collective. Adds each ghost's count to its owner's.
  void add_to_owners(Index* counts) const;
  // Collective. The same as fill() for numbers of `other`'s nodes, or -1. That gets the ghosts that it lacks.
  void fill_references(Index* references, Nodes& other) const;

  // For each rank that has ghosts of this one's nodes, those nodes.
  const std::map<int, std::vector<Index>>& readers() const { return readers_; }

 private:
  using Lists = Ranks::Places;

  std::vector<char> pack(const void* records, std::size_t bytes) const;
  void fill_bytes(void* records, std::size_t bytes) const;

  Device* device_;
  Ranks* ranks_;
  Share share_;
  std::vector<std::int64_t> ghosts_;
  std::unordered_map<std::int64_t, Index> ghost_of_;
  Lists readers_, owners_;                                // the second counts from the first ghost
  std::shared_ptr<const Buffer<Index>> read_;             // all of readers_
  mutable std::map<Index, std::shared_ptr<Halo>> halos_;  // by their widths
};

}  // namespace graft
