// Sliced ELLPACK: 32 rows a slice, one lane a row. Each slice has its own index coding, the matrix one value coding.
// The k-th entries of a slice's rows lie side by side, so a boundary or an odd row costs only its slice.
//
//   Columns     bytes  where
//   diagonal    ~0     the rows share their offsets, with at most 50% padding. Alike slices share one list of them
//   narrow      2      the columns lie in 16 pages of 4,096: 4 bits of page and 12 of place
//   sell        4      otherwise. Here and in narrow, rows are sorted by length in windows of 256 if that saves a tenth
//
//   Values
//   dictionary  1      there are at most 256 distinct bit patterns
//   symmetric   ~4     each mirrored entry of the diagonal slices is equal, bit for bit; its image is still in L2
//   plain       8      otherwise
//
// With blocks of 2 to 8, a slice takes the same row of 32 consecutive blocks, which lines up a blocked grid's
// diagonals. No part of x is kept in shared memory: grids already run at the speed of the bytes that they store.
#pragma once

#include "backend/kernels/input.hpp"
#include "backend/kernels/single.hpp"

namespace graft {

constexpr int kSliceHeight = 32;

enum class IndexCoding : std::uint32_t {
  diagonal,  // the rows share their column offsets
  narrow,    // 16 bits a nonzero: one of the slice's 16 pages of columns, and a place in it
  wide       // 32 bits a nonzero
};

enum class ValueCoding {
  plain,
  symmetric,   // a diagonal below the main one reads its mirror image
  dictionary,  // a byte a nonzero, four to a word
  single       // rounded
};

struct alignas(16) Slice {
  Index values;     // where its values start, in runs of one for each lane
  Index indices;    // its first Diagonal, or where its index block starts in units of IndexBlock::kUnit
  Index first_row;  // in natural order lane l has row first_row + l * stride
  std::uint32_t shape;

  GRAFT_BODY IndexCoding coding() const { return static_cast<IndexCoding>(shape & 3U); }
  GRAFT_BODY int width() const { return static_cast<int>(shape >> 2U); }
  GRAFT_BODY void set_shape(IndexCoding coding, int width) {
    shape = static_cast<std::uint32_t>(width) << 2U | static_cast<std::uint32_t>(coding);
  }
};

// One column of a diagonal slice. Places are relative to the slice's values, so that alike slices share one list.
struct alignas(16) Diagonal {
  static constexpr Index kOwn = INT32_MIN;

  Index offset;        // column - row
  std::uint32_t mask;  // the lanes that have it
  // A mirror image is shifted by first % 32 lanes, so it lies in two slices. Stored here: second == kOwn.
  Index first, second;

  GRAFT_BODY bool has(int lane) const { return (mask >> static_cast<unsigned>(lane) & 1U) != 0; }
  GRAFT_BODY Index place(int lane) const {
    return ((first & (kSliceHeight - 1)) + lane < kSliceHeight ? first : second) + lane;
  }
};

// The words of a narrow or wide slice: a RowTag for each lane, then the pages if it is narrow, then the columns.
struct IndexBlock {
  static constexpr int kUnit = 16;
  static constexpr int kPages = 16;
  static constexpr unsigned kPageBits = 12;
  static constexpr std::uint32_t kPageMask = (1U << kPageBits) - 1;
  static constexpr int kPack = 4;  // narrow columns or dictionary codes in one load
  static constexpr int kPagesAt = kSliceHeight;
  static constexpr int kNarrowAt = kSliceHeight + kPages;
  static constexpr int kWideAt = kSliceHeight;

  GRAFT_BODY static Index units(IndexCoding coding, int width) {
    const Index words = coding == IndexCoding::narrow ? kNarrowAt + ceil_div(width, kPack) * 2 * kSliceHeight
                                                      : kWideAt + width * kSliceHeight;
    return words / kUnit;
  }
};

// Which row a lane has after sorting, and how long it is.
struct RowTag {
  static constexpr Index kMaxLength = (1 << 20) - 1;
  static constexpr Index kBias = 2048;

  GRAFT_BODY static std::uint32_t pack(Index from_first_row, Index length) {
    return static_cast<std::uint32_t>(length) << 12U | static_cast<std::uint32_t>(from_first_row + kBias);
  }
  GRAFT_BODY static Index from_first_row(std::uint32_t tag) { return static_cast<Index>(tag & 4095U) - kBias; }
  GRAFT_BODY static int length(std::uint32_t tag) { return static_cast<int>(tag >> 12U); }
};

struct SlicedView {
  Index rows = 0;
  Index slices = 0;
  Index stride = 1;  // the block size: a slice takes the same row of 32 consecutive blocks
  ValueCoding coding = ValueCoding::plain;
  const Slice* slice = nullptr;
  const Diagonal* diagonal = nullptr;
  const std::uint32_t* index = nullptr;
  const Scalar* value = nullptr;  // or the dictionary
  const std::uint32_t* code = nullptr;
  const Single* single = nullptr;
  Index mean_length = 0;  // of a row

