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

RowBuilder::RowBuilder(Device& device, Index rows, Index columns, int lanes, Index intermediate_columns)
    : device_(&device), rows_(rows), columns_(columns), intermediate_columns_(intermediate_columns), lanes_(lanes) {}

RowRoom RowBuilder::room_for(std::int64_t entries, std::int64_t intermediate_entries) const {
  constexpr int kMostTableBits = 30;
  RowRoom room{static_cast<Index>(least<std::int64_t>(entries, columns_)),
               static_cast<Index>(least<std::int64_t>(intermediate_entries, intermediate_columns_)), 2};
  const std::int64_t most = greatest(room.entries, room.intermediate_entries);
  while (std::int64_t{1} << room.table_bits <= most + most / 4) ++room.table_bits;
  if (room.table_bits > kMostTableBits) throw Error(Cause::unsupported, "a row of a product is too long");
  return room;
}

void RowBuilder::fit_room(const Launcher& launch) {
  constexpr Index kSamples = 256;
  constexpr Index kSampleRoom = 2048;
  constexpr Index kFewRows = 4 * kSamples;  // run side by side whatever room they take
  if (rows_ <= kFewRows) {
    room_ = room_for(kSampleRoom / 4, kSampleRoom);
    return;
  }
  // Two sums, then the list of unfit rows. An odd step does not fall in with the lines of a grid.
  const auto counts = Buffer<Index>::filled(*device_, 3 + kSamples, 0);
  const Index step = (rows_ / kSamples - 1) | 1;
  launch({{step / 2, step},
          kSamples,
          kMostLanes,
          room_for(kSampleRoom, kSampleRoom),
          {RowOutput::Kind::sample, counts.data()},
          counts.data() + 2});
  const std::vector<Index> found = fetch_array(*device_, counts.data(), 3);
  const Index unfit = found[2] > kSamples / 4 ? found[2] : 0;
  const auto enough = [&](Index sum) { return (sum + unfit * kSampleRoom) * 3 / (2 * kSamples) + 6; };
  room_ = room_for(enough(found[0]), enough(found[1]));
}

void RowBuilder::run_until_fit(const Launcher& launch, const RowOutput& output, bool with_values) const {
  constexpr std::int64_t kGrowth = 3;
  constexpr Index kRowsToFillGpu = 1 << 13;
  Pass pass{{}, rows_, lanes_, room_, output, nullptr};
  for (Buffer<Index> waiting; pass.count > 0;) {
    Buffer<Index> unfit(*device_, static_cast<std::size_t>(pass.count) + 1);
    device_->for_each(1, Fill<Index>{unfit.data(), 0});
    pass.unfit = unfit.data();
    pass.room.has_values = with_values;
    if (pass.count < kRowsToFillGpu) pass.lanes = kMostLanes;
    launch(pass);
    pass.count = unfit.fetch(0);
    waiting = std::move(unfit);
    pass.rows = Places::listed(waiting.data() + 1);
    pass.lanes = least(2 * pass.lanes, kMostLanes);
    if (pass.count > 0) pass.room = room_for(kGrowth * pass.room.entries, kGrowth * pass.room.intermediate_entries);
  }
}

Csr join_rows(Device& device, Index rows, Index columns, const RowChoice& first, const RowChoice& second) {
  const int lanes = lanes_for(greatest(mean_length(first.matrix), mean_length(second.matrix)) / 2);
  return count_and_write(device, rows, columns, [&](const RowOutput& output) {
    for_teams(device, rows, output.count != nullptr ? 1 : lanes, JoinRows{{first, second}, output});
  });
}

}  // namespace graft
