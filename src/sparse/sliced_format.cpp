// Slices with their values, in the smallest coding that loses nothing, or rounded if that is asked for.
#include "sparse/slice_format.hpp"
#include "sparse/slice_layout.hpp"
#include "sparse/stored_values.hpp"

namespace graft {
namespace {

// The distinct values of a matrix, if there are few enough for a dictionary.
class DistinctValues {
 public:
  DistinctValues(Device& device, const Scalar* values, Index count)
      : slots_(Buffer<Index>::filled(device, ValueSet::kSlots, ValueSet::kEmpty)), set_{values, slots_.data()} {
    // The first few settle it for most matrices.
    constexpr Index kSample = 1 << 14;
    const auto distinct = Buffer<Index>::filled(device, 1, 0);
    const auto few_among = [&](Index first) {
      device.for_each(first, CollectValues{set_, distinct.data()});
      return distinct.fetch(0) <= ValueSet::kCodes;
    };
    few_ = few_among(least(count, kSample)) && (count <= kSample || few_among(count));
  }

  bool few() const { return few_; }
  const ValueSet& set() const { return set_; }

 private:
  Buffer<Index> slots_;
  ValueSet set_;
  bool few_;
};

class SlicedFormat final : public SliceFormat {
 public:
  SlicedFormat(Device& device, CsrPattern pattern, SliceLayout layout)
      : SliceFormat(device, std::move(pattern)), layout_(std::move(layout)) {}

  bool choose_coding(const Scalar* values, const SliceFeatures& features, std::size_t max_bytes) {
    const bool square = layout_.view().rows == rows_.columns;
    const bool done =
        (features.dictionary && try_dictionary(values, max_bytes)) ||
        (features.symmetric && square && try_symmetric(values, max_bytes)) ||
        (make_room(may_round(features.precision, values) ? ValueCoding::single : ValueCoding::plain, max_bytes) &&
         write_values(values));
    if (done) layout_.share_diagonals();
    return done && bytes() <= max_bytes;
  }

  void make_room_ahead(std::size_t max_bytes) {
    // Up to here a launch costs more than to read x twice.
    constexpr Index kFewNonzeros = 1 << 19;
    const auto rows = static_cast<std::size_t>(rows_.rows);
    if (device_.info().combines_inputs && rows_.rows == rows_.columns &&
        greatest(rows_.rows, rows_.nonzeros) <= kFewNonzeros && bytes() + rows * sizeof(Scalar) <= max_bytes) {
      ahead_ = Buffer<Scalar>(device_, rows);
    }
  }

  std::string name() const override {
    const SlicedView matrix = view();
    std::string name;
    const auto mention = [&](bool used, const char* feature) {
      if (used) name += (name.empty() ? "" : "+") + std::string(feature);
    };
    mention(layout_.uses(IndexCoding::diagonal), "diagonal");
    mention(layout_.uses(IndexCoding::narrow), "narrow");
    mention(layout_.uses(IndexCoding::wide) || name.empty(), "sell");
    mention(matrix.stride > 1, "block");
    mention(matrix.coding == ValueCoding::symmetric, "symmetric");
    mention(matrix.coding == ValueCoding::dictionary, "dictionary");
    mention(matrix.coding == ValueCoding::single, "single");
    return name;
  }

  std::size_t bytes() const override {
    return rows_.row_start->bytes() + layout_.bytes() + value_.bytes() + code_.bytes() + single_.bytes();
  }

  bool gains_by_rounding() const override { return GRAFT_SINGLE == 0 && view().coding == ValueCoding::plain; }

  Scalar* room_ahead() const override { return ahead_.data(); }

  void multiply(const Product& product, const Program& program, Scalar* results) const override {
    device_.run(view(), product, program, results);
  }

  bool refill(const SharedValues& values) override {
    if (view().coding == ValueCoding::single && !may_round(Precision::single, values->data())) return false;
    if (view().coding != ValueCoding::dictionary) return write_values(values->data());
    const DistinctValues distinct(device_, values->data(), rows_.nonzeros);
    if (distinct.few()) write_codes(distinct.set());
    return distinct.few();
  }

  void diagonal(Scalar* out, Index size) const override {
    device_.for_each(layout_.slots(), SliceDiagonal{entries(), size, out});
  }

 private:
  void expand(Index* column, Scalar* value) const override {
    device_.for_each(layout_.slots(), ExpandSlices{entries(), column, value});
  }

