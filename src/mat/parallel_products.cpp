#include "mat/products.hpp"
#include "mat/types.hpp"

namespace graft {

// PETSc changes the ghost columns only in an assembly, or by replacing the block on every rank.
MatHalo& current_halo(Mat A, const Blocks& blocks) {
  MatHalo& halo = state_of(A).halo;
  if (!halo.reassembled && halo.assemblies == A->num_ass && halo.block_id == header(blocks.off_diagonal)->id)
    return halo;
  const std::vector<PetscInt> columns(blocks.columns, blocks.columns + host_pattern(blocks.off_diagonal).columns);
  if (any_rank(comm_of(A), !halo.exchange || columns != halo.columns)) {
    halo.ghosts.reset();
    halo.exchange.reset();
    check(PetscSFDestroy(halo.sf.out()));
    check(PetscSFCreate(comm_of(A), halo.sf.out()));
    check(PetscSFSetType(halo.sf, PETSCSFBASIC));
    check(PetscSFSetGraphLayout(halo.sf, A->cmap, static_cast<PetscInt>(columns.size()), nullptr, PETSC_COPY_VALUES,
                                columns.data()));
    check(PetscSFSetUp(halo.sf));
    halo.columns = columns;
    halo.exchange = std::make_shared<Exchange>(halo.sf);
    halo.ghosts = std::make_unique<GhostColumns>(device(), halo.exchange, static_cast<Index>(columns.size()));
  }
  halo.block_id = header(blocks.off_diagonal)->id;
  halo.assemblies = A->num_ass;
  halo.reassembled = false;
  return halo;
}

namespace {

void add_ghost_columns(Call& call, Mat A, const Blocks& blocks, const MatVec& request,
                       const GhostColumns::Start& start) {
  GhostColumns& ghosts = *current_halo(A, blocks).ghosts;
  const auto prepare = [&]() -> GhostColumns::Operands {
    if (request.form != Form::plain)
      return {&on_device(blocks.off_diagonal, request.form), call.read(request.x, A->rmap->n), request.alpha};
    return {&on_device(blocks.off_diagonal, Form::nonempty_rows), call.direct(request.x, A->cmap->n, Intent::read),
            request.alpha};
  };
  if (request.form == Form::plain) {
    ghosts.multiply(call.name(), prepare, start);
  } else {
    ghosts.multiply_transposed(call.name(), static_cast<Index>(A->cmap->n), prepare, start);
  }
  log_product_flops(blocks.off_diagonal);
}

void multiply(Call& call, Mat A, const MatVec& request) {
  if (A->assembled == PETSC_FALSE)
    throw Error(Cause::wrong_state, std::string(call.name()) + " needs an assembled matrix");
  const Blocks blocks = product_blocks_of(A);
  add_ghost_columns(call, A, blocks, request, [&] { return multiply_block(call, blocks.diagonal, request); });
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
  add_ghost_columns(call, A, product_blocks_of(A), {Form::plain, x, y, y, alpha},
                    [&] { return call.write(y, A->rmap->n, Intent::update); });
}

void install_parallel_products(_MatOps& ops) {
  install_products<multiply>(ops);
  ops.getdiagonal = MatGetDiagonal_MPIAIJGraft;
  ops.getrowmaxabs = MatGetRowMaxAbs_MPIAIJGraft;
}

}  // namespace graft
