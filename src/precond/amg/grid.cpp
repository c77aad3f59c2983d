#include "precond/amg/grid.hpp"

#include <limits>

#include "sparse/rows.hpp"

namespace graft::amg {
namespace {

Nodes number_chosen(const Nodes& from, const Index* state, Index chosen, const Buffer<Index>& number) {
  Device& device = from.device();
  const Index owned = from.owned();
  for_items(device, owned, NumberChosen{state, chosen, false, number.data()});
  device.for_each(1, Fill<Index>{number.data() + owned, 0});
  device.exclusive_scan(number.data(), owned + 1);
  Nodes nodes(device, from.ranks(), Nodes::Share::of(from.ranks(), number.fetch(static_cast<std::size_t>(owned))));
  for_items(device, owned, NumberChosen{state, chosen, true, number.data()});
  from.fill_references(number.data(), nodes);
  return nodes;
}

// To take rounding for an energy ruins a singular problem, so the share is generous. Only a matrix of extreme contrast
// has true energies that are smaller: those of its heavy parts, which its light ones hold. The interpolation of a
// system rounds more than that of one equation.
Real null_share_for(Ranks& ranks, const Findings& own, bool is_system) {
  constexpr Real kRounding = std::numeric_limits<Real>::epsilon();
  constexpr Real kUsualContrast = 1e7;
  const std::vector<double> ends =
      ranks.reduce(Ranks::Reduction::most, {-1.0 * own.lowest, -1.0 * own.negated_highest});
  const Index octaves = std::clamp(static_cast<Index>(ends[0] + ends[1]) - 2 * Findings::kExponentBias, 0, 60);
  const Real usual = is_system ? kNoise : kNoise / 10;
  return GRAFT_SINGLE != 0 ? kNoise : std::clamp(std::ldexp(kNoise * kUsualContrast, -octaves), kRounding, usual);
}

}  // namespace

Grid::Grid(DistributedCsr matrix) : a(std::move(matrix)), lanes(row_lanes(device(), a.local.pattern)) { weigh(); }

Grid::Grid(DistributedCsr matrix, const Grid& finer, const DistributedCsr& r)
    : a(std::move(matrix)), lanes(row_lanes(device(), a.local.pattern)), null_share(finer.null_share) {
  const Shared<Real> fine = with_ghosts(*r.columns, finer.terms, finer.block_size());
  Buffer<Real> sums(device(), static_cast<std::size_t>(rows()));
  for_teams(device(), rows(), lanes, RestrictTerms{r.local.view(), fine->data(), sums.data()});
  terms = shared(std::move(sums));
  weigh();
}

void Grid::weigh() {
  const bool is_finest = !terms;
  Buffer<Real> sizes(device(), static_cast<std::size_t>(a.local.pattern.columns));
  weight = Buffer<Scalar>(device(), sizes.size());
  const Buffer<Findings> findings = zeroed<Findings>(device());
  for_teams(device(), rows(), lanes,
            WeighRows{a.local.view(), data_of(terms), null_share, sizes.data(), weight.data(), findings.data()});
  const Findings own = findings.fetch(0);
  const std::vector<double> counts = nodes().ranks().reduce(
      Ranks::Reduction::sum, {1.0 * own.not_finite, 1.0 * own.zero_diagonal, 1.0 * own.floating});
  const auto refuse = [&](std::int64_t count, const char* fault) {
    if (count == 0) return;
    throw Breakdown(std::to_string(count) + (count == 1 ? " row of " : " rows of ") +
                    (is_finest ? "the matrix " : "a coarse matrix ") + (count == 1 ? "has " : "have ") + fault);
  };
  refuse(std::llround(counts[0]), "a value that is NaN or infinite");
  refuse(std::llround(counts[1]), "a zero on the diagonal");
  floats = counts[2] > 0;
  if (is_finest) null_share = null_share_for(nodes().ranks(), own, block_size() > 1);
  nodes().fill(sizes.data(), block_size());
  nodes().fill(weight.data(), block_size());
  diagonal = shared(std::move(sizes));
  if (is_finest) terms = diagonal;
}

Grid::Kind Grid::kind() const {
  constexpr Index kSamples = 1 << 14;
  const Index step = (rows() / kSamples) | 1;
  const Buffer<Character> character = zeroed<Character>(device());
  for_teams(device(), rows() / step, lanes,
            SampleRows{a.local.view(), {0, step}, weight.data(), diagonal->data(), character.data()});
  const Character own = character.fetch(0);
  const auto all = [&](Index count) { return nodes().ranks().sum(std::int64_t{count} * step); };
  const std::int64_t coupled = all(own.coupled);
  return {all(own.asymmetric) * 20 > coupled, all(own.mixed) * 2 <= coupled};
}

Selection::Selection(const Nodes& from, const Index* state, Index chosen)
    : number(from.device(), static_cast<std::size_t>(from.size()) + 1),
      nodes(number_chosen(from, state, chosen, number)) {}

}  // namespace graft::amg
