#include "precond/block_diagonal.hpp"

namespace graft {

namespace {

Buffer<Scalar> uploaded(Device& device, const Scalar* values, std::size_t count) {
  Buffer<Scalar> copy(device, count);
  device.upload(copy.data(), values, copy.bytes());
  return copy;
}

}  // namespace

BlockDiagonal::BlockDiagonal(Device& device, Index size, Buffer<Scalar> values, Precision precision)
    : device_(device),
      rows_(static_cast<Index>(values.size() / size)),
      size_(size),
      value_(device, std::move(values), precision) {}

BlockDiagonal::BlockDiagonal(Device& device, Index rows, Index size, const Scalar* values, Precision precision)
    : BlockDiagonal(device, size, uploaded(device, values, static_cast<std::size_t>(rows) * size), precision) {}

BlockDiagonal::BlockDiagonal(Device& device, const std::vector<HostIndex>& sizes, const Scalar* values,
                             Precision precision)
    : device_(device) {
  if (values_for(sizes) >= static_cast<std::size_t>(kMaxIndex)) {
    throw Error(Cause::unsupported, "the diagonal blocks have too many entries for one rank; use more ranks");
  }
  std::vector<Index> block_of;
  std::vector<Index> first_row{0};
  std::vector<Index> first_value{0};
  for (const HostIndex size : sizes) {
    block_of.insert(block_of.end(), static_cast<std::size_t>(size), static_cast<Index>(first_row.size()) - 1);
    first_row.push_back(static_cast<Index>(block_of.size()));
    first_value.push_back(static_cast<Index>(first_value.back() + size * size));
  }
  rows_ = first_row.back();
  block_of_ = Buffer<Index>(device_, block_of);
  first_row_ = Buffer<Index>(device_, first_row);
  first_value_ = Buffer<Index>(device_, first_value);
  value_ = StoredValues(device_, uploaded(device_, values, values_for(sizes)), precision);
}

std::size_t BlockDiagonal::values_for(const std::vector<HostIndex>& sizes) {
  std::size_t count = 0;
  for (const HostIndex size : sizes) count += static_cast<std::size_t>(size) * size;
  return count;
}

void BlockDiagonal::multiply(const Scalar* x, const Index* source, Scalar* y, bool transposed) const {
  const BlockShapes shapes{size_, block_of_.data(), first_row_.data(), first_value_.data()};
  value_.visit([&](auto* value) {
    device_.for_each(rows_,
                     MultiplyBlocks<std::remove_pointer_t<decltype(value)>>{shapes, value, transposed, x, source, y});
  });
}

}  // namespace graft
