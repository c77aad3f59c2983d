#include "sparse/sparse_product.hpp"

#include <numeric>

namespace graft {
namespace {

std::vector<Index> fetch_all(const Buffer<Index>& buffer) {
  std::vector<Index> host(buffer.size());
  device().download(host.data(), buffer.data(), buffer.bytes());
  return host;
}

// A hash table for each row of the product. They take turns in one workspace, a batch of rows at a time.
class ColumnTables {
 public:
  struct Batch {
    Index first_row, end_row, slots;
  };

  ColumnTables(const HostIndex* left_row_start, const CsrView& left, const CsrView& right)
      : left_row_start_(left_row_start), left_(left), right_(right), table_end_(static_cast<std::size_t>(left.rows)) {
    constexpr std::int64_t kFewestSlots = 1 << 15;
    constexpr std::int64_t kMostSlots = 1 << 26;
    const std::int64_t budget = std::clamp(std::int64_t{left.nonzeros} + right.nonzeros, kFewestSlots, kMostSlots);
    device().for_each(left.rows, SizeTables{left, right, table_end_.data()});
    std::vector<Index> slots = fetch_all(table_end_);
    Index largest = 0;
    for (Index row = 0; row < left.rows; ++row) {
      if (row == 0 || std::int64_t{batches_.back().slots} + slots[row] > budget) batches_.push_back({row, row, 0});
      Batch& batch = batches_.back();
      batch.end_row = row + 1;
      slots[row] = batch.slots += slots[row];
      largest = greatest(largest, batch.slots);
    }
    device().upload(table_end_.data(), slots.data(), table_end_.bytes());
    tables_ = Buffer<Index>(static_cast<std::size_t>(largest));
  }

  const std::vector<Batch>& batches() const { return batches_; }

  void collect(const Batch& batch, Index* count, Index* found = nullptr, Index first_found = 0) const {
    const RowBatch rows{batch.first_row, batch.end_row, static_cast<Index>(left_row_start_[batch.first_row])};
    device().for_each(batch.slots, Fill<Index>{tables_.data(), CollectColumns::kEmpty});
    device().for_each(
        static_cast<Index>(left_row_start_[batch.end_row]) - rows.first_entry,
        CollectColumns{left_, right_, rows, table_end_.data(), tables_.data(), count, found, first_found});
  }

 private:
  const HostIndex* left_row_start_;
  CsrView left_, right_;
  Buffer<Index> table_end_, tables_;
  std::vector<Batch> batches_;
};

// On the host, where a total that is too large can be told from a wrapped one.
std::vector<Index> starts_of(const Buffer<Index>& counts) {
  std::vector<Index> starts = fetch_all(counts);
  const std::int64_t total = std::accumulate(starts.begin(), starts.end(), std::int64_t{0});
  if (total >= kMaxIndex) {
    throw Error(Cause::unsupported, "a product has " + std::to_string(total) + " nonzeros, and the limit is " +
                                        std::to_string(kMaxIndex - 1) + "; use more ranks");
  }
  Index before = 0;
  for (Index& start : starts) before += std::exchange(start, before);
  return starts;
}

}  // namespace

DevicePattern product_pattern(const HostIndex* left_row_start, const DevicePattern& left, const DevicePattern& right) {
  const ProfilerRange range("GraftProductPattern");
  const ColumnTables tables(left_row_start, left.view(), right.view());
  const auto count = Buffer<Index>::filled(left.rows + 1, 0);
  for (const ColumnTables::Batch& batch : tables.batches()) tables.collect(batch, count.data());

  const std::vector<Index> starts = starts_of(count);
  Buffer<Index> row_start(starts);
  device().copy(count.data(), row_start.data(), count.bytes(), Direction::within_device);
  Index most_found = 0;
  for (const ColumnTables::Batch& batch : tables.batches()) {
    most_found = greatest(most_found, starts[batch.end_row] - starts[batch.first_row]);
  }
  const Buffer<Index> found(static_cast<std::size_t>(most_found));
  Buffer<Index> column(static_cast<std::size_t>(starts.back()));
  for (const ColumnTables::Batch& batch : tables.batches()) {
    const RowBatch rows{batch.first_row, batch.end_row, starts[batch.first_row]};
    tables.collect(batch, count.data(), found.data(), rows.first_entry);
    device().for_each(starts[batch.end_row] - rows.first_entry,
                      OrderColumns{rows, row_start.data(), found.data(), column.data()});
  }
  return {left.rows, right.columns, starts.back(), std::make_shared<DeviceArray<Index>>(std::move(row_start)),
          std::make_shared<DeviceArray<Index>>(std::move(column))};
}

Buffer<Scalar> product_values(const CsrView& left, const CsrView& right, const DevicePattern& product) {
  const ProfilerRange range("GraftProductValues");
  Buffer<Scalar> values(static_cast<std::size_t>(product.nonzeros));
  device().for_each(product.nonzeros, SumProductTerms{left, right, product.view(), values.data()});
  return values;
}

}  // namespace graft
