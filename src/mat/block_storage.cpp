#include "mat/block_storage.hpp"

#include <numeric>

#include "comm/group.hpp"
#include "petsc/type_name.hpp"
#include "sparse/blocks.hpp"

namespace graft {

struct Expansion {
  ExpandedBlocks rows;
  std::optional<DeviceCopies::Version> version;

  // For a parallel matrix's off-diagonal block.
  std::vector<PetscInt> columns;
  std::optional<DeviceCopies::Version> columns_version;
  bool has_images = false;  // then the rows are made along with the columns
};

namespace {

Expansion& expansion_of(Mat A) {
  std::shared_ptr<Expansion>& expansion = state_of(A).expansion;
  if (!expansion) expansion = std::make_shared<Expansion>();
  return *expansion;
}

// Only the kernels that PETSc has unrolled skip the lower triangles of the diagonal blocks.
bool reads_whole_diagonal_blocks(Mat A) {
  PetscBool rolled = PETSC_FALSE;
  check(PetscOptionsGetBool(header(A)->options, header(A)->prefix, "-mat_no_unroll", &rolled, nullptr));
  return rolled == PETSC_TRUE || A->rmap->bs > 7;
}

// Blocks with their nodes in the whole matrix.
struct ListedBlocks {
  std::vector<std::array<PetscInt, 2>> place;  // row and column
  std::vector<Scalar> value;
};

// Collective. The rank's own off-diagonal blocks, and then the transposes of those that other ranks have in its
// columns.
ListedBlocks with_images(Mat A, const Blocks& parts) {
  const HostBlocks own = stored_blocks(parts.off_diagonal);
  const Index size = own.size;
  const auto area = static_cast<std::size_t>(size) * size;
  ListedBlocks all{{}, {own.nodes.value, own.nodes.value + own.nodes.nonzeros() * area}};
  std::map<int, std::vector<std::array<PetscInt, 2>>> places;
  std::map<int, std::vector<Scalar>> values;
  for (Index node = 0; node < own.nodes.rows; ++node) {
    for (HostIndex e = own.nodes.row_start[node]; e < own.nodes.row_start[node + 1]; ++e) {
      const PetscInt row = A->rmap->rstart / size + node;
      const PetscInt column = parts.columns[own.nodes.column[e]];
      const int owner = owner_of(A->rmap, column * size);
      all.place.push_back({row, column});
      places[owner].push_back({column, row});
      for (std::size_t k = 0; k < area; ++k) values[owner].push_back(all.value[e * area + k % size * size + k / size]);
    }
  }
  MpiRanks ranks(Group::alone(comm_of(A)).comm());
  for (const auto& [rank, list] : ranks.deliver(places)) all.place.insert(all.place.end(), list.begin(), list.end());
  for (const auto& [rank, list] : ranks.deliver(values)) all.value.insert(all.value.end(), list.begin(), list.end());
  return all;
}

// Returns the nodes of its columns.
std::vector<PetscInt> expand_with_images(Mat A, const Blocks& parts, ExpandedBlocks& rows) {
  const ListedBlocks all = with_images(A, parts);
  const auto size = static_cast<Index>(A->rmap->bs);
  const auto area = static_cast<std::ptrdiff_t>(size) * size;
  std::vector<PetscInt> columns;
  for (const auto& place : all.place) columns.push_back(place[1]);
  std::sort(columns.begin(), columns.end());
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  std::vector<std::ptrdiff_t> order(all.place.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](auto a, auto b) { return all.place[a] < all.place[b]; });

  OwnedCsr nodes;
  auto next = order.begin();
  for (PetscInt row = A->rmap->rstart / size; row < A->rmap->rend / size; ++row) {
    for (; next != order.end() && all.place[*next][0] == row; ++next) {
      const auto column = std::lower_bound(columns.begin(), columns.end(), all.place[*next][1]);
      nodes.column.push_back(static_cast<HostIndex>(column - columns.begin()));
      nodes.value.insert(nodes.value.end(), all.value.begin() + *next * area, all.value.begin() + (*next + 1) * area);
    }
    nodes.end_row();
  }
  HostBlocks blocks{nodes.view(), size};
  blocks.nodes.columns = static_cast<Index>(columns.size());
  rows.update(blocks);
  return columns;
}

}  // namespace

bool stores_upper_triangle(Mat A) { return has_type(A, MATSEQSBAIJ) || has_type(A, MATMPISBAIJ); }

bool is_block_matrix(Mat A) {
  if (!stores_upper_triangle(A)) return has_type(A, MATSEQBAIJ) || has_type(A, MATMPIBAIJ);
  const bool conjugates = GRAFT_COMPLEX != 0 && A->hermitian == PETSC_BOOL3_TRUE && A->symmetric != PETSC_BOOL3_TRUE;
  return !conjugates && A->rmap->N == A->cmap->N;
}

// With these arguments PETSc gives its own arrays, and has nothing to restore.
HostBlocks stored_blocks(Mat A) {
  PetscInt nodes = 0;
  const PetscInt* start = nullptr;
  const PetscInt* column = nullptr;
  PetscScalar* value = nullptr;
  PetscBool done = PETSC_FALSE;
  const bool upper = stores_upper_triangle(A);
  check(A->ops->getrowij(A, 0, PETSC_FALSE, PETSC_TRUE, &nodes, &start, &column, &done));
  check((upper ? MatSeqSBAIJGetArray : MatSeqBAIJGetArray)(A, &value));
  const auto size = static_cast<Index>(A->rmap->bs);
  to_index(start[nodes], "blocks");
  HostBlocks blocks{{to_index(A->rmap->n, "rows") / size, to_index(A->cmap->n, "columns") / size, 1, indices(start),
                     indices(column), scalars(value)},
                    size};
  if (upper)
    blocks.mirror = reads_whole_diagonal_blocks(A) ? HostBlocks::Mirror::off_diagonal : HostBlocks::Mirror::all;
  return blocks;
}

HostCsr expanded_rows(Mat A) {
  Expansion& expansion = expansion_of(A);
  const DeviceCopies::Version version = state_of(A).copies.version(A);
  if (!expansion.has_images && expansion.version != version) {
    expansion.version.reset();
    expansion.rows.update(stored_blocks(A));
    expansion.version = version;
  }
  return expansion.rows.view();
}

// PETSc has this call for BAIJ alone. SBAIJ's data begins with BAIJ's, so it is shown under that name.
Blocks stored_parts(Mat A) {
  Blocks parts;
  const auto name = shown_as(A, MATMPIBAIJ);
  check(MatMPIBAIJGetSeqBAIJ(A, &parts.diagonal, &parts.off_diagonal, &parts.columns));
  return parts;
}

Blocks expanded_parts(Mat A) {
  Blocks parts = stored_parts(A);
  Mat block = parts.off_diagonal;
  Expansion& expansion = expansion_of(block);
  DeviceCopies& copies = state_of(block).copies;
  const bool is_current = expansion.columns_version == copies.version(block);
  expansion.has_images = stores_upper_triangle(A);
  if (expansion.has_images ? !all_ranks(comm_of(A), is_current) : !is_current) {
    const auto size = static_cast<Index>(A->rmap->bs);
    const std::vector<PetscInt> nodes =
        expansion.has_images ? expand_with_images(A, parts, expansion.rows)
                             : std::vector<PetscInt>(parts.columns, parts.columns + block->cmap->n / size);
    expansion.columns = expanded(nodes, size);
    if (expansion.has_images) copies.touch();
    expansion.columns_version = copies.version(block);
  }
  parts.columns = expansion.columns.data();
  return parts;
}

}  // namespace graft
