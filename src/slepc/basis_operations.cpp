// The operations of a basis, which are SLEPc's own unless a solve is on the device.
#include "petsc/arrays.hpp"
#include "petsc/attachment.hpp"
#include "petsc/hooks.hpp"
#include "petsc/wrappers.hpp"
#include "slepc/bases.hpp"
#include "slepc/library.hpp"
#include "slepc/run.hpp"

namespace graft {
namespace {

struct BasisState {
  static constexpr const char* kName = "GraftBasis";
  static BasisState& of(BV bv) { return attached<BasisState>(header(bv), kName); }

  std::array<Vec, 2> own_columns{};  // while Graft's are in their places
  OwnedMat lent;
  Mat own_matrix = nullptr;  // likewise, while that is in its place
  int openings = 0;          // of its array
};

// Null unless the basis is to work on the device now.
Bases* bases_for(BV bv) { return in_scope(comm_of(bv)) ? Bases::around(comm_of(bv)) : nullptr; }

std::vector<Vec> vectors_of(const Columns::Run& run) {
  std::vector<Vec> vectors(static_cast<std::size_t>(run.count));
  for (PetscInt c = 0; c < run.count; ++c) vectors[c] = run.of[run.first + c];
  return vectors;
}

// The array of a small matrix; or one that is given, and else that of the basis's buffer.
class Coefficients {
 public:
  Coefficients(Mat matrix, bool writes)
      : matrix_(std::in_place, matrix, writes ? Intent::update : Intent::read), values_(matrix_->data()) {
    check(MatDenseGetLDA(matrix, &stride_));
  }
  Coefficients(BV bv, PetscScalar* given)
      : values_(given != nullptr ? given : buffer_.emplace(bv->buffer, Intent::update).data()) {}

  Columns::Small from(PetscInt row, PetscInt column) const { return {values_ + row + column * stride_, stride_}; }
  PetscScalar* data() const { return values_; }

