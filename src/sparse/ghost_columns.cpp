#include "sparse/ghost_columns.hpp"

namespace graft {

Scalar* GhostColumns::values() {
  if (values_.size() == 0) values_ = Buffer<Scalar>(device_, count_, Reuse::likely);
  return values_.data();
}

void GhostColumns::multiply(const char* name, const std::function<Operands()>& prepare, const Start& start) {
  Operands operands{};
  Scalar* y = nullptr;
  halo_->fetch_ghosts(
      [&] {
        Scalar* ghosts = values();
        operands = prepare();
        device_.queue().settle(region(), Intent::write);
        return Halo::Ends{operands.x, ghosts};
      },
      [&] {
        y = start();
        if (count_ > 0) device_.queue().flush_products();
      });
  if (count_ > 0) operands.off_diagonal->multiply(name, {values_.data(), y, y, operands.alpha});
}

void GhostColumns::multiply_transposed(const char* name, Index size, const std::function<Operands()>& prepare,
                                       const Start& start) {
  halo_->add_to_owners(
      [&] {
        Scalar* ghosts = values();
        const Operands operands = prepare();
        if (count_ > 0) operands.off_diagonal->multiply(name, {operands.x, ghosts, nullptr, operands.alpha});
        device_.queue().settle(region(), Intent::read);
        return ghosts;
      },
      [&] {
        Scalar* y = start();
        device_.queue().settle(Region::of(y, size), Intent::update);
        return y;
      });
}

}  // namespace graft
