// Operations that change a matrix's values and keep its pattern. PETSc does each on the host, and the device then does
// the same to its copy, which saves an upload.
//
// They wrap the public functions, because those raise the state after a type's own operation has returned, and by
// differing amounts. A call that gets past the wrapper is just a change like any other.
#include "mat/state.hpp"
#include "mat/types.hpp"
#include "petsc/hooks.hpp"
#include "vec/call.hpp"

namespace graft {
namespace {

// The sequential Graft matrix that holds A's diagonal, or null.
Mat main_block(Mat A) {
  if (A == nullptr || A->assembled == PETSC_FALSE || A->factortype != MAT_FACTOR_NONE) return nullptr;
  if (is_parallel_graft(A)) return blocks_of(A).diagonal;
  return is_sequential_graft(A) ? A : nullptr;
}

// For operations that PETSc hands on to the blocks through the same public function. Those learn first of any change
// that the whole has had.
Mat if_sequential(Mat A) { return main_block(A) == A ? A : nullptr; }

bool is_current(Mat block) {
  return block != nullptr && !device().info().shares_host_memory && state_of(block).copies.is_current(block);
}

enum class Old { needed, overwritten };

// on_device(old values, count, new values) must do to the block what on_host() does.
template <class OnHost, class OnDevice>
void change(Mat block, Old old, OnHost on_host, OnDevice on_device) {
  if (!is_current(block)) return check(on_host());
  const PetscObjectState state = header(block)->state;
  const PetscObjectState pattern_state = block->nonzerostate;
  const Index count = host_csr(block).nonzeros();
  // Taken first, since a viewer within the call may renew the copy.
  const SharedValues before = old == Old::needed ? state_of(block).copies.values() : nullptr;
  check(on_host());
  DeviceCopies& copies = state_of(block).copies;
  if (header(block)->state == state || block->nonzerostate != pattern_state) return;
  if (host_csr(block).nonzeros() != count || !copies.has_plain()) return;
  Buffer<Scalar> after(device(), static_cast<std::size_t>(count), Reuse::likely);
  on_device(before ? before->data() : nullptr, count, after.data());
  copies.take_values(block, shared(std::move(after)));
}

// The device has room for the copy but not always for these too, and an upload then does as well.
template <class OnHost, class OnDevice>
void change_if_room(Mat block, Old old, OnHost on_host, OnDevice on_device) {
  bool done = false;
  try {
    change(
        block, old, [&] { return done = true, on_host(); }, on_device);
  } catch (const Error& error) {
    if (!host_makes_up_for(error, block)) throw;
    if (!done) check(on_host());
  }
}

void scale_and_shift(Mat block, const Scalar* before, const Scalar* left, const Scalar* right, Scalar shift,
                     Scalar* after) {
  const CsrPattern pattern = state_of(block).copies.pattern();
  device().for_each(pattern.rows, ScaleAndShift{pattern.view(before), left, right, shift, after});
}

// An operand that is not multiplied gets a copy all the same, since it is likely to be added again.
SharedValues values_of(Mat X) {
  DeviceCopies& copies = state_of(X).copies;
  return (copies.is_current(X) ? copies.values() : copies.current_csr(X, false).values());
}

bool are_two_sequential(Mat target, Mat source) {
  const bool first = if_sequential(target) != nullptr;
  return if_sequential(source) != nullptr && first && target != source;
}

// The target, if the source is another sequential matrix with the same pattern.
Mat if_same_pattern(Mat target, Mat source, MatStructure structure) {
  if (!are_two_sequential(target, source) || structure != SAME_NONZERO_PATTERN) return nullptr;
  return host_pattern(target).nonzeros() == host_pattern(source).nonzeros() ? target : nullptr;
}

PetscErrorCode MatZeroEntries_Graft(Mat A) {
  return guarded([&] {
    change_if_room(
        if_sequential(A), Old::overwritten, [&] { return original<MatZeroEntries_Graft>(A); },
        [](const Scalar*, Index count, Scalar* after) {
          device().for_each(count, Fill<Scalar>{after, 0});
        });
  });
}

// What a zero factor makes of NaN is up to the host's BLAS, here and in MatAXPY.
PetscErrorCode MatScale_Graft(Mat A, PetscScalar alpha) {
  return guarded([&] {
    Mat block = if_sequential(A);
    change_if_room(
        alpha != PetscScalar(0) ? block : nullptr, Old::needed, [&] { return original<MatScale_Graft>(A, alpha); },
        [&](const Scalar* before, Index count, Scalar* after) {
          device().for_each(count, CombineValues{to_scalar(alpha), before, nullptr, after});
        });
  });
}

PetscErrorCode MatAXPY_Graft(Mat Y, PetscScalar alpha, Mat X, MatStructure structure) {
  return guarded([&] {
    const bool may_be_subset = structure == SUBSET_NONZERO_PATTERN || structure == DIFFERENT_NONZERO_PATTERN;
    if (may_be_subset && alpha != PetscScalar(0) && are_two_sequential(Y, X) && add_if_subset(Y, alpha, X)) return;
    Mat block = if_same_pattern(Y, X, structure);
    change_if_room(
        alpha != PetscScalar(0) ? block : nullptr, Old::needed,
        [&] { return original<MatAXPY_Graft>(Y, alpha, X, structure); },
        [&](const Scalar* before, Index count, Scalar* after) {
          device().for_each(count, CombineValues{to_scalar(alpha), values_of(X)->data(), before, after});
        });
  });
}

PetscErrorCode MatCopy_Graft(Mat from, Mat to, MatStructure structure) {
  return guarded([&] {
    change_if_room(
        if_same_pattern(to, from, structure), Old::overwritten,
        [&] { return original<MatCopy_Graft>(from, to, structure); },
        [&](const Scalar*, Index count, Scalar* after) {
          device().copy(after, values_of(from)->data(), static_cast<std::size_t>(count) * sizeof(Scalar),
                        Direction::within_device);
        });
  });
}

PetscErrorCode MatShift_Graft(Mat A, PetscScalar shift) {
  return guarded([&] {
    Mat block = main_block(A);
    if (block != nullptr && A->rmap->rstart != A->cmap->rstart) block = nullptr;
    change_if_room(
        block, Old::needed, [&] { return original<MatShift_Graft>(A, shift); },
        [&](const Scalar* before, Index, Scalar* after) {
          scale_and_shift(block, before, nullptr, nullptr, to_scalar(shift), after);
        });
  });
}

PetscErrorCode MatDiagonalScale_Graft(Mat A, Vec left, Vec right) {
  return device_call("MatDiagonalScale", [&](Call& call) {
    Mat block = main_block(A);
    const auto factors = [&](Vec v) { return v != nullptr ? call.direct(v, v->map->n, Intent::read) : nullptr; };
    change_if_room(
        block, Old::needed, [&] { return original<MatDiagonalScale_Graft>(A, left, right); },
        [&](const Scalar* before, Index, Scalar* after) {
          scale_and_shift(block, before, factors(left), factors(right), 0, after);
        });
  });
}

}  // namespace

void redirect_value_changes() {
  GRAFT_REDIRECT(MatZeroEntries, MatZeroEntries_Graft);
  GRAFT_REDIRECT(MatScale, MatScale_Graft);
  GRAFT_REDIRECT(MatAXPY, MatAXPY_Graft);
  GRAFT_REDIRECT(MatCopy, MatCopy_Graft);
  GRAFT_REDIRECT(MatShift, MatShift_Graft);
  GRAFT_REDIRECT(MatDiagonalScale, MatDiagonalScale_Graft);
}

}  // namespace graft
