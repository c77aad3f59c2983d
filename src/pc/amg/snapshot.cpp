#include "pc/amg/snapshot.hpp"

#include "mat/state.hpp"
#include "mat/types.hpp"
#include "vec/scopes.hpp"

namespace graft {

// A block may change by itself.
Snapshot::Version Snapshot::version_of(Mat A) {
  const Blocks blocks = sequential_blocks_of(A);
  return {header(A)->id, header(A)->state, header(blocks.diagonal)->state, header(blocks.off_diagonal)->state};
}

bool Snapshot::is_of(Mat A) const {
  if (header(A)->id != version_[0]) return false;
  const Blocks blocks = sequential_blocks_of(A);
  return version_ == version_of(A) && !is_exposed(blocks.diagonal) && !is_exposed(blocks.off_diagonal);
}

Snapshot::Snapshot(Mat of, DistributedCsr rows, const Group& group)
    : version_(version_of(of)), rows_(std::move(rows)), group_(&group) {}

OwnedMat Snapshot::matrix(Mat like) const {
  std::vector<PetscInt> rows;
  std::vector<PetscInt> columns;
  std::vector<Scalar> values;
  MpiRanks(comm_of(like)).together([&] {
    if (!rows_.columns) return;
    const Nodes& nodes = *rows_.columns;
    const Index block = rows_.local.pattern.column_block_size;
    // The groups follow each other in the levels' numbering. From each start on, PETSc's differs by this much.
    std::map<std::int64_t, std::int64_t> shifts{{0, 0}};
    const PetscInt* ranges = like->rmap->range;
    const std::vector<std::int64_t> starts = group_->starts_by_groups(ranges);
    for (std::size_t rank = 0; rank + 1 < starts.size(); ++rank) {
      if (ranges[rank + 1] > ranges[rank]) shifts[starts[rank]] = ranges[rank] - starts[rank];
    }
    const auto global = [&](auto local) {
      const std::int64_t index = nodes.global(static_cast<Index>(local / block)) * block + local % block;
      return static_cast<PetscInt>(index + std::prev(shifts.upper_bound(index))->second);
    };
    const HostPattern pattern = download(nodes.device(), rows_.local.pattern);
    values = fetch_array(nodes.device(), rows_.local.values->data(), pattern.column.size());
    for (Index row = 0; row < rows_.local.pattern.rows; ++row)
      rows.insert(rows.end(), pattern.row_start[row + 1] - pattern.row_start[row], global(row));
    std::transform(pattern.column.begin(), pattern.column.end(), std::back_inserter(columns), global);
  });

  const OutsideScopes on_host;
  OwnedMat A;
  check(MatCreate(comm_of(like), A.out()));
  check(MatSetSizes(A, like->rmap->n, like->cmap->n, like->rmap->N, like->cmap->N));
  check(MatSetBlockSizesFromMats(A, like, like));
  check(MatSetType(A, MATAIJ));
  check(MatSetPreallocationCOO(A, static_cast<PetscCount>(values.size()), rows.data(), columns.data()));
  check(MatSetValuesCOO(A, petsc_scalars(values.data()), INSERT_VALUES));
  if (is_named(like)) graft_in_place(A);
  check(MatPropagateSymmetryOptions(like, A));
  check(MatSetNearNullSpace(A, like->nearnullsp));
  check(MatSetNullSpace(A, like->nullsp));
  check(MatSetTransposeNullSpace(A, like->transnullsp));
  return A;
}

}  // namespace graft
