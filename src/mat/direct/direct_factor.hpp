// A Mat whose LU or Cholesky factors are those of Graft's direct solver, graftlu.
//
// Whatever that cannot do, a *package* does in its place: another of PETSc's solver types, with a factor of its own for
// the same values. So it is after a singular matrix, a solution that fails its check, or a failure of the device.
//
// A *part* is the factor of a block, or of a copy of a whole matrix, that the preconditioner around it gives to graftlu
// together with other ranks'. Its own solves are the package's, which may wait to factor it until one of those comes.
#pragma once

#include "mat/direct/gathered_solver.hpp"
#include "mat/state.hpp"
#include "petsc/attachment.hpp"

namespace graft {

// The report gives this as served_by.
constexpr const char* kDirectSolverName = "graftlu";

// Marks the making of a package's factor, for which nothing stands in.
using GettingPackage = Period<struct GettingPackageTag>;

// A subclass says what the program has asked for. Its functions give the same on all ranks.
class DirectFactor : Immovable {
 public:
  static constexpr const char* kName = "GraftDirectFactor";
  // Gives null for any other matrix.
  static DirectFactor* of(Mat F) { return attachment<DirectFactor>(header(F), kName); }

  explicit DirectFactor(Mat F) : factor_type_(F->factortype), comm_(comm_of(F)) {}
  virtual ~DirectFactor() = default;

  // Keeps a symbolic factorisation's arguments, for the package.
  void remember(IS rows, IS columns, const MatFactorInfo& info);
  // These are collective. The first ends a symbolic factorisation, and gives F its other operations.
  void begin(Mat F);
  void factor(Mat F, Mat A, const MatFactorInfo& info);
  // These return false if the package must do it.
  bool solve(Mat F, Vec b, Vec x, bool transposed);
  bool solve(Mat F, Mat B, Mat X, bool transposed);
  // Gives the package's factor for the present values. It makes that for the given reason if need be.
  Mat package(Mat F, const Blocker& why = {});

  // These are not collective. The first is the package's factor if there is one, which may be that of earlier values.
  // The second is null unless the package is the one to answer questions, and then has the present values.
  Mat last_package() const { return package_; }
  Mat serving_package(Mat F);
  bool serves() const { return !trouble && facts_.outcome != direct::Outcome::failed; }
  // This is asked before each factorisation and each solve.
  virtual Blocker objection() const { return {}; }
  bool is_factored_by_package() const { return package_is_current_; }
  // This differs after each numeric factorisation, and between factors.
  double serial() const { return serial_; }
  bool is_part() const { return is_part_; }
  bool is_served_as_part() const { return is_served_as_part_ && !trouble; }
  // Tells a part that it has been factored, within a matrix of which these are the facts.
  void note_share_of(const DirectFacts& whole);
  const DirectFacts& facts() const { return facts_; }
  GatheredSolver& solver() { return solver_ ? *solver_ : solver_.emplace(comm_); }
  const OwnRows& rows() const { return solver_.value().rows(); }
  std::vector<Index> null_rows() const { return serves() ? solver_.value().null_rows() : std::vector<Index>(); }

  Blocker trouble;  // This says why it does not serve.

 protected:
  // Gives null if no package takes that matrix.
  virtual OwnedMat get_package(Mat A) = 0;
  virtual direct::Symmetry declared_symmetry(Mat A) = 0;
  // This is asked after each factorisation.
  virtual Blocker objection_to(const DirectFacts& facts) const;
  // Whether the program has asked for the package. That then takes the program's own matrix, and not only the copy.
  virtual bool stands_in() const = 0;
  // Whether the package may put off the factorisation of a part.
  virtual bool may_wait(Mat /*A*/) const { return false; }

  // Collective. It is for a matrix that has been read, and whose numeric factorisation is still to come.
  void predict_needs(Mat A);
  // Collective. Returns whether graftlu has factored the matrix, and otherwise leaves the reason as its trouble.
  bool factor_on_device(Mat F, Mat A);
  // Drops all that it holds, and keeps only the reason.
  void forget(const Blocker& why);

  MatFactorType factor_type_;
  MatFactorInfo info_{};
  bool is_part_ = false;

 private:
  template <class Work>
  bool attempt(Work work);
  template <class Solve>
  bool attempt_solve(bool are_operands_fit, Solve solve);
  void keep_part(Mat F, Mat A);
  Mat unchanged_source() const;
  void factor_by_package(Mat F, Mat A);

  MPI_Comm comm_;
  std::optional<GatheredSolver> solver_;
  DirectFacts facts_;
  int failures_ = 0;
  static inline double serials_ = 0;
  double serial_ = 0;
  bool is_served_as_part_ = false;
  // The package takes a part's own matrix if that still exists, and has the values that were read.
  std::weak_ptr<Mat> source_;
  DeviceCopies::Version source_version_;

  Handle<IS, ISDestroy> row_order_, column_order_;
  bool raises_errors_ = false;
  OwnedMat copy_;  // A package may refer to the matrix that it has factored.
  OwnedMat package_;
  bool package_is_current_ = false;
};

// Gives F the operations of a factor that has a DirectFactor.
void install_direct_operations(Mat F);
PetscErrorCode MatGetInfo_DirectFactor(Mat F, MatInfoType kind, MatInfo* info);

// An index set with this attachment only holds the place of the ordering that the factor prefers.
constexpr const char* kDeferredOrder = "GraftDeferredOrder";
inline bool is_deferred(IS order) {
  return order != nullptr && attachment<bool>(header(order), kDeferredOrder) != nullptr;
}

}  // namespace graft
