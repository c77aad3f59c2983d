// Kokkos Kernels gives every row the same few lanes, so one long row would hold up the product. Such a matrix is shown
// to it with its rows cut into pieces, over the same columns and values, and the pieces' results are added in order.
// Its merge-path kernel would balance the work too, but adds with atomics, so that results differ from run to run.
#include "backend/kokkos/kernels.hpp"

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

namespace graft::kokkos {
namespace {

using Matrix = KokkosSparse::CrsMatrix<const Value, const Index, Kokkos::Device<Space, Memory>,
                                       Kokkos::MemoryTraits<Kokkos::Unmanaged>, const Index>;

class Spmv final : public VendorMatrix {
 public:
  explicit Spmv(const CsrView& csr)
      : matrix_("Graft matrix", csr.rows, csr.columns, csr.nonzeros,
                Matrix::values_type(reinterpret_cast<const Value*>(csr.value), csr.nonzeros),
                Matrix::row_map_type(csr.row_start, static_cast<std::size_t>(csr.rows) + 1),
                Matrix::index_type(csr.column, csr.nonzeros)) {}

  void multiply(Scalar alpha, const Scalar* x, Scalar beta, Scalar* y) override {
    const Borrowed<const Value> in(reinterpret_cast<const Value*>(x), matrix_.numCols());
    const Borrowed<Value> out(reinterpret_cast<Value*>(y), matrix_.numRows());
#if KOKKOS_VERSION >= 40300
    KokkosSparse::spmv(Space(), &handle_, "N", as_value(alpha), matrix_, in, as_value(beta), out);
#else
    KokkosSparse::spmv("N", as_value(alpha), matrix_, in, as_value(beta), out);
#endif
  }

  std::size_t workspace_bytes() const override { return 0; }

 private:
  Matrix matrix_;
#if KOKKOS_VERSION >= 40300
  KokkosSparse::SPMVHandle<Space, Matrix, Borrowed<const Value>, Borrowed<Value>> handle_;
#endif
};

// These two also run for one row past the last, which closes the lists.
struct CountRowPieces {
  CsrView csr;
  Index length;
  Index* count;

  GRAFT_BODY void operator()(Index row) const {
    count[row] = row < csr.rows ? ceil_div(csr.row_start[row + 1] - csr.row_start[row], length) : 1;
  }
};

struct PlacePieces {
  CsrView csr;
  Index length;
  const Index* first_piece;
  Index* piece_start;

  GRAFT_BODY void operator()(Index row) const {
    const Index first = first_piece[row];
    const Index count = row < csr.rows ? first_piece[row + 1] - first : 1;
    for (Index k = 0; k < count; ++k) piece_start[first + k] = csr.row_start[row] + k * length;
  }
};

struct AddPieces {
  const Index* first_piece;
  const Scalar* piece_sum;
  Product product;

  GRAFT_BODY void operator()(Index row) const {
    Scalar sum = 0;
    for (Index p = first_piece[row], end = first_piece[row + 1]; p < end; ++p) sum += piece_sum[p];
    store_row(product, row, sum);
  }
};

class PiecewiseSpmv final : public VendorMatrix {
 public:
  PiecewiseSpmv(const CsrView& csr, Index length)
      : rows_(csr.rows), first_piece_(make_array<Index>("Graft first pieces", static_cast<std::size_t>(rows_) + 1)) {
    launch("Graft count pieces", rows_ + 1, CountRowPieces{csr, length, first_piece_.data()});
    exclusive_scan(first_piece_.data(), rows_ + 1);
    CsrView cut = csr;
    Kokkos::deep_copy(cut.rows, Kokkos::subview(first_piece_, rows_));
    piece_start_ = make_array<Index>("Graft piece starts", static_cast<std::size_t>(cut.rows) + 1);
    piece_sum_ = make_array<Scalar>("Graft piece sums", cut.rows);
    launch("Graft place pieces", rows_ + 1, PlacePieces{csr, length, first_piece_.data(), piece_start_.data()});
    cut.row_start = piece_start_.data();
    pieces_ = std::make_unique<Spmv>(cut);
  }

  void multiply(Scalar alpha, const Scalar* x, Scalar beta, Scalar* y) override {
    pieces_->multiply(1, x, 0, piece_sum_.data());
    const Product product{x, y, beta == Scalar(0) ? nullptr : y, alpha, beta};
    launch("Graft add pieces", rows_, AddPieces{first_piece_.data(), piece_sum_.data(), product});
  }

  std::size_t workspace_bytes() const override {
    return (first_piece_.size() + piece_start_.size()) * sizeof(Index) + piece_sum_.size() * sizeof(Scalar);
  }

 private:
  Index rows_;
  Array<Index> first_piece_, piece_start_;
  Array<Scalar> piece_sum_;
  std::unique_ptr<Spmv> pieces_;
};

}  // namespace

std::unique_ptr<VendorMatrix> make_spmv(const CsrView& csr, Index longest_row) {
  // The lanes that a row gets grow with the mean length, so a piece takes them about the same time in any matrix.
  const std::int64_t length = greatest<std::int64_t>(32, std::int64_t{3} * csr.nonzeros / csr.rows);
  // Cutting costs a pass over the rows. It pays once the longest takes a good part of the whole product's time.
  if (longest_row <= 8 * length + csr.nonzeros / 65536) return std::make_unique<Spmv>(csr);
  return std::make_unique<PiecewiseSpmv>(csr, static_cast<Index>(length));
}

}  // namespace graft::kokkos
