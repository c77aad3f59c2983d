// The direct solver for the ranks of a communicator. The first of them, the *root*, factors on its device, and orders
// on the cores of the others, which sleep meanwhile.
//
// A *forest* is the blocks of a group's members as one matrix. Each rank orders its own, and the leader is the root.
#pragma once

#include "comm/group.hpp"
#include "direct/solver.hpp"
#include "mat/direct/own_rows.hpp"
#include "plan/direct_cost.hpp"

namespace graft {

// What all ranks know of a factorisation.
struct DirectFacts {
  direct::Outcome outcome = direct::Outcome::failed;
  direct::Symmetry symmetry = direct::Symmetry::none;
  direct::Needs needs{};
  double nonzeros = 0;
  bool is_definite = false;  // Hermitian, and positive so
  Real least_pivot = 0;      // of the scaled matrix, apart from null pivots
  // These are empty where rounding leaves a doubt. The second is looked for only if it is wanted.
  std::optional<Index> null_pivots;
  std::optional<direct::Inertia> inertia;
};

// Its calls are collective. They throw on all ranks or on none.
class GatheredSolver : Immovable {
 public:
  explicit GatheredSolver(MPI_Comm comm);
  // This is for a forest. The group has started, and all of the groups make each call together.
  explicit GatheredSolver(Group& group);

  // These copy the matrix for the calls below. The second is for a forest.
  void read(Mat A);
  void read(const std::vector<HostCsr>& blocks);
  const OwnRows& rows() const { return rows_; }

  // It starts no device.
  DirectWork estimate();
  // Returns whether the root's back end works in memory of its own.
  bool start();
  // The first analyses the pattern if need be, and comes before the second. After a failure, release() comes next.
  direct::Needs take_values(direct::Symmetry declared);
  DirectFacts factor(bool wants_inertia);
  // These are this rank's rows of so many columns. It returns false, with x as it was, if it has no checked solution.
  bool solve(direct::Columns<const Scalar> b, direct::Columns<Scalar> x, Index count, bool transposed);
  // The root does these alone, with whole vectors on its device. Here x may be spoilt.
  bool solve_on_device(direct::Columns<const Scalar> b, direct::Columns<Scalar> x, Index count, bool transposed);
  bool solve(const Span& b, const Span& x, bool transposed);
  // These are not collective. The first gives nothing except on the root, and the second frees the factors.
  std::vector<Index> null_rows() const { return solver_ ? solver_->null_rows() : std::vector<Index>(); }
  void release() {
    solver_.reset();
    is_analysed_ = false;
  }

 private:
  template <class Work>
  void on_root(Work work);
  template <class Result, class Work>
  Result agreed(Work work);
  template <class T>
  Uncleared<T> gather_to_root(const Displacements& displs, const T* own) const;
  void upload(const Displacements& displs, Scalar* array, const Scalar* own);
  void download(const Displacements& displs, const Scalar* array, Scalar* own);
  void take_new_pattern();
  HostCsr whole_pattern();
  direct::Dissection order_apart();
  int threads() const;
  // Returns false if the analysis of an earlier solver has served.
  bool analyse();
  void predict(const direct::Needs& needs, bool is_new);

  MPI_Comm comm_;
  bool is_root_;
  bool is_forest_ = false;
  Group* group_;  // Data pass through its ring if it is shared, and otherwise in messages to the root.
  OwnRows rows_;
  Displacements row_displs_, entry_displs_;
  std::optional<bool> has_own_memory_;  // This is empty until the device has started.
  bool is_analysed_ = false;
  bool is_gathered_ = false;
  // The root has these.
  Uncleared<HostIndex> whole_start_, whole_column_;
  std::optional<direct::Solver> solver_;
  double seconds_a_solve_ = 0;  // by the cost model
};

}  // namespace graft