 private:
  std::optional<HostArray<Mat>> matrix_;
  std::optional<HostArray<Vec>> buffer_;
  PetscScalar* values_;
  PetscInt stride_ = 0;
};

void mult(Bases& bases, BV y, PetscScalar alpha, PetscScalar beta, BV x, Mat q) {
  if (q != nullptr) {
    return Columns::combine(bases.active(y), beta, alpha, bases.active(x), Coefficients(q, false).from(x->l, y->l),
                            Transpose::none);
  }
  for (PetscInt c = 0; c < y->k - y->l; ++c)
    check(VecAXPBY(bases.column(y, y->l + c), alpha, beta, bases.column(x, x->l + c)));
}

template <Transpose How>
void mult_in_place(Bases& bases, BV v, Mat q, PetscInt begin, PetscInt end) {
  const Coefficients all(q, false);
  Columns::combine(bases.run_of(v, begin, greatest<PetscInt>(end - begin, 0)), 0, 1, bases.active(v),
                   How == Transpose::none ? all.from(v->l, begin) : all.from(begin, v->l), How);
}

void dot(Bases& bases, BV x, BV y, Mat result) {
  const Coefficients all(result, true);
  Columns::project(bases.active(y), bases.active(x), all.from(y->l, x->l));
}

// These two are operations on vectors, which the queue fuses with those around them.
void mult_vector(Bases& bases, BV x, PetscScalar alpha, PetscScalar beta, Vec y, PetscScalar* q) {
  std::vector<Vec> columns = vectors_of(bases.active(x));
  std::vector<PetscScalar> factors(columns.size());
  std::copy_n(Coefficients(x, q).data(), factors.size(), factors.begin());
  for (PetscScalar& factor : factors) factor *= alpha;
  enter_scope(y);
  check(VecScale(y, beta));
  if (!columns.empty()) check(VecMAXPY(y, static_cast<PetscInt>(columns.size()), factors.data(), columns.data()));
}

template <auto Dots>
void dot_vector(Bases& bases, BV x, Vec y, PetscScalar* results) {
  const std::vector<Vec> columns = vectors_of(bases.active(x));
  enter_scope(y);
  if (x->matrix != nullptr) check(BV_IPMatMult(x, y));
  Vec z = x->matrix != nullptr ? x->Bx : y;
  enter_scope(z);
  if (columns.empty()) return;
  const Coefficients dots(x, results);
  check((z->ops[0].*Dots)(z, static_cast<PetscInt>(columns.size()), columns.data(), dots.data()));
}

std::vector<Vec> one_or_active(Bases& bases, BV bv, PetscInt column) {
  return vectors_of(column < 0 ? bases.active(bv) : bases.run_of(bv, column, 1));
}

void scale(Bases& bases, BV bv, PetscInt column, PetscScalar alpha) {
  for (Vec v : one_or_active(bases, bv, column)) check(VecScale(v, alpha));
}

template <auto Norm>
void norm(Bases& bases, BV bv, PetscInt column, NormType type, PetscReal* result) {
  std::vector<Vec> columns = one_or_active(bases, bv, column);
  OwnedVec row_sums;
  if (type == NORM_INFINITY && columns.size() > 1) {
    row_sums = standard_vector(compat::layout_of(bv));
    const OwnedVec sizes = standard_vector(compat::layout_of(bv));
    enter_scope(row_sums);
    for (Vec v : columns) {
      check(VecCopy(v, sizes));
      check(VecAbs(sizes));
      check(VecAXPY(row_sums, 1, sizes));
    }
    columns = {row_sums};
  }
  const bool by_squares = type == NORM_2 || type == NORM_FROBENIUS;
  *result = 0;
  for (Vec v : columns) {
    PetscReal own = 0;
    check((v->ops[0].*Norm)(v, by_squares ? NORM_2 : type, &own));
    *result = by_squares ? std::hypot(*result, own) : greatest(own, *result);
  }
}

// With real numbers, two columns make up the vector of an eigenvalue that has an imaginary part.
void normalize(Bases& bases, BV bv, PetscScalar* imaginary) {
  for (PetscInt c = bv->l, width = 1; c < bv->k; c += width) {
    width = GRAFT_COMPLEX == 0 && imaginary != nullptr && imaginary[c] != PetscScalar(0) ? 2 : 1;
    const std::vector<Vec> parts = vectors_of(bases.run_of(bv, c, width));
    std::array<PetscReal, 2> norms{};
    for (PetscInt p = 0; p < width; ++p) check(VecNorm(parts[p], NORM_2, &norms[p]));
    for (Vec v : parts) check(VecScale(v, 1 / std::hypot(norms[0], norms[1])));
  }
}

void apply_matrix(Bases& bases, BV v, Mat A, BV w) {
  for (PetscInt c = 0; c < v->k - v->l; ++c) check(MatMult(A, bases.column(v, v->l + c), bases.column(w, w->l + c)));
}

void copy(Bases& bases, BV v, BV w) {
  for (PetscInt c = 0; c < v->k - v->l; ++c) check(VecCopy(bases.column(v, v->l + c), bases.column(w, w->l + c)));
}

void copy_column(Bases& bases, BV v, PetscInt from, PetscInt to) {
  check(VecCopy(bases.column(v, from), bases.column(v, to)));
}

void get_column(Bases& bases, BV bv, PetscInt column, Vec* /*result*/) {
  const int place = BVAvailableVec;
  BasisState::of(bv).own_columns.at(place) = std::exchange(bv->cv[place], bases.column(bv, column));
}

// Calls visit(basis) for each among an operation's arguments.
template <class Visit, class... Arguments>
void for_bases(Visit visit, Arguments... arguments) {
  const auto one = [&](auto argument) {
    if constexpr (std::is_same_v<decltype(argument), BV>) visit(argument);
  };
  (one(arguments), ...);
}

// Also in the program's code, which may use the basis of the solver that has called it.
void bring_to_host(BV bv, Intent intent) {
  if (Bases* bases = Bases::around(comm_of(bv))) bases->bring_to_host(bv, intent);
}

// Whoever holds the array may use it at any time.
void keep_open_array_current(BV bv) {
  if (BasisState::of(bv).openings > 0) bring_to_host(bv, Intent::update);
}

template <auto Work>
struct OnDevice {
  template <class Function, class... Rest>
  static PetscErrorCode call(Function stock, BV bv, Rest... rest) {
    bool done = false;
    const PetscErrorCode code = guarded([&] {
      Bases* bases = bases_for(bv);
      done = bases != nullptr;
      for_bases([&](BV one) { done = done && is_adoptable(one); }, rest...);
      if (!done) return for_bases([](BV one) { bring_to_host(one, Intent::update); }, bv, rest...);
      Work(*bases, bv, rest...);
      for_bases(keep_open_array_current, bv, rest...);
    });
    return code != PETSC_SUCCESS || done ? code : stock(bv, rest...);
  }
};

// Finding out who asks takes as long as a small step of a solver. An exposed basis costs transfers only for the
// program's callbacks, so a solver without any takes the worst for granted.
void expose_if_asked(BV bv) {
  if (bases_for(bv) != nullptr) return;
  const auto* run = Frame::find<SpectralRun>();
  if ((run != nullptr && !run->is_watched()) || application_is_calling()) expose(bv);
}

struct GettingColumn {
  template <class Function>
  static PetscErrorCode call(Function stock, BV bv, PetscInt column, Vec* v) {
    const PetscErrorCode code = guarded([&] { expose_if_asked(bv); });
    return code != PETSC_SUCCESS ? code : OnDevice<get_column>::call(stock, bv, column, v);
  }
};

struct RestoringColumn {
  template <class Function>
  static PetscErrorCode call(Function stock, BV bv, PetscInt column, Vec* v) {
    return guarded([&] {
      const int place = column == bv->ci[0] ? 0 : 1;
      Vec own = std::exchange(BasisState::of(bv).own_columns.at(place), nullptr);
      if (own == nullptr) return check(stock(bv, column, v));
      bv->cv[place] = own;
      keep_open_array_current(bv);
    });
  }
};

template <int Openings>
struct WithArray {
  template <class Function, class... Rest>
  static PetscErrorCode call(Function stock, BV bv, Rest... rest) {
    return guarded([&] {
      if (Openings > 0) expose_if_asked(bv);
      BasisState::of(bv).openings += Openings;
      bring_to_host(bv, Intent::update);
      const OutsideScopes on_host;
      check(stock(bv, rest...));
    });
  }
};

// For those after which the array is gone.
template <bool KeepsValues>
struct Ending {
  template <class Function, class... Rest>
  static PetscErrorCode call(Function stock, BV bv, Rest... rest) {
    return guarded([&] {
      if (KeepsValues) bring_to_host(bv, Intent::read);
      if (Bases* bases = Bases::around(comm_of(bv))) bases->forget(bv);
      const OutsideScopes on_host;
      check(stock(bv, rest...));
    });
  }
};

struct GettingMatrix {
  static PetscErrorCode call(PetscErrorCode (*stock)(BV, Mat*), BV bv, Mat* A) {
    return guarded([&] {
      Bases* bases = bases_for(bv);
      if (bases == nullptr || !bases->lends_matrices()) return check(stock(bv, A));
      OwnedMat& lent = BasisState::of(bv).lent = {};
      *A = *lent.out() = lend_as_matrix(bases->active(bv), compat::layout_of(bv));
      BasisState::of(bv).own_matrix = std::exchange(bv->Aget, *A);
    });
  }
};

struct RestoringMatrix {
  static PetscErrorCode call(PetscErrorCode (*stock)(BV, Mat*), BV bv, Mat* A) {
    return guarded([&] {
      OwnedMat& lent = BasisState::of(bv).lent;
      if (lent == nullptr) return check(stock(bv, A));
      bv->Aget = BasisState::of(bv).own_matrix;
      lent = {};
      *A = nullptr;
    });
  }
};

constexpr std::array<const char*, 3> kTypes{BVSVEC, BVMAT, BVCONTIGUOUS};

template <class Wrapper, class Function>
void wrap(Function& function) {
  wrap_stock<Wrapper, 2 * kTypes.size()>(function, is_in_slepc);
}

// A type with nothing to do when its array is restored has no such operation.
template <class Function>
void wrap_restoring(Function& function) {
  if (function == nullptr) function = [](BV, auto**) { return PETSC_SUCCESS; };
  wrap_any<WithArray<-1>, 2 * kTypes.size()>(function);
}

void take_over_operations(BV bv) {
  _BVOps& ops = *bv->ops;
  // One on SLEPc's own GPU types has other functions.
  if (bv->cuda == PETSC_TRUE) return;
  wrap<OnDevice<mult>>(ops.mult);
  wrap<OnDevice<mult_in_place<Transpose::none>>>(ops.multinplace);
  wrap<OnDevice<mult_in_place<Transpose::conjugate>>>(ops.multinplacetrans);
  wrap<OnDevice<dot>>(ops.dot);
  wrap<OnDevice<mult_vector>>(ops.multvec);
  wrap<OnDevice<dot_vector<&_VecOps::mdot>>>(ops.dotvec);
  wrap<OnDevice<dot_vector<&_VecOps::mdot_local>>>(ops.dotvec_local);
  wrap<OnDevice<scale>>(ops.scale);
  wrap<OnDevice<norm<&_VecOps::norm>>>(ops.norm);
  wrap<OnDevice<norm<&_VecOps::norm_local>>>(ops.norm_local);
  wrap<OnDevice<normalize>>(ops.normalize);
  wrap<OnDevice<apply_matrix>>(ops.matmult);
  wrap<OnDevice<copy>>(ops.copy);
  wrap<OnDevice<copy_column>>(ops.copycolumn);
  wrap<GettingColumn>(ops.getcolumn);
  wrap<RestoringColumn>(ops.restorecolumn);
  wrap<WithArray<1>>(ops.getarray);
  wrap<WithArray<1>>(ops.getarrayread);
  wrap_restoring(ops.restorearray);
  wrap_restoring(ops.restorearrayread);
  wrap<WithArray<0>>(ops.view);
  wrap<GettingMatrix>(ops.getmat);
  wrap<RestoringMatrix>(ops.restoremat);
  wrap<Ending<true>>(ops.resize);
  wrap<Ending<false>>(ops.destroy);
}

struct Constructing {
  static PetscErrorCode call(Constructor<BV> stock, BV bv) {
    return guarded([&] {
      const OutsideScopes on_host;
      check(stock(bv));
      take_over_operations(bv);
    });
  }
};

}  // namespace

bool is_adoptable(BV bv) { return is_in_graft(reinterpret_cast<void*>(bv->ops->getcolumn)); }

void hook_bases(PetscFunctionList& registry) {
  for (const char* type : kTypes) {
    Constructor<BV> create = constructor_in<BV>(registry, type);
    wrap<Constructing>(create);
    check(PetscFunctionListAdd(&registry, type, create));
  }
}

}  // namespace graft
