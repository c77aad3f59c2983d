// Plays seeded random programs that reach Graft's multigrid where it stands in, and writes what each rank sees.
#include "../player.hpp"
#include "program.hpp"

namespace {

constexpr char kHelp[] = "  -side N                  the grids have about N x N cells\n";

void play(PetscInt seed, Transcript& out) {
  Program p(seed, out);
  make_system(p, static_cast<int>(option("-side", 28)));
  make_solver(p);
  for (int steps = p.random.between(4, 9); steps > 0; --steps) {
    p.random.pick({solve, solve, solve, solve, solve, change_values, change_values, change_values, make_solver,
                   toggle_freeze, solve_without_load, solve_on_budget, apply_by_itself, solve_without_tolerance,
                   solve_with_cycle_in_operator})(p);
  }
  solve(p);
  destroy_solver(p);
  destroy_system(p);
}

}  // namespace

int main(int argc, char** argv) { return play_seeds(argc, argv, kHelp, play); }
