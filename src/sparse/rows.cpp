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

// One long row must not take much longer than all the others.
int row_lanes(Device& device, const CsrPattern& pattern) {
  constexpr double kEntriesALane = 4;
  constexpr double kLanesAtOnce = 1 << 17;
  const double patience = greatest(64.0, pattern.nonzeros / kLanesAtOnce);
  return lanes_for(greatest(mean_length(pattern.view()) / kEntriesALane, longest_row(device, pattern) / patience));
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

void RowBuilder::run_passes(const Launcher& launch, const RowOutput& output, bool with_values) const {
  const auto run_on = [&](const Retry* retry, Index* unfit) {
    Pass pass{{}, rows_, 0, room_, output, unfit};
    if (retry != nullptr) {
      pass = {
          Places::listed(retry->rows.data()), static_cast<Index>(retry->rows.size()), 0, retry->room, output, unfit};
    }
    pass.room.has_values = with_values;
    pass.lanes = lanes_of(pass);
    if (pass.count > 0) launch(pass);
  };
  if (retries_) {
    run_on(nullptr, nullptr);
    for (const Retry& retry : *retries_) run_on(&retry, nullptr);
    return;
  }
  constexpr std::int64_t kGrowth = 3;
  std::vector<Retry> retries;
  for (auto count = static_cast<std::size_t>(rows_); count > 0;) {
    const Retry* last = retries.empty() ? nullptr : &retries.back();
    const Buffer<Index> unfit(*device_, count + 1);
    device_->for_each(1, Fill<Index>{unfit.data(), 0});
    run_on(last, unfit.data());
    count = static_cast<std::size_t>(unfit.fetch(0));
    if (count == 0) break;
    const RowRoom& tried = last != nullptr ? last->room : room_;
    const RowRoom larger = room_for(kGrowth * tried.slots, kGrowth * tried.intermediate_slots);
    Buffer<Index> rows(*device_, count);
    device_->copy(rows.data(), unfit.data() + 1, rows.bytes(), Direction::within_device);
    retries.push_back({std::move(rows), larger});
  }
  retries_ = std::move(retries);
}

Csr join_rows(Device& device, Index rows, Index columns, const RowChoice& first, const RowChoice& second, int lanes) {
  if (lanes == 0) lanes = lanes_for(greatest(mean_length(first.matrix), mean_length(second.matrix)) / 2);
  return count_and_write(device, rows, columns, [&](const RowOutput& output) {
    for_teams(device, rows, output.count != nullptr ? 1 : lanes, JoinRows{{first, second}, output});
  });
}

}  // namespace graft
