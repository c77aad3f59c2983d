// Every body that Backend::for_each can run. A body listed here runs on all back ends with no further code.
#pragma once

#include <type_traits>

#include "backend/kernels/assembly.hpp"
#include "backend/kernels/block_diagonal.hpp"
#include "backend/kernels/csr.hpp"
#include "backend/kernels/dense.hpp"
#include "backend/kernels/factor.hpp"
#include "backend/kernels/jagged_build.hpp"
#include "backend/kernels/scatter.hpp"
#include "backend/kernels/slice_diagonals.hpp"
#include "backend/kernels/slice_indices.hpp"
#include "backend/kernels/slice_values.hpp"
#include "backend/kernels/triangle.hpp"
#include "backend/kernels/vector.hpp"

namespace graft {

template <class... Bodies>
struct KernelList {
  template <class Body>
  static constexpr int id() {
    static_assert((std::is_same_v<Body, Bodies> || ...), "add the body to its list");
    int before = 0;
    (void)((std::is_same_v<Body, Bodies> || (++before, false)) || ...);
    return before;
  }

  // Calls visit(body) with the body's own type.
  template <class Visit>
  static void dispatch(int kernel, const void* body, Visit visit) {
    (void)((kernel == id<Bodies>() && (visit(*static_cast<const Bodies*>(body)), true)) || ...);
  }
};

// clang-format off
using Kernels = KernelList<
    Fill<Index>, Fill<Scalar>, Enumerate, Conjugate, Swap, MoveEntries, FindFirst, NarrowValues,

    CutTiles, CountPieces, ListPieces, CsrDiagonal, FindRowStarts, FindRows,

    SumContributions, CombineValues, ExtractValues, ScaleAndShift,

    MultiplyDense, CombineDense, ScaleDense, SumDenseRows,

    InvertOrder, ComposeOrders, ExpandOrder, LinkTriangle, FindBundlesOfSlots, LinkStrands, FillTriangle,
    SubtractTriangle<Scalar>, SubtractTriangle<Single>, SubtractDiagonal, InvertDiagonal,
    InvertBlocks, MultiplyBlocks<Scalar>, MultiplyBlocks<Single>, LoadFactorRow, InLevel<FactorNode>,
    InLevel<Substitute<Scalar, false>>, InLevel<Substitute<Scalar, true>>,
    InLevel<Substitute<Single, false>>, InLevel<Substitute<Single, true>>,

    ListBlocks, CollectPages, MarkListedSlices, WriteJagged, ExpandJagged,

    FindDiagonalSlices, SortRows, MeasureSlices, DescribeSlices, WriteColumns,
    CountValueRuns, PlaceValues, ClaimBuckets, ChooseLists, ShareLists,
    CollectValues, NumberValues, WriteCodes, WriteValues, CheckMirrors, ExpandSlices, SliceDiagonal>;
// clang-format on

// Those among them that Backend::sweep can run.
using Sweeps = KernelList<InLevel<FactorNode>, InLevel<Substitute<Scalar, false>>, InLevel<Substitute<Scalar, true>>,
                          InLevel<Substitute<Single, false>>, InLevel<Substitute<Single, true>>>;

// What Backend::reduce can run. A reducer gives a Value for each item, and has an identity() and a join(a, b).
using Reducers = KernelList<SumCounts, LongestRow, LeavesSingleRange, BreaksBlocks, GreatestExponent>;

}  // namespace graft
