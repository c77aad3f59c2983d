// Reductions are not Kokkos::parallel_reduce, which promises no order. Each worker has fixed items and leaves one part
// of each reduction; rounds of a fixed fan-in join the parts until they are few, and the host joins those.
#include "backend/kokkos/kernels.hpp"

#include <algorithm>

#include "backend/kernels/list.hpp"

namespace graft::kokkos {
namespace {

constexpr Index kFanIn = 32;
constexpr Index kHostParts = 256;
constexpr Index kMaxWorkers = kHostParts * kFanIn * kFanIn;
constexpr Index kMaxParts = 1 << 21;  // of all reductions together

// Neighbouring GPU threads take neighbouring elements; a CPU thread takes a run that stays in its cache.
constexpr int kWidth = kOnGpu ? 4 : 256;
constexpr int kStride = kOnGpu ? 128 : 1;
constexpr int kGroup = kOnGpu ? 2 : 1;

template <class AnyProgram, bool Light>
struct StripItem {
  AnyProgram program;

  template <class Take>
  GRAFT_BODY void operator()(Index item, Take take) const {
    const Index tile = item / kStride * (kStride * kWidth);
    const Index left = program.size - tile - item % kStride;
    if (left <= 0) return;
    Strip<kWidth, kStride, kGroup, Light> strip(tile + item % kStride, ceil_div(left, kStride));
    strip.run_steps(program);
    strip.run_reductions(program, take);
  }
};

template <class View, auto Coding>
struct LaneItem {
  ShortProgram program;
  View matrix;
  Product product;

  template <class Take>
  GRAFT_BODY void operator()(Index item, Take take) const {
    Index row = 0;
    const Scalar sum = lane_sum<Coding>(matrix, item / kSliceHeight, item % kSliceHeight, product.x, row);
    if (row < matrix.rows) finish_row(product, program, row, sum, take);
  }
};

struct RowItem {
  ShortProgram program;
  TiledView matrix;
  Product product;

  template <class Take>
  GRAFT_BODY void operator()(Index row, Take take) const {
    const Scalar sum = csr_row_sum(matrix.csr, row, product.x);
    finish_row(product, program, matrix.target != nullptr ? matrix.target[row] : row, sum, take);
  }
};

template <class Item>
struct Worker {
  Item item;
  Index items, workers;
  Scalar* parts;

  GRAFT_BODY void operator()(Index worker) const {
    const auto& program = item.program;
    Scalar own[decltype(Item::program)::kMaxReductions];
    for (int r = 0; r < program.reductions; ++r) own[r] = identity(program.reduction[r].kind);
    for (std::int64_t i = worker; i < items; i += workers) {
      item(static_cast<Index>(i), [&](int r, Scalar part) { own[r] = join(program.reduction[r].kind, own[r], part); });
    }
    for (int r = 0; r < program.reductions; ++r) parts[r * workers + worker] = own[r];
  }
};

struct JoinRound {
  std::uint32_t maxima;  // a bit for each reduction that is no sum
  Index parts, fewer;
  const Scalar* from;
  Scalar* to;

