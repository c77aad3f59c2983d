// Every body that Backend::for_teams can run. A body listed here runs on all back ends with no further code.
#pragma once

#include "backend/kernels/amg_aggregation.hpp"
#include "backend/kernels/amg_cycle.hpp"
#include "backend/kernels/amg_inverse.hpp"
#include "backend/kernels/amg_row_scales.hpp"
#include "backend/kernels/front_pivots.hpp"
#include "backend/kernels/front_products.hpp"
#include "backend/kernels/front_solves.hpp"
#include "backend/kernels/halo.hpp"
#include "backend/kernels/list.hpp"
#include "backend/kernels/sorted_product.hpp"

namespace graft {

// clang-format off
using TeamKernels = KernelList<
    BuildRows<ProductRow>, BuildRows<TripleProductRow>, JoinRows, PackWords, AddCounts,
    FindHeavyRows, ScaleRows, MarkRuns, ListRuns, SumRuns,

    WeighRows, RestrictTerms, SampleRows, CountChangedRows<Single>, RandomResidual, FindExponents, ConvertValues,
    SolveFixedRows, MeasureSlack, FindMismatches, ChooseRowScales, ApplyRowScales, SpreadDense, EliminatePivot,

    ListWholePieces, SumPieces<Single>, UpdateRows<Single, false>, UpdateRows<Single, true>,
#if !GRAFT_SINGLE
    CountChangedRows<Scalar>, SumPieces<Scalar>, UpdateRows<Scalar, false>, UpdateRows<Scalar, true>,
#endif

    FindStrongLinks, RankPoints, ComparePoints, FollowCoarsePoints, NumberChosen, InheritUnknowns, ListDirectLinks,
    BuildRows<ExtendedInterpolationRow>,

    BuildRows<NodeRow>, FindStrongest, FindStrongNodes, SpreadPriorities, JoinAggregates, ListModes, FactorModes,
    BuildRows<SmoothedInterpolationRow>,

    direct::PlaceEntries, direct::MeasureAsymmetry, direct::TransposeEntries, direct::EquilibrateRows,
    direct::RoundScales, direct::FindWeakRows, direct::WeighCouplings, direct::MeasureResidual, direct::MakeProbe,
    direct::LinkSlots, direct::AssembleColumns, direct::EliminateTiles, direct::MeasureNullColumns,
    direct::MultiplyTiles, direct::WeighColumns, direct::CorrectSolution,
    direct::GatherFronts<1>, direct::GatherFronts<direct::kWideSolve>,
    direct::SumColumns<1, true>, direct::SumColumns<1, false>, direct::SumRows<1, true>, direct::SumRows<1, false>,
    direct::SumColumns<direct::kWideSolve, true>, direct::SumColumns<direct::kWideSolve, false>,
    direct::SumRows<direct::kWideSolve, true>, direct::SumRows<direct::kWideSolve, false>>;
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

}  // namespace graft
