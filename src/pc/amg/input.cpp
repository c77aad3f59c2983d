#include "pc/amg/input.hpp"

#include <petsc/private/pcimpl.h>
#include <petscdm.h>

#include "mat/fingerprint.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "petsc/arrays.hpp"
#include "petsc/type_name.hpp"
#include "sparse/blocks.hpp"

namespace graft {
namespace {

struct NearNullVectors {
  bool has_constant = false;
  std::vector<Vec> vectors;
};

NearNullVectors near_null_vectors(PC pc) {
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
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0;
  const Vec* vectors = nullptr;
  if (space != nullptr) check(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  return {has_constant == PETSC_TRUE, {vectors, vectors + count}};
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
  if (!all_ranks(comm_of(A), A->rmap->n == A->cmap->n)) {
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
  if (is_parallel(A)) {
    const Blocks blocks = blocks_of(A);
    std::tie(inner_, outer_, outer_columns_) = std::tie(blocks.diagonal, blocks.off_diagonal, blocks.columns);
  }
  // The host back end's formats only borrow the matrix's arrays.
  is_multiplied_ = A == pc->mat && is_sequential_graft(inner_) && !device().info().shares_host_memory;
}

std::uint64_t MultigridInput::pattern_key() const {
  return mix_hash(graft::pattern_key({inner_, outer_, outer_columns_}),
                  static_cast<std::uint64_t>(PetscAbs(pc_->pmat->rmap->bs)));
}

std::uint64_t MultigridInput::values_key() const { return graft::values_key({inner_, outer_}); }

const Format* MultigridInput::multiplied_copy(Group& group) const {
  const Format* format = nullptr;
  if (is_multiplied_) group.lead([&] { format = &on_device(inner_, Form::plain).format(); });
  if (!group.is_shared() || converted_ != nullptr || pc_->pmat != pc_->mat || !group.is_only_one()) return format;
  const GatheredMatrix& whole = gathered(*SharedScope::around(group.comm()), pc_->mat);
  group.lead([&] { format = &whole.format(); });
  return format;
}

DistributedCsr MultigridInput::matrix(Group& group, Index block_size, bool only_values) const {
  const Format* copy = multiplied_copy(group);
  DistributedCsr whole;
  if (group.is_shared() && !any_rank(group.comm(), copy != nullptr)) {
    const Gathering gathering(group, LocalRows::of(converted_ != nullptr ? converted_ : pc_->pmat), block_size);
    if (!only_values) whole = {{gathering.pattern(), {}}, gathering.columns()};
    whole.local.values = gathering.values();
    return whole;
  }
  // A rank's two blocks are joined on the device, which is quicker than to gather them.
  const bool has_outer = outer_ != nullptr && !group.is_shared();
  group.lead_together([&] {
    if (only_values && !has_outer) {
      whole.local.values = copy != nullptr ? copy->values() : upload_values(device(), host_csr(inner_));
      return;
    }
    const PetscInt* ranges = pc_->pmat->cmap->range;
    std::vector<std::int64_t> names(has_outer ? outer_->cmap->n : 0);
    for (std::size_t c = 0; c < names.size(); ++c) {
      const auto owner = std::upper_bound(ranges, ranges + group.leaders().size(), outer_columns_[c]) - ranges - 1;
      names[c] = Nodes::name(static_cast<int>(owner), 0) * block_size + outer_columns_[c] - ranges[owner];
    }
    const std::optional<Csr> outer = has_outer ? std::optional(upload(device(), host_csr(outer_))) : std::nullopt;
    whole = join_blocks(device(), group.leaders(), copy != nullptr ? copy->csr() : upload(device(), host_csr(inner_)),
                        outer, names, block_size);
  });
  return whole;
}

amg::Hints MultigridInput::hints(const Shape& shape, Group& group) const {
  if (shape.modes == 0) return {};
  const auto own_rows = static_cast<std::size_t>(inner_->rmap->n);
  const Displacements displs = group.displacements_of(inner_->rmap->n);
  Buffer<Scalar> by_rows;
  Buffer<Scalar> one;
  group.lead([&] {
    by_rows = Buffer<Scalar>::filled(device(), Group::size_for_device(displs.back() * shape.modes), 1);
    one = Buffer<Scalar>(device(), static_cast<std::size_t>(displs.back()));
  });
  const auto take = [&](const Scalar* values, Index mode) {
    group.upload(displs, one.data(), values);
    group.lead([&] {
      device().for_each(static_cast<Index>(one.size()),
                        MoveEntries{one.data(), {}, by_rows.data(), {mode, shape.modes}});
    });
  };
  // A null space's constant, if it has one, is the first.
  const std::vector<Vec> vectors = shape.given != nullptr ? std::vector<Vec>() : near_null_vectors(pc_).vectors;
  Index mode = shape.modes - static_cast<Index>(vectors.size());
  for (Index m = 0; m < mode && shape.given != nullptr; ++m) take(shape.given->values.data() + own_rows * m, m);
  for (Vec v : vectors) take(scalars(HostArray(v, Intent::read).data()), mode++);
  return {shape.modes, shared(std::move(by_rows)), 1, nullptr};
}

MultigridInput::Shape MultigridInput::shape(Ranks& ranks, const HostModes& given, bool wants_modes) const {
  const bool fits =
      !ranks.any(given.count == 0 || given.values.size() != static_cast<std::size_t>(inner_->rmap->n) * given.count);
  Shape found{static_cast<Index>(PetscAbs(pc_->pmat->rmap->bs)), 0, fits ? &given : nullptr};
  if (wants_modes && fits) found.modes = given.count;
  if (wants_modes && !fits) {
    const NearNullVectors space = near_null_vectors(pc_);
    for (Vec v : space.vectors) {
      if (v->map->n != inner_->rmap->n)
        throw Error(Cause::bad_size, "a near-null vector has not the matrix's local size");
    }
    if (!space.vectors.empty()) found.modes = static_cast<Index>(space.vectors.size()) + (space.has_constant ? 1 : 0);
  }
  const std::vector<double> modes = ranks.reduce(Ranks::Reduction::most, {1.0 * found.modes, -1.0 * found.modes});
  if (modes[0] != -modes[1]) {
    throw Error(Cause::bad_size, "the ranks have different numbers of near-null vectors");
  }
  // Several modes mean a system of equations, whether or not the program has said so.
  if (found.block_size == 1 && found.modes > 1) {
    const Index own = inner_->rmap->n == 0 ? 0 : fits ? given.block_size : detect_block_size(host_csr(inner_));
    found.block_size = greatest(1, static_cast<Index>(ranks.reduce(Ranks::Reduction::most, {1.0 * own})[0]));
    while (ranks.any(own % found.block_size != 0)) --found.block_size;
  }
  return found;
}

}  // namespace graft
