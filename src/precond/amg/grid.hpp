// A level while it is being set up: its matrix in full precision, and what is known of its rows.
#pragma once

#include "precond/amg/settings.hpp"
#include "sparse/distributed.hpp"

namespace graft::amg {

// A matrix that multigrid cannot take. All ranks throw it together.
class Breakdown : public Error {
 public:
  explicit Breakdown(const std::string& message) : Error(Cause::unsupported, message) {}
};

// The nodes' own records, followed by their ghosts'. Collective.
template <class T>
Shared<T> with_ghosts(const Nodes& nodes, const Shared<T>& own, Index width = 1) {
  if (nodes.ranks().size() == 1) return own;
  Buffer<T> all(nodes.device(), static_cast<std::size_t>(nodes.size()) * width);
  nodes.device().copy(all.data(), own->data(), sizeof(T) * nodes.owned() * width, Direction::within_device);
  nodes.fill(all.data(), width);
  return shared(std::move(all));
}

// All its calls are collective.
struct Grid {
  // The finest.
  explicit Grid(DistributedCsr matrix);
  // The one that `r` restricts `finer` to.
  Grid(DistributedCsr matrix, const Grid& finer, const DistributedCsr& r);

  const Nodes& nodes() const { return *a.columns; }
  Device& device() const { return nodes().device(); }
  Index rows() const { return a.local.pattern.rows; }
  Index block_size() const { return a.local.pattern.block_size; }
  std::int64_t all_rows() const { return nodes().total() * block_size(); }
  std::int64_t all_nonzeros() const { return nodes().ranks().sum<std::int64_t>(a.local.pattern.nonzeros); }

  // What a sample of the rows is like.
  struct Kind {
    bool asymmetric;
    bool like_m_matrix;
  };
  Kind kind() const;

  DistributedCsr a;
  int lanes;
  // See WeighRows. The last two have their ghosts too.
  Real null_share = 0;
  Shared<Real> terms, diagonal;
  Buffer<Scalar> weight;
  // Whether it has a vector that floats, on any rank; see kFloatingShare.
  bool floats = false;

 private:
  void weigh();
};

// The numbers of the nodes whose state is `chosen`, among themselves; -1 for the others.
struct Selection {
  Selection(const Nodes& from, const Index* state, Index chosen);

  Buffer<Index> number;  // of the ghosts too
  Nodes nodes;           // not yet connected
};

}  // namespace graft::amg
