// The formats that keep CSR as it is: Graft's load-balanced tiles, and the vendor library's.
#include "sparse/format.hpp"

namespace graft {
namespace {

class CsrFormat : public Format {
 public:
  CsrFormat(Device& device, const Csr& matrix) : device_(device), pattern_(matrix.pattern), values_(matrix.values) {}

  std::size_t bytes() const override {
    return pattern_.row_start->bytes() + pattern_.column->bytes() + values_->bytes();
  }
  CsrPattern pattern() const override { return pattern_; }
  SharedValues values() const override { return values_; }
  void diagonal(Scalar* out, Index size) const override { device_.for_each(size, CsrDiagonal{view(), out}); }

  bool refill(const SharedValues& values) override {
    values_ = values;
    return true;
  }

 protected:
  CsrView view() const { return pattern_.view(values_->data()); }

  Device& device_;

 private:
  CsrPattern pattern_;
  SharedValues values_;
};

class TiledFormat final : public CsrFormat {
 public:
  TiledFormat(Device& device, const Csr& matrix, SharedIndices target)
      : CsrFormat(device, matrix), target_(std::move(target)) {
    const CsrPattern& pattern = matrix.pattern;
    const std::int64_t weight = pattern.nonzeros + std::int64_t{pattern.rows} * TiledView::kRowWeight;
    tiles_ = static_cast<Index>(ceil_div<std::int64_t>(weight, TiledView::kWeight));
    first_row_ = Buffer<Index>(device_, static_cast<std::size_t>(tiles_) + 1);
    device_.for_each(tiles_ + 1, CutTiles{view(), first_row_.data()});
    if (device_.info().is_gpu && TiledView::pieces_of(pattern.nonzeros) > 0) cut_pieces();
  }

  std::string name() const override { return "csr"; }
  std::size_t bytes() const override {
    return CsrFormat::bytes() + first_row_.bytes() + (target_ ? target_->bytes() : 0) + first_piece_.bytes() +
           tile_of_piece_.bytes() + piece_sum_.bytes();
  }
  bool absorbs() const override { return !target_; }

  void multiply(const Product& product, const Program& program, Scalar* results) const override {
    if (tiles_ == 0) return;
    device_.run(tiled(), product, program, results);
    if (piece_sum_.size() > 0) device_.count_launch();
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
    first_piece_ = Buffer<Index>(device_, first_row_.size());
    device_.for_each(tiles_, CountPieces{tiled(), first_piece_.data()});
    const auto pieces = static_cast<std::size_t>(scan_to_total(device_, first_piece_));
    tile_of_piece_ = Buffer<Index>(device_, pieces);
    piece_sum_ = Buffer<Scalar>(device_, pieces);
    if (pieces > 0) device_.for_each(tiles_, ListPieces{first_piece_.data(), tile_of_piece_.data()});
  }

  SharedIndices target_;
  Index tiles_;
  Buffer<Index> first_row_, first_piece_, tile_of_piece_;
  Buffer<Scalar> piece_sum_;
};

class VendorFormat final : public CsrFormat {
 public:
  VendorFormat(Device& device, const Csr& matrix, Index longest_row)
      : CsrFormat(device, matrix),
        longest_row_(longest_row),
        vendor_(device.backend().vendor_matrix(view(), longest_row)) {}

  std::string name() const override { return device_.info().vendor_format; }
  std::size_t bytes() const override { return CsrFormat::bytes() + vendor_->workspace_bytes(); }
  bool absorbs() const override { return false; }

  // The library may have copied the old values, or analysed them.
  bool refill(const SharedValues& values) override {
    vendor_.reset();
    CsrFormat::refill(values);
    vendor_ = device_.backend().vendor_matrix(view(), longest_row_);
    return true;
  }

  // A library may ask for vectors that are aligned, which a subvector need not be.
  void multiply(const Product& product, const Program& /*program*/, Scalar* /*results*/) const override {
    const CsrView csr = view();
    const auto room_for = [&](const Scalar* vector, Index size) {
      const bool aligned = reinterpret_cast<std::uintptr_t>(vector) % VendorMatrix::kAlignment == 0;
      return Buffer<Scalar>(device_, aligned ? 0 : static_cast<std::size_t>(size), Reuse::likely);
    };
    const auto copy = [&](Scalar* to, const Scalar* from, Index size) {
      if (to != from) device_.copy(to, from, static_cast<std::size_t>(size) * sizeof(Scalar), Direction::within_device);
    };
    const Buffer<Scalar> x = room_for(product.x, csr.columns);
    const Buffer<Scalar> room = room_for(product.y, csr.rows);
    Scalar* y = room.size() > 0 ? room.data() : product.y;
    if (x.size() > 0) copy(x.data(), product.x, csr.columns);
    if (product.z != nullptr) copy(y, product.z, csr.rows);
    vendor_->multiply(product.alpha, x.size() > 0 ? x.data() : product.x,
                      product.z != nullptr ? product.beta : Scalar(0), y);
    device_.count_launch();
    copy(product.y, y, csr.rows);
  }

 private:
  Index longest_row_;
  std::unique_ptr<VendorMatrix> vendor_;
};

}  // namespace

std::unique_ptr<Format> make_csr(Device& device, const Csr& matrix, SharedIndices target) {
  return std::make_unique<TiledFormat>(device, matrix, std::move(target));
}

std::unique_ptr<Format> make_vendor(Device& device, const Csr& matrix, Index longest_row) {
  return std::make_unique<VendorFormat>(device, matrix, longest_row);
}

}  // namespace graft
