// Jagged slices: 32 rows a slice, one lane a row. The k-th entries of the rows that have one lie side by side, with no
// padding, so a slice's values take the places that they have in CSR.
//
//   row 0   a b c
//   row 1   d         are stored as   a d e   b f   c
//   row 2   e f
//
// `block` has one column for each full block. It stores both triangles, also for SBAIJ: reading a block's mirror image
// loads the caches so much that a product is no faster.
// `packed` has 9 bytes a nonzero, for real doubles below 2^63 that are within 2^62 of each other. A power of two scales
// them until five bits of each exponent are free. Those name one of the slice's 32 pages of 256 columns, and a byte
// gives the place in it. A slice with more pages lists its columns.
#pragma once

#include "backend/kernels/slices.hpp"

namespace graft {

enum class JaggedCoding {
  blocks,         // a column for each square block
  single_blocks,  // the same, with rounded values
  packed          // 9 bytes for a nonzero and its column
};

// A double that is scaled down until the 5 leading bits of its exponent are zeros. Those then name one of its slice's
// pages of columns, and a byte gives the place in that. Values that are 2^62 apart, and zeros, come back exactly.
struct PackedEntry {
  static constexpr unsigned kPlaceBits = 8;
  static constexpr unsigned kPageShift = 58;
  static constexpr std::uint64_t kPageField = std::uint64_t{kSliceHeight - 1} << kPageShift;
  static constexpr Index kGreatestExponent = 63;  // biased

  GRAFT_BODY static Scalar value(std::uint64_t word, double scale) {
    return static_cast<Real>(double_of(word & ~kPageField) * scale);
  }
  GRAFT_BODY static int page(std::uint64_t word) { return static_cast<int>((word & kPageField) >> kPageShift); }
  GRAFT_BODY static Index page_of(Index column) { return column >> kPlaceBits << kPlaceBits; }

  // A slice with too many pages lists its columns. All its pages say where, by this, which is its own inverse.
  GRAFT_BODY static Index mark(Index start) { return -2 - start; }
  GRAFT_BODY static bool is_mark(Index page) { return page < -1; }
};

struct JaggedView {
  Index rows = 0;
  Index slices = 0;
  Index size = 1;  // of the blocks. A node is a row of them
  JaggedCoding coding = JaggedCoding::blocks;
  const Index* node_start = nullptr;  // in blocks
  // These three have room for one more item.
  const Index* column = nullptr;  // the first of each block; or those that packed slices list
  const void* value = nullptr;
  const std::uint8_t* place = nullptr;
  const Index* page = nullptr;  // one for each lane
  double scale = 1;
  Index mean_length = 0;  // of a row
};

// Where one lane's entries lie. With Warp, the slice's lanes are those of a CUDA warp, and make all calls together.
template <bool Warp>
class JaggedWalk {
 public:
  GRAFT_BODY JaggedWalk(const JaggedView& matrix, Index size, Index slice, int lane)
      : matrix_(matrix), size_(size), first_row_(slice * kSliceHeight), lane_(lane) {
    const Index node = least(row(), matrix.rows - 1) / size;
    first_block_ = matrix.node_start[node];
    length_ = row() < matrix.rows ? (matrix.node_start[node + 1] - first_block_) * size : 0;
#ifdef __CUDA_ARCH__
    if (Warp) start_ = __shfl_sync(~0U, in_csr(), 0);
#endif
    if (!Warp) start_ = matrix.node_start[first_row_ / size] * size * size + first_row_ % size * length_of(first_row_);
    next_ = start_;
  }

  GRAFT_BODY Index row() const { return first_row_ + lane_; }
  GRAFT_BODY Index length() const { return length_; }
  GRAFT_BODY Index first_block() const { return first_block_; }
  GRAFT_BODY Index in_csr() const { return first_block_ * size_ * size_ + row() % size_ * length_; }
  GRAFT_BODY Index slice_start() const { return start_; }

  GRAFT_BODY bool goes_on(Index k) const {
#ifdef __CUDA_ARCH__
    if (Warp) return __any_sync(~0U, k < length_);
#endif
    return k < length_;
  }

