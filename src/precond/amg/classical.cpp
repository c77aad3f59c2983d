#include "precond/amg/steps.hpp"
#include "sparse/rows.hpp"

namespace graft::amg {
namespace {

constexpr Real kThreshold = 0.4;

// Interpolation reaches two links far. So this has the rows of the grid's ghosts too, and ghosts for their columns.
struct Neighbourhood {
  Neighbourhood(const Grid& grid, const Settings& settings, const Hints& hints, bool is_dropped)
      : grid(grid),
        device(grid.device()),
        matrix(with_ghost_rows(grid.a, grid.nodes())),
        points(*matrix.columns),
        a(matrix.local.view()),
        link(device, static_cast<std::size_t>(a.nonzeros)),
        state(device, static_cast<std::size_t>(points.size())) {
    if (hints.unknowns > 1) {
      unknown = Buffer<Index>(device, state.size());
      for_items(device, grid.rows(),
                InheritUnknowns{nullptr, data_of(hints.unknown_of_row), hints.unknowns, unknown.data()});
      points.fill(unknown.data());
    }
    const auto dependents = Buffer<Index>::filled(device, points.size(), 0);
    for_teams(device, a.rows, grid.lanes,
              FindStrongLinks{a, grid.weight.data(), unknown.data(),
                              settings.threshold >= 0 ? settings.threshold : kThreshold, settings.max_row_sum,
                              grid.rows(), link.data(), state.data(), dependents.data()});
    points.add_to_owners(dependents.data());
    for_items(device, grid.rows(),
              RankPoints{points.first(), dependents.data(), grid.diagonal->data(),
                         is_dropped ? grid.terms->data() : nullptr, state.data()});
    points.fill(state.data());
  }

  const Grid& grid;
  Device& device;
  DistributedCsr matrix;
  const Nodes& points;
  CsrView a;
  Buffer<Link> link;
  Buffer<Index> state, unknown;
};

void split_points(Neighbourhood& near) {
  Device& device = near.device;
  const Index rows = near.grid.rows();
  Buffer<Index> next(device, near.state.size());
  for (bool undecided = true; undecided;) {
    // With the flag behind the points.
    const auto beaten = Buffer<Index>::filled(device, near.points.size() + 1, 0);
    Index* flag = beaten.data() + near.points.size();
    for_teams(device, rows, near.grid.lanes, ComparePoints{near.a, near.link.data(), near.state.data(), beaten.data()});
    near.points.add_to_owners(beaten.data());
    near.points.fill(beaten.data());
    for_teams(device, rows, near.grid.lanes,
              FollowCoarsePoints{near.a, near.link.data(), near.state.data(), beaten.data(), next.data(), flag});
    std::swap(near.state, next);
    near.points.fill(near.state.data());
    undecided = near.points.ranks().any(fetch_array(device, flag, 1)[0] != 0);
  }
}

Csr interpolate(const Neighbourhood& near, const Selection& coarse, const Settings& settings) {
  Device& device = near.device;
  const Scalar* weight = near.grid.weight.data();
  const Buffer<Real> total(device, static_cast<std::size_t>(near.a.rows));
  const Csr direct = count_and_write(device, near.a.rows, coarse.nodes.size(), [&](const RowOutput& output) {
    for_teams(device, near.a.rows, near.grid.lanes,
              ListDirectLinks{near.a, weight, near.link.data(), coarse.number.data(), output, total.data()});
  });
  const Truncation truncation{settings.max_weights > 0 ? settings.max_weights : kMaxIndex, settings.truncation};
  const ExtendedInterpolationRow recipe{near.a,       direct.view(), weight, near.link.data(), near.state.data(),
                                        total.data(), truncation};
  return RowBuilder(device, recipe, near.grid.rows(), coarse.nodes.size(), mean_length(near.a) * 2).matrix(recipe);
}

}  // namespace

DistributedCsr classical_interpolation(const Grid& grid, const Settings& settings, Hints& hints, bool is_dropped) {
  const ProfilerRange range(grid.device(), "GraftClassicalInterpolation");
  Neighbourhood near(grid, settings, hints, is_dropped);
  split_points(near);
  Selection coarse(near.points, near.state.data(), Point::kCoarse);
  if (hints.unknowns > 1) {
    Buffer<Index> inherited(grid.device(), static_cast<std::size_t>(coarse.nodes.owned()));
    for_items(grid.device(), grid.rows(),
              InheritUnknowns{coarse.number.data(), near.unknown.data(), hints.unknowns, inherited.data()});
    hints.unknown_of_row = shared(std::move(inherited));
  }
  const Csr p = interpolate(near, coarse, settings);
  return {p, connected(std::move(coarse.nodes))};
}

}  // namespace graft::amg
