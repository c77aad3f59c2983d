#include "sparse/csr_arrays.hpp"

#include <array>
#include <atomic>
#include <numeric>

#include "device/host_threads.hpp"

namespace graft {
namespace {

// Several independent chains, so that it runs at the speed of memory.
std::uint64_t hash_piece(const HostIndex* indices, std::size_t count) {
  std::array<std::uint64_t, 8> chain{};
  constexpr std::size_t kPerRound = sizeof chain / sizeof(HostIndex);
  std::size_t i = 0;
  for (; i + kPerRound <= count; i += kPerRound) {
    std::array<std::uint64_t, 8> word{};
    std::memcpy(word.data(), indices + i, sizeof word);
    for (std::size_t c = 0; c < chain.size(); ++c) chain[c] = mix_hash(chain[c], word[c]);
  }
  std::uint64_t hash = std::accumulate(chain.begin(), chain.end(), std::uint64_t{count}, mix_hash);
  for (; i < count; ++i) hash = mix_hash(hash, static_cast<std::uint64_t>(indices[i]));
  return hash;
}

std::uint64_t hash_indices(const HostIndex* indices, std::size_t count) {
  std::atomic<std::uint64_t> hash{count};
  share_out(count * sizeof(HostIndex), [&](std::size_t offset, std::size_t bytes) {
    hash += mix_hash(hash_piece(indices + offset / sizeof(HostIndex), bytes / sizeof(HostIndex)), offset);
  });
  return hash;
}

}  // namespace

std::uint64_t HostCsr::pattern_hash() const {
  const std::uint64_t shape =
      mix_hash(static_cast<std::uint64_t>(columns), hash_indices(row_start, static_cast<std::size_t>(rows) + 1));
  return mix_hash(shape, hash_indices(column, static_cast<std::size_t>(nonzeros())));
}

HostTranspose::HostTranspose(const HostCsr& source)
    : row_start(static_cast<std::size_t>(source.columns) + 1),
      column(static_cast<std::size_t>(source.nonzeros())),
      origin(column.size()) {
  // Each thread reads all the entries, and takes those in its own range of columns.
  const int shares = shares_for(source.nonzeros());
  const auto for_entries_backwards = [&](auto take) {
    for_each_share(shares, [&](int share) {
      const std::int64_t first = std::int64_t{source.columns} * share / shares;
      const std::int64_t end = std::int64_t{source.columns} * (share + 1) / shares;
      for (Index row = source.rows - 1; row >= 0; --row) {
        for (HostIndex e = source.row_start[row + 1] - 1, stop = source.row_start[row]; e >= stop; --e) {
          if (first <= source.column[e] && source.column[e] < end) take(row, static_cast<Index>(e));
        }
      }
    });
  };
  for_entries_backwards([&](Index /*row*/, Index e) { ++row_start[source.column[e]]; });
  std::partial_sum(row_start.begin(), row_start.end(), row_start.begin());
  // Filling from the back moves each end down to its start.
  for_entries_backwards([&](Index row, Index e) {
    const HostIndex to = --row_start[source.column[e]];
    column[to] = row;
    origin[to] = e;
  });
}

DevicePattern DevicePattern::upload(const HostCsr& host) {
  return {host.rows, host.columns, host.nonzeros(), std::make_shared<DeviceArray<Index>>(host.row_start, host.rows + 1),
          std::make_shared<DeviceArray<Index>>(host.column, host.nonzeros())};
}

SharedValues upload_values(const HostCsr& host) {
  return std::make_shared<DeviceArray<Scalar>>(host.value, host.nonzeros());
}

}  // namespace graft
