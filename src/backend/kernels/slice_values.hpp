// Kernels that move values between CSR order and slices.
#pragma once

#include "backend/kernels/slices.hpp"

namespace graft {

struct SliceEntry {
  Index row;
  Index column;
  Index in_csr;
  std::int64_t place;  // in the values, or in the codes as bytes
  bool mirrored;
};

// A sliced matrix with the row starts that tie it to CSR order.
struct SliceEntries {
  SlicedView matrix;
  const Index* row_start;

  // Calls body(entry) for each entry of one lane.
  template <class Body>
  GRAFT_BODY void visit(Index slot, Body body) const {
    const Slice slice = matrix.slice[slot / kSliceHeight];
    const int lane = slot % kSliceHeight;
    const Index row = this->row(slot);
    if (row >= matrix.rows) return;
    Index in_csr = row_start[row];
    const Index end = row_start[row + 1];
    for (int k = 0; in_csr < end; ++k) {
      SliceEntry entry{row, 0, in_csr, own_place(slice, lane, k), false};
      if (slice.coding() == IndexCoding::diagonal) {
        const Diagonal diagonal = matrix.diagonal[slice.indices + k];
        if (!diagonal.has(lane)) continue;
        entry.column = row + diagonal.offset;
        entry.mirrored = diagonal.second != Diagonal::kOwn;
        if (matrix.coding == ValueCoding::symmetric) entry.place = slice.values * kSliceHeight + diagonal.place(lane);
      } else {
        entry.column = indexed_column(slice, lane, k);
      }
      body(entry);
      ++in_csr;
    }
  }

  GRAFT_BODY Index row(Index slot) const {
    const Slice& slice = matrix.slice[slot / kSliceHeight];
    const int lane = slot % kSliceHeight;
    const bool natural = slice.coding() == IndexCoding::diagonal;
    return slice.first_row + (natural ? lane * matrix.stride : RowTag::from_first_row(matrix.block(slice)[lane]));
  }

  GRAFT_BODY Scalar value(const SliceEntry& entry) const {
    if (matrix.coding == ValueCoding::single) return widened(matrix.single[entry.place]);
    if (matrix.coding != ValueCoding::dictionary) return matrix.value[entry.place];
    return matrix.value[reinterpret_cast<const std::uint8_t*>(matrix.code)[entry.place]];
  }

  GRAFT_BODY std::int64_t own_place(const Slice& slice, int lane, int k) const {
    constexpr int kPack = IndexBlock::kPack;
    if (matrix.coding != ValueCoding::dictionary) return (std::int64_t{slice.values} + k) * kSliceHeight + lane;
    return ((std::int64_t{slice.values} + k / kPack) * kSliceHeight + lane) * kPack + k % kPack;
  }

  GRAFT_BODY Index indexed_column(const Slice& slice, int lane, int k) const {
    const std::uint32_t* block = matrix.block(slice);
    if (slice.coding() == IndexCoding::wide) {
      return static_cast<Index>(block[IndexBlock::kWideAt + k * kSliceHeight + lane]);
    }
    const auto* packed = reinterpret_cast<const std::uint64_t*>(block + IndexBlock::kNarrowAt);
    return unpack_column(block, packed[k / IndexBlock::kPack * kSliceHeight + lane], k);
  }
};

// A hash set of a matrix's values. A slot holds the place of a value, so that any scalar type can claim one atomically.
struct ValueSet {
  static constexpr Index kCodes = 256;
  static constexpr Index kSlots = 1024;
  static constexpr Index kEmpty = -1;

  const Scalar* value;
  Index* slot;

  GRAFT_BODY static Index home(const ScalarBits& bits) { return static_cast<Index>((bits.hash() >> 24U) % kSlots); }
};

// For each nonzero. Gives up once there are too many.
struct CollectValues {
  ValueSet set;
  Index* distinct;

  GRAFT_BODY void operator()(Index e) const {
    const ScalarBits bits(set.value[e]);
    Index at = ValueSet::home(bits);
    for (Index probe = 0; probe < ValueSet::kSlots; ++probe, at = (at + 1) % ValueSet::kSlots) {
      // A slot is written once, so a stale look is at worst empty, and the claim then tells.
      Index holder = set.slot[at];
      if (holder == ValueSet::kEmpty) holder = atomic_replace_if(set.slot + at, ValueSet::kEmpty, e);
      if (holder == ValueSet::kEmpty) atomic_add(distinct, 1);
      if (holder == ValueSet::kEmpty || ScalarBits(set.value[holder]) == bits) return;
      if (atomic_load(distinct) > ValueSet::kCodes) return;
    }
  }
};

// For each slot.
struct NumberValues {
  ValueSet set;
  Index* code;
  Scalar* dictionary;

  GRAFT_BODY void operator()(Index at) const {
    if (set.slot[at] == ValueSet::kEmpty) return;
    Index before = 0;
    for (Index other = 0; other < at; ++other) before += set.slot[other] != ValueSet::kEmpty ? 1 : 0;
    code[at] = before;
    dictionary[before] = set.value[set.slot[at]];
  }
};

// The rest are for each lane.
struct WriteCodes {
  SliceEntries entries;
  ValueSet set;
  const Index* code_of_slot;
  std::uint8_t* code;

  GRAFT_BODY void operator()(Index slot) const {
    entries.visit(slot, [&](const SliceEntry& entry) {
      const ScalarBits bits(set.value[entry.in_csr]);
      Index at = ValueSet::home(bits);
      while (!(ScalarBits(set.value[set.slot[at]]) == bits)) at = (at + 1) % ValueSet::kSlots;
      code[entry.place] = static_cast<std::uint8_t>(code_of_slot[at]);
    });
  }
};

struct WriteValues {
  SliceEntries entries;
  const Scalar* csr_value;
  Scalar* value;
  Single* single;  // in its place, unless it is null

  GRAFT_BODY void operator()(Index slot) const {
    entries.visit(slot, [&](const SliceEntry& entry) {
      if (single != nullptr) {
        single[entry.place] = narrowed(csr_value[entry.in_csr]);
      } else if (!entry.mirrored) {
        value[entry.place] = csr_value[entry.in_csr];
      }
    });
  }
};

struct CheckMirrors {
  SliceEntries entries;
  const Scalar* csr_value;
  Index* broken;

  GRAFT_BODY void operator()(Index slot) const {
    bool same = true;
    entries.visit(slot, [&](const SliceEntry& entry) {
      if (entry.mirrored) same = same && ScalarBits(entries.value(entry)) == ScalarBits(csr_value[entry.in_csr]);
    });
    if (!same) *broken = 1;
  }
};

// Either output may be null.
struct ExpandSlices {
  SliceEntries entries;
  Index* column;
  Scalar* value;

  GRAFT_BODY void operator()(Index slot) const {
    entries.visit(slot, [&](const SliceEntry& entry) {
      if (column != nullptr) column[entry.in_csr] = entry.column;
      if (value != nullptr) value[entry.in_csr] = entries.value(entry);
    });
  }
};

struct SliceDiagonal {
  SliceEntries entries;
  Index size;
  Scalar* diagonal;

  GRAFT_BODY void operator()(Index slot) const {
    const Index row = entries.row(slot);
    if (row >= size) return;
    Scalar found = 0;
    entries.visit(slot, [&](const SliceEntry& entry) {
      if (entry.column == row) found = entries.value(entry);
    });
    diagonal[row] = found;
  }
};

}  // namespace graft
