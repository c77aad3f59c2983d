// Every body that Backend::for_teams can run. A body listed here runs on all back ends with no further code.
#pragma once

#include "backend/kernels/amg_aggregation.hpp"
#include "backend/kernels/amg_cycle.hpp"
#include "backend/kernels/amg_inverse.hpp"
#include "backend/kernels/amg_row_scales.hpp"
#include "backend/kernels/front_pivots.hpp"
#include "backend/kernels/halo.hpp"
#include "backend/kernels/list.hpp"
#include "backend/kernels/sorted_product.hpp"
#include "backend/kernels/wide_solves.hpp"

namespace graft {

// clang-format off
#define GRAFT_FRONT_KERNELS(T)                                                                                      \
  direct::AssembleColumns<T>, direct::EliminateTiles<T>, direct::MultiplyTiles<T>, direct::WeighColumns<T>,         \
  direct::SumColumns<T, true>, direct::SumColumns<T, false>, direct::SumRows<T, true>,                              \
  direct::SumRows<T, false>, direct::SolveFronts<T, true>, direct::SolveFronts<T, false>, direct::SolveTiles<T>

using TeamKernels = KernelList<
    BuildRows<ProductRow>, BuildRows<TripleProductRow>, JoinRows, PackWords, AddCounts,
    FindHeavyRows, ScaleRows, MarkRuns, ListRuns, SumRuns,

    WeighRows, RestrictTerms, SampleRows, CountChangedRows<Single>, RandomResidual, FindExponents, ConvertValues,
    SolveFixedRows, MeasureSlack, FindMismatches, ChooseRowScales, ApplyRowScales, SpreadDense, EliminatePivot,

    ListWholePieces, FindBoundaryRows, SumPieces<Single>, UpdateRows<Single, false>, UpdateRows<Single, true>,
#if !GRAFT_SINGLE
    CountChangedRows<Scalar>, SumPieces<Scalar>, UpdateRows<Scalar, false>, UpdateRows<Scalar, true>,
#endif

    FindStrongLinks, RankPoints, ComparePoints, FollowCoarsePoints, NumberChosen, InheritUnknowns, ListDirectLinks,
    BuildRows<ExtendedInterpolationRow>,

    BuildRows<NodeRow>, FindStrongest, FindStrongNodes, SpreadPriorities, JoinAggregates, ListModes, FactorModes,
    BuildRows<SmoothedInterpolationRow>,

    direct::PlaceEntries, direct::MeasureAsymmetry, direct::TransposeEntries, direct::EquilibrateRows,
    direct::RoundScales, direct::FindWeakRows, direct::WeighCouplings, direct::MeasureResidual<1>,
    direct::MeasureResidual<direct::kResidualsAtOnce>, direct::MakeProbe,
    direct::LinkSlots, direct::MeasureNullColumns, direct::GatherFronts, direct::SpreadSolution,
    direct::CorrectSolution,
#if !GRAFT_SINGLE
    GRAFT_FRONT_KERNELS(Single),
#endif
    GRAFT_FRONT_KERNELS(Scalar)>;
// clang-format on

// A body that uses its team's scratch says so with a member kHasScratch.
template <class Body, class = void>
inline constexpr bool kHasScratch = false;
template <class Body>
inline constexpr bool kHasScratch<Body, std::void_t<decltype(Body::kHasScratch)>> = true;

template <class Body, class = void>
inline constexpr bool kTakesBlock = false;
template <class Body>
inline constexpr bool kTakesBlock<Body, std::void_t<decltype(Body::kTakesBlock)>> = true;

// A body with a member kLoadsAhead gains more from registers for its loads than from more teams at once.
template <class Body, class = void>
inline constexpr bool kLoadsAhead = false;
template <class Body>
inline constexpr bool kLoadsAhead<Body, std::void_t<decltype(Body::kLoadsAhead)>> = true;

template <class Body, class = void>
inline constexpr bool kMultipliesTiles = false;
template <class Body>
inline constexpr bool kMultipliesTiles<Body, std::void_t<decltype(&Body::describe)>> = true;

}  // namespace graft
