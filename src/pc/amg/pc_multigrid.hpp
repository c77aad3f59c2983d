// Graft's multigrid as a part of a PC: of the type graftamg, or of one that it stands in for.
#pragma once

#include <petsc/private/pcimpl.h>

#include "comm/mpi_ranks.hpp"
#include "pc/amg/input.hpp"
#include "pc/amg/richardson.hpp"
#include "precond/amg/multigrid.hpp"
#include "vec/device_scope.hpp"

namespace graft {

class PcMultigrid : Immovable {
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

  // These are collective, and fail on all ranks or on none. A set-up that fails leaves no levels, and one that succeeds
  // gives the rows that it has used, where the levels are.
  DistributedCsr set_up(PC pc);
  void apply(PC pc, Vec b, Vec x, bool transposed);
  void iterate(PC pc, Vec b, Vec x, Vec work, const CycleLimits& limits, PetscInt* cycles,
               PCRichardsonConvergedReason* reason);
  // Divides each entry by the size of its row. The two vectors may be the same.
  void weigh(PC pc, Vec residual, Vec weighed);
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

  // Collective. The groups whose leaders would have the levels; null if each rank would have its own.
  static std::shared_ptr<Group> group_for(PC pc);
  const std::shared_ptr<Group>& group() const { return group_; }

  // Whether its interpolations were made for other values than the present ones.
  bool is_refreshed() const { return outline_.levels > 0 && refreshes_ > 0; }
  // Makes the next use build the levels anew.
  void outdate(PC pc);
  // Whether the next set-up will.
  bool is_outdated() const { return outdated_; }
  // A solve that it preconditioned has gained so many digits.
  void note_solve(PetscInt iterations, double digits);

  amg::Settings settings;
  bool refreshes = true;  // with new values, where it can
  HostModes modes;
  std::optional<PetscInt> requested_levels;  // of GAMG, before it overwrote that
  std::string trouble;                       // why it does not serve

 private:
  struct LevelSize {
    std::int64_t rows, nonzeros;
    int ranks;
    bool is_single;
  };

  using Step = std::function<void(const Scalar* from, Scalar* to)>;

  // These give the finest values.
  SharedValues set_up_on_ranks(const MultigridInput& input);
  SharedValues set_up_on_leaders(const MultigridInput& input);
  void build(Ranks& ranks, const DistributedCsr& matrix, amg::Hints hints);
  // These do the step wherever the levels are.
  void run(PC pc, Vec b, Vec x, const Step& step);
  void run_on_leaders(PC pc, Vec b, Vec x, const Step& step);
  bool wants_modes() const { return settings.coarsening != amg::Coarsening::classical; }

  static inline int existing_ = 0;
  std::string type_;
  std::optional<MpiRanks> ranks_;
  std::shared_ptr<Group> group_;
  std::unique_ptr<amg::Multigrid> multigrid_;
  DistributedCsr finest_;  // without its values
  RichardsonCycles richardson_;
  Outline outline_;
  std::vector<LevelSize> sizes_;
  std::shared_ptr<SolverStore> store_ = std::make_shared<SolverStore>();
  std::uint64_t pattern_key_ = 0;
  Index block_size_ = 1;  // of levels on leaders
  bool outdated_ = false;
  int builds_ = 0;
  bool floats_ = false;            // the last build needed full precision
  int refreshes_ = 0;              // since the last build
  double iterations_a_digit_ = 0;  // with the values of that build; zero if they were never solved with
  double excess_iterations_ = 0;   // since then, above those of a good multigrid
};

}  // namespace graft
