// Sparse matrices whose rows are spread over ranks. All calls are collective, and only rows that another rank needs
// pass through the host. On one rank they are the plain operations.
#pragma once

#include "sparse/csr.hpp"
#include "sparse/nodes.hpp"

namespace graft {

using SharedNodes = std::shared_ptr<const Nodes>;

// Connects the nodes.
SharedNodes connected(Nodes nodes);

struct DistributedCsr {
  Csr local;            // the rank's rows, which are whole nodes
  SharedNodes columns;  // each stands for column_block_size columns
};

// From the blocks in which PETSc keeps a rank's rows. Each of the `outer_columns` of the second is the
// global name of its node, times the block size, plus its place in the node.
DistributedCsr join_blocks(Device& device, Ranks& ranks, const Csr& inner, const std::optional<Csr>& outer,
                           const std::vector<std::int64_t>& outer_columns, Index block_size);

// The same matrix with a node for each row.
DistributedCsr as_scalars(const DistributedCsr& a);

// With the rows of the ghosts of `rows` below its own. Its columns keep their numbers, and gain ghosts.
DistributedCsr with_ghost_rows(const DistributedCsr& a, const Nodes& rows);

// The conjugate transpose of a matrix whose rows' nodes are spread as `rows` says.
DistributedCsr adjoint(const DistributedCsr& a, const Nodes::Share& rows);

// As those of product.hpp.
DistributedCsr multiply(const DistributedCsr& a, const DistributedCsr& b, Index most = kMaxIndex, Real drop = 0);
std::optional<DistributedCsr> multiply_within(std::int64_t most, const DistributedCsr& r, const DistributedCsr& a,
                                              const DistributedCsr& p);
DistributedCsr multiply_into(const CsrPattern& pattern, const DistributedCsr& r, const DistributedCsr& a,
                             const DistributedCsr& p);

// The identity that brings the nodes of each run of `stride` ranks to the first of them, in their order.
DistributedCsr gathering(const Nodes& nodes, int stride, Index block_size);

}  // namespace graft
