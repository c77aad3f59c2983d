// A factor that the program has asked a package for, and that graftlu serves where that gains.
//
// The package makes the Mat, so its names and its settings are the package's. Graft takes the place of its symbolic
// factorisation, and decides there. If it declines, the Mat gets all of the package's operations back.
// late_move.cpp may still take it over afterwards.
#pragma once

#include "mat/direct/direct_factor.hpp"
#include "pc/kinds.hpp"
#include "petsc/frames.hpp"

namespace graft {

// What a package's own functions have been told. The default is for a package that has none.
class PackageSettings {
 public:
  virtual ~PackageSettings() = default;
  // Learns from now on what the program tells those functions of the factor.
  virtual void watch(Mat /*F*/) const {}
  // Is given the options that begin with the package's own word, without that.
  virtual void take_option(const std::string& /*name*/, const std::string& /*value*/) {}
  // Gives what they ask for that graftlu does not have, or nothing.
  virtual std::string excess(const DirectFacts* /*facts*/) const { return {}; }
  virtual bool expects_null_pivots() const { return false; }
  virtual bool reads_upper_triangle() const { return false; }
  virtual void repeat_on(Mat /*other*/) const {}
};

// A row of the table of packages.
struct Package {
  std::unique_ptr<PackageSettings> new_settings() const;
  std::string option_word() const { return std::string("mat_") + name + "_"; }
  // Hands the factor's options to the settings, and gives what they ask for that graftlu does not have.
  Blocker read_options(Mat F, PackageSettings& settings) const;

  const char* name;
  bool is_supernodal;
  // Options that ask for more than graftlu has, each between spaces. Its others change no result.
  std::string_view refused_options;
  // Without pivoting, a small pivot fails or is shifted, and its place depends on the ordering.
  bool pivots = true;
  // Its Cholesky needs a positive definite matrix. Otherwise it reads the upper triangle, or assumes a symmetry.
  bool needs_definite = false;
};

class DirectRequest final : public DirectFactor {
 public:
  // Whether a factor of this matrix is to become one. It takes no message, and gives the same on all ranks.
  static bool may_serve(Mat A);
  // Gives null unless it is the request of that factor, and has not been declined.
  static DirectRequest* of(Mat F);

  DirectRequest(Mat F, const Package& package);

  // Collective. Returns whether it takes the symbolic factorisation. Otherwise it has declined.
  bool takes(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo& info);
  void decline(Mat F, const Blocker& why);
  // These are collective, and take any preconditioner. They come before its set-up, after that, and before its solves.
  static void before_set_up(PC pc);
  static void after_set_up(PC pc);
  static void before_solves(PC pc, PetscInt count);
  PackageSettings& settings() { return *settings_; }

  direct::Symmetry declared_symmetry(Mat A) override;
  Blocker objection() const override;
  Blocker objection_to(const DirectFacts& facts) const override;
  // The first corrects a guess for a symmetric factorisation. The second is that of a sequential part with values.
  DirectWork as_requested(DirectWork work) const;
  const DirectWork& work_of_part();

 private:
  Blocker weigh(Mat F, Mat A);
  Blocker weigh_gain(Mat A);
  static DirectRequest* missing_gain_in(PC pc);
  bool take_over(Mat F);
  bool may_meet_small_pivot(Real least_scaled_pivot) const;
  OwnedMat get_package(Mat A) override;
  bool stands_in() const override { return true; }
  bool may_wait(Mat A) const override;

  const Package& package_;
  std::unique_ptr<PackageSettings> settings_;
  _MatOps stock_ops_;
  PetscBool was_preallocated_;
  bool is_declined_ = false;
  bool is_inner_ = false;  // It is a piece of a preconditioner.
  std::optional<DirectWork> work_of_part_;
  std::optional<MissedDirectGain> missed_;
  Versions factored_;  // by the package, while a gain is being missed
};

// Marks a step in which a preconditioner sets up the solvers inside it, whose factors are then parts.
struct SettingUpParts final : Frame {
  explicit SettingUpParts(PC around) : Frame(header(around)), has_blocks(kind_of(around).inner_role == Role::block) {}

  bool has_blocks;
  std::optional<bool> is_for_solve;  // It is found when it is first needed.
};

// Whether the options let graftlu serve a factor of so many rows.
bool may_serve_direct(PetscInt rows);

std::unique_ptr<PackageSettings> new_mumps_settings();
// Gives null unless the package that has made this factor is one that graftlu stands in for.
const Package* package_of(Mat F);

// Whether it is an LU or Cholesky preconditioner that does not work in place. The second gives the factor of such a one
// whose set-up has got so far, or null for any other.
bool is_complete_factor(PC pc);
Mat complete_factor_of(PC pc);
// Gives null unless the preconditioner is set up, and its factor has one. That may be a request that was declined.
DirectFactor* direct_factor_in(PC pc);

void hook_direct_packages();

}  // namespace graft
