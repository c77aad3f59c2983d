#include "backend/host/loops.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "backend/kernels/list.hpp"
#include "backend/traps.hpp"

namespace graft::loops {
namespace {

constexpr int kChunk = 256;            // elements: a few operands of this length stay in the first-level cache
constexpr Index kWorthAThread = 4096;  // elements or rows
using Chunk = Strip<kChunk, 1, 1, false>;

// Calls body(item, take) for each item, where take(r, part) contributes to reduction r. Each thread has a fixed range.
template <class Body>
void reduce_over(Index items, const Program& program, Scalar* results, int team, Body body) {
  using Sums = std::array<Scalar, Program::kMaxReductions>;
  std::vector<Sums> sums(static_cast<std::size_t>(team));
#pragma omp parallel for num_threads(team) schedule(static) if (team > 1)
  for (int member = 0; member < team; ++member) {
    Sums mine{};
    for (int r = 0; r < program.reductions; ++r) mine[r] = identity(program.reduction[r].kind);
    const auto take = [&](int r, Scalar part) { mine[r] = join(program.reduction[r].kind, mine[r], part); };
    const auto bound = [&](int m) { return static_cast<Index>(std::int64_t{items} * m / team); };
    for (Index item = bound(member), end = bound(member + 1); item < end; ++item) body(item, take);
    sums[member] = mine;
  }
  for (int r = 0; r < program.reductions; ++r) {
    results[r] = sums[0][r];
    for (int member = 1; member < team; ++member) {
      results[r] = join(program.reduction[r].kind, results[r], sums[member][r]);
    }
  }
}

template <class Take>
void run_chunk(const Program& program, Index first, Index count, Take take) {
  Chunk chunk(first, count);
  chunk.run_steps(program);
  chunk.run_reductions(program, take);
}

template <class View>
void run_lanes(const View& matrix, const Product& product, const Program& program, Scalar* results, int threads) {
  with_coding(matrix.coding, [&](auto coding) {
    reduce_over(matrix.slices, program, results, threads_for(threads, matrix.rows), [&](Index s, auto take) {
      for (int lane = 0; lane < kSliceHeight; ++lane) {
        Index row = 0;
        const Scalar sum = lane_sum<decltype(coding)::value>(matrix, s, lane, product.x, row);
        if (row < matrix.rows) finish_row(product, program, row, sum, take);
      }
    });
  });
}

template <class T>
T entry(const T* matrix, std::int64_t ld, Transpose transpose, Index i, Index j) {
  if (transpose == Transpose::none) return matrix[i + j * ld];
  return transpose == Transpose::plain ? matrix[j + i * ld] : conjugate(matrix[j + i * ld]);
}

}  // namespace

int threads_for(int threads, Index elements) { return least(threads, elements / kWorthAThread + 1); }

void for_each(const Launch& launch, int threads) {
  const int team = threads_for(threads, launch.count);
  Kernels::dispatch(launch.kernel, launch.body, [&](const auto& body) {
#pragma omp parallel num_threads(team) if (team > 1)
    {
      // A factorisation runs on past a zero pivot, where PETSc's would stop.
      const NoTraps as_on_a_gpu;
      // Backwards, so that a body which relies on the order fails here as it would on a GPU.
#pragma omp for schedule(static) nowait
      for (Index i = launch.count - 1; i >= 0; --i) body(i);
    }
  });
}

void exclusive_scan(Index* data, Index count) { std::exclusive_scan(data, data + count, data, 0); }

void reduce(const Launch& launch, void* result) {
  Reducers::dispatch(launch.kernel, launch.body, [&](const auto& reducer) {
    auto value = reducer.identity();
    for (Index i = 0; i < launch.count; ++i) value = reducer.join(value, reducer(i));
    std::memcpy(result, &value, sizeof value);
  });
}

void sort(const Pairs& pairs) {
  std::vector<std::pair<Index, Index>> list(static_cast<std::size_t>(pairs.count));
  for (Index i = 0; i < pairs.count; ++i) list[i] = {pairs.keys[i], pairs.values[i]};
  std::stable_sort(list.begin(), list.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (Index i = 0; i < pairs.count; ++i) std::tie(pairs.keys[i], pairs.values[i]) = list[i];
}

// A few rows of C at a time, whose sums are independent and whose part of A stays in the cache.
template <class T>
void multiply(const DenseProductOf<T>& p, int threads) {
  const int team = threads_for(threads, p.rows);
  const Index chunks = ceil_div(p.rows, kChunk);
#pragma omp parallel for num_threads(team) schedule(static) if (team > 1)
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    const Index first = chunk * kChunk;
    const Index count = least(kChunk, p.rows - first);
    for (Index j = 0; j < p.columns; ++j) {
      std::array<T, kChunk> sum{};
      for (Index k = 0; k < p.inner; ++k) {
        const T b = entry(p.b, p.ldb, p.of_b, k, j);
        for (Index i = 0; i < count; ++i) sum[i] += entry(p.a, p.lda, p.of_a, first + i, k) * b;
      }
      T* c = p.c + std::int64_t{j} * p.ldc + first;
      for (Index i = 0; i < count; ++i) c[i] = p.alpha * sum[i] + (p.beta == T(0) ? T(0) : p.beta * c[i]);
    }
  }
}
template void multiply(const DenseProduct&, int);
#if !GRAFT_SINGLE
template void multiply(const DenseProductOf<Single>&, int);
#endif

void run(const Program& program, Scalar* results, int threads) {
  reduce_over(
      ceil_div(program.size, kChunk), program, results, threads_for(threads, program.size),
      [&](Index c, auto take) { run_chunk(program, c * kChunk, least(kChunk, program.size - c * kChunk), take); });
}

void run(const SlicedView& matrix, const Product& product, const Program& program, Scalar* results, int threads) {
  if (!product.combined.is_given()) return run_lanes(matrix, product, program, results, threads);
  with_coding(matrix.coding, [&](auto coding) {
    using Lane = SliceLane<decltype(coding)::value, kMaxBatch, false, CombinedInput>;
    reduce_over(matrix.slices, program, results, 1, [&](Index s, auto take) {
      for (int lane = 0; lane < kSliceHeight; ++lane) {
        Index row = 0;
        const Scalar sum = Lane(matrix, matrix.slice[s], lane, product.combined).sum(row);
        if (row < matrix.rows) finish_combined_row(product, program, row, sum, take);
      }
    });
  });
}

void run(const JaggedView& matrix, const Product& product, const Program& program, Scalar* results, int threads) {
  run_lanes(matrix, product, program, results, threads);
}

void run(const TiledView& matrix, const Product& product, const Program& program, Scalar* results, int threads) {
  reduce_over(matrix.tiles, program, results, threads_for(threads, matrix.csr.rows), [&](Index tile, auto take) {
    const Index first = matrix.first_row[tile];
    const Index end = matrix.first_row[tile + 1];
    for (Index row = first; row < end; ++row) {
      store_row(product, matrix.target != nullptr ? matrix.target[row] : row, csr_row_sum(matrix.csr, row, product.x));
    }
    static_assert(TiledView::kRows <= kChunk);
    if (program.steps + program.reductions > 0) run_chunk(program, first, end - first, take);
  });
}

}  // namespace graft::loops
