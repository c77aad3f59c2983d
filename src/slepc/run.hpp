// One solve of SLEPc's. It runs on all ranks as ever, and may move to the device after any restart, once it is plain
// that enough work remains.
#pragma once

#include "ksp/supervision.hpp"
#include "ksp/offload.hpp"
#include "mat/host_products.hpp"
#include "slepc/bases.hpp"

namespace graft {

// What eigensolvers and singular value solvers have in common.
struct SpectralProblem {
  PetscObject solver;
  std::string method, transformation;  // for the report
  Mat matrix;                          // the first of the program's
  std::vector<Mat> operators{};        // whose products it takes, but for those that SLEPc makes of them
  std::vector<BV> bases{};
  std::vector<Vec> vectors{};  // to work in
  KSP inner = nullptr;
  bool vouches = false;  // for the inner solver, which only preconditions it; see ksp/amg/rule.hpp
  bool works_by_blocks = false;
  PetscInt basis_size = 0;
  std::string obstacle{};  // of its method or its callbacks
};

// Its calls are collective, but for the destructor.
class SpectralRun : Immovable {
 public:
  // Before the problem's inner solver is set up: whether that should be for the device.
  static bool expects_to_move(const SpectralProblem& problem);

  explicit SpectralRun(SpectralProblem problem);
  ~SpectralRun();

  static SpectralRun* innermost() { return innermost_; }
  PetscObject solver() const { return problem_.solver; }

  void begin();
  void note_progress(PetscInt iterations);
  void end(PetscInt iterations);
  // Throws a leader's failure, if there was one.
  void raise_failure();

  // These bracket the program's code. The first is false if a leader has failed.
  bool is_on_device() const { return bases_.has_value(); }
  bool show_to_application();
  void take_from_application();

 private:
  void move_if_gainful(double steps, double done = 0);
  void move();
  void leave();
  void report(PetscInt iterations, bool moved);

  static inline SpectralRun* innermost_ = nullptr;

  Timing solving_{Timed::solver};
  SpectralProblem problem_;
  MPI_Comm comm_;
  SpectralRun* outer_;
  std::string reason_;  // why it is not on the device
  std::optional<Prospect> prospect_;
  std::optional<HostProducts> host_products_;
  std::shared_ptr<Group> group_;
  std::optional<Supervision> supervision_;
  decltype(_KSPOps::matsolve) solve_by_blocks_ = nullptr;

  std::optional<SolverAtWork> at_work_;
  std::optional<DeviceScope> scope_;
  std::optional<SharedSolvers> shared_;
  std::optional<Bases> bases_;
};

}  // namespace graft