  GRAFT_BODY void operator()(Index i) const {
    const Index r = i / fewer;
    const ReductionKind kind = (maxima >> r & 1U) != 0 ? ReductionKind::max : ReductionKind::sum;
    Scalar part[kFanIn];
    GRAFT_UNROLL
    for (Index k = 0; k < kFanIn; ++k) {
      const Index p = i % fewer + k * fewer;
      part[k] = p < parts ? from[r * parts + p] : identity(kind);
    }
    GRAFT_UNROLL
    for (Index k = 1; k < kFanIn; ++k) part[0] = join(kind, part[0], part[k]);
    to[i] = part[0];
  }
};
static_assert(Program::kMaxReductions <= 32);

[[maybe_unused]] bool all_light(const Program& program) {
  return std::all_of(program.step, program.step + program.steps, [](const Step& s) { return is_light(s.kind); }) &&
         std::all_of(program.reduction, program.reduction + program.reductions,
                     [](const Reduction& r) { return is_light(r.kind); });
}

}  // namespace

void for_each(const Launch& work) {
  Kernels::dispatch(work.kernel, work.body, [&](const auto& body) { launch("Graft body", work.count, body); });
}

Scalar* Passes::place_for(Index parts, int reductions, int round) {
  if (parts <= kHostParts) {
    if (last_parts_.size() == 0) {
      last_parts_ = make_array<Scalar, PinnedMemory>("Graft results", kHostParts * Program::kMaxReductions);
    }
    return last_parts_.data();
  }
  Array<Scalar>& place = parts_[round % 2];
  const auto size = static_cast<std::size_t>(parts) * reductions;
  if (place.size() < size) place = make_array<Scalar>("Graft parts", size);
  return place.data();
}

void Passes::join_parts(const Program& program, Index parts, Scalar* results) {
  std::uint32_t maxima = 0;
  for (int r = 0; r < program.reductions; ++r) maxima |= takes_maximum(program.reduction[r].kind) ? 1U << r : 0;
  const Scalar* from = place_for(parts, program.reductions, 0);
  for (int round = 1; parts > kHostParts; ++round) {
    const Index fewer = ceil_div(parts, kFanIn);
    Scalar* to = place_for(fewer, program.reductions, round);
    launch("Graft join", fewer * program.reductions, JoinRound{maxima, parts, fewer, from, to});
    from = to;
    parts = fewer;
  }
  Space().fence();
  for (int r = 0; r < program.reductions; ++r) {
    const ReductionKind kind = program.reduction[r].kind;
    results[r] = identity(kind);
    for (Index p = 0; p < parts; ++p) results[r] = join(kind, results[r], from[r * parts + p]);
  }
}

template <class Item>
void Passes::run_items(const char* name, Index items, const Item& item, const Program& program, Scalar* results) {
  const int reductions = program.reductions;
  if (reductions == 0) return launch(name, items, Worker<Item>{item, items, items, nullptr});
  // Whole groups of lanes, so that a worker's neighbours stay its neighbours in every pass.
  const Index workers = least(items, least(kMaxWorkers, kMaxParts / reductions / kHostParts * kHostParts));
  launch(name, workers, Worker<Item>{item, items, workers, place_for(workers, reductions, 0)});
  join_parts(program, workers, results);
}

void Passes::run(const Program& program, Scalar* results) {
  const Index items = ceil_div(program.size, kWidth * kStride) * kStride;
  // The heavy kinds would cost the common programs registers, which only a GPU minds.
  if constexpr (kOnGpu) {
    if (is_short(program) && all_light(program)) {
      return run_items("Graft program", items, StripItem<ShortProgram, true>{shorten(program)}, program, results);
    }
    if (all_light(program))
      return run_items("Graft program", items, StripItem<Program, true>{program}, program, results);
  }
  run_items("Graft program", items, StripItem<Program, false>{program}, program, results);
}

template <class View>
void Passes::run_lanes(const View& matrix, const Product& product, const Program& program, Scalar* results) {
  with_coding(matrix.coding, [&](auto coding) {
    run_items("Graft sliced product", matrix.slices * kSliceHeight,
              LaneItem<View, decltype(coding)::value>{shorten(program), matrix, product}, program, results);
  });
}

void Passes::run(const SlicedView& matrix, const Product& product, const Program& program, Scalar* results) {
  run_lanes(matrix, product, program, results);
}

void Passes::run(const JaggedView& matrix, const Product& product, const Program& program, Scalar* results) {
  run_lanes(matrix, product, program, results);
}

void Passes::run(const TiledView& matrix, const Product& product, const Program& program, Scalar* results) {
  run_items("Graft CSR product", matrix.csr.rows, RowItem{shorten(program), matrix, product}, program, results);
}

}  // namespace graft::kokkos
