#include "precond/triangles.hpp"

namespace graft {

Triangle::Triangle(Device& device, DeviceLevels levels, const CsrPattern& pattern)
    : device_(device),
      is_lower_(levels.side == Side::lower),
      block_size_(levels.size),
      widest_(levels.widest),
      row_start_(pattern.row_start),
      level_start_(std::move(levels.level_start)),
      bundles_(std::move(levels.bundles)),
      row_(device, static_cast<std::size_t>(pattern.rows)),
      slot_(device, row_.size()),
      start_(std::move(levels.block_start)),
      needed_(device, static_cast<std::size_t>(levels.blocks)),
      result_(device, row_.size()) {
  for (Index& start : level_start_) start *= block_size_;
  device.for_each(rows(), ExpandOrder{levels.node.data(), block_size_, row_.data()});
  device.for_each(rows(), InvertOrder{row_.data(), slot_.data()});
  device.for_each(rows() / block_size_, LinkTriangle{source(), pattern.column->data(), slot_.data()});
  if (device.info().runs_strands) strand_start_ = std::move(levels.strand_start);
  if (strand_start_.size() > 0) link_strands();
}

void Triangle::link_strands() {
  const Schedule all = schedule();
  const Buffer<Index> bundle_of(device_, row_.size());
  needed_in_strands_ = Buffer<Index>(device_, needed_.size());
  device_.for_each(all.bundles, FindBundlesOfSlots{all.bundle, bundle_of.data()});
  device_.for_each(rows() / block_size_, LinkStrands{view(), all.strands, all.strand_start, all.bundle,
                                                     bundle_of.data(), needed_in_strands_.data()});
}

void Triangle::fill(const Scalar* values, const Scalar* scale, Precision precision) {
  value_ = {};
  Buffer<Scalar> own(device_, needed_.size() * block_size_ * block_size_);
  device_.for_each(rows(), FillTriangle{source(), values, block_size_ > 1 ? scale : nullptr, own.data()});
  value_ = StoredValues(device_, std::move(own), precision);
  if (scale == nullptr || block_size_ > 1) return;
  if (scale_.size() == 0) scale_ = Buffer<Scalar>(device_, row_.size());
  device_.for_each(rows(), MoveEntries{scale, Places::listed(row_.data()), scale_.data(), {}});
}

void Triangle::substitute(Substitution io) const {
  io.scale = scale_.data();
  TriangleView triangle = view();
  if (strand_start_.size() > 0) triangle.needed = needed_in_strands_.data();
  value_.visit([&](auto* value) {
    using Value = std::remove_pointer_t<decltype(value)>;
    block_size_ > 1 ? device_.sweep(schedule(), Substitute<Value, true>{triangle, value, io})
                    : device_.sweep(schedule(), Substitute<Value, false>{triangle, value, io});
  });
}

void Triangle::subtract(const Scalar* b, const Scalar* x, Scalar* rest) const {
  value_.visit([&](auto* value) {
    device_.for_each(rows(), SubtractTriangle<std::remove_pointer_t<decltype(value)>>{view(), value, b, x, rest});
  });
}

Schedule Triangle::schedule() const {
  return {rows(),
          static_cast<Index>(level_start_.size()) - 1,
          static_cast<Index>(bundles_.size()),
          widest_,
          level_start_.data(),
          bundles_.data(),
          result_.data(),
          greatest(static_cast<Index>(strand_start_.size()) - 1, 0),
          strand_start_.data()};
}

Buffer<Index> Triangle::by_slots(const Index* by_rows) const {
  Buffer<Index> list(device_, row_.size());
  device_.for_each(rows(), ComposeOrders{by_rows, row_.data(), list.data()});
  return list;
}

Triangles::Triangles(Device& device, DeviceAnalysis analysis, const CsrPattern& pattern)
    : device(device),
      row_start(pattern.row_start),
      diagonal(std::move(analysis.diagonal)),
      lower(device, std::move(analysis.lower), pattern),
      upper(device, std::move(analysis.upper), pattern) {}

Buffer<Scalar> Triangles::inverse_blocks(const Scalar* values, BlockPart part, Index* first_singular) const {
  Buffer<Scalar> inverse(device, static_cast<std::size_t>(lower.rows()) * block_size());
  const Buffer<Scalar> work(device, inverse.size());
  device.for_each(static_cast<Index>(diagonal.size()),
                  InvertBlocks{row_start->data(), values, block_size(), diagonal.data(), part, work.data(),
                               inverse.data(), first_singular});
  return inverse;
}

}  // namespace graft
