// Eigenproblems, to be solved with adoption and without.
#pragma once

#include <slepcpep.h>
#include <slepcsvd.h>

#include "direct_fixtures.hpp"

namespace test {

using OwnedEPS = Handle<EPS, EPSDestroy>;

// Solves for at most so many iterations. Gives the values, and the entries of a vector that it has found.
using Solve = std::function<Scalars(PetscInt iterations)>;

// It is long enough that a vector outweighs the small dense matrices of an iteration.
Pattern long_bar();
// Its spectrum has gaps at both ends.
OwnedMat spread_out(bool is_symmetric = true);
// The signs of an eigenvector's entries are a matter of chance.
void append_sizes(Vec v, Scalars& all);

Solve eigenproblem(Mat A, Mat B = nullptr, const std::function<void(EPS)>& adjust = {});
Solve singular_values(Mat A);

void check_results(const Solve& solve);
// Also returns how many vectors' worth of bytes a further iteration moves between hosts and devices.
double check_spectrum(const std::string& options, const Solve& solve);

}  // namespace test
