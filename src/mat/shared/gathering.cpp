#include "mat/shared/gathering.hpp"

#include "mat/state.hpp"
#include "mat/usage.hpp"
#include "petsc/journal.hpp"
#include "sparse/blocks.hpp"

namespace graft {

LocalRows LocalRows::of(Mat A) {
  const Blocks blocks = product_blocks_of(A);
  return {host_csr(blocks.diagonal), host_csr(blocks.off_diagonal), blocks.columns, A->cmap->range};
}

std::uint64_t LocalRows::pattern_hash() const {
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
  const PetscInt* ranges = rows_.column_ranges;
  const std::vector<std::int64_t> starts = group_.starts_by_groups(ranges);
  const auto renumbered = [&](std::int64_t column) {
    const auto owner = std::upper_bound(ranges, ranges + starts.size(), column) - ranges - 1;
    return starts[owner] + column - ranges[owner];
  };
  const std::int64_t owned = column_displs_.back();
  const std::int64_t first = starts[rank_in(group_.comm())] - column_displs_[group_.member()];
  const auto is_owned = [&](std::int64_t place) { return place >= 0 && place < owned; };
  const PetscInt* columns = rows_.outer_columns;
  const Index count = rows_.outer->columns;

  std::vector<std::int64_t> wanted;
  for (Index c = 0; c < count && !group_.is_only_one(); ++c) {
    if (!is_owned(renumbered(columns[c]) - first)) wanted.push_back(columns[c] / block_size_);
  }
  ghosts_ = group_.allgatherv(wanted);
  std::sort(ghosts_.begin(), ghosts_.end());
  ghosts_.erase(std::unique(ghosts_.begin(), ghosts_.end()), ghosts_.end());

  for (Index c = 0; c < count; ++c) {
    std::int64_t place = renumbered(columns[c]) - first;
    if (!is_owned(place)) {
      const auto ghost = std::lower_bound(ghosts_.begin(), ghosts_.end(), columns[c] / block_size_) - ghosts_.begin();
      place = owned + ghost * block_size_ + columns[c] % block_size_;
    }
    outer_place_.push_back(static_cast<Index>(place));
  }
  for (std::int64_t& ghost : ghosts_) ghost = renumbered(ghost * block_size_) / block_size_;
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
  // The last member also gives the end of all.
  Displacements starts = row_displs_;
  ++starts.back();
  const std::int64_t first_entry = entry_displs_[group_.member()];
  Buffer<Index> row_starts = group_.gather<Index>(starts, [&](Index* to, std::int64_t first, std::int64_t count) {
    for (std::int64_t k = 0; k < count; ++k)
      to[k] = static_cast<Index>(first_entry + row_start(static_cast<Index>(first + k)));
  });
  const std::int64_t first_column = column_displs_[group_.member()];
  Buffer<Index> columns = gather_entries<Index>(
      [first_column, own = rows_.inner.column](std::int64_t e) { return static_cast<Index>(first_column + own[e]); },
      [&](std::int64_t e) { return outer_place_[rows_.outer->column[e]]; });
  Index all_columns = 0;
  group_.lead([&] {
    all_columns =
        Group::size_for_device(column_displs_.back() + static_cast<std::int64_t>(ghosts_.size()) * block_size_);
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
                Nodes::starts_for(group_.leaders(), static_cast<Index>(column_displs_.back() / block_size_)));
    for (const std::int64_t ghost : ghosts_) nodes.local(ghost);
    result = connected(std::move(nodes));
  });
  return result;
}

void GatheredMatrix::update(Group& group, const LocalRows& rows, FormatRequest request, const Extraction& extract) {
  const Gathering gathering(group, rows);
  const bool refills = key_.still_fits(group, rows.pattern_hash());
  transposed_ = {};
  if (refills) {
    const SharedValues values = extract ? nullptr : gathering.values();
    group.lead([&] { plain_.matrix->set_values(extract ? extract(format().pattern()) : values); });
  } else {
    plain_ = {};
    const Index block_size = group.common_divisor(rows.inner.rows > 0 ? detect_block_size(rows.inner) : 0);
    Csr whole{gathering.pattern(), extract ? nullptr : gathering.values()};
    if (extract) group.lead([&] { whole.values = extract(whole.pattern); });
    rows_ = whole.pattern.rows;
    nonzeros_ = whole.pattern.nonzeros;
    plain_.columns = gathering.columns();
    group.lead([&] { plain_.matrix = std::make_unique<DeviceMatrix>(device(), whole, block_size, request); });
  }
  group.lead([&] { note_operator(rows_, plain_.columns->size(), nonzeros_, format(), refills); });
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

void GatheredMatrix::make_transpose(Group& group) {
  const DistributedCsr turned = adjoint({format().csr(), plain_.columns}, Nodes::starts_for(group.leaders(), rows_));
  const Csr& local = turned.local;
  if (GRAFT_COMPLEX != 0)
    device().for_each(local.pattern.nonzeros, Conjugate{const_cast<Scalar*>(local.values->data())});
  transposed_ = {std::make_unique<DeviceMatrix>(device(), local, 1, FormatRequest::automatic), turned.columns, {}};
}

void GatheredMatrix::multiply(Group& group, bool transposed, const std::function<Product()>& product) {
  group.lead_together([&] {
    if (transposed && !transposed_.matrix) make_transpose(group);
    Side& side = transposed ? transposed_ : plain_;
    Product whole = product();
    if (!group.is_only_one()) {
      const Nodes& columns = *side.columns;
      if (side.with_ghosts.size() == 0)
        side.with_ghosts = Buffer<Scalar>(device(), static_cast<std::size_t>(columns.size()));
      device().queue().settle(Region::of(whole.x, columns.owned()), Intent::read);
      device().queue().settle(Region::of(side.with_ghosts.data(), columns.size()), Intent::write);
      device().copy(side.with_ghosts.data(), whole.x, sizeof(Scalar) * columns.owned(), Direction::within_device);
      columns.fill(side.with_ghosts.data());
      whole.x = side.with_ghosts.data();
    }
    side.matrix->multiply(transposed ? "MatMultTranspose" : "MatMult", whole, current_usage.precision);
    check(PetscLogFlops(2.0 * nonzeros_));
  });
}

}  // namespace graft
