// The part of a matrix below or above its diagonal, with its rows in the slots of a sweep; and the kernels on it.
//
// The matrix is made of square blocks, which may have the size 1. A *node* is a row of blocks. Its rows have
// consecutive slots, and the block on the diagonal is no part of the triangle.
#pragma once

#include "backend/kernels/csr.hpp"
#include "backend/kernels/single.hpp"
#include "backend/kernels/sweep.hpp"

namespace graft {

// A node's blocks run towards the diagonal, since the nearest rows tend to be the last to finish.
struct TriangleView {
  Index size;          // of the blocks
  const Index* row;    // of each slot
  const Index* start;  // of each node's blocks, in the order of the slots
  Index* needed;       // the slot of each block's first column

  // Blocks are stored by columns. `entry` counts the columns of all.
  GRAFT_BODY std::int64_t place(Index entry, Index row_in_node) const {
    return std::int64_t{entry} * size + row_in_node;
  }
};

struct InvertOrder {
  const Index* order;
  Index* inverse;

  GRAFT_BODY void operator()(Index i) const { inverse[order[i]] = i; }
};

struct ComposeOrders {
  const Index* outer;
  const Index* inner;
  Index* composed;

  GRAFT_BODY void operator()(Index i) const { composed[i] = outer[inner[i]]; }
};

// For each row: from an order of nodes to that of their rows.
struct ExpandOrder {
  const Index* nodes;
  Index size;
  Index* rows;

  GRAFT_BODY void operator()(Index i) const { rows[i] = nodes[i / size] * size + i % size; }
};

// Where a triangle's entries are in the CSR arrays of the whole matrix.
struct TriangleSource {
  TriangleView triangle;
  bool is_lower;
  const Index* row_start;

  // Of the first entry that a row has in the k-th block of its node.
  GRAFT_BODY Index place(Index row, Index k) const {
    return is_lower ? row_start[row] + k * triangle.size : row_start[row + 1] - (k + 1) * triangle.size;
  }
};

// For each node.
struct LinkTriangle {
  TriangleSource source;
  const Index* column;
  const Index* slot_of;

  GRAFT_BODY void operator()(Index node) const {
    const TriangleView& triangle = source.triangle;
    const Index row = triangle.row[node * triangle.size];
    for (Index e = triangle.start[node]; e < triangle.start[node + 1]; ++e) {
      triangle.needed[e] = slot_of[column[source.place(row, e - triangle.start[node])]];
    }
  }
};

// For each bundle.
struct FindBundlesOfSlots {
  const Bundle* bundle;
  Index* bundle_of;

  GRAFT_BODY void operator()(Index b) const {
    for (Index row = 0; row < bundle[b].rows; ++row) bundle_of[bundle[b].first + row] = b;
  }
};

// For each node: what its blocks need, by the name of a cell where the result is still in its strand's ring.
struct LinkStrands {
  TriangleView triangle;
  Index strands;
  const Index* strand_start;
  const Bundle* bundle;
  const Index* bundle_of;
  Index* needed;

  GRAFT_BODY void operator()(Index node) const {
    const Index own = bundle_of[node * triangle.size];
    const Index first = strand_start[row_of_entry(strand_start, 0, strands, own)];
    for (Index e = triangle.start[node]; e < triangle.start[node + 1]; ++e) {
      const Index slot = triangle.needed[e];
      const Index other = bundle_of[slot];
      const bool near = other >= first && own - other < StrandRing::kBundles;
      needed[e] = near ? StrandRing::name(StrandRing::cell(other - first, slot - bundle[other].first)) : slot;
    }
  }
};

// For each slot. Each node's rows are multiplied by its block of `scale`, unless that is null.
struct FillTriangle {
  TriangleSource source;
  const Scalar* from;
  const Scalar* scale;
  Scalar* value;

  GRAFT_BODY void operator()(Index slot) const {
    const TriangleView& triangle = source.triangle;
    const Index size = triangle.size;
    const Index own = slot % size;
    const Index first_row = triangle.row[slot] - own;
    const Index begin = triangle.start[slot / size];
    for (Index e = begin; e < triangle.start[slot / size + 1]; ++e) {
      for (Index c = 0; c < size; ++c) {
        const auto entry = [&](Index r) { return from[source.place(first_row + r, e - begin) + c]; };
        Scalar sum = scale == nullptr ? entry(own) : Scalar(0);
        for (Index r = 0; r < size && scale != nullptr; ++r)
          sum += scale[triangle.place(first_row + r, own)] * entry(r);
        value[triangle.place(e * size + c, own)] = sum;
      }
    }
  }
};

// For each slot: rest = b - T*x
template <class Value>
struct SubtractTriangle {
  TriangleView triangle;
  const Value* value;
  const Scalar* b;
  const Scalar* x;
  Scalar* rest;