  GRAFT_BODY const std::uint32_t* block(const Slice& s) const {
    return index + std::int64_t{s.indices} * IndexBlock::kUnit;
  }
};

template <class Record>
GRAFT_BODY Record load_record(const Record* at) {
#ifdef __CUDA_ARCH__
  static_assert(sizeof(Record) == sizeof(int4));
  const int4 words = *reinterpret_cast<const int4*>(at);
  Record record;
  memcpy(&record, &words, sizeof record);
  return record;
#else
  return *at;
#endif
}

GRAFT_BODY std::uint32_t unpack_code(std::uint32_t word, int k) {
  return word >> (8U * static_cast<unsigned>(k % IndexBlock::kPack)) & 255U;
}

// page_at(p) gives the first column of the slice's page p.
template <class PageAt>
GRAFT_BODY Index unpack_column(std::uint64_t word, int k, PageAt page_at) {
  const auto code = static_cast<std::uint32_t>(word >> (16U * static_cast<unsigned>(k % IndexBlock::kPack))) & 65535U;
  return static_cast<Index>(page_at(code >> IndexBlock::kPageBits) + (code & IndexBlock::kPageMask));
}

GRAFT_BODY Index unpack_column(const std::uint32_t* block, std::uint64_t word, int k) {
  return unpack_column(word, k, [&](std::uint32_t p) { return block[IndexBlock::kPagesAt + p]; });
}

// One lane's share of a product. Batch entries are loaded before any is used; a lane that lacks an entry loads nothing
// for it, so padding spreads no NaN. Entries are summed in the row's order under every coding.
// With Warp, the slice's lanes are those of a CUDA warp, and all call sum() together.
template <ValueCoding Coding, int Batch, bool Warp = false, class Input = StoredInput>
class SliceLane {
  static constexpr int kPack = IndexBlock::kPack;
  static constexpr int kPacks = Batch / kPack;
  static constexpr bool kStoresAll = Coding == ValueCoding::plain || Coding == ValueCoding::single;
  using Stored = std::conditional_t<Coding == ValueCoding::single, Single, Scalar>;

 public:
  GRAFT_BODY SliceLane(const SlicedView& matrix, const Slice& slice, int lane, const Input& x)
      : matrix_(matrix), slice_(slice), lane_(lane), x_(x), first_value_(slice.values * kSliceHeight) {}

  // Sets `row`, which is past the matrix's last for a lane that has none.
  GRAFT_BODY Scalar sum(Index& row) const {
    if (slice_.coding() == IndexCoding::diagonal) {
      row = slice_.first_row + lane_ * matrix_.stride;
      return diagonal_sum(row);
    }
    return slice_.coding() == IndexCoding::narrow ? indexed_sum<true>(row) : indexed_sum<false>(row);
  }

 private:
  GRAFT_BODY void load_codes(int first, int length, std::uint32_t (&code)[kPacks]) const {
    GRAFT_UNROLL
    for (int p = 0; p < kPacks; ++p) {
      const bool wanted = Coding == ValueCoding::dictionary && first + p * kPack < length;
      code[p] = wanted ? load_once(matrix_.code + (first_value_ + (first / kPack + p) * kSliceHeight + lane_)) : 0;
    }
  }

  GRAFT_BODY Scalar diagonal_sum(Index row) const {
    const int width = slice_.width();
    const Diagonal* list = matrix_.diagonal + slice_.indices;
    Scalar sum = 0;
    GRAFT_NO_UNROLL
    for (int first = 0; first < width; first += Batch) {
      std::uint32_t code[kPacks];
      load_codes(first, width, code);
      Stored a[Batch];
      typename Input::Loaded b[Batch];
      bool present[Batch];
      GRAFT_UNROLL
      for (int u = 0; u < Batch; ++u) {
        // A list is padded with empty diagonals to whole batches.
        const Diagonal d = load_record(list + first + u);
        present[u] = d.has(lane_);
        a[u] = Stored{};
        b[u] = {};
        if (present[u]) {
          b[u] = x_.load(row + d.offset);
          if constexpr (Coding == ValueCoding::symmetric) a[u] = matrix_.value[first_value_ + d.place(lane_)];
          if (kStoresAll) a[u] = load_own(first, u);
        }
      }
      GRAFT_UNROLL
      for (int u = 0; u < Batch; ++u) {
        sum += (Coding == ValueCoding::dictionary && present[u] ? look_up(code, u) : widened(a[u])) * x_.value(b[u]);
      }
    }
    return sum;
  }

