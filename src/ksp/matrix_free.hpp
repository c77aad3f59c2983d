// A solve whose operator multiplies on the host. Its method stays there too, so the program finds all as it would
// without Graft, and each application of the preconditioner is a scope of its own.
#pragma once

#include "ksp/decision.hpp"
#include "mat/host_products.hpp"

namespace graft {

class Group;

// Its calls are collective, but for the destructor.
class MatrixFreeSolve : Immovable {
 public:
  // For one whose verdict is to adopt or to share the preconditioner.
  explicit MatrixFreeSolve(PC pc);
  ~MatrixFreeSolve();

  // Gives why the preconditioner has not been on the device, or has left it; empty otherwise.
  std::string end();
  // What is known of that beforehand.
  const std::string& obstacle() const { return obstacle_; }
  // Of ranks that share: why some of its fields stay on the host.
  const std::string& host_fields() const { return host_fields_; }

  // Gives the preconditioner its own operations for a while, if it is in such a solve. Not collective.
  class Interruption {
   public:
    explicit Interruption(PC pc);
    ~Interruption();
    Interruption(const Interruption&) = delete;
    Interruption& operator=(const Interruption&) = delete;

   private:
    MatrixFreeSolve* solve_;
  };

 private:
  static MatrixFreeSolve* of(PC pc);
  template <auto Operation>
  static PetscErrorCode apply(PC pc, Vec b, Vec x);
  using Apply = PetscErrorCode (*_PCOps::*)(PC, Vec, Vec);

  void intercept(bool intercepts);
  PetscErrorCode apply_on_own_device(Apply operation, Vec b, Vec x);
  PetscErrorCode apply_on_shared_devices(Apply operation, Vec b, Vec x);
  bool is_worth_sharing();

  static inline MatrixFreeSolve* innermost_ = nullptr;

  PC pc_;
  MatrixFreeSolve* outer_;
  Adoption& adoption_;
  HostProducts host_products_;
  _PCOps own_{};
  bool intercepts_ = false;

  // Of ranks that share.
  std::shared_ptr<Group> group_;
  std::optional<Prospect> prospect_;  // until it has paid
  double applications_ = 0;
  std::string obstacle_, host_fields_;
};

}  // namespace graft
