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
    const PetscInt* ranges = like->rmap->range;
    const Displacements displs = group_->displacements_in(ranges);
    const auto first_of_own = [&](Index node) { return group_->index_at(ranges, displs, std::int64_t{node} * block); };
    std::vector<std::int64_t> firsts;
    nodes.ranks().together([&] {
      for (const auto& [reader, list] : nodes.readers())
        std::transform(list.begin(), list.end(), std::back_inserter(firsts), first_of_own);
      firsts = nodes.tell_readers(firsts);
    });
    const auto global = [&](auto local) {
      const auto node = static_cast<Index>(local / block);
      return static_cast<PetscInt>((node < nodes.owned() ? first_of_own(node) : firsts[node - nodes.owned()]) +
                                   local % block);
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
