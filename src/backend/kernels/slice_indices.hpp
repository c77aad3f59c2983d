// Kernels that code the pattern of a CSR matrix as slices.
#pragma once

#include "backend/kernels/csr.hpp"
#include "backend/kernels/slices.hpp"

namespace graft {

struct SliceSource {
  CsrView csr;
  Index slices;
  Index stride;

  GRAFT_BODY Index first_row(Index slice) const { return slice / stride * kSliceHeight * stride + slice % stride; }
  GRAFT_BODY Index length(Index row) const { return row < csr.rows ? csr.row_start[row + 1] - csr.row_start[row] : 0; }
};

// Merges the rows of one slice by column - row.
class DiagonalWalk {
 public:
  GRAFT_BODY DiagonalWalk(const SliceSource& source, Index slice) : source_(source), row_(source.first_row(slice)) {
    for (int lane = 0; lane < kSliceHeight; ++lane) {
      const Index row = least(row_ + lane * source.stride, source.csr.rows);
      at_[lane] = source.csr.row_start[row];
      end_[lane] = at_[lane] + source.length(row);
      nonzeros_ += end_[lane] - at_[lane];
      look(lane);
    }
  }

  GRAFT_BODY Index nonzeros() const { return nonzeros_; }

  // Its mask is empty after the last.
  GRAFT_BODY Diagonal next() {
    Diagonal diagonal{kMaxIndex, 0, 0, Diagonal::kOwn};
    for (const Index offset : offset_) diagonal.offset = least(diagonal.offset, offset);
    if (diagonal.offset == kMaxIndex) return {0, 0, 0, Diagonal::kOwn};
    for (int lane = 0; lane < kSliceHeight; ++lane) {
      if (offset_[lane] != diagonal.offset) continue;
      diagonal.mask |= 1U << static_cast<unsigned>(lane);
      ++at_[lane];
      look(lane);
    }
    return diagonal;
  }

 private:
  GRAFT_BODY void look(int lane) {
    offset_[lane] = at_[lane] < end_[lane] ? source_.csr.column[at_[lane]] - (row_ + lane * source_.stride) : kMaxIndex;
  }

  const SliceSource& source_;
  Index row_;
  Index nonzeros_ = 0;
  Index at_[kSliceHeight];
  Index end_[kSliceHeight];
  Index offset_[kSliceHeight];
};

// For each slice: diagonal if its padding then costs less than indices would, and wide for now otherwise.
struct FindDiagonalSlices {
  SliceSource source;
  bool allowed;
  Slice* slice;
  Index* diagonal_nonzeros;

  GRAFT_BODY void operator()(Index s) const {
    slice[s] = {0, 0, source.first_row(s), 0};
    slice[s].set_shape(IndexCoding::wide, 0);
    if (!allowed) return;
    DiagonalWalk walk(source, s);
    const Index nonzeros = walk.nonzeros();
    const Index rows = least(ceil_div(greatest(source.csr.rows - slice[s].first_row, 1), source.stride), kSliceHeight);
    const std::int64_t widest = (std::int64_t{nonzeros} + nonzeros / 2) / rows;
    int width = 0;
    while (walk.next().mask != 0) {
      if (++width > widest) return;
    }
    slice[s].set_shape(IndexCoding::diagonal, width);
    atomic_add(diagonal_nonzeros, nonzeros);
  }
};

// For each lane of the other slices: tags the lane that its row moves to. A window's rows are sorted by falling length
// where they differ enough for padding to hurt, since the natural order reads x better.
struct SortRows {
  static constexpr int kWindow = 8;  // slices

  SliceSource source;
  const Slice* slice;
  std::uint32_t* tag;

  GRAFT_BODY void operator()(Index slot) const {
    const Index home = slot / kSliceHeight;
    if (!sorted(home)) return;
    const Index row = slice[home].first_row + slot % kSliceHeight * source.stride;
    const Index length = source.length(row);
    const Index begin = home / kWindow * kWindow;
    Index rank = 0;
    std::int64_t total = 0;
    std::int64_t padded = 0;
    for (Index s = begin; s < least(begin + kWindow, source.slices); ++s) {
      if (!sorted(s)) continue;
      Index longest = 0;
      for (int lane = 0; lane < kSliceHeight; ++lane) {
        const Index other = source.length(slice[s].first_row + lane * source.stride);
        rank += other > length || (other == length && s * kSliceHeight + lane < slot) ? 1 : 0;
        total += other;
        longest = greatest(longest, other);
      }
      padded += std::int64_t{longest} * kSliceHeight;
    }
    Index to = slot;
    if (padded > total + total / 10) {
      Index s = begin;
      for (; !sorted(s) || rank >= kSliceHeight; ++s) rank -= sorted(s) ? kSliceHeight : 0;
      to = s * kSliceHeight + rank;
    }
    tag[to] = RowTag::pack(row - slice[to / kSliceHeight].first_row, length);
  }

  GRAFT_BODY bool sorted(Index s) const { return slice[s].coding() != IndexCoding::diagonal; }
};

// The pages of columns that one slice touches.
struct PageTable {
  std::uint32_t page[IndexBlock::kPages] = {};
  int count = 0;

  // False if there are too many.
  GRAFT_BODY bool collect(const CsrView& csr, const Slice& slice, const std::uint32_t* tag) {
    for (int lane = 0; lane < kSliceHeight; ++lane) {
      const int length = RowTag::length(tag[lane]);
      if (length == 0) continue;
      const Index* column = csr.column + csr.row_start[slice.first_row + RowTag::from_first_row(tag[lane])];
      for (int k = 0; k < length; ++k) {
        const int found = find(page, count, column[k]);
        if (found < count) continue;
        if (count == IndexBlock::kPages) return false;
        page[count++] = static_cast<std::uint32_t>(column[k]) & ~IndexBlock::kPageMask;
      }
    }
    return true;
  }

