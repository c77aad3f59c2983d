#include "sparse/product.hpp"

namespace graft {
namespace {

// A hash table for each row of the product. They take turns in one workspace, a batch of rows at a time.
class ColumnTables {
 public:
  struct Batch {
    Index first_row, end_row, slots;
    Index first_entry, end_entry;  // of the left factor
  };

  ColumnTables(Device& device, const CsrView& left, const CsrView& right)
      : device_(device), left_(left), right_(right), table_end_(device, static_cast<std::size_t>(left.rows)) {
    constexpr std::int64_t kFewestSlots = 1 << 15;
    constexpr std::int64_t kMostSlots = 1 << 26;
    const std::int64_t budget = std::clamp(std::int64_t{left.nonzeros} + right.nonzeros, kFewestSlots, kMostSlots);
    device.for_each(left.rows, SizeTables{left, right, table_end_.data()});
    std::vector<Index> slots = table_end_.fetch();
    Index largest = 0;
    for (Index row = 0; row < left.rows; ++row) {
      if (row == 0 || std::int64_t{batches_.back().slots} + slots[row] > budget) begin_batch(row);
      Batch& batch = batches_.back();
      batch.end_row = row + 1;
      slots[row] = batch.slots += slots[row];
      largest = greatest(largest, batch.slots);
    }
    device.upload(table_end_.data(), slots.data(), table_end_.bytes());
    tables_ = Buffer<Index>(device, static_cast<std::size_t>(largest));
  }

  const std::vector<Batch>& batches() const { return batches_; }

  void collect(Index* count, Index* found = nullptr) const {
    for (const Batch& batch : batches_) {
      const RowBatch rows{batch.first_row, batch.end_row, batch.first_entry};
      device_.for_each(batch.slots, Fill<Index>{tables_.data(), CollectColumns::kEmpty});
      device_.for_each(batch.end_entry - batch.first_entry,
                       CollectColumns{left_, right_, rows, table_end_.data(), tables_.data(), count, found});
    }
  }

  void release_tables() { tables_ = {}; }

 private:
  void begin_batch(Index row) {
    const Index entry = row == 0 ? 0 : fetch_array(device_, left_.row_start + row, 1)[0];
    if (row > 0) batches_.back().end_entry = entry;
    batches_.push_back({row, row, 0, entry, left_.nonzeros});
  }

  Device& device_;
  CsrView left_, right_;
  Buffer<Index> table_end_, tables_;
  std::vector<Batch> batches_;
};

CsrPattern product_pattern(Device& device, const CsrPattern& left, const CsrPattern& right) {
  const ProfilerRange range(device, "GraftProductPattern");
  ColumnTables tables(device, left.view(), right.view());
  auto row_start = Buffer<Index>::filled(device, left.rows + 1, 0);
  tables.collect(row_start.data());
  const std::int64_t total = device.reduce(left.rows, SumCounts{row_start.data()});
  if (total >= kMaxIndex) {
    throw Error(Cause::unsupported, "a product has " + std::to_string(total) + " nonzeros, and the limit is " +
                                        std::to_string(kMaxIndex - 1) + "; use more ranks");
  }
  device.exclusive_scan(row_start.data(), left.rows + 1);

  Buffer<Index> column(device, static_cast<std::size_t>(total));
  const Buffer<Index> next(device, row_start.size());
  device.copy(next.data(), row_start.data(), next.bytes(), Direction::within_device);
  tables.collect(next.data(), column.data());
  tables.release_tables();
  Index first = 0;
  for (const ColumnTables::Batch& batch : tables.batches()) {
    const Index end = batch.end_row == left.rows ? static_cast<Index>(total) : row_start.fetch(batch.end_row);
    device.sort(
        Segments{column.data(), row_start.data() + batch.first_row, batch.end_row - batch.first_row, first, end});
    first = end;
  }
  return {left.rows,
          right.columns,
          static_cast<Index>(total),
          shared(std::move(row_start)),
          shared(std::move(column)),
          left.block_size,
          right.column_block_size};
}

// `product` may have more entries than the product needs.
Csr product_in(Device& device, const CsrPattern& product, const Csr& left, const Csr& right) {
  const ProfilerRange range(device, "GraftProductValues");
  Buffer<Scalar> values(device, static_cast<std::size_t>(product.nonzeros));
  device.for_each(product.nonzeros, SumProductTerms{left.view(), right.view(), product.view(), values.data()});
  return {product, shared(std::move(values))};
}

}  // namespace

SparseProduct::SparseProduct(Device& device, Kind kind, CsrPattern a, CsrPattern b, Index longest)
    : device_(device), kind_(kind), a_(std::move(a)), b_(std::move(b)) {
  if ((kind == Kind::atb ? a_.rows : a_.columns) != b_.rows || (kind == Kind::btab && a_.rows != b_.rows)) {
    throw Error(Cause::bad_size, "the sizes of a product's factors do not match");
  }
  if (kind != Kind::ab) left_.emplace(device, kind == Kind::atb ? a_ : b_);
  for (const CsrPattern* factor : {&a_, &b_, left_ ? &left_->pattern : nullptr}) {
    if (factor == nullptr || factor->columns <= longest || longest_row(device, *factor) <= longest) continue;
    throw Error(Cause::unsupported, "a factor has a row of more than " + std::to_string(longest) + " entries");
  }
  if (kind != Kind::atb) result_ = ab_ = product_pattern(device, a_, b_);
  if (left_) result_ = product_pattern(device, left_->pattern, kind == Kind::atb ? b_ : ab_);
}

void SparseProduct::widen_to(const HostCsr& result) {
  const HostPattern needed = download(device_, result_);
  bool covered = result.rows == result_.rows && result.columns == result_.columns;
  for (Index row = 0; covered && row < result.rows; ++row) {
    covered =
        std::includes(result.column + result.row_start[row], result.column + result.row_start[row + 1],
                      needed.column.begin() + needed.row_start[row], needed.column.begin() + needed.row_start[row + 1]);
  }
  if (!covered) {
    throw Error(Cause::wrong_state,
                "a reused product lacks entries that its factors now give; make it anew with MAT_INITIAL_MATRIX");
  }
  if (result.nonzeros() != result_.nonzeros) result_ = upload_pattern(device_, result);
}

Csr SparseProduct::of(const SharedValues& a, const SharedValues& b) const {
  if (kind_ == Kind::ab) return product_in(device_, result_, {a_, a}, {b_, b});
  if (kind_ == Kind::atb) return product_in(device_, result_, left_->of(device_, a), {b_, b});
  const Csr ab = product_in(device_, ab_, {a_, a}, {b_, b});
  return product_in(device_, result_, left_->of(device_, b), ab);
}

}  // namespace graft
