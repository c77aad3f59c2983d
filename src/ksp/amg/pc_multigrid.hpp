// Graft's multigrid as a part of a PC: of the type graftamg, or of one that it stands in for.
#pragma once

#include <petsc/private/pcimpl.h>

#include "comm/mpi_ranks.hpp"
#include "ksp/amg/input.hpp"
#include "precond/amg/multigrid.hpp"
#include "vec/device_scope.hpp"

namespace graft {

class PcMultigrid {
 public:
  // The types that have one call these when they are set, and when they end.
  static PcMultigrid& renew(PC pc);
  static void remove(PC pc);
  // Null unless the PC has such a type.
  static PcMultigrid* of(PC pc);
  // On this rank.
  static bool any_exists() { return existing_ > 0; }

  PcMultigrid() { ++existing_; }
  ~PcMultigrid() { --existing_; }
  PcMultigrid(const PcMultigrid&) = delete;
  PcMultigrid& operator=(const PcMultigrid&) = delete;

  // These are collective, and fail on all ranks or on none. A set-up that fails leaves no levels.
  void set_up(PC pc);
  void apply(PC pc, Vec b, Vec x, bool transposed);
  void view(PetscViewer viewer) const;

  // What all ranks know of the levels.
  struct Outline {
    int levels = 0;
    bool is_cut_short = false;
  };
  const Outline& outline() const { return outline_; }
  void drop_levels() {
    multigrid_.reset();
    outline_ = {};
  }

  // Collective. The groups whose leaders would have the levels; null if each rank would have its own.
  static std::shared_ptr<Group> group_for(PC pc);
  bool is_shared() const { return group_ != nullptr; }

  // Whether its interpolations were made for other values than the present ones.
  bool is_refreshed() const { return outline_.levels > 0 && refreshes_ > 0; }
  // Makes the next use build the levels anew.
  void outdate(PC pc);
  // A solve that it preconditioned has divided its residual by `reduction`.
  void note_solve(PC pc, PetscInt iterations, PetscReal reduction);

  amg::Settings settings;
  bool refreshes = true;  // with new values, where it can
  HostModes modes;
  std::string trouble;  // why it does not serve

 private:
  struct LevelSize {
    std::int64_t rows, nonzeros;
    int ranks;
    bool is_single;
  };

  void set_up_on_ranks(const MultigridInput& input);
  void set_up_on_leaders(const MultigridInput& input);
  void build(Ranks& ranks, DistributedCsr matrix, amg::Hints hints);
  void apply_on_leaders(PC pc, Vec b, Vec x, bool transposed);
  bool wants_modes() const { return settings.coarsening != amg::Coarsening::classical; }

  static inline int existing_ = 0;
  std::string type_;
  std::optional<MpiRanks> ranks_;
  std::shared_ptr<Group> group_;
  std::unique_ptr<amg::Multigrid> multigrid_;
  Outline outline_;
  std::vector<LevelSize> sizes_;
  std::shared_ptr<SolverStore> store_ = std::make_shared<SolverStore>();
  std::uint64_t pattern_key_ = 0;
  Index block_size_ = 1;  // of levels on leaders
  bool outdated_ = false;
  int builds_ = 0;
  int refreshes_ = 0;              // since the last build
  double iterations_a_digit_ = 0;  // in the first solve after it
};

}  // namespace graft
