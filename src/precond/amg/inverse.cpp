// The solver of the coarsest grid.
#include "precond/amg/steps.hpp"

#include <numeric>

#include "device/teams.hpp"

namespace graft::amg {
namespace {

// The last pivot of a singular part is the point that holds it, and takes up whatever rounding leaves of a load's sum.
// The heaviest point gives least under that.
Buffer<Index> lightest_first(const Grid& grid) {
  const std::vector<Real> sizes = fetch_array(grid.device(), grid.diagonal->data(), grid.rows());
  std::vector<Index> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return sizes[a] < sizes[b]; });
  return {grid.device(), order};
}

}  // namespace

DistributedCsr inverse(Grid& grid) {
  Device& device = grid.device();
  const Index size = grid.rows();
  const Index entries = size * size;
  const Buffer<Index> order = lightest_first(grid);
  auto row_start = Buffer<Index>::filled(device, size + 1, 0);
  Buffer<Index> column(device, static_cast<std::size_t>(entries));
  Buffer<Scalar> values(device, column.size());
  Buffer<Scalar> next(device, column.size());
  const Buffer<Findings> findings = zeroed<Findings>(device);
  for_items(device, entries,
            SpreadDense{grid.a.local.view(), grid.diagonal->data(), row_start.data(), column.data(), values.data()});
  for (Index step = 0; step < size; ++step) {
    for_teams(device, size, kMostLanes,
              EliminatePivot{size, step, order.data(), grid.terms->data(), grid.null_share, grid.diagonal->data(),
                             grid.weight.data(), values.data(), next.data(), findings.data()});
    std::swap(values, next);
  }
  grid.floats = grid.nodes().ranks().any(findings.fetch(0).floating > 0) || grid.floats;
  Csr dense = csr_of(size, std::move(row_start), std::move(column), std::move(values));
  dense.pattern.block_size = dense.pattern.column_block_size = grid.block_size();
  return {dense, grid.a.columns};
}

}  // namespace graft::amg
