// Systems whose matrices are made of blocks, and the comparison of their preconditioners with stock PETSc's.
#pragma once

#include "sharing_fixtures.hpp"

namespace test {

struct BlockCase {
  MatType type;
  PetscInt block;
  std::string options;  // of the solver, as for scoped_options()
  bool symmetric = false;
  bool pivots = false;   // whether the diagonal blocks have zeros on their diagonals
  bool declared = true;  // for AIJ, whether it is told the block size
};

// On an irregular graph of nodes. The seed varies the values.
void make_block_system(StockSystem& system, const BlockCase& given, std::uint64_t seed = 1);
Values block_values(const BlockCase& given, std::uint64_t seed);

// One iteration shows any difference in the preconditioner, which a converged solution would hide. It is done
// twice, with other values in between.
GraftCounters check_block_case(const BlockCase& given, Split split = Split::uneven);

// Those that suit PETSc's preconditioners on this many ranks, for one block size.
std::vector<BlockCase> block_cases(PetscInt block);

}  // namespace test
