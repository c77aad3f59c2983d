#include "ksp/amg/input.hpp"

#include <petsc/private/pcimpl.h>
#include <petscdm.h>

#include "mat/state.hpp"
#include "mat/types.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

MatNullSpace near_null_space_of(PC pc) {
  MatNullSpace space = nullptr;
  check(MatGetNearNullSpace(pc->pmat, &space));
  DM dm = pc->dm;
  if (dm == nullptr) check(MatGetDM(pc->pmat, &dm));
  PetscInt fields = 0;
  if (dm != nullptr) check(DMGetNumFields(dm, &fields));
  PetscObject field = nullptr;
  if (fields > 0) check(DMGetField(dm, 0, nullptr, &field));
  for (const char* name : {"nearnullspace", "nullspace"}) {
    if (space == nullptr && field != nullptr)
      check(PetscObjectQuery(field, name, reinterpret_cast<PetscObject*>(&space)));
  }
  return space;
}

}  // namespace

HostModes rigid_motions(PetscInt dimensions, PetscInt nodes, const PetscReal* coordinates) {
  if (dimensions < 2) return {};
  const PetscInt rows = nodes * dimensions;
  const auto size = static_cast<Index>(dimensions);
  HostModes modes{size * (size + 1) / 2, size, {}};
  modes.values.resize(static_cast<std::size_t>(rows) * modes.count, Scalar(0));
  Scalar* mode = modes.values.data();
  for (Index a = 0; a < size; ++a) {
    // A translation along a, and a rotation from a toward each later axis.
    for (Index b = a; b < size; ++b, mode += rows) {
      for (PetscInt first = 0; first < rows; first += size) {
        mode[first + a] = a == b ? 1 : -coordinates[first + b];
        if (a != b) mode[first + b] = coordinates[first + a];
      }
    }
  }
  return modes;
}

bool has_aij_arrays(Mat A) { return is_named(A) || is_stock_aij(A); }

MultigridInput::MultigridInput(PC pc) : pc_(pc) {
  Mat A = pc->pmat;
  if (!everywhere(comm_of(A), A->rmap->n == A->cmap->n)) {
    throw Error(Cause::bad_size, "multigrid needs a square matrix, with as many columns as rows on each rank");
  }
  if (A->assembled == PETSC_FALSE || A->factortype != MAT_FACTOR_NONE) {
    throw Error(Cause::wrong_state, "multigrid needs an assembled matrix that is not factored");
  }
  if (!has_aij_arrays(A)) {
    if (A->ops->getrow == nullptr && !has_type(A, MATNEST) && !has_type(A, MATIS)) {
      throw Error(Cause::unsupported, std::string("multigrid needs the matrix's entries, which the type ") +
                                          type_name(A) + " does not have");
    }
    check(MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, converted_.out()));
    A = converted_;
  }
  inner_ = A;
  if (is_parallel_graft(A)) {
    const Blocks blocks = blocks_of(A);
    std::tie(inner_, outer_, outer_columns_) = std::tie(blocks.diagonal, blocks.off_diagonal, blocks.columns);
  } else if (std::string_view(type_name(A)).rfind("mpi", 0) == 0) {
    check(MatMPIAIJGetSeqAIJ(A, &inner_, &outer_, &outer_columns_));
  }
  // The host back end's formats only borrow the matrix's arrays.
  is_multiplied_ = A == pc->mat && is_sequential_graft(inner_) && !device().info().shares_host_memory;
}

std::uint64_t MultigridInput::pattern_key() const {
  std::uint64_t key = is_multiplied_ ? state_of(inner_).copies.pattern_hash(inner_) : host_csr(inner_).pattern_hash();
  key = mix_hash(key, static_cast<std::uint64_t>(PetscAbs(pc_->pmat->rmap->bs)));
  if (outer_ == nullptr) return key;
  return std::accumulate(outer_columns_, outer_columns_ + outer_->cmap->n,
                         mix_hash(key, host_csr(outer_).pattern_hash()), mix_hash);
}

