// Plays seeded random programs over PETSc's interface, and writes what each rank sees.
#include "player.hpp"
#include "program.hpp"

namespace {

constexpr char kHelp[] = "  -jitter                  changes the last bits of the data, as rounding would\n";

struct Step {
  void (*play)(Program&);
  int weight;
};

constexpr Step kSteps[] = {
    {solve, 10},        {reconfigure, 4},         {adjust_solver, 4},         {apply_preconditioner, 2},
    {fetch_inner, 1},   {use_inner, 5},           {add_callback, 3},          {set_null_space, 4},
    {change_values, 7}, {change_pattern, 1},      {change_blocks, 2},         {change_on_one_rank, 1},
    {use_matrix, 2},    {keep_matrix_pointer, 2}, {replace_mat_operation, 1}, {replace_vec_operation, 1},
    {add_vector, 1},    {change_vector, 3},       {keep_vector_pointer, 2},   {use_survivors, 1},
};

// Each program leaves some steps out, so that the others meet often and no hazard is always present to hide the rest.
std::vector<void (*)(Program&)> repertoire(Program& p) {
  std::vector<void (*)(Program&)> steps;
  for (const Step& step : kSteps) {
    if (step.play == solve || !p.random.one_in(3)) steps.insert(steps.end(), step.weight, step.play);
  }
  return steps;
}

void finish(Program& p) {
  p.out.step("read and destroy everything");
  for (const Vector& v : p.vectors) {
    observe(p, "final vector", v);
    p.out.type("final vector", v.vec);
  }
  for (Solver& s : p.solvers) destroy(s);
  use_survivors(p);
  for (auto clean_up = p.clean_ups.rbegin(); clean_up != p.clean_ups.rend(); ++clean_up) (*clean_up)();
}

void play(PetscInt seed, Transcript& out) {
  PetscBool jitter = PETSC_FALSE;
  ok(PetscOptionsGetBool(nullptr, nullptr, "-jitter", &jitter, nullptr));
  Program p(seed, out, jitter);
  ok(MPI_Comm_rank(p.comm, &p.rank));
  ok(MPI_Comm_size(p.comm, &p.ranks));
  p.has_null_spaces = p.random.one_in(10);
  make_grid(p);
  add_matrix(p);
  if (p.random.one_in(4)) add_matrix(p);
  for (int k = 0; k < 3; ++k) add_vector(p);
  add_solver(p);
  const auto steps = repertoire(p);
  for (const int last = p.random.between(10, 30); p.step < last; ++p.step) p.random.among(steps)(p);
  for (Solver& s : p.solvers) solve_with(p, s);
  finish(p);
}

}  // namespace

int main(int argc, char** argv) { return play_seeds(argc, argv, kHelp, play); }
