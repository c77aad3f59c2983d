// A random program that asks for GAMG or hypre. Where a solve seeks a tolerance, its transcript has bounds on the true
// residual and on the error. Anywhere else it has the values themselves.
#pragma once

#include <string>
#include <vector>

#include "../random.hpp"
#include "../transcript.hpp"
#include "pressure.hpp"

struct Program {
  Program(PetscInt seed, Transcript& transcript) : random(seed), out(transcript) {}

  Random random;
  Transcript& out;

  Pressure pressure;
  // Whether the stock methods give the same to rounding however they sum, so that their results can be compared.
  bool is_tame = false;
  Mat amat = nullptr, pmat = nullptr;
  Vec exact = nullptr, b = nullptr, x = nullptr, work = nullptr;

  KSP ksp = nullptr;
  PC pc = nullptr;
  std::string request;
  bool is_nested = false;  // the request is another preconditioner's part
  bool is_frozen = false;
  std::vector<std::string> options;
};

// system.cpp
void make_system(Program& p, int side);
void destroy_system(Program& p);
void set_values(Program& p);
// Sets b, and the solution that belongs to it. With `smooth_load` that is found by a direct solve.
void set_load(Program& p, bool smooth_load);
// Of x, after a solve to that tolerance.
void observe_bounds(Program& p, double tolerance, bool has_converged);

// steps.cpp
void make_solver(Program& p);
void destroy_solver(Program& p);
void solve(Program& p);
void solve_without_load(Program& p);
void solve_on_budget(Program& p);
void change_values(Program& p);
void toggle_freeze(Program& p);
void apply_by_itself(Program& p);
void solve_without_tolerance(Program& p);
void solve_with_cycle_in_operator(Program& p);