Csr MultigridInput::inner_block() const {
  return is_multiplied_ ? on_device(inner_, Form::plain).format().csr() : upload(device(), host_csr(inner_));
}

DistributedCsr MultigridInput::matrix(Ranks& ranks, Index block_size) const {
  if (outer_ == nullptr) return join_blocks(device(), ranks, inner_block(), std::nullopt, {}, block_size);
  return join_blocks(device(), ranks, inner_block(), upload(device(), host_csr(outer_)),
                     {outer_columns_, outer_columns_ + outer_->cmap->n}, block_size);
}

// The order of a row's entries does not depend on the block size.
SharedValues MultigridInput::values(Ranks& ranks) const {
  if (outer_ != nullptr) return matrix(ranks, 1).local.values;
  return is_multiplied_ ? on_device(inner_, Form::plain).format().values() : upload_values(device(), host_csr(inner_));
}

amg::Hints MultigridInput::hints(const HostModes* given) const {
  const auto rows = static_cast<Index>(inner_->rmap->n);
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = given != nullptr ? given->count : 0;
  const Vec* vectors = nullptr;
  MatNullSpace space = given != nullptr ? nullptr : near_null_space_of(pc_);
  if (space != nullptr) check(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  if (count == 0) return {};

  const Index modes = static_cast<Index>(count) + (has_constant == PETSC_TRUE ? 1 : 0);
  auto by_rows = Buffer<Scalar>::filled(device(), to_index(inner_->rmap->n * modes, "entries of near-null vectors"), 1);
  const Buffer<Scalar> one(device(), static_cast<std::size_t>(rows));
  for (Index m = 0; m < count; ++m) {
    if (given != nullptr) {
      device().upload(one.data(), given->values.data() + one.size() * m, one.bytes());
    } else {
      if (vectors[m]->map->n != rows)
        throw Error(Cause::bad_size, "a near-null vector has not the matrix's local size");
      const PetscScalar* values = nullptr;
      check(VecGetArrayRead(vectors[m], &values));
      const auto restore = [&](const PetscScalar** array) { (void)VecRestoreArrayRead(vectors[m], array); };
      const std::unique_ptr<const PetscScalar*, decltype(restore)> restorer(&values, restore);
      device().upload(one.data(), values, one.bytes());
    }
    device().for_each(rows,
                      MoveEntries{one.data(), {}, by_rows.data(), {modes - static_cast<Index>(count) + m, modes}});
  }
  return {modes, shared(std::move(by_rows)), 1, nullptr};
}

std::pair<DistributedCsr, amg::Hints> MultigridInput::read(Ranks& ranks, const HostModes& given,
                                                           bool wants_modes) const {
  const bool fits =
      !ranks.any(given.count == 0 || given.values.size() != static_cast<std::size_t>(inner_->rmap->n) * given.count);
  const amg::Hints known = wants_modes ? hints(fits ? &given : nullptr) : amg::Hints();
  const std::vector<Index> modes = ranks.gather(known.modes);
  if (std::count(modes.begin(), modes.end(), modes[0]) != ranks.size()) {
    throw Error(Cause::bad_size, "the ranks have different numbers of near-null vectors");
  }
  auto block_size = static_cast<Index>(PetscAbs(pc_->pmat->rmap->bs));
  // Several modes mean a system of equations, whether or not the program has said so.
  if (block_size == 1 && known.modes > 1) {
    const Index own = fits ? given.block_size : detect_block_size(host_csr(inner_));
    const std::vector<Index> sizes = ranks.gather(inner_->rmap->n > 0 ? own : 0);
    block_size = std::accumulate(sizes.begin(), sizes.end(), 0, std::gcd<Index, Index>);
  }
  return {matrix(ranks, greatest(block_size, 1)), known};
}

}  // namespace graft
