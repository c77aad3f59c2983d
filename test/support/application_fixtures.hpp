// The solvers of real applications, on stock objects: with adoption and without, and in each way that ranks may have
// devices.
#pragma once

#include "sharing_fixtures.hpp"

namespace test {

// A solver with its operators. check_application() gives it vectors if it has none.
struct Application {
  // Keeps a matrix for as long as the solver.
  Mat keep(OwnedMat A) { return matrices.emplace_back(std::move(A)); }
  // With the options that are set.
  void use(Mat A, Mat P = nullptr);

  std::list<OwnedMat> matrices;
  OwnedVec x, b;
  OwnedKSP ksp;
  std::function<void()> change;  // of values, between two solves
};

using Builder = std::function<void(Application&)>;

// Runs the body with a device for each rank, and then in groups that share one.
void with_each_placement(const std::function<void()>& body);

// Runs an adopted job many times, with a device that fails once, fails for good, or has little memory. The option
// -test_mishaps says at how many places.
void with_each_mishap(const std::function<void()>& job);

// Gives the solutions of two short solves. A few iterations show any difference in the preconditioner, which a
// converged solution would hide.
Scalars first_iterates(Application& application, const Builder& build);
// Collective, over all the ranks' entries.
double relative_difference(const Scalars& found, const Scalars& expected);

// Two fields that diffuse on a DMDA.
void on_grid(Application& application);

enum class Where { device, partly_on_host };  // of the preconditioner

// Compares a few iterations with stock's, also after a change. Returns how many solutions' worth of bytes a further
// iteration moves between hosts and devices.
double check_application(const std::string& options, const Builder& build, Where where = Where::device);

// Compares the same iterations in each placement, and with each mishap.
void check_mishaps(const std::string& options, const Builder& build);

// Over all ranks.
double summed(double own);

// Halos and coarsest grids make up this much.
constexpr double less_than_a_vector = 0.75;

// A long thin bar, so that ranks have small halos.
Pattern bar();
OwnedMat bar_diffusion(std::uint64_t seed, Split split = Split::uneven);

}  // namespace test
