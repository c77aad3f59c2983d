#include "sparse/host_blocks.hpp"

#include <limits>
#include <utility>

#include "backend/error.hpp"
#include "sparse/blocks.hpp"

namespace graft {
namespace {

// Of a node's mirrored blocks, the end of those below the diagonal.
HostIndex lower_end(const HostTranspose& lower, Index node) {
  const HostIndex end = lower.row_start[node + 1];
  return end > lower.row_start[node] && lower.column[end - 1] == node ? end - 1 : end;
}

}  // namespace

std::uint64_t HostBlocks::value_hash() const {
  return hash_bytes(nodes.value, sizeof(Scalar) * nodes.nonzeros() * size * size);
}

bool HostBlocks::has_symmetric_diagonal() const {
  for (Index node = 0; node < nodes.rows; ++node) {
    const HostIndex* end = nodes.column + nodes.row_start[node + 1];
    const HostIndex* found = std::lower_bound(nodes.column + nodes.row_start[node], end, node);
    if (found == end || *found != node) continue;
    const Scalar* block = nodes.value + (found - nodes.column) * size * size;
    Real largest = 0;
    Real difference = 0;
    for (Index k = 0; k < size * size; ++k) {
      largest = greatest(largest, magnitude(block[k]));
      difference = greatest(difference, magnitude(block[k] - block[k % size * size + k / size]));
    }
    if (difference > 1000 * std::numeric_limits<Real>::epsilon() * largest) return false;
  }
  return true;
}

void ExpandedBlocks::expand_pattern(const HostBlocks& blocks) {
  const HostCsr& stored = blocks.nodes;
  HostPattern whole;
  if (blocks.mirror == HostBlocks::Mirror::none) {
    lower_.reset();
  } else {
    const HostTranspose& lower = lower_.emplace(stored);
    for (Index node = 0; node < stored.rows; ++node) {
      const HostIndex* upper = stored.column + stored.row_start[node];
      if (stored.length(node) > 0 && *upper < node) {
        throw Error(Cause::wrong_state, "a matrix that stores its upper triangle has a block below the diagonal");
      }
      whole.column.insert(whole.column.end(), lower.column.begin() + lower.row_start[node],
                          lower.column.begin() + lower_end(lower, node));
      whole.column.insert(whole.column.end(), upper, upper + stored.length(node));
      whole.end_row();
    }
  }
  const HostCsr nodes = lower_ ? whole.view() : stored;
  if (std::int64_t{nodes.row_start[nodes.rows]} * blocks.size * blocks.size >= kMaxIndex) {
    throw Error(Cause::unsupported,
                "the matrix has more than " + std::to_string(kMaxIndex - 1) + " nonzeros on one rank; use more ranks");
  }
  pattern_ = pattern_of_rows(nodes, blocks.size);
  value_.resize(pattern_.column.size());
  columns_ = stored.columns * blocks.size;
  size_ = blocks.size;
}

void ExpandedBlocks::update(const HostBlocks& blocks) {
  const HostCsr& nodes = blocks.nodes;
  const Index size = blocks.size;
  const std::uint64_t hash =
      mix_hash(nodes.pattern_hash(), 2 * size + (blocks.mirror == HostBlocks::Mirror::none ? 0 : 1));
  if (std::exchange(hash_, std::nullopt) != hash) expand_pattern(blocks);
  hash_ = hash;
  const std::int64_t area = std::int64_t{size} * size;
  share_rows(nodes, [&](Index node) {
    Scalar* to = value_.data() + pattern_.row_start[std::int64_t{node} * size];
    const HostIndex mirrored = lower_ ? lower_->row_start[node] : 0;
    const HostIndex mirrored_end = lower_ ? lower_end(*lower_, node) : 0;
    for (Index r = 0; r < size; ++r) {
      for (HostIndex e = mirrored; e < mirrored_end; ++e) {
        const Scalar* column = nodes.value + lower_->origin[e] * area + std::int64_t{r} * size;
        for (Index c = 0; c < size; ++c) *to++ = column[c];
      }
      for (HostIndex e = nodes.row_start[node]; e < nodes.row_start[node + 1]; ++e) {
        const Scalar* block = nodes.value + e * area;
        const Index first_stored = blocks.mirror == HostBlocks::Mirror::all && nodes.column[e] == node ? r : 0;
        for (Index c = 0; c < size; ++c) *to++ = block[c < first_stored ? r * size + c : c * size + r];
      }
    }
  });
}

HostCsr ExpandedBlocks::view() const {
  HostCsr rows = pattern_.view(value_.data());
  rows.columns = columns_;
  rows.block_size = rows.column_block_size = size_;
  return rows;
}

}  // namespace graft
