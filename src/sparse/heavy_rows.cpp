#include "sparse/heavy_rows.hpp"

#include "sparse/rows.hpp"
#include "sparse/transpose.hpp"

namespace graft {
namespace {

// Each of `starts`, as a place in a finer list that `finer` leads to.
SharedIndices composed(Device& device, const Index* finer, const CsrPattern& starts) {
  Buffer<Index> result(device, static_cast<std::size_t>(starts.rows) + 1);
  device.for_each(starts.rows + 1, ComposeOrders{finer, starts.row_start->data(), result.data()});
  return shared(std::move(result));
}

// A row's columns repeat, and are in no order.
Csr terms_of(Device& device, const Csr& left, const Csr& right) {
  const int lanes = row_lanes(device, right.pattern);
  Csr terms = join_rows(device, left.pattern.nonzeros, right.pattern.columns,
                        {right.view(), Places::listed(left.pattern.column->data())}, {}, lanes);
  const Index* start = terms.pattern.row_start->data();
  for_teams(device, terms.pattern.rows, lanes,
            ScaleRows{start, left.values->data(), const_cast<Scalar*>(terms.values->data())});
  terms.pattern.rows = left.pattern.rows;
  terms.pattern.row_start = composed(device, start, left.pattern);
  return terms;
}

Csr with_runs_summed(Device& device, const Csr& terms) {
  const Index count = terms.pattern.nonzeros;
  const auto runs_before = Buffer<Index>::filled(device, count + 1, 0);
  for_teams(device, terms.pattern.rows, kMostLanes, MarkRuns{terms.view(), runs_before.data()});
  device.exclusive_scan(runs_before.data(), count + 1);
  const Index runs = runs_before.fetch(static_cast<std::size_t>(count));
  Buffer<Index> start(device, static_cast<std::size_t>(runs) + 1);
  for_items(device, count + 1, ListRuns{count, runs_before.data(), start.data()});
  const CsrPattern by_runs{runs, terms.pattern.columns, count, shared(std::move(start)), terms.pattern.column};
  Buffer<Index> column(device, static_cast<std::size_t>(runs));
  Buffer<Scalar> values(device, column.size());
  for_teams(device, runs, row_lanes(device, by_runs),
            SumRuns{terms.view(), by_runs.row_start->data(), column.data(), values.data()});
  return {{terms.pattern.rows, terms.pattern.columns, runs, composed(device, runs_before.data(), terms.pattern),
           shared(std::move(column))},
          shared(std::move(values))};
}

}  // namespace

std::optional<SplitRows> split_heavy_rows(Device& device, const Csr& left, const CsrPattern& right) {
  constexpr double kManyTerms = 1 << 14;
  constexpr double kTimesTheMean = 16;
  const auto limit = static_cast<std::int64_t>(
      greatest(kManyTerms, kTimesTheMean * mean_length(left.view()) * mean_length(right.view())));
  if (right.nonzeros <= limit || std::int64_t{longest_row(device, left.pattern)} * longest_row(device, right) <= limit)
    return std::nullopt;
  const Index rows = left.pattern.rows;
  const Buffer<Index> light(device, static_cast<std::size_t>(rows));
  const Buffer<Index> heavy(device, light.size());
  const RowLengths terms(device, rows, [&](const RowOutput& output) {
    for_teams(device, rows, kMostLanes,
              FindHeavyRows{left.view(), right.view(), limit, light.data(), heavy.data(), output.count});
  });
  if (terms.total == 0) return std::nullopt;
  const auto part = [&](const Buffer<Index>& listed) {
    return join_rows(device, rows, left.pattern.columns, {left.view(), Places::listed(listed.data())}, {}, kMostLanes);
  };
  return SplitRows{part(light), part(heavy), terms.total};
}

// A transposition keeps the order of what it sorts, so terms that belong together end up side by side.
Csr multiply_by_sorting(Device& device, const Csr& left, const Csr& right) {
  Csr turned = transpose(device, terms_of(device, left, right));
  turned = with_runs_summed(device, turned);
  return transpose(device, turned);
}

}  // namespace graft