  GRAFT_BODY void operator()(Index slot) const {
    const Index size = triangle.size;
    const Index row = triangle.row[slot];
    Scalar sum = b[row];
    for (Index e = triangle.start[slot / size]; e < triangle.start[slot / size + 1]; ++e) {
      const Scalar* part = x + triangle.row[triangle.needed[e]];
      for (Index c = 0; c < size; ++c) sum -= widened(value[triangle.place(e * size + c, slot % size)]) * part[c];
    }
    rest[row] = sum;
  }
};

// rest = b - weight*D*x
struct SubtractDiagonal {
  const Scalar* diagonal;
  Real weight;
  const Scalar* b;
  const Scalar* x;
  Scalar* rest;

  GRAFT_BODY void operator()(Index row) const { rest[row] = b[row] - weight * diagonal[row] * x[row]; }
};

// What SOR multiplies each row by.
struct InvertDiagonal {
  const Scalar* diagonal;
  Real omega;
  Real shift;
  Scalar* inverse;
  Index* first_zero;

  GRAFT_BODY void operator()(Index row) const {
    if (diagonal[row] == Scalar(0)) atomic_lower(first_zero, row);
    inverse[row] = Scalar(omega) / (diagonal[row] + shift);
  }
};

// The vectors of x = keep*x + scale*(rhs - T*x), where T*x is of the new x.
struct Substitution {
  const Scalar* rhs = nullptr;
  const Index* source = nullptr;  // each slot's place in rhs
  Scalar* x = nullptr;            // may be null if keep is 0: the sweep's results are x, by slots
  const Index* target = nullptr;  // each slot's place in x, b and rest
  Real keep = 0;
  const Scalar* b = nullptr;
  Scalar* rest = nullptr;         // if not null, gets b - T*x. It may be rhs.
  const Scalar* scale = nullptr;  // by slots; null for ones
};

// A sweep. Without Blocks their size is 1.
template <class Value, bool Blocks>
struct Substitute {
  static constexpr bool kRunsInStrands = true;

  TriangleView triangle;
  const Value* value;
  Substitution io;

  template <class Team>
  GRAFT_BODY void operator()(Index slot, Team& team) const {
    // All is loaded before the wait, so that only arithmetic lies between one level and the next.
    const auto size = static_cast<unsigned>(Blocks ? triangle.size : 1);
    const unsigned node = static_cast<unsigned>(slot) / size;
    const Index begin = triangle.start[node];
    const unsigned entries = static_cast<unsigned>(triangle.start[node + 1] - begin) * size;
    const Index place = io.target != nullptr ? io.target[slot] : 0;
    const Scalar factor = io.scale != nullptr ? io.scale[slot] : Scalar(1);
    const Scalar given = io.rhs[io.source[slot]];
    const Scalar old = io.keep != 0 ? io.x[place] : Scalar(0);
    const Scalar whole = io.rest != nullptr ? io.b[place] : Scalar(0);
    const Value* own = value + std::int64_t{begin} * size * size + (slot - node * size);

    Scalar sum = 0;
    unsigned first = team.lane();
    do {
      Index needed[kSweepBatch];
      Value stored[kSweepBatch];
      GRAFT_UNROLL
      for (int k = 0; k < kSweepBatch; ++k) {
        const unsigned e = first + k * team.lanes();
        needed[k] = e < entries ? triangle.needed[begin + e / size] : -1;
        stored[k] = e < entries ? own[e * size] : Value{};
      }
      Scalar a[kSweepBatch];
      GRAFT_UNROLL
      for (int k = 0; k < kSweepBatch; ++k) {
        const auto column = static_cast<Index>((first + k * team.lanes()) % size);
        needed[k] += needed[k] >= 0 ? column : needed[k] == -1 ? 0 : -column;
        a[k] = widened(stored[k]);
      }
      Scalar x[kSweepBatch];
      team.await(needed, x);
      GRAFT_UNROLL
      for (int k = 0; k < kSweepBatch; ++k) sum += a[k] * x[k];
      first += kSweepBatch * team.lanes();
    } while (first < entries);
    sum = team.sum(sum);

    Scalar result = given - sum;
    if (io.scale != nullptr) result *= factor;
    if (io.keep != 0) result += io.keep * old;
    team.publish(slot, result);
    if (!team.leads()) return;
    if (io.x != nullptr) io.x[place] = result;
    if (io.rest != nullptr) io.rest[place] = whole - sum;
  }
};

}  // namespace graft