  // For k = 0 and on: the place of the k-th entry. If the row has none, that of another or the one after the last.
  // Steps of several entries stay within a block, whose next ones are then lanes() apart.
  GRAFT_BODY Index step(Index k, Index entries = 1) {
#ifdef __CUDA_ARCH__
    if (Warp) {
      const unsigned present = __ballot_sync(~0U, k < length_);
      lanes_ = __popc(present);
      before_ = __popc(present & ((1U << static_cast<unsigned>(lane_)) - 1));
    }
#endif
    if (!Warp && k == until_) count_lanes(k);
    const Index place = next_ + before_;
    next_ += entries * lanes_;
    return place;
  }
  GRAFT_BODY Index lanes() const { return lanes_; }

  // Keeps the compiler from moving loads past this point, which it would do to save registers.
  GRAFT_BODY static void end_loads() {
#ifdef __CUDA_ARCH__
    if (Warp) __syncwarp();
#endif
  }

 private:
  GRAFT_BODY Index length_of(Index row) const {
    return (matrix_.node_start[row / size_ + 1] - matrix_.node_start[row / size_]) * size_;
  }

  GRAFT_BODY void count_lanes(Index k) {
    lanes_ = before_ = 0;
    until_ = kMaxIndex;
    for (int other = 0; other < least(kSliceHeight, matrix_.rows - first_row_); ++other) {
      const Index length = length_of(first_row_ + other);
      if (length <= k) continue;
      ++lanes_;
      before_ += other < lane_ ? 1 : 0;
      until_ = least(until_, length);
    }
  }

