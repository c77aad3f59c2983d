#include "sparse/blocks.hpp"

#include <atomic>

#include "backend/kernels/csr.hpp"

namespace graft {
namespace {

bool rows_come_in_blocks(const HostCsr& host, Index size) {
  constexpr Index kSamples = 64;
  const Index blocks = host.rows / size;
  if (host.rows % size != 0 || blocks == 0) return false;
  for (Index block = 0; block < blocks; block += blocks / kSamples + 1) {
    const HostIndex* start = host.row_start + std::int64_t{block} * size;
    for (Index r = 1; r < size; ++r) {
      if (!std::equal(host.column + start[0], host.column + start[1], host.column + start[r],
                      host.column + start[r + 1])) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

Index detect_block_size(const HostCsr& host) {
  if (host.block_size > 1 && rows_come_in_blocks(host, host.block_size)) return host.block_size;
  Index size = 8;
  while (size > 1 && !rows_come_in_blocks(host, size)) --size;
  return size;
}

bool is_made_of_blocks(const HostCsr& host, Index size) {
  if (size == 1) return true;
  std::atomic<bool> whole = host.rows % size == 0 && host.columns % size == 0;
  share_rows(host, [&](Index row) {
    if (whole.load(std::memory_order_relaxed) && !is_row_of_blocks(host.row_start, host.column, row, size))
      whole = false;
  });
  return whole;
}

Index whole_block_size(const HostCsr& host) {
  const Index size = detect_block_size(host);
  return is_made_of_blocks(host, size) ? size : 1;
}

HostPattern pattern_of_nodes(const HostCsr& host, Index size) {
  HostPattern nodes;
  nodes.column.reserve(static_cast<std::size_t>(host.nonzeros() / size / size));
  for (Index row = 0; row < host.rows; row += size) {
    for (HostIndex e = host.row_start[row]; e < host.row_start[row + 1]; e += size)
      nodes.column.push_back(host.column[e] / size);
    nodes.end_row();
  }
  return nodes;
}

HostPattern pattern_of_rows(const HostCsr& nodes, Index size) {
  HostPattern rows;
  rows.row_start.resize(static_cast<std::size_t>(nodes.rows) * size + 1);
  rows.column.resize(static_cast<std::size_t>(nodes.nonzeros()) * size * size);
  share_rows(nodes, [&](Index node) {
    HostIndex to = nodes.row_start[node] * size * size;
    for (Index row = node * size; row < (node + 1) * size; ++row) {
      for (HostIndex e = nodes.row_start[node]; e < nodes.row_start[node + 1]; ++e) {
        for (Index c = 0; c < size; ++c) rows.column[to++] = nodes.column[e] * size + c;
      }
      rows.row_start[row + 1] = to;
    }
  });
  return rows;
}

}  // namespace graft
