#include "direct/factors.hpp"

#include "backend/traps.hpp"
#include "device/teams.hpp"
#include "direct/substitution.hpp"

namespace graft::direct {
namespace {

// Launches one factorisation.
template <class T>
class Factorisation {
 public:
  Factorisation(Device& device, const Structure& structure, const FactorsView<T>& factors)
      : device_(device),
        structure_(structure),
        factors_(factors),
        weighted_(device, structure.schedule.weighted_entries) {}

  void factor(const Batch& batch, const ScaledView& scaled, PivotRule rule, PivotCounts* counts) const {
    const Index first_slot = structure_.front[batch.fronts.begin].first_slot;
    const Index slots = structure_.front[batch.fronts.end].first_slot - first_slot;
    const double mean_size = static_cast<double>(slots) / (batch.fronts.end - batch.fronts.begin);
    for_teams(device_, factors_.sides * slots, lanes_for(mean_size / 6),
              AssembleColumns<T>{factors_, scaled, first_slot, slots});
    Index first = 0;
    for (const Step& step : batch.steps) {
      eliminate(step, rule, counts);
      multiply(step.transformed, Stage::transform, first);
      multiply(step.updated, Stage::update, first);
      first += kTile;
    }
    multiply(batch.contributed, Stage::contribute, 0);
  }

 private:
  // A few tiles keep all else waiting, and get many lanes. Many tiles fill the device with fewer.
  void eliminate(const Step& step, PivotRule rule, PivotCounts* counts) const {
    constexpr Index kFewTiles = 256;
    const int lanes = step.largest_tile <= kTile / 2 ? 64 : step.diagonal.count <= kFewTiles ? 512 : 256;
    for_teams(device_, step.diagonal.count, lanes,
              EliminateTiles<T>{factors_, structure_.tiles(step.diagonal), rule, counts},
              EliminateTiles<T>::scratch_bytes(step.largest_tile, factors_.sides));
  }

  void multiply(TileRange tiles, Stage stage, Index first) const {
    for_teams(device_, factors_.sides * tiles.count, kMostLanes,
              MultiplyTiles<T>{factors_, structure_.tiles(tiles), tiles.count, stage, first});
  }

  void multiply(const Products& products, Stage stage, Index first) const {
    multiply(products.tiles, stage, first);
    for (const LargeProduct& p : products.large) {
      const Front& front = structure_.front[p.front];
      for (int side = 0; side < factors_.sides; ++side) {
        for_teams(device_, p.sources, kMostLanes,
                  WeighColumns<T>{factors_.at(1 - side, front, p.column, p.first_source), p.columns, front.size,
                                  factors_.inverse_pivot + front.first_pivot + p.first_source,
                                  factors_.conjugates(1 - side), weighted_.data()});
        const DenseProductOf<T> product{p.rows,
                                        p.columns,
                                        p.sources,
                                        Transpose::none,
                                        Transpose::plain,
                                        T(-1),
                                        factors_.at(side, front, p.row, p.first_source),
                                        front.size,
                                        weighted_.data(),
                                        p.columns,
                                        T(1),
                                        factors_.at(side, front, p.row, p.column),
                                        front.ld(p.column)};
        if constexpr (std::is_same_v<T, Scalar>) {
          device_.multiply(product);
        } else {
          device_.multiply_singles(product);
        }
      }
    }
  }

