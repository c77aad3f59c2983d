// What PETSc's BAIJ and SBAIJ matrices store. Graft reads them through a CSR copy on the host, which follows their
// state.
#pragma once

#include "mat/state.hpp"
#include "sparse/host_blocks.hpp"

namespace graft {

// Of exactly one of those types, sequential or parallel, and not a complex SBAIJ that is only Hermitian.
bool is_block_matrix(Mat A);
// Whether it has an SBAIJ type, of which only the upper triangle is stored.
bool stores_upper_triangle(Mat A);

// These two are for a sequential one. The second gives it as its products see it.
HostBlocks stored_blocks(Mat A);
HostCsr expanded_rows(Mat A);

// Of a parallel one, with its off-diagonal block as stored.
Blocks stored_parts(Mat A);
// Collective. The same with a column for each of the off-diagonal block's. That of an SBAIJ matrix then also has the
// mirror images of what earlier ranks store.
Blocks expanded_parts(Mat A);

}  // namespace graft
