// Kernels that move a matrix between CSR and jagged slices.
#pragma once

#include "backend/kernels/csr.hpp"
#include "backend/kernels/jagged.hpp"

namespace graft {

// A reducer over rows: 1 unless the pattern is made of whole, aligned blocks.
struct BreaksBlocks {
  using Value = Index;

  CsrView csr;
  Index size;

  GRAFT_BODY static Value identity() { return 0; }
  GRAFT_BODY static Value join(Value a, Value b) { return greatest(a, b); }
  GRAFT_BODY Value operator()(Index row) const {
    return is_row_of_blocks(csr.row_start, csr.column, row, size) ? 0 : 1;
  }
};

// For each node and one more.
struct ListBlocks {
  CsrView csr;
  Index size;
  Index* node_start;
  Index* column;

  GRAFT_BODY void operator()(Index node) const {
    const Index begin = csr.row_start[node * size];
    Index block = node_start[node] = begin / size / size;
    if (node * size == csr.rows) return;
    for (Index e = begin; e < csr.row_start[node * size + 1]; e += size) column[block++] = csr.column[e];
  }
};

// A reducer: of the values, as a double has it.
struct GreatestExponent {
  using Value = Index;

  const Scalar* value;

  GRAFT_BODY static Value identity() { return 0; }
  GRAFT_BODY static Value join(Value a, Value b) { return greatest(a, b); }
  GRAFT_BODY Value operator()(Index i) const { return static_cast<Index>(bits_of(real_part(value[i])) >> 52U & 2047U); }
};

// A slice's pages are a hash set. Their order may differ from run to run, which no result shows.
struct PageSet {
  static constexpr Index kEmpty = -1;

  GRAFT_BODY static int slot(Index page, int probe) {
    return static_cast<int>((static_cast<unsigned>(page >> PackedEntry::kPlaceBits) + probe) % kSliceHeight);
  }
};

// For each row. A slice whose pages do not fit says how many columns it will list.
struct CollectPages {
  CsrView csr;
  Index* page;
  Index* listed;

  GRAFT_BODY void operator()(Index row) const {
    const Index first = row / kSliceHeight * kSliceHeight;
    Index last = PageSet::kEmpty;
    for (Index e = csr.row_start[row]; e < csr.row_start[row + 1]; ++e) {
      const Index wanted = PackedEntry::page_of(csr.column[e]);
      if (wanted == last || insert(page + first, last = wanted)) continue;
      listed[row / kSliceHeight] = csr.row_start[least(first + kSliceHeight, csr.rows)] - csr.row_start[first];
      return;
    }
  }

  GRAFT_BODY static bool insert(Index* pages, Index wanted) {
    for (int probe = 0; probe < kSliceHeight; ++probe) {
      Index* slot = pages + PageSet::slot(wanted, probe);
      Index held = atomic_load(slot);
      if (held == PageSet::kEmpty) held = atomic_replace_if(slot, PageSet::kEmpty, wanted);
      if (held == PageSet::kEmpty || held == wanted) return true;
    }
    return false;
  }
};

// For each lane.
struct MarkListedSlices {
  const Index* list_start;
  Index* page;

  GRAFT_BODY void operator()(Index slot) const {
    const Index* start = list_start + slot / kSliceHeight;
    if (start[1] > start[0]) page[slot] = PackedEntry::mark(start[0]);
  }
};

// For each row. The matrix's arrays are written.
struct WriteJagged {
  JaggedView matrix;
  const Scalar* csr_value;
  const Index* csr_column;  // for a packed matrix that does not have its columns yet
  Index* inexact;           // is set if packing changes a value

  template <class T>
  GRAFT_BODY static T* writable(const void* array) {
    return static_cast<T*>(const_cast<void*>(array));
  }

  GRAFT_BODY void operator()(Index row) const {
    JaggedWalk<false> walk(matrix, matrix.size, row / kSliceHeight, row % kSliceHeight);
    const double down = 1 / matrix.scale;
    for (Index k = 0, from = walk.in_csr(); k < walk.length(); ++k, ++from) {
      const Index place = walk.step(k);
      const Scalar value = csr_value[from];
      if (matrix.coding == JaggedCoding::blocks) writable<Scalar>(matrix.value)[place] = value;
      if (matrix.coding == JaggedCoding::single_blocks) writable<Single>(matrix.value)[place] = narrowed(value);
      if (matrix.coding != JaggedCoding::packed) continue;
      std::uint64_t& word = writable<std::uint64_t>(matrix.value)[place];
      const int page = csr_column != nullptr ? write_column(walk, place, csr_column[from]) : PackedEntry::page(word);
      const std::uint64_t scaled = bits_of(real_part(value) * down) & ~PackedEntry::kPageField;
      word = scaled | static_cast<std::uint64_t>(page) << PackedEntry::kPageShift;
      if (!(ScalarBits(PackedEntry::value(scaled, matrix.scale)) == ScalarBits(value))) *inexact = 1;
    }
  }

  // Returns its page.
  GRAFT_BODY int write_column(const JaggedWalk<false>& walk, Index place, Index column) const {
    const Index* pages = matrix.page + walk.row() / kSliceHeight * kSliceHeight;
    if (PackedEntry::is_mark(pages[0])) {
      writable<Index>(matrix.column)[PackedEntry::mark(pages[0]) + (place - walk.slice_start())] = column;
      return 0;
    }
    const Index page = PackedEntry::page_of(column);
    writable<std::uint8_t>(matrix.place)[place] = static_cast<std::uint8_t>(column - page);
    int probe = 0;
    while (pages[PageSet::slot(page, probe)] != page) ++probe;
    return PageSet::slot(page, probe);
  }
};

// For each row. Any output may be null.
struct ExpandJagged {
  JaggedView matrix;
  Index* column;
  Scalar* value;
  Scalar* diagonal;

  GRAFT_BODY void operator()(Index row) const {
    JaggedWalk<false> walk(matrix, matrix.size, row / kSliceHeight, row % kSliceHeight);
    Scalar on_diagonal = 0;
    for (Index k = 0, to = walk.in_csr(); k < walk.length(); ++k, ++to) {
      const Index place = walk.step(k);
      if (value != nullptr) value[to] = value_at(place);
      if (column != nullptr) column[to] = column_at(walk, k, place);
      if (diagonal != nullptr && column_at(walk, k, place) == row) on_diagonal = value_at(place);
    }
    if (diagonal != nullptr) diagonal[row] = on_diagonal;
  }

  GRAFT_BODY std::uint64_t word_at(Index place) const { return static_cast<const std::uint64_t*>(matrix.value)[place]; }

  GRAFT_BODY Scalar value_at(Index place) const {
    if (matrix.coding == JaggedCoding::packed) return PackedEntry::value(word_at(place), matrix.scale);
    if (matrix.coding == JaggedCoding::blocks) return static_cast<const Scalar*>(matrix.value)[place];
    return widened(static_cast<const Single*>(matrix.value)[place]);
  }

  GRAFT_BODY Index column_at(const JaggedWalk<false>& walk, Index k, Index place) const {
    if (matrix.coding != JaggedCoding::packed)
      return matrix.column[walk.first_block() + k / matrix.size] + k % matrix.size;
    const Index page = matrix.page[walk.row() / kSliceHeight * kSliceHeight + PackedEntry::page(word_at(place))];
    return PackedEntry::is_mark(page) ? matrix.column[PackedEntry::mark(page) + (place - walk.slice_start())]
                                      : page + matrix.place[place];
  }
};

}  // namespace graft
