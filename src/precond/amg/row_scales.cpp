// Brings rows of another scale, such as boundary conditions, to that of their neighbours.
#include "precond/amg/steps.hpp"

#include "device/teams.hpp"

namespace graft::amg {

std::optional<Buffer<Scalar>> even_out_rows(Grid& grid) {
  Device& device = grid.device();
  Ranks& ranks = grid.nodes().ranks();
  const DistributedCsr with_neighbours = with_ghost_rows(grid.a, grid.nodes());
  const MutualLinks links{with_neighbours.local.view(), grid.weight.data()};
  const Buffer<Real> share(device, grid.weight.size());
  const Buffer<Index> candidates = zeroed<Index>(device);
  for_teams(device, grid.rows(), grid.lanes, FindMismatches{links, share.data(), candidates.data()});
  if (!ranks.any(candidates.fetch(0) != 0)) return std::nullopt;

  grid.nodes().fill(share.data());
  Buffer<Scalar> scale(device, static_cast<std::size_t>(grid.rows()));
  const Buffer<Index> scaled = zeroed<Index>(device);
  for_items(device, grid.rows(), ChooseRowScales{links, share.data(), scale.data(), scaled.data()});
  if (!ranks.any(scaled.fetch(0) != 0)) return std::nullopt;

  const CsrPattern& pattern = grid.a.local.pattern;
  Buffer<Scalar> values(device, static_cast<std::size_t>(pattern.nonzeros));
  for_teams(device, grid.rows(), grid.lanes, ApplyRowScales{grid.a.local.view(), scale.data(), values.data()});
  grid = Grid({{pattern, shared(std::move(values))}, grid.a.columns});
  return scale;
}

}  // namespace graft::amg
