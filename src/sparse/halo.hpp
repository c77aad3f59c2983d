// The way by which a rank gets the entries of a vector that its neighbours own, and gives them what it has added up for
// those. The vectors are on the device. Products, sweeps and the levels of a multigrid all use this.
#pragma once

#include <functional>

#include "backend/scalar.hpp"

namespace graft {

// Its calls pass messages between neighbours alone, which all make them in the same order. The work that `meanwhile`
// gives to the device runs while they travel. If either function throws, the neighbours are told, and throw too.
class Halo {
 public:
  struct Ends {
    const Scalar* own;
    Scalar* ghosts;
  };

  virtual ~Halo() = default;

  virtual void fetch_ghosts(const std::function<Ends()>& prepare, const std::function<void()>& meanwhile) = 0;
  // The first function gives the ghosts, and the second the entries that they are added to.
  virtual void add_to_owners(const std::function<const Scalar*()>& prepare,
                             const std::function<Scalar*()>& meanwhile) = 0;
};

}  // namespace graft
