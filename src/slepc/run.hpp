// One solve of SLEPc's. It runs on all ranks as ever, and may move to the device after any restart, once it is plain
// that enough work remains. If a device fails, the method is stopped at its next restart and begins again on the host.
#pragma once

#include "ksp/offload.hpp"
#include "ksp/supervision.hpp"
#include "mat/host_products.hpp"
#include "slepc/foresight.hpp"

namespace graft {

// Its calls are collective, but for the destructor.
class SpectralRun final : public Frame {
 public:
  // Says whether the problem's inner solver should be set up for the device.
  static bool expects_to_move(const SpectralProblem& problem);

  explicit SpectralRun(SpectralProblem problem);
  ~SpectralRun() override { leave(); }

  void begin();
  // This comes after each restart. It returns false if the method must stop, since a device has failed.
  bool note_progress(PetscInt iterations);
  // Returns true if the method must run again. Its bases are then as they were at the beginning.
  bool end_attempt(PetscInt iterations);

  bool is_watched() const { return problem_.is_watched; }
  bool is_on_device() const { return bases_.has_value(); }
  bool is_known_to_have_failed() const { return has_failed_; }
  // These bracket the program's code. The first is false if a device has failed.
  bool show_to_application();
  void take_from_application();

 private:
  void move_if_gainful(double steps, double done = 0);
  void move();
  void leave();
  void report(PetscInt iterations, bool moved);

  Timing solving_{Timed::solver};
  SpectralProblem problem_;
  Decision decision_;
  bool has_failed_ = false;
  std::vector<std::vector<PetscScalar>> initial_columns_;  // of each basis
  decltype(_KSPOps::matsolve) solve_by_blocks_ = nullptr;
  std::optional<Foresight> foresight_;
  std::optional<HostProducts> host_products_;
  std::optional<Supervision> supervision_;
  std::optional<Offload> offload_;
  std::optional<Bases> bases_;
};

}  // namespace graft
