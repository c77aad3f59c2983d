// MatSOR for Graft's matrices.
#include "mat/gathered_sor.hpp"
#include "mat/products.hpp"
#include "mat/relaxed_rows.hpp"
#include "mat/shared/analysis.hpp"
#include "mat/types.hpp"
#include "mat/usage.hpp"
#include "petsc/hooks.hpp"

namespace graft {

struct SorState {
  using Version = DeviceCopies::Version;

  GatheredSor sweeps;
  std::optional<std::pair<Version, Relaxation::Settings>> loaded;
  bool on_device = false;

  std::optional<BlockDiagonal> inode_blocks;
  Version inode_blocks_version;
};

namespace {

SorState& sor_state(Mat A) {
  std::shared_ptr<SorState>& state = state_of(A).sor;
  if (!state) state = std::make_shared<SorState>();
  return *state;
}

SorState::Version version_of(Mat A) { return state_of(A).copies.version(A); }

std::vector<Scalar> diagonal_blocks(const HostCsr& matrix, const std::vector<HostIndex>& sizes) {
  std::vector<Scalar> values(BlockDiagonal::values_for(sizes), Scalar(0));
  Scalar* block = values.data();
  HostIndex first = 0;
  for (const HostIndex size : sizes) {
    for (HostIndex i = 0; i < size; ++i) {
      for (HostIndex e = matrix.row_start[first + i]; e < matrix.row_start[first + i + 1]; ++e) {
        const HostIndex j = matrix.column[e] - first;
        if (j >= 0 && j < size) block[j * size + i] = matrix.value[e];
      }
    }
    first += size;
    block += static_cast<std::ptrdiff_t>(size) * size;
  }
  return values;
}

PetscErrorCode (*stock_multiply_blocks)(Mat, Vec, Vec) = nullptr;

// PETSc's own reads blocks that only its own SOR prepares.
PetscErrorCode MatMultDiagonalBlock_SeqAIJGraft(Mat A, Vec x, Vec y) {
  if (!is_sequential_graft(A)) return stock_multiply_blocks(A, x, y);
  return device_call("MatMultDiagonalBlock", [&](Call& call) {
    SorState& state = sor_state(A);
    if (!state.inode_blocks || state.inode_blocks_version != version_of(A)) {
      std::vector<HostIndex> sizes = relaxed_inodes(A, 1, 0);
      if (sizes.empty()) sizes.assign(static_cast<std::size_t>(A->rmap->n), 1);
      state.inode_blocks.emplace(device(), sizes, diagonal_blocks(host_csr(A), sizes).data(), Precision::full);
      state.inode_blocks_version = version_of(A);
    }
    const Scalar* from = call.direct(x, A->rmap->n, Intent::read);
    state.inode_blocks->multiply(from, call.direct(y, A->rmap->n, Intent::write));
  });
}

// Returns false if the device does not take the matrix: it has a bad diagonal, or its rows form a chain.
bool load(Mat A, const GatheredSor::Settings& settings) {
  SorState& state = sor_state(A);
  const std::pair wanted{version_of(A), Relaxation::Settings{settings.omega, settings.shift, current_usage.multicolor,
                                                             current_usage.precision}};
  if (state.loaded == wanted) return state.on_device;
  if (!is_named(A)) Group::require_working();
  state.loaded.reset();
  take_over(A->ops->multdiagonalblock, MatMultDiagonalBlock_SeqAIJGraft, stock_multiply_blocks);
  const ProfilerRange range(device(), "GraftLoadSOR");
  state.on_device =
      A->rmap->n == A->cmap->n && can_sweep_alone([&](Group& alone) { state.sweeps.load(alone, {A}, settings); });
  state.loaded = wanted;
  return state.on_device;
}

bool has(MatSORType type, int any_of) { return (type & any_of) != 0; }

// What the device does not take goes to PETSc's own, which also reports a bad diagonal.
PetscErrorCode MatSOR_SeqAIJGraft(Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its,
                                  PetscInt local_its, Vec x) {
  return device_call("MatSOR", [&](Call& call) {
    const GatheredSor::Settings settings{omega, shift, type, its, local_its};
    const Passes passes = passes_of(type, its * local_its);
    const bool eisenstat = has(type, SOR_EISENSTAT);
    call.will_write(x);
    // The ranks of parallel vectors attach them together, before they part ways.
    for (Vec v : {b, x}) on_device(v);
    const bool sweeps = passes.forward || passes.backward || eisenstat;
    if (!sweeps || !device_can_relax(A, omega, shift, type, local_its) || !load(A, settings)) {
      return check(stock_ops(A).sor(A, b, omega, type, shift, its, local_its, x));
    }
    const ProfilerRange range(device(), "MatSOR");
    const Span from = call.span(b, A->rmap->n, Intent::read);
    const Span to = call.span(x, A->rmap->n, Intent::update);
    Group& alone = Group::alone(PETSC_COMM_SELF);
    const Group::Trial trial(alone);
    sor_state(A).sweeps.relax(alone, settings, &from, &to);
    alone.raise_own_failure();
    check(PetscLogFlops(2.0 * static_cast<double>(eisenstat ? 1 : passes.count) * host_csr(A).nonzeros()));
  });
}

// Each rank relaxes its own rows, with the other ranks' part of x as it was before.
PetscErrorCode MatSOR_MPIAIJGraft(Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its,
                                  PetscInt local_its, Vec x) {
  if (!has(type, SOR_LOCAL_SYMMETRIC_SWEEP | SOR_EISENSTAT) || !device_can_relax(A, omega, shift, type, local_its))
    return stock_ops(A).sor(A, b, omega, type, shift, its, local_its, x);
  return guarded([&] {
    Mat block = blocks_of(A).diagonal;
    OwnedVec rest;
    const auto sweep = [&](Vec right, int how, Vec result) {
      check(block->ops->sor(block, right, omega, static_cast<MatSORType>(how), shift, local_its, 1, result));
      A->factorerrortype = block->factorerrortype;
    };
    const auto add_ghosts = [&](Real alpha) {
      check(device_call("MatSOR", [&](Call& call) { add_off_diagonal_product(call, A, alpha, x, rest); }));
    };
    if (has(type, SOR_LOCAL_SYMMETRIC_SWEEP)) {
      const int directions = (has(type, SOR_LOCAL_FORWARD_SWEEP) ? SOR_FORWARD_SWEEP : 0) |
                             (has(type, SOR_LOCAL_BACKWARD_SWEEP) ? SOR_BACKWARD_SWEEP : 0);
      const bool from_zero = has(type, SOR_ZERO_INITIAL_GUESS);
      if (from_zero) sweep(b, type, x);
      for (PetscInt done = from_zero ? 1 : 0; done < its; ++done) {
        if (rest == nullptr) check(VecDuplicate(b, rest.out()));
        check(VecCopy(b, rest));
        add_ghosts(-1);
        sweep(rest, directions, x);
      }
      return;
    }
    // This is Eisenstat's trick.
    OwnedVec step;
    for (Vec* work : {rest.out(), step.out()}) check(VecDuplicate(b, work));
    sweep(b, SOR_ZERO_INITIAL_GUESS | SOR_BACKWARD_SWEEP, x);
    if (block->ops->multdiagonalblock != nullptr) {
      check(block->ops->multdiagonalblock(block, x, rest));
    } else {
      check(MatGetDiagonal(A, step));
      check(VecPointwiseMult(rest, step, x));
    }
    check(VecAYPX(rest, (omega - 2) / omega, b));
    add_ghosts(1);
    sweep(rest, SOR_ZERO_INITIAL_GUESS | SOR_FORWARD_SWEEP, step);
    check(VecAXPY(x, 1, step));
  });
}

}  // namespace

void install_sor(_MatOps& ops, bool parallel) { ops.sor = parallel ? MatSOR_MPIAIJGraft : MatSOR_SeqAIJGraft; }

}  // namespace graft
