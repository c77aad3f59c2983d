// Products that must run on the host, in the midst of work on the device: a shell's, or one that the program replaced.
#pragma once

#include <vector>

#include "petsc/boundary.hpp"

namespace graft {

// While it is covered, such a product takes its vectors out of the scope and its result back, and runs as without
// Graft. The program sees copies only, so no array that it knows of goes stale.
class HostProducts : Immovable {
 public:
  // Collective. Of all matrices in these operators that need it on any rank.
  explicit HostProducts(const std::vector<Mat>& operators);
  ~HostProducts();

  // They are not covered at first, and must not be while the program's other code runs.
  void set_covered(bool covered);
  [[nodiscard]] auto cover() {
    set_covered(true);
    return ScopeExit([this] { (void)guarded([&] { set_covered(false); }); });
  }
  static bool covers(Mat A);
  bool empty() const { return matrices_.empty(); }

 private:
  std::vector<OwnedMat> matrices_;
};

}  // namespace graft
