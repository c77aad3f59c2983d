#include "precond/block_diagonal.hpp"

namespace graft {

BlockDiagonal::BlockDiagonal(Device& device, Index rows, Index size, const Scalar* values)
    : device_(device), rows_(rows), size_(size), value_(device, static_cast<std::size_t>(rows) * size) {
  device_.upload(value_.data(), values, value_.bytes());
}

BlockDiagonal::BlockDiagonal(Device& device, const std::vector<HostIndex>& sizes, const Scalar* values)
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
  value_ = Buffer<Scalar>(device_, values_for(sizes));
  device_.upload(value_.data(), values, value_.bytes());
}

std::size_t BlockDiagonal::values_for(const std::vector<HostIndex>& sizes) {
  std::size_t count = 0;
  for (const HostIndex size : sizes) count += static_cast<std::size_t>(size) * size;
  return count;
}

void BlockDiagonal::multiply(const Scalar* x, Scalar* y, bool transposed) const {
  device_.for_each(rows_, MultiplyBlocks{size_, block_of_.data(), first_row_.data(), first_value_.data(), value_.data(),
                                         transposed, x, y});
}

}  // namespace graft
