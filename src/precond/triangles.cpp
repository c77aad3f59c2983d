#include "precond/triangles.hpp"

namespace graft {
namespace {

Buffer<Index> narrowed(const HostIndex* host, Index size) {
  Buffer<Index> copy(static_cast<std::size_t>(size));
  device().upload(copy.data(), copy.bytes(), [&](void* to, std::size_t offset, std::size_t bytes) {
    std::copy_n(host + offset / sizeof(Index), bytes / sizeof(Index), static_cast<Index*>(to));
  });
  return copy;
}

}  // namespace

OwnedPattern::OwnedPattern(const HostCsr& host)
    : row_start(narrowed(host.row_start, host.rows + 1)), column(narrowed(host.column, host.nonzeros())) {}

Triangle::Triangle(const Levels& levels, const OwnedPattern& pattern)
    : step_(levels.side == Side::lower ? 1 : -1),
      widest_(levels.widest),
      level_start_(levels.level_start),
      bundles_(levels.bundles),
      row_(levels.row),
      slot_(row_.size()),
      start_(levels.entry_start),
      origin_(row_.size()),
      needed_(static_cast<std::size_t>(levels.entry_start.back())),
      value_(needed_.size()),
      result_(row_.size()) {
  device().for_each(size(), InvertOrder{row_.data(), slot_.data()});
  device().for_each(size(), LinkTriangle{view(), step_, pattern.row_start.data(), pattern.column.data(), slot_.data(),
                                         origin_.data()});
}

void Triangle::fill(const Scalar* values, const Scalar* scale) {
  device().for_each(size(), FillTriangle{view(), step_, origin_.data(), values});
  if (scale == nullptr) return;
  if (scale_.size() == 0) scale_ = Buffer<Scalar>(row_.size());
  device().for_each(size(), Pack{row_.data(), scale, scale_.data()});
}

void Triangle::substitute(const Substitution& io) const {
  device().sweep(schedule(), Substitute{view(), scale_.data(), io});
}

void Triangle::subtract(const Scalar* b, const Scalar* x, Scalar* rest) const {
  device().for_each(size(), SubtractTriangle{view(), b, x, rest});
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
  Buffer<Index> list(row_.size());
  device().for_each(size(), ComposeOrders{by_rows, row_.data(), list.data()});
  return list;
}

}  // namespace graft
