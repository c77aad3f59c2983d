// Additive Schwarz methods as a group applies them: a way to the subdomains, their solves, and a way back.
#pragma once

#include "pc/blocks.hpp"
#include "pc/detour.hpp"

namespace graft {

class SchwarzForm : public BlocksForm {
 public:
  Blocker update(Group& group, PC pc) override;
  void apply(Group& group, PC pc, const Span* b, const Span* x, bool transposed) override;

 protected:
  // Gives numbers that change whenever the next function's results do.
  virtual std::vector<double> version(PC pc) const = 0;
  // Lists the points of this rank's subdomains, with -1 for one that does not count on that way.
  virtual std::vector<PetscInt> points(PC pc, bool is_way_back, bool transposed) const = 0;

  // Appends a subdomain's points. Only those in `core` count, unless that is null.
  static void append_points(IS subdomain, IS core, std::vector<PetscInt>& points);

 private:
  Watch watch_;
  std::array<std::optional<Detour>, 2> detours_;  // The second is for the transpose.
};

}  // namespace graft