  // For the whole width, padding too, so that these loads need not wait for the row's length.
  GRAFT_BODY void load_words(const std::uint32_t* block, int first, std::uint64_t (&word)[kPacks]) const {
    const auto* packed = reinterpret_cast<const std::uint64_t*>(block + IndexBlock::kNarrowAt) + lane_;
    GRAFT_UNROLL
    for (int p = 0; p < kPacks; ++p) {
      word[p] = first + p * kPack < slice_.width() ? load_once(packed + (first / kPack + p) * kSliceHeight) : 0;
    }
  }

  // In a warp each lane holds one page.
  GRAFT_BODY static Index narrow_column(const std::uint32_t* block, [[maybe_unused]] std::uint32_t own_page,
                                        std::uint64_t word, int k) {
#ifdef __CUDA_ARCH__
    if (Warp) return unpack_column(word, k, [&](std::uint32_t p) { return __shfl_sync(~0U, own_page, p); });
#endif
    return unpack_column(block, word, k);
  }

  template <bool Narrow>
  GRAFT_BODY Scalar indexed_sum(Index& row) const {
    const std::uint32_t* block = matrix_.block(slice_);
    const std::uint32_t* wide = block + IndexBlock::kWideAt + lane_;
    const std::uint32_t tag = load_once(block + lane_);
    const std::uint32_t own_page =
        Narrow && Warp ? load_once(block + IndexBlock::kPagesAt + lane_ % IndexBlock::kPages) : 0;
    std::uint64_t word[kPacks] = {};
    if (Narrow) load_words(block, 0, word);
    row = slice_.first_row + RowTag::from_first_row(tag);
    const int length = RowTag::length(tag);
    Scalar sum = 0;
    GRAFT_NO_UNROLL
    for (int first = 0; first < (Warp ? slice_.width() : length); first += Batch) {
      std::uint32_t code[kPacks];
      load_codes(first, length, code);
      Stored a[Batch];
      Index column[Batch];
      GRAFT_UNROLL
      for (int u = 0; u < Batch; ++u) {
        const bool present = first + u < length;
        a[u] = Coding != ValueCoding::dictionary && present ? load_own(first, u) : Stored{};
        column[u] = 0;
        if (Narrow && (Warp || present)) column[u] = narrow_column(block, own_page, word[u / kPack], u);
        if (!Narrow && present) column[u] = static_cast<Index>(load_once(wide + (first + u) * kSliceHeight));
      }
      typename Input::Loaded b[Batch];
      GRAFT_UNROLL
      for (int u = 0; u < Batch; ++u) {
        b[u] = {};
        if (first + u < length) {
          b[u] = x_.load(column[u]);
          if constexpr (Coding == ValueCoding::dictionary) a[u] = look_up(code, u);
        }
      }
      if (Narrow) load_words(block, first + Batch, word);
      GRAFT_UNROLL
      for (int u = 0; u < Batch; ++u) sum += widened(a[u]) * x_.value(b[u]);
    }
    return sum;
  }

  GRAFT_BODY Stored load_own(int first, int u) const {
    const Index place = first_value_ + first * kSliceHeight + lane_;
    if constexpr (Coding == ValueCoding::single) {
      return load_once(matrix_.single + place + u * kSliceHeight);
    } else {
      return load_once(matrix_.value + place + u * kSliceHeight);
    }
  }

  GRAFT_BODY Scalar look_up(const std::uint32_t (&code)[kPacks], int u) const {
    return matrix_.value[unpack_code(code[u / kPack], u)];
  }

  const SlicedView& matrix_;
  Slice slice_;
  int lane_;
  Input x_;
  Index first_value_;
};

// The longest batch that a back end may use.
constexpr int kMaxBatch = 8;

// For a back end with no warps.
template <ValueCoding Coding>
GRAFT_BODY Scalar lane_sum(const SlicedView& matrix, Index slice, int lane, const Scalar* x, Index& row) {
  return SliceLane<Coding, kMaxBatch>(matrix, load_record(matrix.slice + slice), lane, {x}).sum(row);
}

// Calls body(coding) with the value coding as a compile-time constant.
template <class Body>
void with_coding(ValueCoding coding, Body body) {
  switch (coding) {
    case ValueCoding::plain:
      return body(std::integral_constant<ValueCoding, ValueCoding::plain>{});
    case ValueCoding::symmetric:
      return body(std::integral_constant<ValueCoding, ValueCoding::symmetric>{});
    case ValueCoding::dictionary:
      return body(std::integral_constant<ValueCoding, ValueCoding::dictionary>{});
    case ValueCoding::single:
      return body(std::integral_constant<ValueCoding, ValueCoding::single>{});
  }
}

}  // namespace graft