  GRAFT_BODY static int find(const std::uint32_t* pages, int count, Index column) {
    int p = 0;
    while (p < count && pages[p] != (static_cast<std::uint32_t>(column) & ~IndexBlock::kPageMask)) ++p;
    return p;
  }
};

// What the slices need in all, as kernels count it.
struct SliceCensus {
  Index slices_by_coding[3];
  Index runs;  // the sum of the widths, in units of kRunUnit rounded up for each slice so that it cannot overflow
  static constexpr Index kRunUnit = 4;
};

// For each slice: settles its coding and width, and says how much room its indices take.
struct MeasureSlices {
  SliceSource source;
  bool narrow_allowed;
  const std::uint32_t* tag;
  Slice* slice;
  Index* diagonals;
  Index* index_units;
  SliceCensus* census;

  GRAFT_BODY void operator()(Index s) const {
    Slice& mine = slice[s];
    diagonals[s] = 0;
    index_units[s] = 0;
    if (mine.coding() == IndexCoding::diagonal) {
      diagonals[s] = ceil_div(mine.width(), kMaxBatch) * kMaxBatch;
    } else {
      const std::uint32_t* tags = tag + std::int64_t{s} * kSliceHeight;
      int width = 0;
      for (int lane = 0; lane < kSliceHeight; ++lane) width = greatest(width, RowTag::length(tags[lane]));
      const bool smaller = IndexBlock::units(IndexCoding::narrow, width) < IndexBlock::units(IndexCoding::wide, width);
      const bool narrow = narrow_allowed && smaller && PageTable().collect(source.csr, mine, tags);
      mine.set_shape(narrow ? IndexCoding::narrow : IndexCoding::wide, width);
      index_units[s] = IndexBlock::units(mine.coding(), width);
    }
    if (mine.width() == 0) return;
    atomic_add(&census->slices_by_coding[static_cast<int>(mine.coding())], 1);
    atomic_add(&census->runs, ceil_div(mine.width(), SliceCensus::kRunUnit));
  }
};

// For each slice: writes its diagonals, or its tags and pages.
struct DescribeSlices {
  SliceSource source;
  const std::uint32_t* tag;
  const Index* first_diagonal;
  const Index* first_unit;
  Slice* slice;
  Diagonal* diagonal;
  std::uint32_t* index;

  GRAFT_BODY void operator()(Index s) const {
    Slice& mine = slice[s];
    if (mine.coding() == IndexCoding::diagonal) {
      mine.indices = first_diagonal[s];
      DiagonalWalk walk(source, s);
      for (Index d = first_diagonal[s]; d < first_diagonal[s + 1]; ++d) diagonal[d] = walk.next();
      return;
    }
    mine.indices = first_unit[s];
    std::uint32_t* block = index + std::int64_t{mine.indices} * IndexBlock::kUnit;
    const std::uint32_t* tags = tag + std::int64_t{s} * kSliceHeight;
    for (int lane = 0; lane < kSliceHeight; ++lane) block[lane] = tags[lane];
    if (mine.coding() != IndexCoding::narrow) return;
    PageTable table;
    table.collect(source.csr, mine, tags);
    for (int p = 0; p < IndexBlock::kPages; ++p) block[IndexBlock::kPagesAt + p] = table.page[p];
  }
};

// For each lane of the narrow and wide slices.
struct WriteColumns {
  CsrView csr;
  const Slice* slice;
  std::uint32_t* index;

  GRAFT_BODY void operator()(Index slot) const {
    const Slice mine = slice[slot / kSliceHeight];
    if (mine.coding() == IndexCoding::diagonal) return;
    const int lane = slot % kSliceHeight;
    std::uint32_t* block = index + std::int64_t{mine.indices} * IndexBlock::kUnit;
    const int length = RowTag::length(block[lane]);
    auto* packed = reinterpret_cast<std::uint64_t*>(block + IndexBlock::kNarrowAt);
    // A product loads a narrow slice's padding too.
    const int packs = mine.coding() == IndexCoding::narrow ? ceil_div(mine.width(), IndexBlock::kPack) : 0;
    for (int p = ceil_div(length, IndexBlock::kPack); p < packs; ++p) packed[p * kSliceHeight + lane] = 0;
    if (length == 0) return;
    const Index* column = csr.column + csr.row_start[mine.first_row + RowTag::from_first_row(block[lane])];
    std::uint64_t word = 0;
    for (int k = 0; k < length; ++k) {
      if (mine.coding() == IndexCoding::wide) {
        block[IndexBlock::kWideAt + k * kSliceHeight + lane] = static_cast<std::uint32_t>(column[k]);
        continue;
      }
      const auto page =
          static_cast<std::uint32_t>(PageTable::find(block + IndexBlock::kPagesAt, IndexBlock::kPages, column[k]));
      const std::uint64_t code =
          page << IndexBlock::kPageBits | (static_cast<std::uint32_t>(column[k]) & IndexBlock::kPageMask);
      const auto place = static_cast<unsigned>(k % IndexBlock::kPack);
      word = (place == 0 ? 0 : word) | code << (16U * place);
      packed[k / IndexBlock::kPack * kSliceHeight + lane] = word;
    }
  }
};

}  // namespace graft
