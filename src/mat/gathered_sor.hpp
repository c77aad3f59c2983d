// SOR on each of a group's sequential matrices, all in the same sweeps.
#pragma once

#include "mat/shared/operations.hpp"
#include "precond/relaxation.hpp"

namespace graft {

// Its calls are collective.
class GatheredSor {
 public:
  struct Settings {
    Real omega, shift;
    MatSORType type;
    PetscInt its, local_its;
  };

  // The second loads only if the matrices or the settings have changed.
  void load(Group& group, const std::vector<Mat>& blocks, const Settings& settings);
  void update(Group& group, const std::vector<Mat>& blocks, const Settings& settings);
  // The spans are a working leader's, and else null.
  void relax(Group& group, const Settings& settings, const Span* b, const Span* x);

 private:
  void analyse(Group& group, const Gathering& gathering, const HostCsr& own, Index size);

  Watch watch_;
  PatternKey key_;
  CsrPattern pattern_;
  bool by_inodes_ = false;
  bool by_rows_ = false;
  bool is_scaled_ = false;  // by the inverses of inodes, on the host
  std::optional<Relaxation> relaxation_;
  GatheredMatrix inverses_;
  Buffer<Scalar> scaled_;
};

}  // namespace graft
