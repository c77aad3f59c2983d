// A matrix that is stored block by block on the host, and its rows as CSR.
#pragma once

#include <optional>

#include "sparse/host_csr.hpp"

namespace graft {

struct HostBlocks {
  // Which blocks stand for their transposes too. Those on the diagonal may be whole, or count by their upper triangle.
  enum class Mirror { none, off_diagonal, all };

  HostCsr nodes;  // an entry for each block. Its values are the blocks, each by columns
  Index size;
  Mirror mirror = Mirror::none;

  std::uint64_t value_hash() const;
  // Whether the blocks on the diagonal are symmetric, to rounding.
  bool has_symmetric_diagonal() const;
};

class ExpandedBlocks {
 public:
  // The pattern is written again only if it has changed.
  void update(const HostBlocks& blocks);
  HostCsr view() const;

 private:
  void expand_pattern(const HostBlocks& blocks);

  std::optional<std::uint64_t> hash_;
  Index columns_ = 0;
  Index size_ = 1;
  HostPattern pattern_;
  Uncleared<Scalar> value_;
  std::optional<HostTranspose> lower_;  // of the nodes of one that is mirrored
};

}  // namespace graft
