// Brings the rows of a group's ranks to its leader's device as one matrix. No host has a copy of that.
#pragma once

#include "comm/group.hpp"
#include "mat/state.hpp"
#include "mat/submatrices.hpp"
#include "sparse/distributed.hpp"
#include "sparse/ghost_columns.hpp"

namespace graft {

// A rank's rows, in two blocks as PETSc keeps them.
struct LocalRows {
  // A block on the diagonal of a matrix that has no others.
  static LocalRows block(const HostCsr& inner) { return {inner, std::nullopt}; }
  // Of an MPIAIJ matrix.
  static LocalRows of(Mat A);

  std::uint64_t pattern_hash() const;

  HostCsr inner;                            // in the rank's own columns
  std::optional<HostCsr> outer;             // on all ranks or on none
  const PetscInt* outer_columns = nullptr;  // globally; they ascend unless each row has just one entry
  const PetscInt* column_ranges = nullptr;  // of all ranks
  Blocks blocks{};                          // These have the rows, if they are a matrix's.
};

// Blocks one after another along a diagonal. One alone is not copied.
class StackedBlocks {
 public:
  explicit StackedBlocks(const std::vector<HostCsr>& blocks);
  LocalRows rows() const { return LocalRows::block(only_ ? *only_ : stack_.view()); }

 private:
  std::optional<HostCsr> only_;
  OwnedCsr stack_;
};

// Its calls are collective, and their results are of use on a leader that still works. The columns are the group's own,
// and then ghosts of other groups' in nodes of `block_size`.
class Gathering : Immovable {
 public:
  Gathering(Group& group, const LocalRows& rows, Index block_size = 1);

  CsrPattern pattern() const;
  SharedValues values() const;
  SharedNodes columns() const;

  // Takes the entries in the ghosts' columns out of the matrix above. The other two then give the rows that have any,
  // and where those lie among all rows.
  void split_off_ghosts();
  Csr ghost_entries() const;
  Buffer<Index> rows_with_ghosts() const { return group_.gather_places(far_rows_, row_displs_); }

 private:
  // The rank's arrays are then the group's as they are, and its threads upload them.
  bool is_one_block() const { return !group_.is_shared() && !rows_.outer; }
  void number_outer_columns();
  // Gives what each entry becomes: of_inner(e) or of_outer(e).
  template <class T, class OfInner, class OfOuter>
  Buffer<T> gather_entries(OfInner of_inner, OfOuter of_outer) const;
  std::int64_t row_start(Index row) const;
  template <class Start>
  Buffer<Index> gather_row_starts(Displacements rows, const Displacements& entries, Start start) const;

  Group& group_;
  LocalRows rows_;
  Index block_size_;
  Displacements row_displs_, column_displs_, entry_displs_;
  std::vector<Index> outer_place_;    // of each outer column
  std::vector<std::int64_t> ghosts_;  // the global names of their nodes
  // Once the ghosts are split off, these have the outer entries in the group's columns, and the others.
  bool is_split_ = false;
  OwnedCsr near_, far_;
  std::vector<Index> far_rows_;
};

// Whether what a leader has made of the ranks' patterns is still good.
class PatternKey {
 public:
  // Collective, with the hash of this rank's present pattern.
  bool still_fits(const Group& group, std::uint64_t hash) {
    const std::pair now(hash, group.generation());
    return all_ranks(group.comm(), std::exchange(last_, now) == now);
  }

 private:
  std::optional<std::pair<std::uint64_t, int>> last_;
};

// Such a matrix, kept for products. Its calls are collective.
class GatheredMatrix {
 public:
  // The pattern travels only if it has changed on some rank.
  void update(Group& group, const LocalRows& rows, FormatRequest request = FormatRequest::automatic,
              const Extraction& extract = {});
  // Makes it pick an entry of a vector for each of this rank's points, or zero for a negative one.
  void select(Group& group, const std::vector<PetscInt>& points, PetscLayout vector);
  // With the leader's operands.
  void multiply(Group& group, bool transposed, const std::function<Product()>& product);

  // These are for a leader that still works. With several groups, the format has only the group's own columns.
  const Format& format() const { return plain_.diagonal->format(); }
  Index rows() const { return rows_; }

 private:
  struct Side {
    std::unique_ptr<DeviceMatrix> diagonal, off_diagonal;
  };

  void connect(Group& group, const Gathering& gathering);
  const Side& side(bool transposed);

  PatternKey key_;
  Index rows_ = 0, columns_ = 0;
  Index nonzeros_ = 0;
  Side plain_, transposed_;
  SharedIndices rows_with_ghosts_;
  std::unique_ptr<GhostColumns> ghosts_;  // All leaders have these, or none.
};

}  // namespace graft
