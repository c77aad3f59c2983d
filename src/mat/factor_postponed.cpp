// PETSc's own incomplete factor of a block that a group's leader factors too. The host keeps the matrix's values, and
// factors those only if someone uses its factor.
#include "mat/factor_mat.hpp"
#include "mat/fingerprint.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

struct Postponed {
  static constexpr const char* kName = "GraftPostponed";
  static Postponed& of(Mat F) { return attached<Postponed>(header(F), kName); }

  std::optional<_MatOps> stock_ops;  // while the factor has the ones below
  bool takes_next = false;
  bool is_owed = false;
  OwnedMat matrix;
  std::uint64_t pattern = 0;
  MatFactorInfo info{};
  std::function<void(MatFactorError)> on_failure;
};

auto& numeric_of(Mat F) {
  return F->factortype == MAT_FACTOR_ICC ? F->ops->choleskyfactornumeric : F->ops->lufactornumeric;
}

// Gives the factor PETSc's operations again, and returns whether it lacks its values.
bool restore(Mat F) {
  Postponed& own = Postponed::of(F);
  *F->ops = std::exchange(own.stock_ops, std::nullopt).value();
  own.takes_next = false;
  return std::exchange(own.is_owed, false);
}

// The public function deals with a factorisation that has failed.
template <auto Public, class... Arguments>
PetscErrorCode use(Mat F, Arguments... arguments) {
  return guarded([&] {
    if (const Postponed& own = Postponed::of(F); restore(F)) {
      const OutsideScopes on_host;
      check(numeric_of(F)(F, own.matrix, &own.info));
      if (F->factorerrortype != MAT_FACTOR_NOERROR) own.on_failure(F->factorerrortype);
    }
    check(Public(F, arguments...));
  });
}

template <auto Symbolic, class... Arguments>
PetscErrorCode begin_anew(Mat F, Arguments... arguments) {
  return guarded([&] {
    restore(F);
    check((F->ops[0].*Symbolic)(F, arguments...));
  });
}

PetscErrorCode MatFactorNumeric_Postponed(Mat F, Mat A, const MatFactorInfo* info) {
  return guarded([&] {
    Postponed& own = Postponed::of(F);
    if (!std::exchange(own.takes_next, false) || A->erroriffailure == PETSC_TRUE) {
      restore(F);
      return check(numeric_of(F)(F, A, info));
    }
    const OutsideScopes on_host;
    const std::uint64_t pattern = pattern_key({A});
    if (std::exchange(own.pattern, pattern) == pattern && own.matrix != nullptr) {
      check(MatCopy(A, own.matrix, SAME_NONZERO_PATTERN));
    } else {
      own.matrix = {};
      check(MatDuplicate(A, MAT_COPY_VALUES, own.matrix.out()));
    }
    own.info = *info;
    own.is_owed = true;
  });
}

void watch_uses(_MatOps& ops) {
  const auto watch = [](auto& operation, std::decay_t<decltype(operation)> first) {
    if (operation != nullptr) operation = first;
  };
  watch(ops.solve, use<MatSolve>);
  watch(ops.solveadd, use<MatSolveAdd>);
  watch(ops.solvetranspose, use<MatSolveTranspose>);
  watch(ops.solvetransposeadd, use<MatSolveTransposeAdd>);
  watch(ops.solves, use<MatSolves>);
  watch(ops.matsolve, use<MatMatSolve>);
  watch(ops.matsolvetranspose, use<MatMatSolveTranspose>);
  watch(ops.forwardsolve, use<MatForwardSolve>);
  watch(ops.backwardsolve, use<MatBackwardSolve>);
  watch(ops.getdiagonal, use<MatGetDiagonal>);
  watch(ops.getinertia, use<MatGetInertia>);
  watch(ops.ilufactorsymbolic, begin_anew<&_MatOps::ilufactorsymbolic>);
  watch(ops.lufactorsymbolic, begin_anew<&_MatOps::lufactorsymbolic>);
  watch(ops.iccfactorsymbolic, begin_anew<&_MatOps::iccfactorsymbolic>);
  watch(ops.choleskyfactorsymbolic, begin_anew<&_MatOps::choleskyfactorsymbolic>);
}

}  // namespace

PostponingFactor::PostponingFactor(Mat F, std::function<void(MatFactorError)> on_failure)
    : factor_(referenced<MatDestroy>(F)) {
  Postponed& own = Postponed::of(F);
  if (!own.stock_ops) {
    own.stock_ops = *F->ops;
    watch_uses(*F->ops);
    numeric_of(F) = MatFactorNumeric_Postponed;
  }
  own.on_failure = std::move(on_failure);
  own.takes_next = true;
}

PostponingFactor::~PostponingFactor() {
  (void)guarded([&] { Postponed::of(factor_).takes_next = false; });
}

}  // namespace graft
