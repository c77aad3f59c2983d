// The pattern that a direct solver works on: that of the matrix and its transpose together.
#pragma once

#include "device/host_tasks.hpp"
#include "sparse/host_csr.hpp"

namespace graft::direct {

struct SymmetricPattern {
  static constexpr Index kAbsent = -1;

  // The matrix is square, and each row's columns ascend.
  SymmetricPattern(const HostCsr& matrix, int threads);

  Index rows() const { return static_cast<Index>(row_start.size()) - 1; }
  Index nonzeros() const { return row_start.back(); }

  Uncleared<Index> row_start, column;
  // The place of each entry's value among the matrix's, or kAbsent for a zero. It is empty if the pattern is the
  // matrix's.
  Uncleared<Index> source;
};

// A number that looks random, and depends on the argument alone.
inline std::uint64_t scrambled(std::uint64_t word) { return mix_hash(mix_hash(0x5851F42D4C957F2DULL, word), 1); }

// How many of the threads that are allowed have enough to do for a matrix.
inline int threads_for(std::int64_t nonzeros, int allowed) {
  constexpr std::int64_t kNonzerosOfThread = 20000;
  constexpr int kMostThreads = 32;
  return static_cast<int>(std::clamp<std::int64_t>(nonzeros / kNonzerosOfThread, 1, least(allowed, kMostThreads)));
}

// Rows are shared out among threads in ranges of this length.
constexpr Index kRowsOfTask = 4096;

template <class Work>
void for_rows(HostTasks& tasks, Index rows, Work work) {
  tasks.for_ranges(rows, kRowsOfTask, [&](Index first, Index end) {
    for (Index row = first; row < end; ++row) work(row);
  });
}

}  // namespace graft::direct
