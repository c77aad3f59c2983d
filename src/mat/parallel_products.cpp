#include "mat/products.hpp"
#include "mat/types.hpp"

namespace graft {

// PETSc changes the ghost columns only in an assembly, or by replacing the block on every rank.
Halo& current_halo(Mat A, const Blocks& blocks) {
  Halo& halo = state_of(A).halo;
  if (!halo.reassembled && halo.assemblies == A->num_ass && halo.block_id == header(blocks.off_diagonal)->id)
    return halo;
  const std::vector<PetscInt> columns(blocks.columns, blocks.columns + host_pattern(blocks.off_diagonal).columns);
  if (any_rank(comm_of(A), !halo.exchange || columns != halo.columns)) {
    halo.exchange.reset();
    check(PetscSFDestroy(halo.sf.out()));
    check(PetscSFCreate(comm_of(A), halo.sf.out()));
    check(PetscSFSetType(halo.sf, PETSCSFBASIC));
    check(PetscSFSetGraphLayout(halo.sf, A->cmap, static_cast<PetscInt>(columns.size()), nullptr, PETSC_COPY_VALUES,
                                columns.data()));
    check(PetscSFSetUp(halo.sf));
    halo.columns = columns;
    halo.exchange = std::make_unique<Exchange>(halo.sf);
  }
  halo.block_id = header(blocks.off_diagonal)->id;
  halo.assemblies = A->num_ass;
  halo.reassembled = false;
  return halo;
}

namespace {

Scalar* values_of(Halo& halo) {
  if (halo.values.size() != halo.columns.size())
    halo.values = Buffer<Scalar>(device(), halo.columns.size(), Reuse::likely);
  return halo.values.data();
}

Region region_of(const Halo& halo) { return {halo.values.data(), halo.values.bytes()}; }

// A rank's own columns are not in the halo, so its routes have no local moves.
// While the messages travel, start() gives y its first values and returns where it is.
template <class Start>
void add_ghost_columns(Call& call, const Blocks& blocks, Halo& halo, const MatVec& request, Start start) {
  Transfer transfer(*halo.exchange, Flow::roots_to_leaves);
  const DeviceMatrix& off_diagonal = on_device(blocks.off_diagonal, Form::nonempty_rows);
  Queue& queue = device().queue();
  const Target ghosts{values_of(halo), Memory::device};
  const Scalar* x = call.direct(request.x, blocks.diagonal->cmap->n, Intent::read);
  queue.settle(region_of(halo), Intent::write);
  transfer.pack({x, Memory::device}, true, ghosts);
  Scalar* y = start();
  if (!halo.columns.empty()) queue.flush_products();
  transfer.send();
  transfer.receive();
  transfer.unpack(ghosts, Combine::insert);
  if (!halo.columns.empty()) off_diagonal.multiply(call.name(), {ghosts.data, y, y, request.alpha});
}

void multiply_plain(Call& call, const Blocks& blocks, Halo& halo, const MatVec& request) {
  add_ghost_columns(call, blocks, halo, request, [&] { return multiply_block(call, blocks.diagonal, request); });
}

void multiply_transposed(Call& call, const Blocks& blocks, Halo& halo, const MatVec& request) {
  Transfer transfer(*halo.exchange, Flow::leaves_to_roots);
  const DeviceMatrix& off_diagonal = on_device(blocks.off_diagonal, request.form);
  Queue& queue = device().queue();
  Scalar* ghosts = values_of(halo);
  off_diagonal.multiply(call.name(), {call.read(request.x, blocks.diagonal->rmap->n), ghosts});
  queue.settle(region_of(halo), Intent::read);
  transfer.pack({ghosts, Memory::device}, true, {nullptr, Memory::device});
  Scalar* y = multiply_block(call, blocks.diagonal, request);
  queue.settle(Region::of(y, static_cast<Index>(blocks.diagonal->cmap->n)), Intent::update);
  transfer.send();
  transfer.receive();
  transfer.unpack({y, Memory::device}, Combine::add);
}

void multiply(Call& call, Mat A, const MatVec& request) {
  if (A->assembled == PETSC_FALSE)
    throw Error(Cause::wrong_state, std::string(call.name()) + " needs an assembled matrix");
  const Blocks blocks = product_blocks_of(A);
  Halo& halo = current_halo(A, blocks);
  (request.form == Form::plain ? multiply_plain : multiply_transposed)(call, blocks, halo, request);
  log_product_flops(blocks.off_diagonal);
}

PetscErrorCode MatGetDiagonal_MPIAIJGraft(Mat A, Vec v) {
  return guarded([&] {
    blocks_of(A);
    check(stock_ops(A).getdiagonal(A, v));
  });
}

// Older versions of PETSc never restore the result's array, and a Graft vector left open is uploaded at every use.
PetscErrorCode MatGetRowMaxAbs_MPIAIJGraft(Mat A, Vec v, PetscInt* columns) {
  return guarded([&] {
    OwnedVec standard;
    check(VecCreateMPI(comm_of(v), v->map->n, v->map->N, standard.out()));
    check(parent_ops(A).getrowmaxabs(A, standard, columns));
    check(PetscObjectStateIncrease(header(*standard.out())));
    check(VecCopy(standard, v));
  });
}

}  // namespace

void add_off_diagonal_product(Call& call, Mat A, Real alpha, Vec x, Vec y) {
  const Blocks blocks = product_blocks_of(A);
  add_ghost_columns(call, blocks, current_halo(A, blocks), {Form::plain, x, y, y, alpha},
                    [&] { return call.write(y, A->rmap->n, Intent::update); });
  log_product_flops(blocks.off_diagonal);
}

void install_parallel_products(_MatOps& ops) {
  install_products<multiply>(ops);
  ops.getdiagonal = MatGetDiagonal_MPIAIJGraft;
  ops.getrowmaxabs = MatGetRowMaxAbs_MPIAIJGraft;
}

}  // namespace graft
