// Sweeps: work on rows that need other rows' results, as in a triangular solve.
//
// A row's level is one more than the highest among those it needs. Rows are put in slots, level after level, and each
// publishes one scalar. A body is called as body(slot, team) by every lane of the team that shares the row; `Alone`
// shows what a team offers.
#pragma once

#include "backend/scalar.hpp"

namespace graft {

// How many results a lane waits for at once.
constexpr int kSweepBatch = 4;

// Consecutive slots of one level, for a GPU's warp.
struct alignas(16) Bundle {
  static constexpr Index kLanes = 32;

  Index first;
  Index rows;
  Index shift;  // a row has 1 << shift lanes
  Index gate;   // an earlier slot, until whose result there is no point in looking for others; or negative
};

// Where levels are narrow, consecutive rows form a *strand* that has at most one bundle in each level. A GPU's block
// runs a strand's bundles in turn, and keeps the last few results in a ring of cells, which is far quicker than memory.
// Each row's team calls await() once there, and may name a cell in the place of a slot.
struct StrandRing {
  static constexpr Index kBundles = 16;
  static constexpr Index kCells = kBundles * Bundle::kLanes;

  // For a row of a strand's n-th bundle.
  GRAFT_BODY static Index cell(Index n, Index row) { return n % kBundles * Bundle::kLanes + row; }
  // It is its own inverse.
  GRAFT_BODY static Index name(Index cell) { return -2 - cell; }
};

struct Schedule {
  Index rows = 0;
  Index levels = 0;
  Index bundles = 0;
  Index widest = 0;                    // the most bundles in a level
  const Index* level_start = nullptr;  // on the host; levels + 1 slots
  const Bundle* bundle = nullptr;      // level after level, or else strand after strand
  Scalar* result = nullptr;            // for each slot; it stays until the next sweep
  Index strands = 0;                   // each needs only those before it
  const Index* strand_start = nullptr;
};

// A team of one, for whom all earlier levels are complete.
struct Alone {
  const Scalar* published;
  Scalar* result;

  GRAFT_BODY static Index lane() { return 0; }
  GRAFT_BODY static Index lanes() { return 1; }
  // Whether this lane is the one to write the row's outputs.
  GRAFT_BODY static bool leads() { return true; }

  // The results of earlier slots. The slot -1 gives zero.
  template <int N>
  GRAFT_BODY void await(const Index (&slot)[N], Scalar (&value)[N]) const {
    for (int k = 0; k < N; ++k) value[k] = slot[k] < 0 ? Scalar(0) : published[slot[k]];
  }
  // By all lanes; the leader's value counts.
  GRAFT_BODY void publish(Index slot, Scalar value) const { result[slot] = value; }
  // Over the lanes. All rows of a sweep call it equally often.
  GRAFT_BODY static Scalar sum(Scalar part) { return part; }
  // Lets the lanes see each other's writes.
  GRAFT_BODY static void meet() {}
  // The same, and with one before publish() and one after await(), other rows see them too.
  GRAFT_BODY static void fence() {}
};

// One level of a sweep, as a body for for_each.
template <class Body>
struct InLevel {
  static constexpr bool kRunsInStrands = Body::kRunsInStrands;

  Body body;
  Scalar* result;
  Index first = 0;

  GRAFT_BODY void operator()(Index i) const {
    Alone team{result, result};
    body(first + i, team);
  }
};

}  // namespace graft
