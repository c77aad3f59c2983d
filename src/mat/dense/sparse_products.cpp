// A*X and At*X for a sparse A and a dense X. A kernel reads A once for several columns.
#include <deque>

#include "graft.h"
#include "mat/dense/dense.hpp"
#include "mat/state.hpp"
#include "mat/types.hpp"

namespace graft {
namespace {

// Each has buffers of its own while its halo travels.
constexpr Index kColumnsAtOnce = 32;

struct Columns {
  Scalar* first;
  Index ld;

  Scalar* operator[](Index j) const { return first + std::int64_t{j} * ld; }
};

void multiply_block(Mat A, bool transposed, Index width, Columns x, Columns y, bool adds) {
  const auto rows = static_cast<Index>(transposed ? A->cmap->n : A->rmap->n);
  const Index nonzeros = host_csr(A).nonzeros();
  if (nonzeros == 0)
    return device().for_each(adds ? 0 : rows * width, CombineDense{rows, 0, nullptr, 0, 0, y.first, y.ld});
  const Format& format = state_of(A).copies.current_csr(A, transposed);
  device().for_each(
      rows, MultiplyDense{format.pattern().view(format.values()->data()), width, x.first, x.ld, y.first, y.ld, adds});
  check(PetscLogFlops(2.0 * nonzeros * width));
}

// The transfers of some columns' halos. Their messages travel while the diagonal block is multiplied.
void multiply_across(const Blocks& blocks, bool transposed, std::deque<Transfer>& transfers, Columns x, Columns y) {
  const auto width = static_cast<Index>(transfers.size());
  const auto count = static_cast<Index>(blocks.off_diagonal->cmap->n);
  const Buffer<Scalar> halo(device(), static_cast<std::size_t>(count) * transfers.size(), Reuse::likely);
  const Columns ghosts{halo.data(), count};
  if (transposed) multiply_block(blocks.off_diagonal, true, width, x, ghosts, false);
  for (Index j = 0; j < width; ++j) {
    transfers[j].pack({transposed ? ghosts[j] : x[j], Memory::device}, true,
                      {transposed ? nullptr : ghosts[j], Memory::device});
  }
  multiply_block(blocks.diagonal, transposed, width, x, y, false);
  for (Transfer& transfer : transfers) transfer.send();
  for (Transfer& transfer : transfers) transfer.receive();
  for (Index j = 0; j < width; ++j) {
    transfers[j].unpack({transposed ? y[j] : ghosts[j], Memory::device}, transposed ? Combine::add : Combine::insert);
  }
  if (!transposed) multiply_block(blocks.off_diagonal, false, width, ghosts, y, true);
}

void choose_as_aij(Mat Y) { call_aij(Y->product->A, "MatProductSetFromOptions_" MATSEQAIJ "_" MATSEQDENSE "_C", Y); }

// A stock X and its result cross to the device and back. AIJ sizes that result, and keeps the work too where that is
// less than two copies and a wait.
PetscErrorCode MatProductSymbolic_SeqAIJGraft_SeqDense(Mat Y) {
  return guarded([&] {
    constexpr double kFewestTerms = 1 << 15;
    if (is_dense_graft(Y)) return check(MatProductSymbolic_DenseGraft(Y));
    choose_as_aij(Y);
    check(Y->ops->productsymbolic(Y));
    Mat A = Y->product->A;
    if (A->assembled == PETSC_FALSE) return;
    const double terms = host_pattern(A).nonzeros() * static_cast<double>(Y->cmap->n);
    if (terms >= kFewestTerms) Y->ops->productnumeric = MatProductNumeric_DenseGraft;
  });
}

PetscErrorCode MatProductSetFromOptions_SeqAIJGraft_SeqDense(Mat Y) {
  return guarded([&] {
    choose_as_aij(Y);
    if (Y->product->type != MATPRODUCT_AB && Y->product->type != MATPRODUCT_AtB) return;
    Y->ops->productsymbolic = MatProductSymbolic_SeqAIJGraft_SeqDense;
  });
}

}  // namespace

void multiply_sparse(Mat A, bool transposed, Mat X, Mat Y) {
  const Blocks blocks = is_parallel(A) ? product_blocks_of(A) : Blocks();
  Exchange* exchange = is_parallel(A) ? current_halo(A, blocks).exchange.get() : nullptr;
  const auto width = static_cast<Index>(X->cmap->N);
  const Index step = exchange != nullptr ? kColumnsAtOnce : width;
  std::optional<DenseAccess> x;
  std::optional<DenseAccess> y;
  for (Index first = 0; first < width; first += step) {
    // Before all that can fail, so that no other rank is left waiting.
    std::deque<Transfer> transfers;
    for (Index j = first; exchange != nullptr && j < least(width, first + step); ++j) {
      transfers.emplace_back(*exchange, transposed ? Flow::leaves_to_roots : Flow::roots_to_leaves);
    }
    if (X->rmap->n != (transposed ? A->rmap : A->cmap)->n || Y->rmap->n != (transposed ? A->cmap : A->rmap)->n) {
      throw Error(Cause::bad_size, "the ranks' rows of the dense matrices do not match the sparse one");
    }
    if (!x) x.emplace(X, Intent::read);
    if (!y) y.emplace(Y, Intent::write);
    const Columns from{x->column(first), x->column() != nullptr ? x->ld() : 0};
    const Columns to{y->column(first), y->column() != nullptr ? y->ld() : 0};
    exchange != nullptr ? multiply_across(blocks, transposed, transfers, from, to)
                        : multiply_block(A, transposed, width, from, to, false);
  }
  if (y) y->finish();
}

void install_products_with_stock_dense(std::vector<NamedFunction>& functions) {
  functions.push_back(named("MatProductSetFromOptions_" MATSEQAIJGRAFT "_" MATSEQDENSE "_C",
                            MatProductSetFromOptions_SeqAIJGraft_SeqDense));
}

}  // namespace graft
