#include "precond/amg/steps.hpp"
#include "sparse/rows.hpp"

namespace graft::amg {
namespace {

// Above the usual 4/3, since the weights are those of l1-Jacobi and the eigenvalue errs on the high side.
constexpr Real kDamping = 1.7;

struct StrongGraph {
  StrongGraph(const Grid& grid, Real threshold)
      : nodes(grid.nodes()), matrix(grid.a.local), lanes(grid.lanes), state(grid.device(), nodes.size()) {
    Device& device = grid.device();
    if (grid.block_size() > 1) {
      const NodeRow recipe{matrix.view(), grid.block_size(), grid.diagonal->data()};
      matrix =
          RowBuilder(device, recipe, nodes.owned(), nodes.size(), mean_length(recipe.a) * recipe.block).matrix(recipe);
      lanes = row_lanes(device, matrix.pattern);
    }
    link = Buffer<Link>(device, static_cast<std::size_t>(matrix.pattern.nonzeros));
    view = {matrix.view(), grid.block_size() > 1 ? nullptr : grid.diagonal->data(), link.data()};
    const Buffer<Real> strongest(device, state.size());
    for_nodes(FindStrongest{view, strongest.data()}, strongest);
    for_nodes(FindStrongNodes{view, strongest.data(), threshold, nodes.first(), state.data()}, state);
  }

  // Then gives the ghosts their part of the result.
  template <class Body, class T>
  void for_nodes(const Body& body, const Buffer<T>& result) const {
    for_teams(nodes.device(), nodes.owned(), lanes, body);
    nodes.fill(result.data());
  }

  const Nodes& nodes;
  Csr matrix;
  int lanes;
  Buffer<Index> state;
  Buffer<Link> link;
  NodeGraph view{};
};

// No two roots are within two links of each other, and every linked node is within two of a root.
Selection choose_roots(const StrongGraph& graph) {
  Device& device = graph.nodes.device();
  const Buffer<Index> nearby(device, graph.state.size());
  for (bool undecided = true; undecided;) {
    const Buffer<Index> flag = zeroed<Index>(device);
    graph.for_nodes(SpreadPriorities{graph.view, graph.state.data(), nearby.data()}, nearby);
    graph.for_nodes(SpreadPriorities{graph.view, nearby.data(), nullptr, graph.state.data(), flag.data()}, graph.state);
    undecided = graph.nodes.ranks().any(flag.fetch(0) != 0);
  }
  return {graph.nodes, graph.state.data(), kRoot};
}

Selection aggregate(const StrongGraph& graph) {
  Selection aggregates = choose_roots(graph);
  Buffer<Index> next(graph.nodes.device(), aggregates.number.size());
  for (int distance = 1; distance <= 2; ++distance) {
    for_teams(graph.nodes.device(), graph.nodes.owned(), graph.lanes,
              JoinAggregates{graph.view, aggregates.number.data(), next.data()});
    std::swap(aggregates.number, next);
    if (distance == 1) graph.nodes.fill_references(aggregates.number.data(), aggregates.nodes);
  }
  return aggregates;
}

// The near-null vectors, cut into aggregates and made orthonormal in each. An aggregate may lie on several ranks, so
// that is done by way of its Gram matrix.
DistributedCsr tentative(const Grid& grid, Selection aggregates, Hints& hints) {
  Device& device = grid.device();
  const Index modes = hints.modes > 0 ? hints.modes : grid.block_size();
  const SharedNodes coarse = connected(std::move(aggregates.nodes));
  const auto in_aggregates = [&](const Scalar* factors) {
    Csr matrix = count_and_write(device, grid.rows(), coarse->size() * modes, [&](const RowOutput& output) {
      for_items(device, grid.rows(),
                ListModes{aggregates.number.data(), grid.block_size(), modes, grid.weight.data(), grid.diagonal->data(),
                          data_of(hints.near_null), factors, output});
    });
    matrix.pattern.block_size = grid.block_size();
    matrix.pattern.column_block_size = modes;
    return DistributedCsr{matrix, coarse};
  };
  Buffer<Scalar> factors(device, static_cast<std::size_t>(coarse->size()) * modes * modes);
  {
    const DistributedCsr cut = in_aggregates(nullptr);
    const DistributedCsr gram = multiply(adjoint(cut, grid.nodes().share()), cut);
    for_items(device, coarse->owned(), FactorModes{gram.local.view(), modes, factors.data()});
  }
  coarse->fill(factors.data(), modes * modes);
  DistributedCsr result = in_aggregates(factors.data());
  hints.modes = modes;
  hints.near_null = shared(std::move(factors));
  return result;
}

}  // namespace

DistributedCsr aggregated_interpolation(const Grid& grid, const Settings& settings, Real largest, Hints& hints) {
  Device& device = grid.device();
  const ProfilerRange range(device, "GraftAggregatedInterpolation");
  // Leaving weak links out of the smoothing keeps a single near-null vector, but not several.
  const bool filters = grid.block_size() == 1 && hints.modes <= 1;
  const Real usual = filters ? 0.25 : 0.2;
  const StrongGraph graph(grid, settings.threshold >= 0 ? settings.threshold : usual);
  const SharedValues near_null = filters && hints.modes == 1 ? with_ghosts(grid.nodes(), hints.near_null) : nullptr;
  const auto longest = static_cast<Index>(128 + 8 * grid.all_nonzeros() / grid.all_rows());
  DistributedCsr p = tentative(grid, aggregate(graph), hints);
  for (Index step = 0; step < settings.smoothing_steps; ++step) {
    const DistributedCsr rough = with_ghost_rows(p, grid.nodes());
    const SmoothedInterpolationRow recipe{grid.a.local.view(),
                                          rough.local.view(),
                                          grid.weight.data(),
                                          kDamping / largest,
                                          filters ? graph.link.data() : nullptr,
                                          data_of(near_null),
                                          longest};
    const double terms = mean_length(recipe.a) * mean_length(recipe.tentative);
    p = {RowBuilder(device, recipe, grid.rows(), rough.local.pattern.columns, terms).matrix(recipe), rough.columns};
    p.local.pattern.block_size = grid.block_size();
    p.local.pattern.column_block_size = hints.modes;
  }
  return p;
}

}  // namespace graft::amg
