// The formats that keep CSR as it is: Graft's load-balanced tiles, and the vendor library's.
#include "sparse/format.hpp"

namespace graft {
namespace {

class CsrFormat : public Format {
 public:
  CsrFormat(DevicePattern pattern, SharedValues values) : pattern_(std::move(pattern)), values_(std::move(values)) {}

  std::size_t bytes() const override {
    return pattern_.row_start->bytes() + pattern_.column->bytes() + values_->bytes();
  }
  DevicePattern pattern() const override { return pattern_; }
  SharedValues values() const override { return values_; }
  void diagonal(Scalar* out, Index size) const override { device().for_each(size, CsrDiagonal{view(), out}); }

  bool refill(const SharedValues& values) override {
    values_ = values;
    return true;
  }

 protected:
  CsrView view() const { return pattern_.view(values_->data()); }

 private:
  DevicePattern pattern_;
  SharedValues values_;
};

class TiledFormat final : public CsrFormat {
 public:
  TiledFormat(const DevicePattern& pattern, const SharedValues& values, SharedIndices target)
      : CsrFormat(pattern, values), target_(std::move(target)) {
    const std::int64_t weight = pattern.nonzeros + std::int64_t{pattern.rows} * TiledView::kRowWeight;
    tiles_ = static_cast<Index>(ceil_div<std::int64_t>(weight, TiledView::kWeight));
    first_row_ = Buffer<Index>(static_cast<std::size_t>(tiles_) + 1);
    device().for_each(tiles_ + 1, CutTiles{view(), first_row_.data()});
    if (device().info().is_gpu && TiledView::pieces_of(pattern.nonzeros) > 0) cut_pieces();
  }

  std::string name() const override { return "csr"; }
  std::size_t bytes() const override {
    return CsrFormat::bytes() + first_row_.bytes() + (target_ ? target_->bytes() : 0) + first_piece_.bytes() +
           tile_of_piece_.bytes() + piece_sum_.bytes();
  }
  bool absorbs() const override { return !target_; }

  void multiply(const Product& product, const Program& program, Scalar* results) const override {
    if (tiles_ == 0) return;
    device().run(tiled(), product, program, results);
    if (piece_sum_.size() > 0) device().count_launch();
  }

 private:
  TiledView tiled() const {
    return {view(),
            tiles_,
            first_row_.data(),
            target_ ? target_->data() : nullptr,
            static_cast<Index>(piece_sum_.size()),
            first_piece_.data(),
            tile_of_piece_.data(),
            piece_sum_.data()};
  }

  void cut_pieces() {
    first_piece_ = Buffer<Index>(first_row_.size());
    device().for_each(tiles_, CountPieces{tiled(), first_piece_.data()});
    const auto pieces = static_cast<std::size_t>(scan_to_total(first_piece_));
    tile_of_piece_ = Buffer<Index>(pieces);
    piece_sum_ = Buffer<Scalar>(pieces);
    if (pieces > 0) device().for_each(tiles_, ListPieces{first_piece_.data(), tile_of_piece_.data()});
  }

  SharedIndices target_;
  Index tiles_;
  Buffer<Index> first_row_, first_piece_, tile_of_piece_;
  Buffer<Scalar> piece_sum_;
};

class VendorFormat final : public CsrFormat {
 public:
  VendorFormat(const DevicePattern& pattern, const SharedValues& values)
      : CsrFormat(pattern, values), vendor_(device().backend().vendor_matrix(view())) {}

  std::string name() const override { return device().info().vendor_format; }
  std::size_t bytes() const override { return CsrFormat::bytes() + vendor_->workspace_bytes(); }
  bool absorbs() const override { return false; }

  // The library's analysis is tied to the arrays, so the values stay where they are.
  bool refill(const SharedValues& values) override {
    const CsrView csr = view();
    device().copy(const_cast<Scalar*>(csr.value), values->data(),
                  static_cast<std::size_t>(csr.nonzeros) * sizeof(Scalar), Direction::within_device);
    return true;
  }

  void multiply(const Product& product, const Program& program, Scalar* /*results*/) const override {
    if (product.z != nullptr && product.z != product.y) {
      device().copy(product.y, product.z, static_cast<std::size_t>(program.size) * sizeof(Scalar),
                    Direction::within_device);
    }
    vendor_->multiply(product.alpha, product.x, product.z != nullptr ? product.beta : Scalar(0), product.y);
    device().count_launch();
  }

 private:
  std::unique_ptr<VendorMatrix> vendor_;
};

}  // namespace

std::unique_ptr<Format> make_csr(const DevicePattern& pattern, const SharedValues& values, SharedIndices target) {
  return std::make_unique<TiledFormat>(pattern, values, std::move(target));
}

std::unique_ptr<Format> make_vendor(const DevicePattern& pattern, const SharedValues& values) {
  // Libraries refuse null arrays.
  if (pattern.nonzeros == 0) return make_csr(pattern, values);
  return std::make_unique<VendorFormat>(pattern, values);
}

}  // namespace graft
