#include "sparse/csr.hpp"

namespace graft {

Csr csr_of(Index columns, Buffer<Index> row_start, Buffer<Index> column, Buffer<Scalar> values) {
  const CsrPattern pattern{static_cast<Index>(row_start.size()) - 1, columns, static_cast<Index>(column.size()),
                           shared(std::move(row_start)), shared(std::move(column))};
  return {pattern, shared(std::move(values))};
}

CsrPattern upload_pattern(Device& device, const HostCsr& host, Ownership ownership) {
  return {host.rows,
          host.columns,
          host.nonzeros(),
          upload_array<Index>(device, host.row_start, host.rows + 1, ownership),
          upload_array<Index>(device, host.column, host.nonzeros(), ownership),
          host.block_size,
          host.column_block_size};
}

SharedValues upload_values(Device& device, const HostCsr& host, Ownership ownership) {
  return upload_array<Scalar>(device, host.value, host.nonzeros(), ownership);
}

Csr upload(Device& device, const HostCsr& host) { return {upload_pattern(device, host), upload_values(device, host)}; }

HostPattern download(Device& device, const CsrPattern& pattern) {
  const std::vector<Index> start =
      fetch_array(device, pattern.row_start->data(), static_cast<std::size_t>(pattern.rows) + 1);
  const std::vector<Index> column =
      fetch_array(device, pattern.column->data(), static_cast<std::size_t>(pattern.nonzeros));
  return {{start.begin(), start.end()}, {column.begin(), column.end()}};
}

Index longest_row(Device& device, const CsrPattern& pattern) {
  return device.reduce(pattern.rows, LongestRow{pattern.row_start->data()});
}

const CsrPattern& RepeatedUpload::pattern(Device& device, const HostCsr& host) {
  if (const std::uint64_t hash = host.pattern_hash(); hash != hash_) {
    pattern_ = upload_pattern(device, host);
    hash_ = hash;
  }
  return pattern_;
}

}  // namespace graft