  Device& device_;
  const Structure& structure_;
  FactorsView<T> factors_;
  Buffer<T> weighted_;
};

}  // namespace

Structure::Structure(Device& device, Placement placement, Fronts fronts, const ScheduleRules& rules)
    : placement(std::move(placement)),
      schedule(fronts, rules),
      flops(fronts.flops()),
      front(std::move(fronts.front)),
      front_(device, front),
      tiles_(device, std::exchange(schedule.tiles, {})),
      unknown_at_(device, fronts.unknown_at),
      position_of_(device, fronts.position_of),
      front_at_(device, unknown_at_.size()),
      front_of_(device, fronts.position.size()),
      position_(device, fronts.position),
      row_in_parent_(device, position_.size()),
      source_start_(device, position_.size() + 1),
      source_(device, position_.size()) {
  const Index slots = end().first_slot;
  const Buffer<Index> target(device, slots);
  for_teams(device, static_cast<Index>(front.size()) - 1, kMostLanes,
            LinkSlots{view(), slots, front_at_.data(), front_of_.data(), row_in_parent_.data(), target.data()});
  device.for_each(slots, Enumerate{source_.data()});
  device.sort({target.data(), source_.data(), slots, slots + 1});
  device.for_each(slots + 1, FindRowStarts{target.data(), slots, source_start_.data()});
}

FrontsView Structure::view() const {
  return {front_.data(),    unknown_at_.data(),    position_of_.data(),  front_at_.data(), front_of_.data(),
          position_.data(), row_in_parent_.data(), source_start_.data(), source_.data()};
}

std::size_t Structure::bytes() const {
  return front_.bytes() + tiles_.bytes() + 3 * unknown_at_.bytes() + 5 * source_start_.bytes();
}

Factors::Factors(Device& device, std::shared_ptr<const Structure> structure, const ScaledMatrix& matrix,
                 Precision precision)
    : device_(device),
      structure_(std::move(structure)),
      sides_(matrix.sides()),
      precision_(precision),
      panels_(device, bytes_in(precision) * sides_ * structure_->end().panel),
      inverse_pivot_(device, bytes_in(precision) * matrix.rows()) {}

template <class T>
FactorsView<T> Factors::view(const ScaledMatrix& matrix, T* contributions) const {
  const std::int64_t other = contributions == nullptr ? 0 : (sides_ - 1) * structure_->schedule.contribution_entries;
  auto* panels = reinterpret_cast<T*>(panels_.data());
  return {structure_->view(),
          sides_,
          matrix.symmetry() == Symmetry::hermitian,
          {panels, panels + (sides_ - 1) * structure_->end().panel},
          {contributions, contributions + other},
          reinterpret_cast<T*>(inverse_pivot_.data())};
}

PivotCounts Factors::factor(const ScaledMatrix& matrix, PivotRule rule) {
  const ProfilerRange range(device_, "GraftDirectFactor");
  const NoTraps in_unused_corners;
  return in_precision(precision_, [&](auto entry) {
    using T = decltype(entry);
    const Buffer<T> contributions(device_, sides_ * structure_->schedule.contribution_entries);
    const FactorsView<T> factors = view(matrix, contributions.data());
    const Buffer<PivotCounts> counts = zeroed<PivotCounts>(device_);
    const Factorisation<T> factorisation(device_, *structure_, factors);
    for (const Batch& batch : structure_->schedule.batches)
      factorisation.factor(batch, matrix.view(), rule, counts.data());
    if (precision_ == Precision::full && rule.replacement == 0 && counts.fetch(0).tiny > 0)
      for_teams(device_, matrix.rows(), kMostLanes, MeasureNullColumns{view<Scalar>(matrix), counts.data()});
    return counts.fetch(0);
  });
}

// Factors in single precision are kept only if they have no null pivots.
std::vector<Index> Factors::null_rows() const {
  if (precision_ == Precision::single) return {};
  const std::vector<Scalar> inverse = fetch_array(device_, reinterpret_cast<const Scalar*>(inverse_pivot_.data()),
                                                  inverse_pivot_.size() / sizeof(Scalar));
  const std::vector<Index> position = fetch_array(device_, structure_->view().position_of, inverse.size());
  std::vector<Index> rows;
  for (Index row = 0; row < static_cast<Index>(position.size()); ++row) {
    if (inverse[position[row]] == Scalar(0)) rows.push_back(row);
  }
  return rows;
}

void Factors::correct(const ScaledMatrix& matrix, bool transposed, Columns<const Scalar> b, Columns<Scalar> x,
                      Index count, bool is_first, Measures* measures, Greatest* scaled_correction) const {
  const int side = transposed ? 1 : 0;
  const auto of_slots = static_cast<std::size_t>(structure_->end().first_slot) * count;
  const auto of_rows = static_cast<std::size_t>(matrix.rows()) * count;
  const Buffer<Scalar> work(device_, of_slots + 2 * of_rows);
  const SolveVectors vectors{count, work.data(), work.data() + of_slots, work.data() + of_slots + of_rows};
  const ScaledView scaled = matrix.view();
  const FrontsView fronts = structure_->view();
  in_precision(precision_, [&](auto entry) {
    substitute(device_, *structure_, view<decltype(entry)>(matrix), side, {fronts, vectors, b, scaled.scale[side], 0});
  });
  for_items(
      device_, matrix.rows(),
      CorrectSolution{vectors, fronts.position_of, scaled.scale[1 - side], is_first, x, measures, scaled_correction});
}

}  // namespace graft::direct
