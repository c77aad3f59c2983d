#include "sparse/distributed.hpp"

#include <numeric>

#include "sparse/product.hpp"
#include "sparse/rows.hpp"

namespace graft {
namespace {

// In global numbers.
struct Entry {
  std::int64_t row, column;
  Scalar value;
};
using Entries = std::map<int, std::vector<Entry>>;

std::int64_t global_of(const Nodes& nodes, Index block, Index local) {
  return nodes.global(local / block) * block + local % block;
}

Index local_of(Nodes& nodes, Index block, std::int64_t global) {
  return nodes.local(global / block) * block + static_cast<Index>(global % block);
}

Csr with_shape(Csr matrix, Index block_size, const Nodes& columns, Index column_block_size) {
  matrix.pattern.columns = columns.size() * column_block_size;
  matrix.pattern.block_size = block_size;
  matrix.pattern.column_block_size = column_block_size;
  return matrix;
}

// The entries in the rows of the nodes that are listed for each rank.
Entries entries_for(const std::map<int, std::vector<Index>>& lists, const Csr& matrix, const Nodes& rows,
                    const Nodes& columns) {
  Device& device = rows.device();
  const Index block = matrix.pattern.block_size;
  std::vector<Index> chosen;
  for (const auto& [rank, list] : lists) {
    for (const Index node : list) {
      for (Index r = 0; r < block; ++r) chosen.push_back(node * block + r);
    }
  }
  if (chosen.empty()) return {};
  const Buffer<Index> on_device(device, chosen);
  const Csr part = join_rows(device, static_cast<Index>(chosen.size()), matrix.pattern.columns,
                             {matrix.view(), Places::listed(on_device.data())});
  const HostPattern pattern = download(device, part.pattern);
  const std::vector<Scalar> values = fetch_array(device, part.values->data(), pattern.column.size());
  Entries entries;
  std::size_t r = 0;
  for (const auto& [rank, list] : lists) {
    std::vector<Entry>& message = entries[rank];
    for (const std::size_t end = r + list.size() * block; r < end; ++r) {
      const std::int64_t row = global_of(rows, block, chosen[r]);
      for (HostIndex e = pattern.row_start[r]; e < pattern.row_start[r + 1]; ++e) {
        const auto column = static_cast<Index>(pattern.column[e]);
        message.push_back({row, global_of(columns, matrix.pattern.column_block_size, column), values[e]});
      }
    }
  }
  return entries;
}

// A matrix of `rows` rows, with each entry where row_of(global) and column_of(global) say.
template <class RowOf, class ColumnOf>
Csr matrix_of(Device& device, const Entries& entries, Index rows, RowOf row_of, ColumnOf column_of) {
  std::vector<Index> row_start(static_cast<std::size_t>(rows) + 1);
  std::vector<Index> row;
  for (const auto& [rank, list] : entries) {
    for (const Entry& entry : list) ++row_start[row.emplace_back(row_of(entry.row)) + 1];
  }
  std::partial_sum(row_start.begin(), row_start.end(), row_start.begin());
  std::vector<std::pair<Index, Scalar>> placed(row.size());
  std::vector<Index> next = row_start;
  std::size_t k = 0;
  for (const auto& [rank, list] : entries) {
    for (const Entry& entry : list) placed[next[row[k++]]++] = {column_of(entry.column), entry.value};
  }
  for (Index r = 0; r < rows; ++r) {
    std::sort(placed.begin() + row_start[r], placed.begin() + row_start[r + 1],
              [](const auto& a, const auto& b) { return a.first < b.first; });
  }
  std::vector<Index> column(placed.size());
  std::vector<Scalar> value(placed.size());
  for (k = 0; k < placed.size(); ++k) std::tie(column[k], value[k]) = placed[k];
  return csr_of(0, {device, row_start}, {device, column}, {device, value});
}

// A rank that has given its rows away needs no ghosts. With them, a gathered level would go on talking to all ranks.
DistributedCsr product_of(Csr local, const SharedNodes& columns) {
  const bool is_idle = local.pattern.rows == 0 && columns->size() > columns->owned();
  if (!columns->ranks().any(is_idle)) return {local, columns};
  Nodes needed = is_idle ? Nodes(columns->device(), columns->ranks(), columns->share()) : *columns;
  local.pattern.columns = needed.size() * local.pattern.column_block_size;
  return {local, connected(std::move(needed))};
}

}  // namespace

SharedNodes connected(Nodes nodes) {
  nodes.connect();
  return std::make_shared<Nodes>(std::move(nodes));
}

DistributedCsr join_blocks(Device& device, Ranks& ranks, const Csr& inner, const std::optional<Csr>& outer,
                           const std::vector<std::int64_t>& outer_columns, Index block_size) {
  Nodes nodes(device, ranks, Nodes::Share::of(ranks, inner.pattern.rows / block_size));
  Csr whole = inner;
  if (outer && !outer_columns.empty()) {
    std::vector<Index> local;
    local.reserve(outer_columns.size());
    for (const std::int64_t column : outer_columns) local.push_back(local_of(nodes, block_size, column));
    const Buffer<Index> new_column(device, local);
    whole = join_rows(device, inner.pattern.rows, 0, {inner.view()}, {outer->view(), {}, new_column.data()});
  }
  whole = with_shape(whole, block_size, nodes, block_size);
  return {whole, connected(std::move(nodes))};
}

DistributedCsr as_scalars(const DistributedCsr& a) {
  const Index block = a.local.pattern.block_size;
  if (block == 1) return a;
  const Nodes::Share share = a.columns->share();
  Nodes nodes(a.columns->device(), a.columns->ranks(),
              {share.owned * block, share.before * block, share.total * block, share.active_ranks});
  for (Index c = nodes.owned(); c < a.local.pattern.columns; ++c) {
    const std::int64_t node = a.columns->global(c / block);
    nodes.local(Nodes::name(Nodes::owner(node), Nodes::at_owner(node) * block + c % block));
  }
  const Csr local = with_shape(a.local, 1, nodes, 1);
  return {local, connected(std::move(nodes))};
}

DistributedCsr with_ghost_rows(const DistributedCsr& a, const Nodes& rows) {
  if (rows.ranks().size() == 1) return a;
  const CsrPattern& own = a.local.pattern;
  Entries sent = entries_for(rows.readers(), a.local, rows, *a.columns);
  const Entries received = rows.ranks().deliver(sent);
  Nodes columns = *a.columns;
  Csr whole = a.local;
  if (rows.size() > rows.owned()) {
    Nodes known = rows;
    const Index all = rows.size() * own.block_size;
    const Csr below = matrix_of(
        rows.device(), received, all - own.rows,
        [&](std::int64_t row) { return local_of(known, own.block_size, row) - own.rows; },
        [&](std::int64_t column) { return local_of(columns, own.column_block_size, column); });
    whole = join_rows(rows.device(), all, 0, {a.local.view()}, {below.view(), {-own.rows}});
  }
  whole = with_shape(whole, own.block_size, columns, own.column_block_size);
  return {whole, connected(std::move(columns))};
}

DistributedCsr adjoint(const DistributedCsr& a, const Nodes::Share& rows) {
  const Nodes& targets = *a.columns;
  Device& device = targets.device();
  Csr turned = transpose(device, a.local);
  const CsrPattern shape = turned.pattern;
  if (GRAFT_COMPLEX != 0) device.for_each(shape.nonzeros, Conjugate{const_cast<Scalar*>(turned.values->data())});
  Nodes columns(device, targets.ranks(), rows);
  std::map<int, std::vector<Index>> ghosts;
  for (Index g = targets.owned(); g < targets.size(); ++g) ghosts[Nodes::owner(targets.global(g))].push_back(g);
  Entries sent = entries_for(ghosts, turned, targets, columns);
  const Entries received = targets.ranks().deliver(sent);
  if (!ghosts.empty() || !received.empty()) {
    const Index own = targets.owned() * shape.block_size;
    const Csr beside = matrix_of(
        device, received, own,
        [&](std::int64_t row) {
          return static_cast<Index>(row - Nodes::name(targets.ranks().rank(), 0) * shape.block_size);
        },
        [&](std::int64_t column) { return local_of(columns, shape.column_block_size, column); });
    turned = join_rows(device, own, 0, {turned.view()}, {beside.view()});
  }
  turned = with_shape(turned, shape.block_size, columns, shape.column_block_size);
  return {turned, connected(std::move(columns))};
}

DistributedCsr multiply(const DistributedCsr& a, const DistributedCsr& b, Index most, Real drop) {
  const DistributedCsr right = with_ghost_rows(b, *a.columns);
  return {multiply(a.columns->device(), a.local, right.local, most, drop), right.columns};
}

std::optional<DistributedCsr> multiply_within(std::int64_t most, const DistributedCsr& r, const DistributedCsr& a,
                                              const DistributedCsr& p) {
  const DistributedCsr middle = with_ghost_rows(a, *r.columns);
  const DistributedCsr right = with_ghost_rows(p, *middle.columns);
  const std::optional<Csr> product = multiply_within(a.columns->device(), most, r.local, middle.local, right.local);
  if (a.columns->ranks().any(!product) || !product) return std::nullopt;
  return product_of(*product, right.columns);
}

DistributedCsr multiply_into(const CsrPattern& pattern, const DistributedCsr& r, const DistributedCsr& a,
                             const DistributedCsr& p) {
  const DistributedCsr middle = with_ghost_rows(a, *r.columns);
  const DistributedCsr right = with_ghost_rows(p, *middle.columns);
  return product_of(multiply_into(a.columns->device(), pattern, r.local, middle.local, right.local), right.columns);
}

DistributedCsr gathering(const Nodes& from, int stride, Index block_size) {
  Device& device = from.device();
  Nodes nodes(device, from.ranks(), from.share());
  const int rank = from.ranks().rank();
  std::map<int, std::vector<Index>> sizes;
  if (rank % stride != 0) sizes[rank / stride * stride] = {from.owned()};
  for (const auto& [source, size] : from.ranks().deliver(sizes)) {
    for (Index node = 0; node < size[0]; ++node) nodes.local(Nodes::name(source, node));
  }
  const Index count = rank % stride == 0 ? nodes.size() * block_size : 0;
  Buffer<Index> row_start(device, static_cast<std::size_t>(count) + 1);
  Buffer<Index> column(device, count);
  device.for_each(count + 1, Enumerate{row_start.data()});
  device.for_each(count, Enumerate{column.data()});
  const Csr ones = csr_of(0, std::move(row_start), std::move(column), Buffer<Scalar>::filled(device, count, 1));
  const Csr local = with_shape(ones, block_size, nodes, block_size);
  return {local, connected(std::move(nodes))};
}

}  // namespace graft
