#include "mat/products.hpp"
#include "mat/types.hpp"

namespace graft {
namespace {

// Collective. PETSc changes the ghost columns only in an assembly, or by replacing the block on every rank.
Halo& current_halo(Mat A, const Blocks& blocks) {
  Halo& halo = state_of(A).halo;
  if (!halo.reassembled && halo.block_id == header(blocks.off_diagonal)->id) return halo;
  const std::vector<PetscInt> columns(blocks.columns, blocks.columns + blocks.off_diagonal->cmap->n);
  int differs = !halo.exchange || columns != halo.columns ? 1 : 0;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &differs, 1, MPI_INT, MPI_MAX, comm_of(A)), "compare halos");
  if (differs != 0) {
    halo.exchange.reset();
    Handle<PetscSF, PetscSFDestroy> forest;
    check(PetscSFCreate(comm_of(A), forest.out()));
    check(PetscSFSetType(forest, PETSCSFBASIC));
    check(PetscSFSetGraphLayout(forest, A->cmap, static_cast<PetscInt>(columns.size()), nullptr, PETSC_COPY_VALUES,
                                columns.data()));
    auto exchange = std::make_unique<Exchange>(forest);
    halo.values = Buffer<Scalar>(columns.size());
    halo.columns = columns;
    halo.exchange = std::move(exchange);
  }
  halo.block_id = header(blocks.off_diagonal)->id;
  halo.reassembled = false;
  return halo;
}

Region region_of(const Halo& halo) { return {halo.values.data(), halo.values.bytes()}; }

void multiply_plain(Call& call, const Blocks& blocks, Halo& halo, const MatVec& request) {
  const DeviceMatrix& off_diagonal = on_device(blocks.off_diagonal, Form::nonempty_rows);
  Queue& queue = device().queue();
  halo.exchange->begin(Flow::roots_to_leaves, call.direct(request.x, blocks.diagonal->cmap->n, Intent::read));
  Scalar* y = multiply_block(call, blocks.diagonal, request);
  if (!halo.columns.empty()) queue.flush_products();
  queue.settle(region_of(halo), Intent::write);
  halo.exchange->finish(Flow::roots_to_leaves, halo.values.data());
  if (!halo.columns.empty()) off_diagonal.multiply(call.name(), {halo.values.data(), y, y, request.alpha});
}

void multiply_transposed(Call& call, const Blocks& blocks, Halo& halo, const MatVec& request) {
  const DeviceMatrix& off_diagonal = on_device(blocks.off_diagonal, request.form);
  Queue& queue = device().queue();
  off_diagonal.multiply(call.name(), {call.read(request.x, blocks.diagonal->rmap->n), halo.values.data()});
  queue.settle(region_of(halo), Intent::read);
  halo.exchange->begin(Flow::leaves_to_roots, halo.values.data());
  Scalar* y = multiply_block(call, blocks.diagonal, request);
  queue.settle(Region::of(y, static_cast<Index>(blocks.diagonal->cmap->n)), Intent::update);
  halo.exchange->finish(Flow::leaves_to_roots, y);
}

void multiply(Call& call, Mat A, const MatVec& request) {
  if (A->assembled == PETSC_FALSE)
    throw Error(Cause::wrong_state, std::string(call.name()) + " needs an assembled matrix");
  const Blocks blocks = blocks_of(A);
  Halo& halo = current_halo(A, blocks);
  (request.form == Form::plain ? multiply_plain : multiply_transposed)(call, blocks, halo, request);
  log_product_flops(blocks.off_diagonal);
}

PetscErrorCode MatGetDiagonal_MPIAIJGraft(Mat A, Vec v) {
  return guarded([&] {
    blocks_of(A);
    check(parent_ops(A).getdiagonal(A, v));
  });
}

}  // namespace

void install_parallel_products(_MatOps& ops) {
  install_products<multiply>(ops);
  ops.getdiagonal = MatGetDiagonal_MPIAIJGraft;
}

}  // namespace graft