  bool may_round(Precision wanted, const Scalar* values) const {
    return rounds(device_, wanted, values, static_cast<std::size_t>(rows_.nonzeros));
  }

  SlicedView view() const {
    SlicedView matrix = layout_.view();
    matrix.value = value_.data();
    matrix.code = code_.data();
    matrix.single = single_.data();
    matrix.mean_length = ceil_div(rows_.nonzeros, matrix.rows);
    return matrix;
  }

  SliceEntries entries() const { return {view(), rows_.row_start->data()}; }

  bool make_room(ValueCoding coding, std::size_t max_bytes) {
    value_ = {};
    code_ = {};
    const std::size_t places = static_cast<std::size_t>(layout_.place_values(coding)) * kSliceHeight;
    const bool coded = coding == ValueCoding::dictionary;
    if (places * (coded ? sizeof(std::uint32_t) : sizeof(Scalar)) > max_bytes) return false;
    if (coding == ValueCoding::single) {
      single_ = Buffer<Single>(device_, places);
      return true;
    }
    value_ = Buffer<Scalar>(device_, coded ? ValueSet::kCodes : places);
    if (!coded) return true;
    // A word of codes is loaded whole, padding and all.
    code_ = Buffer<std::uint32_t>(device_, places);
    device_.for_each(static_cast<Index>(places), Fill<Index>{reinterpret_cast<Index*>(code_.data()), 0});
    return true;
  }

  bool try_dictionary(const Scalar* values, std::size_t max_bytes) {
    const DistinctValues distinct(device_, values, rows_.nonzeros);
    if (!distinct.few() || !make_room(ValueCoding::dictionary, max_bytes)) return false;
    write_codes(distinct.set());
    return true;
  }

  bool try_symmetric(const Scalar* values, std::size_t max_bytes) {
    if (!layout_.uses(IndexCoding::diagonal)) return false;
    const Index unmirrored = layout_.place_values(ValueCoding::plain);
    return make_room(ValueCoding::symmetric, max_bytes) &&
           value_.size() < static_cast<std::size_t>(unmirrored) * kSliceHeight && write_values(values);
  }

  void write_codes(const ValueSet& set) {
    const Buffer<Index> code_of_slot(device_, ValueSet::kSlots);
    device_.for_each(ValueSet::kSlots, NumberValues{set, code_of_slot.data(), value_.data()});
    device_.for_each(layout_.slots(),
                     WriteCodes{entries(), set, code_of_slot.data(), reinterpret_cast<std::uint8_t*>(code_.data())});
  }

  // False if an entry differs from the mirror image that stands for it.
  bool write_values(const Scalar* values) {
    device_.for_each(layout_.slots(), WriteValues{entries(), values, value_.data(), single_.data()});
    if (view().coding != ValueCoding::symmetric) return true;
    const auto broken = Buffer<Index>::filled(device_, 1, 0);
    device_.for_each(layout_.slots(), CheckMirrors{entries(), values, broken.data()});
    return broken.fetch(0) == 0;
  }

  SliceLayout layout_;
  Buffer<Scalar> value_, ahead_;
  Buffer<std::uint32_t> code_;
  Buffer<Single> single_;
};

}  // namespace

std::unique_ptr<Format> make_sliced(Device& device, const CsrPattern& pattern, const ValueSource& values,
                                    const SliceFeatures& features, std::size_t max_bytes,
                                    const std::function<std::unique_ptr<Format>()>& otherwise) {
  SliceLayout layout = SliceLayout::find_diagonals(device, pattern, features);
  // Scalar diagonals through blocks are mostly padding.
  const bool is_grid = features.block_size > 1 ? layout.view().stride > 1 : layout.is_mostly_diagonal();
  if (otherwise && !is_grid &&
      !(features.dictionary && DistinctValues(device, values()->data(), pattern.nonzeros).few())) {
    if (std::unique_ptr<Format> other = otherwise()) return other;
  }
  if (!layout.code_indices(pattern.view(), features.narrow, max_bytes)) return nullptr;
  auto format = std::make_unique<SlicedFormat>(device, pattern, std::move(layout));
  if (!format->choose_coding(values()->data(), features, max_bytes)) return nullptr;
  format->make_room_ahead(max_bytes);
  return format;
}

}  // namespace graft
