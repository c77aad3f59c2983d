#include "mat/shared/gathering.hpp"

#include "device/teams.hpp"
#include "mat/fingerprint.hpp"
#include "mat/usage.hpp"
#include "petsc/journal.hpp"
#include "sparse/blocks.hpp"
#include "sparse/transpose.hpp"

namespace graft {

LocalRows LocalRows::of(Mat A) {
  const Blocks blocks = product_blocks_of(A);
  return {host_csr(blocks.diagonal), host_csr(blocks.off_diagonal), blocks.columns, A->cmap->range, blocks};
}

std::uint64_t LocalRows::pattern_hash() const {
  if (blocks.diagonal != nullptr) return pattern_key(blocks);
  if (!outer) return inner.pattern_hash();
  return std::accumulate(outer_columns, outer_columns + outer->columns,
                         mix_hash(inner.pattern_hash(), outer->pattern_hash()), mix_hash);
}

StackedBlocks::StackedBlocks(const std::vector<HostCsr>& blocks) {
  if (blocks.size() == 1) {
    only_ = blocks[0];
    return;
  }
  HostIndex first = 0;
  for (const HostCsr& block : blocks) {
    for (Index row = 0; row < block.rows; ++row) {
      for (HostIndex e = block.row_start[row]; e < block.row_start[row + 1]; ++e) {
        stack_.column.push_back(first + block.column[e]);
      }
      stack_.end_row();
    }
    if (block.value != nullptr) stack_.value.insert(stack_.value.end(), block.value, block.value + block.nonzeros());
    first += block.rows;
  }
}

Gathering::Gathering(Group& group, const LocalRows& rows, Index block_size)
    : group_(group),
      rows_(rows),
      block_size_(block_size),
      row_displs_(group.displacements_of(rows.inner.rows)),
      column_displs_(group.displacements_of(rows.inner.columns)),
      entry_displs_(group.displacements_of(row_start(rows.inner.rows))) {
  if (rows.outer) number_outer_columns();
}

std::int64_t Gathering::row_start(Index row) const {
  return std::int64_t{rows_.inner.row_start[row]} + (rows_.outer ? rows_.outer->row_start[row] : 0);
}

// Ghosts keep the order that they have in PETSc's numbering, and so each rank's rows stay sorted.
void Gathering::number_outer_columns() {
  const PetscInt* columns = rows_.outer_columns;
  const std::vector<std::int64_t> names = group_.names_of(rows_.column_ranges, columns, rows_.outer->columns);
  const auto is_owned = [&](std::int64_t name) { return Nodes::owner(name) == group_.number(); };
  struct Ghost {
    bool operator<(const Ghost& other) const { return node < other.node; }
    bool operator==(const Ghost& other) const { return node == other.node; }

    std::int64_t node, name;
  };
  const auto ghost_of = [&](std::size_t c) {
    return Ghost{columns[c] / block_size_,
                 Nodes::name(Nodes::owner(names[c]), Nodes::at_owner(names[c]) / block_size_)};
  };
  std::vector<Ghost> all;
  for (std::size_t c = 0; c < names.size(); ++c) {
    if (!is_owned(names[c])) all.push_back(ghost_of(c));
  }
  if (!group_.is_only_one()) all = group_.allgatherv(all);
  std::sort(all.begin(), all.end());
  all.erase(std::unique(all.begin(), all.end()), all.end());

  for (std::size_t c = 0; c < names.size(); ++c) {
    const auto ghost = std::lower_bound(all.begin(), all.end(), ghost_of(c)) - all.begin();
    const std::int64_t place = column_displs_.back() + ghost * block_size_ + columns[c] % block_size_;
    outer_place_.push_back(is_owned(names[c]) ? Nodes::at_owner(names[c]) : static_cast<Index>(place));
  }
  for (const Ghost& ghost : all) ghosts_.push_back(ghost.name);
}

void Gathering::split_off_ghosts() {
  const HostCsr outer = rows_.outer.value();
  const auto owned = static_cast<Index>(column_displs_.back());
  for (Index row = 0; row < outer.rows; ++row) {
    for (HostIndex e = outer.row_start[row]; e < outer.row_start[row + 1]; ++e) {
      const Index place = outer_place_[outer.column[e]];
      OwnedCsr& part = place < owned ? near_ : far_;
      part.column.push_back(place < owned ? outer.column[e] : place - owned);
      part.value.push_back(outer.value[e]);
    }
    near_.end_row();
    if (static_cast<HostIndex>(far_.column.size()) == far_.row_start.back()) continue;
    far_.end_row();
    far_rows_.push_back(row);
  }
  rows_.outer = near_.view();
  entry_displs_ = group_.displacements_of(row_start(outer.rows));
  is_split_ = true;
}

// The last member also gives the end of all.
template <class Start>
Buffer<Index> Gathering::gather_row_starts(Displacements rows, const Displacements& entries, Start start) const {
  ++rows.back();
  return group_.gather<Index>(rows, [&](Index* to, std::int64_t first, std::int64_t count) {
    for (std::int64_t k = 0; k < count; ++k)
      to[k] = static_cast<Index>(entries[group_.member()] + start(static_cast<Index>(first + k)));
  });
}

Csr Gathering::ghost_entries() const {
  const Displacements rows = group_.displacements_of(static_cast<std::int64_t>(far_rows_.size()));
  const Displacements entries = group_.displacements_of(far_.row_start.back());
  const auto gather = [&](auto item, const auto& own) {
    using T = decltype(item);
    return shared(group_.gather<T>(entries, [&](T* to, std::int64_t first, std::int64_t count) {
      for (std::int64_t k = 0; k < count; ++k) to[k] = static_cast<T>(own[first + k]);
    }));
  };
  return {{static_cast<Index>(rows.back()), static_cast<Index>(ghosts_.size()), static_cast<Index>(entries.back()),
           shared(gather_row_starts(rows, entries, [&](Index row) { return far_.row_start[row]; })),
           gather(Index(), far_.column)},
          gather(Scalar(), far_.value)};
}

template <class T, class OfInner, class OfOuter>
Buffer<T> Gathering::gather_entries(OfInner of_inner, OfOuter of_outer) const {
  const HostCsr& inner = rows_.inner;
  const HostCsr outer = rows_.outer.value_or(HostCsr{});
  const auto is_inner = [&](Index row) { return !rows_.outer || outer.length(row) == 0; };
  const auto write_row = [&](Index row, T* to) {
    const auto write_outer = [&](std::int64_t from, std::int64_t until) {
      for (HostIndex e = outer.row_start[row]; e < outer.row_start[row + 1]; ++e) {
        if (outer_place_[outer.column[e]] >= from && outer_place_[outer.column[e]] < until) *to++ = of_outer(e);
      }
    };
    write_outer(0, column_displs_[group_.member()]);
    for (HostIndex e = inner.row_start[row]; e < inner.row_start[row + 1]; ++e) *to++ = of_inner(e);
    write_outer(column_displs_[group_.member()], column_displs_.back());
    write_outer(column_displs_.back(), INT64_MAX);
  };
  Index row = 0;
  std::vector<T> cut;
  return group_.gather<T>(entry_displs_, [&](T* to, std::int64_t first, std::int64_t count) {
    for (const std::int64_t end = first + count; first < end;) {
      while (row_start(row + 1) <= first) ++row;
      // Rows with no outer entries lie as they are to be, so a run of them is one copy.
      Index after = row + 1;
      while (is_inner(row) && after < inner.rows && row_start(after) < end && is_inner(after)) ++after;
      const std::int64_t skipped = first - row_start(row);
      const std::int64_t part = least(end, row_start(after)) - first;
      if (is_inner(row)) {
        const std::int64_t from = inner.row_start[row] + skipped;
        for (std::int64_t k = 0; k < part; ++k) to[k] = of_inner(from + k);
      } else {
        cut.resize(static_cast<std::size_t>(row_start(after) - row_start(row)));
        write_row(row, cut.data());
        std::copy_n(cut.begin() + skipped, part, to);
      }
      to += part;
      first += part;
      row = after - 1;
    }
  });
}

CsrPattern Gathering::pattern() const {
  if (CsrPattern own; is_one_block()) {
    group_.lead([&] { own = upload_pattern(device(), rows_.inner); });
    own.block_size = own.column_block_size = block_size_;
    return own;
  }
  Buffer<Index> row_starts = gather_row_starts(row_displs_, entry_displs_, [&](Index row) { return row_start(row); });
  const std::int64_t first_column = column_displs_[group_.member()];
  Buffer<Index> columns = gather_entries<Index>(
      [first_column, own = rows_.inner.column](std::int64_t e) { return static_cast<Index>(first_column + own[e]); },
      [&](std::int64_t e) { return outer_place_[rows_.outer->column[e]]; });
  Index all_columns = 0;
  group_.lead([&] {
    all_columns = Group::size_for_device(column_displs_.back() +
                                         static_cast<std::int64_t>(is_split_ ? 0 : ghosts_.size()) * block_size_);
  });
  return {static_cast<Index>(row_displs_.back()),
          all_columns,
          static_cast<Index>(entry_displs_.back()),
          shared(std::move(row_starts)),
          shared(std::move(columns)),
          block_size_,
          block_size_};
}

SharedValues Gathering::values() const {
  if (SharedValues own; is_one_block()) {
    group_.lead([&] { own = upload_values(device(), rows_.inner); });
    return own;
  }
  return shared(gather_entries<Scalar>([own = rows_.inner.value](std::int64_t e) { return own[e]; },
                                       [&](std::int64_t e) { return rows_.outer->value[e]; }));
}

SharedNodes Gathering::columns() const {
  SharedNodes result;
  group_.lead_together([&] {
    Nodes nodes(device(), group_.leaders(),
                Nodes::Share::of(group_.leaders(), static_cast<Index>(column_displs_.back() / block_size_)));
    for (const std::int64_t ghost : ghosts_) nodes.local(ghost);
    result = connected(std::move(nodes));
  });
  return result;
}

// The leaders know of each other's failures here, and so agree on whether they have a halo.
void GatheredMatrix::connect(Group& group, const Gathering& gathering) {
  rows_with_ghosts_ = shared(gathering.rows_with_ghosts());
  const SharedNodes columns = gathering.columns();
  group.lead([&] {
    ghosts_ = std::make_unique<GhostColumns>(device(), columns->halo(1), columns->size() - columns->owned());
  });
}

void GatheredMatrix::update(Group& group, const LocalRows& rows, FormatRequest request, const Extraction& extract) {
  Gathering gathering(group, rows);
  const bool has_ghosts = rows.outer && !group.is_only_one();
  if (has_ghosts) gathering.split_off_ghosts();
  const bool refills = key_.still_fits(group, rows.pattern_hash());
  transposed_ = {};
  if (refills) {
    const SharedValues values = extract ? nullptr : gathering.values();
    group.lead([&] { plain_.diagonal->set_values(extract ? extract(format().pattern()) : values); });
  } else {
    plain_ = {};
    ghosts_.reset();
    const Index block_size = group.common_divisor(rows.inner.rows > 0 ? detect_block_size(rows.inner) : 0);
    Csr whole{gathering.pattern(), extract ? nullptr : gathering.values()};
    if (extract) group.lead([&] { whole.values = extract(whole.pattern); });
    std::tie(rows_, columns_, nonzeros_) = std::tie(whole.pattern.rows, whole.pattern.columns, whole.pattern.nonzeros);
    if (has_ghosts) connect(group, gathering);
    group.lead([&] { plain_.diagonal = std::make_unique<DeviceMatrix>(device(), whole, block_size, request); });
  }
  if (has_ghosts) {
    const Csr outer = gathering.ghost_entries();
    group.lead(
        [&] { plain_.off_diagonal = std::make_unique<DeviceMatrix>(device(), outer, rows_with_ghosts_, rows_); });
  }
  group.lead([&] { note_operator(rows_, columns_, nonzeros_, format(), refills); });
}

void GatheredMatrix::select(Group& group, const std::vector<PetscInt>& points, PetscLayout vector) {
  OwnedCsr ones;
  std::vector<PetscInt> columns;
  for (const PetscInt point : points) {
    if (point >= 0) {
      ones.column.push_back(static_cast<HostIndex>(columns.size()));
      columns.push_back(point);
    }
    ones.end_row();
  }
  ones.value.assign(columns.size(), Scalar(1));
  const std::vector<HostIndex> no_entries(ones.row_start.size());
  HostCsr outer = ones.view();
  outer.columns = static_cast<Index>(columns.size());
  const HostCsr inner{outer.rows, static_cast<Index>(vector->n), 1, no_entries.data()};
  update(group, {inner, outer, columns.data(), vector->range}, FormatRequest::csr);
}

const GatheredMatrix::Side& GatheredMatrix::side(bool transposed) {
  if (!transposed) return plain_;
  if (transposed_.diagonal) return transposed_;
  if (plain_.off_diagonal) {
    Csr turned = transpose(device(), plain_.off_diagonal->format().csr());
    turned.pattern.columns = rows_;
    Buffer<Index> column(device(), turned.pattern.nonzeros);
    for_items(device(), turned.pattern.nonzeros,
              PackWords{turned.pattern.column->data(), 1, reinterpret_cast<const char*>(rows_with_ghosts_->data()),
                        reinterpret_cast<char*>(column.data())});
    turned.pattern.column = shared(std::move(column));
    transposed_.off_diagonal = std::make_unique<DeviceMatrix>(device(), turned, 1, FormatRequest::csr);
  }
  transposed_.diagonal =
      std::make_unique<DeviceMatrix>(device(), transpose(device(), format().csr()), 1, FormatRequest::automatic);
  return transposed_;
}

void GatheredMatrix::multiply(Group& group, bool transposed, const std::function<Product()>& product) {
  const char* name = transposed ? "MatMultTranspose" : "MatMult";
  Product whole;
  const auto start = [&] {
    side(transposed).diagonal->multiply(name, whole, current_usage.precision);
    check(PetscLogFlops(2.0 * nonzeros_));
    return whole.y;
  };
  if (!ghosts_) {
    return group.lead([&] {
      whole = product();
      start();
    });
  }
  const auto prepare = [&] {
    group.raise_own_failure();
    const DeviceMatrix* off_diagonal = side(transposed).off_diagonal.get();
    whole = product();
    if (!transposed) device().queue().settle(Region::of(whole.x, columns_), Intent::read);
    return GhostColumns::Operands{off_diagonal, whole.x, whole.alpha};
  };
  group.lead_with_neighbours([&] {
    transposed ? ghosts_->multiply_transposed(name, columns_, prepare, start) : ghosts_->multiply(name, prepare, start);
  });
}

}  // namespace graft