  const JaggedView& matrix_;
  Index size_, first_row_;
  int lane_;
  Index first_block_, length_;
  Index start_ = 0, next_ = 0;
  Index lanes_ = 0, before_ = 0, until_ = 0;  // that have an entry, those among them before this one, and up to which k
};

// One lane's share of a product, summed in the row's order. About Batch entries are loaded before any is used. A load
// under a condition would make a GPU wait for it at once, so lanes with no entry load too, and drop the result.
template <class Value, int Size, int Batch, bool Warp>
GRAFT_BODY Scalar block_row_sum(const JaggedView& matrix, Index slice, int lane, const Scalar* x) {
  constexpr int kBlocks = greatest((Batch + 1) / Size, 1);
  JaggedWalk<Warp> walk(matrix, Size, slice, lane);
  const auto* value = static_cast<const Value*>(matrix.value);
  Index block = walk.first_block();
  Scalar sum = 0;
  GRAFT_NO_UNROLL
  for (Index first = 0; walk.goes_on(first); first += kBlocks * Size) {
    const Scalar* part[kBlocks];
    Value a[kBlocks][Size];
    GRAFT_UNROLL
    for (int u = 0; u < kBlocks; ++u) {
      const bool present = first + u * Size < walk.length();
      part[u] = x + load_once(matrix.column + (present ? block++ : 0));
      const Index place = walk.step(first + u * Size, Size);
      const Index apart = present ? walk.lanes() : 0;
      GRAFT_UNROLL
      for (int c = 0; c < Size; ++c) a[u][c] = load_once(value + (place + c * apart));
    }
    walk.end_loads();
    Scalar b[kBlocks][Size];
    GRAFT_UNROLL
    for (int k = 0; k < kBlocks * Size; ++k) b[k / Size][k % Size] = part[k / Size][k % Size];
    walk.end_loads();
    GRAFT_UNROLL
    for (int u = 0; u < kBlocks; ++u) {
      Scalar more = sum;
      GRAFT_UNROLL
      for (int c = 0; c < Size; ++c) more += widened(a[u][c]) * b[u][c];
      sum = first + u * Size < walk.length() ? more : sum;
    }
  }
  return sum;
}

// The same for blocks of any size.
template <class Value, bool Warp>
GRAFT_BODY Scalar large_block_row_sum(const JaggedView& matrix, Index slice, int lane, const Scalar* x) {
  JaggedWalk<Warp> walk(matrix, matrix.size, slice, lane);
  Scalar sum = 0;
  for (Index first = 0, block = walk.first_block(); walk.goes_on(first); first += matrix.size, ++block) {
    const Value* value = static_cast<const Value*>(matrix.value) + walk.step(first, matrix.size);
    if (first >= walk.length()) continue;
    const Scalar* part = x + load_once(matrix.column + block);
    for (Index c = 0; c < matrix.size; ++c) sum += widened(load_once(value + c * walk.lanes())) * part[c];
  }
  return sum;
}

template <class Value, int Batch, bool Warp, int Size = 2>
GRAFT_BODY Scalar any_block_row_sum(const JaggedView& matrix, Index slice, int lane, const Scalar* x) {
  constexpr int kLargestUnrolled = 8;
  if constexpr (Size > kLargestUnrolled) {
    return large_block_row_sum<Value, Warp>(matrix, slice, lane, x);
  } else {
    return matrix.size == Size ? block_row_sum<Value, Size, Batch, Warp>(matrix, slice, lane, x)
                               : any_block_row_sum<Value, Batch, Warp, Size + 1>(matrix, slice, lane, x);
  }
}

// A column is page_at(its page) + near[its place].
template <int Batch, bool Warp, class Near, class PageAt>
GRAFT_BODY Scalar packed_row_sum(const JaggedView& matrix, JaggedWalk<Warp>& walk, const Near* near, PageAt page_at,
                                 const Scalar* x) {
  Scalar sum = 0;
  GRAFT_NO_UNROLL
  for (Index first = 0; walk.goes_on(first); first += Batch) {
    std::uint64_t word[Batch];
    Near in_page[Batch];
    GRAFT_UNROLL
    for (int u = 0; u < Batch; ++u) {
      const Index place = walk.step(first + u);
      word[u] = load_once(static_cast<const std::uint64_t*>(matrix.value) + place);
      in_page[u] = load_once(near + place);
    }
    walk.end_loads();
    Scalar b[Batch];
    GRAFT_UNROLL
    for (int u = 0; u < Batch; ++u) {
      const Index column = page_at(PackedEntry::page(word[u])) + in_page[u];
      b[u] = x[first + u < walk.length() ? column : 0];
    }
    walk.end_loads();
    GRAFT_UNROLL
    for (int u = 0; u < Batch; ++u) {
      const Scalar more = sum + PackedEntry::value(word[u], matrix.scale) * b[u];
      sum = first + u < walk.length() ? more : sum;
    }
  }
  return sum;
}

template <int Batch, bool Warp>
GRAFT_BODY Scalar packed_row_sum(const JaggedView& matrix, Index slice, int lane, const Scalar* x) {
  const Index* pages = matrix.page + std::int64_t{slice} * kSliceHeight;
  const Index own_page = load_once(pages + lane);
  JaggedWalk<Warp> walk(matrix, 1, slice, lane);
  if (PackedEntry::is_mark(own_page)) {
    const Index* listed = matrix.column + (PackedEntry::mark(own_page) - walk.slice_start());
    return packed_row_sum<Batch>(
        matrix, walk, listed, [](int /*page*/) { return 0; }, x);
  }
  const auto page_at = [&](int p) {
#ifdef __CUDA_ARCH__
    if (Warp) return __shfl_sync(~0U, own_page, p);
#endif
    return pages[p];
  };
  return packed_row_sum<Batch>(matrix, walk, matrix.place, page_at, x);
}

// Sets `row`, which is past the matrix's last for a lane that has none.
template <JaggedCoding Coding, int Batch = kMaxBatch, bool Warp = false>
GRAFT_BODY Scalar lane_sum(const JaggedView& matrix, Index slice, int lane, const Scalar* x, Index& row) {
  row = slice * kSliceHeight + lane;
  if constexpr (Coding == JaggedCoding::packed) {
    return packed_row_sum<Batch, Warp>(matrix, slice, lane, x);
  } else {
    using Value = std::conditional_t<Coding == JaggedCoding::blocks, Scalar, Single>;
    return any_block_row_sum<Value, Batch, Warp>(matrix, slice, lane, x);
  }
}

// Calls body(coding) with the coding as a compile-time constant.
template <class Body>
void with_coding(JaggedCoding coding, Body body) {
  switch (coding) {
    case JaggedCoding::blocks:
      return body(std::integral_constant<JaggedCoding, JaggedCoding::blocks>{});
    case JaggedCoding::single_blocks:
      return body(std::integral_constant<JaggedCoding, JaggedCoding::single_blocks>{});
    case JaggedCoding::packed:
      if constexpr (kScalarIsDouble) body(std::integral_constant<JaggedCoding, JaggedCoding::packed>{});
  }
}

}  // namespace graft
