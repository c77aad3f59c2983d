#include "sparse/rows.hpp"

namespace graft {

CsrPattern pattern_for(Device& device, RowLengths lengths, Index columns) {
  // Kernels step a little past a row's end.
  constexpr Index kLimit = kMaxIndex - 4096;
  const std::int64_t total = lengths.total;
  const Index rows = static_cast<Index>(lengths.of_row.size()) - 1;
  if (total > kLimit) {
    throw Error(Cause::unsupported, "a product has " + std::to_string(total) + " nonzeros, and the limit is " +
                                        std::to_string(kLimit) + "; use more ranks");
  }
  device.for_each(1, Fill<Index>{lengths.of_row.data() + rows, 0});
  device.exclusive_scan(lengths.of_row.data(), rows + 1);
  return {rows, columns, static_cast<Index>(total), shared(std::move(lengths.of_row)),
          shared(Buffer<Index>(device, static_cast<std::size_t>(total)))};
}

RowOutput output_to(const CsrPattern& pattern, const Scalar* values, RowOutput::Kind kind) {
  return {kind, nullptr, pattern.row_start->data(), const_cast<Index*>(pattern.column->data()),
          const_cast<Scalar*>(values)};
}

RowBuilder::RowBuilder(Device& device, Index rows, Index columns, double terms, Index intermediate_columns)
    : device_(&device), rows_(rows), columns_(columns), intermediate_columns_(intermediate_columns), terms_(terms) {}

RowRoom RowBuilder::room_for(std::int64_t slots, std::int64_t intermediate_slots) const {
  const auto bounded = [](std::int64_t wanted, std::int64_t columns) {
    const std::int64_t enough = least(wanted, columns + columns / 2 + 2);
    if (enough > kMaxIndex / 2) throw Error(Cause::unsupported, "a row of a product is too long");
    return static_cast<Index>(enough);
  };
  return {bounded(slots, columns_), intermediate_columns_ > 0 ? bounded(intermediate_slots, intermediate_columns_) : 0};
}

// A lane by itself needs no others to meet, and pays where rows are many and short.
int RowBuilder::lanes_of(const Pass& pass) const {
  constexpr Index kManyRows = 1 << 14;
  constexpr double kFewTerms = 64;
  constexpr std::size_t kFewSlots = 64;
  return pass.count >= kManyRows && terms_ <= kFewTerms && pass.room.all_slots() <= kFewSlots ? 1 : kMostLanes;
}

void RowBuilder::fit_room(const Launcher& launch) {
  constexpr Index kSamples = 256;
  constexpr Index kSampleSlots = 3000;
  constexpr Index kFewRows = 8 * kSamples;  // run side by side even with much room
  if (rows_ <= kFewRows) {
    const auto slots = static_cast<std::int64_t>(least<double>(2 * terms_ + 16, kSampleSlots));
    room_ = room_for(least<std::int64_t>(slots, kSampleSlots / 4), slots);
    return;
  }
  // Two sums, then the list of unfit rows. An odd step does not fall in with the lines of a grid.
  const auto counts = Buffer<Index>::filled(*device_, 3 + kSamples, 0);
  const Index step = (rows_ / kSamples - 1) | 1;
  launch({{step / 2, step},
          kSamples,
          kMostLanes,
          room_for(kSampleSlots, kSampleSlots),
          {RowOutput::Kind::sample, counts.data()},
          counts.data() + 2});
  const std::vector<Index> found = fetch_array(*device_, counts.data(), 3);
  const Index unfit = found[2] > kSamples / 4 ? found[2] : 0;
  // An emptier table is searched faster, but large ones leave room for few rows at once.
  const auto enough = [&](Index sum) {
    const std::int64_t mean = (sum + unfit * kSampleSlots) / kSamples;
    return mean * 8 / 5 + least<std::int64_t>(mean * 3 / 4, 96) + 8;
  };
  room_ = room_for(enough(found[0]), enough(found[1]));
}

void RowBuilder::run_until_fit(const Launcher& launch, const RowOutput& output, bool with_values) const {
  constexpr std::int64_t kGrowth = 3;
  Pass pass{{}, rows_, 0, room_, output, nullptr};
  for (Buffer<Index> waiting; pass.count > 0;) {
    Buffer<Index> unfit(*device_, static_cast<std::size_t>(pass.count) + 1);
    device_->for_each(1, Fill<Index>{unfit.data(), 0});
    pass.unfit = unfit.data();
    pass.room.has_values = with_values;
    pass.lanes = lanes_of(pass);
    launch(pass);
    pass.count = unfit.fetch(0);
    waiting = std::move(unfit);
    pass.rows = Places::listed(waiting.data() + 1);
    if (pass.count > 0) pass.room = room_for(kGrowth * pass.room.slots, kGrowth * pass.room.intermediate_slots);
  }
}

Csr join_rows(Device& device, Index rows, Index columns, const RowChoice& first, const RowChoice& second) {
  const int lanes = lanes_for(greatest(mean_length(first.matrix), mean_length(second.matrix)) / 2);
  return count_and_write(device, rows, columns, [&](const RowOutput& output) {
    for_teams(device, rows, output.count != nullptr ? 1 : lanes, JoinRows{{first, second}, output});
  });
}

}  // namespace graft
