// A factor that the program has asked a package for, and that graftlu serves where that gains.
//
// The package makes the Mat, so its names and its settings are the package's. Graft takes the place of its symbolic
// factorisation, and decides there. If it declines, the Mat gets all of the package's operations back.
#pragma once

#include <petscpc.h>

#include "mat/direct/direct_factor.hpp"

namespace graft {

// A row of the table of packages.
struct Package {
  const char* name;
  bool is_supernodal;
  // Options that ask for more than graftlu has, each between spaces. Its others change no result.
  std::string_view refused_options;
  // Without pivoting, a small pivot fails or is shifted, and its place depends on the ordering.
  bool pivots = true;
  // Its Cholesky needs a positive definite matrix. Otherwise it reads the upper triangle, or assumes a symmetry.
  bool needs_definite = false;
};

// What a package's own functions have been told. The default is for a package that has none.
class PackageSettings {
 public:
  virtual ~PackageSettings() = default;
  // Is given the options that begin with the package's own word, without that.
  virtual void take_option(const std::string& /*name*/, const std::string& /*value*/) {}
  // Gives what they ask for that graftlu does not have, or nothing.
  virtual std::string excess(const DirectFacts* /*facts*/) const { return {}; }
  virtual bool expects_null_pivots() const { return false; }
  virtual bool reads_upper_triangle() const { return false; }
  virtual void repeat_on(Mat /*other*/) const {}
};

class DirectRequest final : public DirectFactor {
 public:
  // Gives null unless it is the request of that factor, and has not been declined.
  static DirectRequest* of(Mat F);

  DirectRequest(Mat F, const Package& package);

  // Collective. Returns whether it takes the symbolic factorisation. Otherwise it has declined.
  bool takes(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo& info);
  void decline(Mat F, const Blocker& why);
  PackageSettings& settings() { return *settings_; }

 private:
  Blocker weigh(Mat F, Mat A);
  bool may_meet_small_pivot(Real least_scaled_pivot) const;
  OwnedMat get_package(Mat A) override;
  direct::Symmetry declared_symmetry(Mat A) override;
  Blocker objection() const override;
  Blocker objection_to(const DirectFacts& facts) const override;
  bool stands_in() const override { return true; }

  const Package& package_;
  std::unique_ptr<PackageSettings> settings_;
  _MatOps stock_ops_;
  PetscBool was_preallocated_;
  bool is_declined_ = false;
};

// Watches MUMPS's own functions of the factor.
std::unique_ptr<PackageSettings> watch_mumps(Mat F);

// Gives that of an LU or Cholesky preconditioner whose set-up has got so far; or null for any other, or one in place.
Mat complete_factor_of(PC pc);

void hook_direct_packages();

}  // namespace graft
