// Scans, reductions and sorts in Kokkos.
#include "backend/kokkos/kernels.hpp"

#include <Kokkos_Sort.hpp>

#include "backend/kernels/list.hpp"

namespace graft::kokkos {
namespace {

template <class T>
T* take(const Workspace& workspace, Index count) {
  return static_cast<T*>(workspace(static_cast<std::size_t>(count) * sizeof(T)));
}

struct ScanStep {
  using value_type = Index;

  Index* data;

  GRAFT_BODY void operator()(Index i, Index& before, bool is_final) const {
    const Index own = data[i];
    if (is_final) data[i] = before;
    before += own;
  }
};

// Kokkos::parallel_reduce promises no order, so each worker has fixed items: the reducer's, or an earlier round's
// parts.
template <class Reducer>
struct ReduceRound {
  using Value = typename Reducer::Value;

  Reducer reducer;
  const Value* parts;
  Index items, workers;
  Value* joined;

  GRAFT_BODY void operator()(Index worker) const {
    Value value = Reducer::identity();
    for (std::int64_t i = worker; i < items; i += workers) {
      value = Reducer::join(value, parts != nullptr ? parts[i] : reducer(static_cast<Index>(i)));
    }
    joined[worker] = value;
  }
};

// All releases of Kokkos sort single numbers, so two keys go into one.
using Packed = std::uint64_t;
GRAFT_BODY Packed pack(Index high, Index low) { return static_cast<Packed>(high) << 32U | static_cast<Packed>(low); }
GRAFT_BODY Index high_of(Packed both) { return static_cast<Index>(both >> 32U); }
GRAFT_BODY Index low_of(Packed both) { return static_cast<Index>(both & 0xFFFFFFFFU); }

void sort_packed(Packed* keys, Index count) { Kokkos::sort(Borrowed<Packed>(keys, count)); }

struct PackPairs {
  Pairs pairs;
  Packed* packed;
  Index* values;

  GRAFT_BODY void operator()(Index i) const {
    packed[i] = pack(pairs.keys[i], i);
    values[i] = pairs.values[i];
  }
};

struct UnpackPairs {
  Pairs pairs;
  const Packed* packed;
  const Index* values;

  GRAFT_BODY void operator()(Index i) const {
    pairs.keys[i] = high_of(packed[i]);
    pairs.values[i] = values[low_of(packed[i])];
  }
};

}  // namespace

void exclusive_scan(Index* data, Index count) { Kokkos::parallel_scan("Graft scan", Range(0, count), ScanStep{data}); }

void reduce(const Launch& work, void* result, const Workspace& workspace) {
  constexpr Index kFanIn = 64;
  Reducers::dispatch(work.kernel, work.body, [&](const auto& reducer) {
    using Round = ReduceRound<std::decay_t<decltype(reducer)>>;
    using Value = typename Round::Value;
    Round round{reducer, nullptr, 0, work.count, nullptr};
    do {
      const Index workers = ceil_div(round.workers, kFanIn);
      round = {reducer, round.joined, round.workers, workers,
               workers > 1 ? take<Value>(workspace, workers) : static_cast<Value*>(result)};
      launch("Graft reduce", workers, round);
    } while (round.workers > 1);
  });
}

void sort(const Pairs& pairs, const Workspace& workspace) {
  auto* packed = take<Packed>(workspace, pairs.count);
  auto* values = take<Index>(workspace, pairs.count);
  launch("Graft pack", pairs.count, PackPairs{pairs, packed, values});
  sort_packed(packed, pairs.count);
  launch("Graft unpack", pairs.count, UnpackPairs{pairs, packed, values});
}

}  // namespace graft::kokkos
