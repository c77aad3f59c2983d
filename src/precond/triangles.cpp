#include "precond/triangles.hpp"

namespace graft {

Triangle::Triangle(Device& device, DeviceLevels levels, const CsrPattern& pattern)
    : device_(device),
      step_(levels.side == Side::lower ? 1 : -1),
      widest_(levels.widest),
      level_start_(std::move(levels.level_start)),
      bundles_(std::move(levels.bundles)),
      row_(std::move(levels.row)),
      slot_(device, row_.size()),
      start_(std::move(levels.entry_start)),
      origin_(device, row_.size()),
      needed_(device, static_cast<std::size_t>(levels.entries)),
      value_(device, needed_.size()),
      result_(device, row_.size()) {
  device.for_each(size(), InvertOrder{row_.data(), slot_.data()});
  device.for_each(size(), LinkTriangle{view(), step_, pattern.row_start->data(), pattern.column->data(), slot_.data(),
                                       origin_.data()});
}

void Triangle::fill(const Scalar* values, const Scalar* scale) {
  device_.for_each(size(), FillTriangle{view(), step_, origin_.data(), values});
  if (scale == nullptr) return;
  if (scale_.size() == 0) scale_ = Buffer<Scalar>(device_, row_.size());
  device_.for_each(size(), MoveEntries{scale, Places::listed(row_.data()), scale_.data(), {}});
}

void Triangle::substitute(const Substitution& io) const {
  device_.sweep(schedule(), Substitute{view(), scale_.data(), io});
}

void Triangle::subtract(const Scalar* b, const Scalar* x, Scalar* rest) const {
  device_.for_each(size(), SubtractTriangle{view(), b, x, rest});
}

Schedule Triangle::schedule() const {
  return {size(),
          static_cast<Index>(level_start_.size()) - 1,
          static_cast<Index>(bundles_.size()),
          widest_,
          level_start_.data(),
          bundles_.data(),
          result_.data()};
}

Buffer<Index> Triangle::by_slots(const Index* by_rows) const {
  Buffer<Index> list(device_, row_.size());
  device_.for_each(size(), ComposeOrders{by_rows, row_.data(), list.data()});
  return list;
}

}  // namespace graft
