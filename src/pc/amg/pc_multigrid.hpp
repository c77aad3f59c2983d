// Graft's multigrid as a part of a PC: of the type graftamg, or of one that it stands in for.
#pragma once

#include "pc/amg/input.hpp"
#include "pc/stand_in.hpp"
#include "precond/amg/multigrid.hpp"

namespace graft {

// As it is, this serves a PC of the type graftamg.
class PcMultigrid : public StandIn {
 public:
  using StandIn::StandIn;

  const char* name() const override { return "graftamg"; }
  bool is_method() const override { return true; }
  bool takes_call(bool /*is_vouched_for*/) override { return outline_.levels > 0; }
  void apply(Vec b, Vec x, bool transposed) override;
  CycleOutcome iterate(Vec b, Vec x, Vec residual, CycleLimits limits) override;
  void scale_rows(Vec residual, Vec scaled) override;
  void note_solve(PetscInt iterations, double digits) override;
  bool wants_renewal() const override { return outdated_; }
  bool can_renew() const override { return is_refreshed() && !pc_->reusepreconditioner; }
  // The next use then builds the levels anew.
  void renew() override;

  // A set-up that fails leaves no levels. One that succeeds gives the rows that it has used, where the levels are.
  DistributedCsr set_up();
  void view(PetscViewer viewer) const;

  // What all ranks know of the levels.
  struct Outline {
    int levels = 0;
    bool is_cut_short = false;
  };
  const Outline& outline() const { return outline_; }
  void drop_levels() {
    multigrid_.reset();
    finest_ = {};
    outline_ = {};
  }

  amg::Settings settings;
  bool refreshes = true;  // with new values, where it can
  HostModes modes;

 protected:
  Group& group_for_levels() const;

  Group* group_ = nullptr;  // Its leaders have the levels.

 private:
  struct LevelSize {
    std::int64_t rows, nonzeros;
    int ranks;
    bool is_single;
  };

  // This gives the finest values.
  SharedValues refresh_or_build(const MultigridInput& input);
  void build(const DistributedCsr& matrix, amg::Hints hints);

  // Whether its interpolations were made for other values than the present ones.
  bool is_refreshed() const { return outline_.levels > 0 && refreshes_ > 0; }

  std::unique_ptr<amg::Multigrid> multigrid_;
  DistributedCsr finest_;  // without its values
  OwnedVec correction_;
  Outline outline_;
  std::vector<LevelSize> sizes_;
  std::uint64_t pattern_key_ = 0, values_key_ = 0;
  Index block_size_ = 1;
  bool outdated_ = false;
  int builds_ = 0;
  bool floats_ = false;            // the last build needed full precision
  int refreshes_ = 0;              // since the last build
  double iterations_a_digit_ = 0;  // with the values of that build; zero if they were never solved with
  double excess_iterations_ = 0;   // since then, above those of a good multigrid
};

}  // namespace graft
