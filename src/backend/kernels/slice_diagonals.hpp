// Kernels that point diagonals at their values, mirrored or not, and let alike slices share one list of them.
#pragma once

#include "backend/kernels/slices.hpp"

namespace graft {

// Where the mirror image of one diagonal of one slice lies.
struct MirrorImage {
  int shift = 0;
  Index slice[2] = {-1, -1};  // of the lanes before the wrap and after it; negative where there are none
  Index diagonal[2] = {0, 0};

  // False unless diagonal slices store every lane's image.
  GRAFT_BODY bool find(const SlicedView& matrix, const Slice& home, const Diagonal& lower) {
    if (lower.offset >= 0) return false;
    // Lane 0's image may lie before the first row, so count from one group of slices earlier.
    const Index row = home.first_row + lower.offset + kSliceHeight * matrix.stride;
    const Index block_row = row / matrix.stride;
    shift = block_row % kSliceHeight;
    const auto by = static_cast<unsigned>(shift);
    const std::uint32_t lanes[2] = {lower.mask << by, by == 0 ? 0 : lower.mask >> (kSliceHeight - by)};
    for (int part = 0; part < 2; ++part) {
      if (lanes[part] == 0) continue;
      slice[part] = (block_row / kSliceHeight - 1 + part) * matrix.stride + row % matrix.stride;
      const Slice& other = matrix.slice[slice[part]];
      if (other.coding() != IndexCoding::diagonal) return false;
      Index d = other.indices;
      const Index end = d + other.width();
      while (d < end && matrix.diagonal[d].offset != -lower.offset) ++d;
      if (d == end || (matrix.diagonal[d].mask & lanes[part]) != lanes[part]) return false;
      diagonal[part] = d;
    }
    return true;
  }
};

// For each slice: counts the runs of values that it stores, and places its own diagonals among them.
struct CountValueRuns {
  SlicedView matrix;
  Diagonal* diagonal;
  Index* runs;

  GRAFT_BODY void operator()(Index s) const {
    const Slice& mine = matrix.slice[s];
    runs[s] = matrix.coding == ValueCoding::dictionary ? ceil_div(mine.width(), IndexBlock::kPack) : mine.width();
    if (mine.coding() != IndexCoding::diagonal) return;
    Index own = 0;
    for (Index d = mine.indices; d < mine.indices + mine.width(); ++d) {
      const bool mirrored = matrix.coding == ValueCoding::symmetric && MirrorImage().find(matrix, mine, diagonal[d]);
      diagonal[d].first = mirrored ? 0 : own++ * kSliceHeight;
      diagonal[d].second = mirrored ? 0 : Diagonal::kOwn;
    }
    if (matrix.coding == ValueCoding::symmetric) runs[s] = own;
  }
};

// For each slice, once the runs are summed.
struct PlaceValues {
  SlicedView matrix;
  const Index* first_run;
  Slice* slice;
  Diagonal* diagonal;

  GRAFT_BODY void operator()(Index s) const {
    Slice& mine = slice[s];
    mine.values = first_run[s];
    if (mine.coding() != IndexCoding::diagonal) return;
    for (Index d = mine.indices; d < mine.indices + mine.width(); ++d) {
      if (diagonal[d].second == Diagonal::kOwn) continue;
      MirrorImage image;
      image.find(matrix, mine, diagonal[d]);
      diagonal[d].first = start(image, 0, s) + image.shift;
      diagonal[d].second = start(image, 1, s) + image.shift - kSliceHeight;
    }
  }

  GRAFT_BODY Index start(const MirrorImage& image, int part, Index s) const {
    if (image.slice[part] < 0) return 0;
    return (first_run[image.slice[part]] - first_run[s]) * kSliceHeight + diagonal[image.diagonal[part]].first;
  }
};

// The slices' lists of diagonals before any is shared. Two lists with one bucket merely stay apart.
struct DiagonalLists {
  static constexpr Index kBuckets = 1 << 16;

  const Index* start;
  const Diagonal* diagonal;
  Index buckets;

  GRAFT_BODY Index length(Index s) const { return start[s + 1] - start[s]; }

  GRAFT_BODY Index bucket(Index s) const {
    std::uint64_t hash = 0;
    for (Index d = start[s]; d < start[s + 1]; ++d) {
      const Diagonal at = diagonal[d];
      hash = mix_hash(hash, std::uint64_t{at.mask} << 32U | static_cast<std::uint32_t>(at.offset));
      hash = mix_hash(hash, static_cast<std::uint64_t>(at.second) << 32U | static_cast<std::uint32_t>(at.first));
    }
    return static_cast<Index>((hash >> 20U) % static_cast<std::uint64_t>(buckets));
  }

  GRAFT_BODY bool same(Index s, Index t) const {
    if (length(s) != length(t)) return false;
    for (Index k = 0; k < length(s); ++k) {
      const Diagonal a = diagonal[start[s] + k];
      const Diagonal b = diagonal[start[t] + k];
      if (a.offset != b.offset || a.mask != b.mask || a.first != b.first || a.second != b.second) return false;
    }
    return true;
  }
};

struct ClaimBuckets {
  DiagonalLists lists;
  Index* first_in_bucket;

  GRAFT_BODY void operator()(Index s) const {
    if (lists.length(s) > 0) atomic_lower(first_in_bucket + lists.bucket(s), s);
  }
};

struct ChooseLists {
  DiagonalLists lists;
  const Index* first_in_bucket;
  Index* owner;
  Index* kept;

  GRAFT_BODY void operator()(Index s) const {
    const Index first = lists.length(s) > 0 ? first_in_bucket[lists.bucket(s)] : s;
    owner[s] = lists.same(s, first) ? first : s;
    kept[s] = owner[s] == s ? lists.length(s) : 0;
  }
};

struct ShareLists {
  DiagonalLists lists;
  const Index* owner;
  const Index* kept_start;
  Slice* slice;
  Diagonal* shared;

  GRAFT_BODY void operator()(Index s) const {
    if (slice[s].coding() != IndexCoding::diagonal) return;
    slice[s].indices = kept_start[owner[s]];
    for (Index k = 0; k < kept_start[s + 1] - kept_start[s]; ++k) {
      shared[kept_start[s] + k] = lists.diagonal[lists.start[s] + k];
    }
  }
};

}  // namespace graft
