// The formats for matrices that are not on a grid: one column a block, or packed entries.
#include "sparse/slice_format.hpp"
#include "sparse/stored_values.hpp"

namespace graft {
namespace {

class JaggedFormat : public SliceFormat {
 public:
  JaggedFormat(Device& device, const CsrPattern& pattern, Index size) : SliceFormat(device, pattern) {
    matrix_.rows = pattern.rows;
    matrix_.slices = ceil_div(pattern.rows, kSliceHeight);
    matrix_.size = size;
    matrix_.mean_length = ceil_div(pattern.nonzeros, pattern.rows);
  }

  bool gains_by_rounding() const override { return GRAFT_SINGLE == 0; }

  void multiply(const Product& product, const Program& program, Scalar* results) const override {
    device_.run(matrix_, product, program, results);
  }

  void diagonal(Scalar* out, Index size) const override { read(size, nullptr, nullptr, out); }

 protected:
  void expand(Index* column, Scalar* value) const override { read(matrix_.rows, column, value, nullptr); }
  void read(Index rows, Index* column, Scalar* value, Scalar* diagonal) const {
    device_.for_each(rows, ExpandJagged{matrix_, column, value, diagonal});
  }

  template <class Value>
  void make_room_for() {
    const std::size_t wanted = (static_cast<std::size_t>(rows_.nonzeros) + 1) * sizeof(Value);
    if (value_.size() == wanted) return;
    value_ = {};
    value_ = Buffer<char>(device_, wanted);
    matrix_.value = value_.data();
  }

  JaggedView matrix_;
  Buffer<char> value_;
};

class BlockFormat final : public JaggedFormat {
 public:
  BlockFormat(Device& device, const CsrPattern& pattern, Index size, Precision precision)
      : JaggedFormat(device, pattern, size),
        precision_(precision),
        node_start_(device, static_cast<std::size_t>(pattern.rows / size) + 1),
        column_(device, static_cast<std::size_t>(pattern.nonzeros / size / size) + 1) {
    device.for_each(pattern.rows / size + 1, ListBlocks{pattern.view(), size, node_start_.data(), column_.data()});
    matrix_.node_start = node_start_.data();
    matrix_.column = column_.data();
  }

  std::string name() const override { return matrix_.coding == JaggedCoding::blocks ? "block" : "block+single"; }
  std::size_t bytes() const override {
    return rows_.row_start->bytes() + node_start_.bytes() + column_.bytes() + value_.bytes();
  }

  bool refill(const SharedValues& values) override {
    const bool single = rounds(device_, precision_, values->data(), static_cast<std::size_t>(rows_.nonzeros));
    single ? make_room_for<Single>() : make_room_for<Scalar>();
    matrix_.coding = single ? JaggedCoding::single_blocks : JaggedCoding::blocks;
    device_.for_each(matrix_.rows, WriteJagged{matrix_, values->data(), nullptr, nullptr});
    return true;
  }

 private:
  Precision precision_;
  Buffer<Index> node_start_, column_;
};

class PackedFormat final : public JaggedFormat {
 public:
  PackedFormat(Device& device, const CsrPattern& pattern) : JaggedFormat(device, pattern, 1) {
    const Index lanes = matrix_.slices * kSliceHeight;
    page_ = Buffer<Index>::filled(device, lanes, PageSet::kEmpty);
    const auto list_start = Buffer<Index>::filled(device, matrix_.slices + 1, 0);
    device.for_each(pattern.rows, CollectPages{pattern.view(), page_.data(), list_start.data()});
    listed_ = scan_to_total(device, list_start);
    if (listed_ > 0) device.for_each(lanes, MarkListedSlices{list_start.data(), page_.data()});
    matrix_.coding = JaggedCoding::packed;
    matrix_.node_start = rows_.row_start->data();
    matrix_.page = page_.data();
  }

  // The columns of slices with too many pages.
  Index listed() const { return listed_; }

  bool fill(const Scalar* values, const Index* columns) {
    make_room_for<std::uint64_t>();
    column_ = Buffer<Index>(device_, static_cast<std::size_t>(listed_) + 1);
    place_ = Buffer<std::uint8_t>(device_, static_cast<std::size_t>(rows_.nonzeros) + 1);
    matrix_.column = column_.data();
    matrix_.place = place_.data();
    return write(values, columns);
  }

  std::string name() const override { return "packed"; }
  std::size_t bytes() const override {
    return rows_.row_start->bytes() + page_.bytes() + column_.bytes() + place_.bytes() + value_.bytes();
  }
  bool refill(const SharedValues& values) override { return write(values->data(), nullptr); }

 private:
  bool write(const Scalar* values, const Index* columns) {
    const Index shift = device_.reduce(rows_.nonzeros, GreatestExponent{values}) - PackedEntry::kGreatestExponent;
    if (shift >= DBL_MAX_EXP - 1) return false;
    matrix_.scale = std::ldexp(1.0, greatest(shift, 0));
    const auto inexact = Buffer<Index>::filled(device_, 1, 0);
    device_.for_each(matrix_.rows, WriteJagged{matrix_, values, columns, inexact.data()});
    return inexact.fetch(0) == 0;
  }

  Index listed_;
  Buffer<Index> page_, column_;
  Buffer<std::uint8_t> place_;
};

}  // namespace

std::unique_ptr<Format> make_blocks(Device& device, const CsrPattern& pattern, const ValueSource& values, Index size,
                                    Precision precision) {
  if (size == 1 || pattern.rows % size != 0 || device.reduce(pattern.rows, BreaksBlocks{pattern.view(), size}) != 0) {
    return nullptr;
  }
  auto format = std::make_unique<BlockFormat>(device, pattern, size, precision);
  format->refill(values());
  return format;
}

std::unique_ptr<Format> make_packed(Device& device, const CsrPattern& pattern, const ValueSource& values,
                                    Index most_listed) {
  if (!kScalarIsDouble) return nullptr;
  auto format = std::make_unique<PackedFormat>(device, pattern);
  if (format->listed() > most_listed || !format->fill(values()->data(), pattern.column->data())) return nullptr;
  return format;
}

}  // namespace graft
