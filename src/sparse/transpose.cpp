#include "sparse/transpose.hpp"

namespace graft {

// Sorting the entries by column keeps them in the order of their rows.
Transposition::Transposition(Device& device, const CsrPattern& source)
    : origin(device, static_cast<std::size_t>(source.nonzeros)) {
  const Index count = source.nonzeros;
  Buffer<Index> row_start(device, static_cast<std::size_t>(source.columns) + 1);
  Buffer<Index> index(device, origin.size());
  device.copy(index.data(), source.column->data(), index.bytes(), Direction::within_device);
  device.for_each(count, Enumerate{origin.data()});
  device.sort(Pairs{index.data(), origin.data(), count, source.columns});
  device.for_each(source.columns + 1, FindRowStarts{index.data(), count, row_start.data()});
  device.for_each(count, FindRows{source.view(), origin.data(), index.data()});
  pattern = {source.columns,           source.rows,      count, shared(std::move(row_start)), shared(std::move(index)),
             source.column_block_size, source.block_size};
}

}  // namespace graft
