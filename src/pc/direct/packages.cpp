// The packages that graftlu stands in for, and the hooks by which their factors become requests.
#include "mat/types.hpp"
#include "pc/direct/request.hpp"
#include "petsc/hooks.hpp"
#include "petsc/option_reader.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

constexpr std::array kPackages{
    Package{MATSOLVERPETSC, false, "", false},
    Package{MATSOLVERMUMPS, true, ""},
    Package{MATSOLVERSUPERLU, true, " pivotgrowth conditionnumber "},
    Package{MATSOLVERSUPERLU_DIST, true, ""},
    Package{MATSOLVERUMFPACK, true, " droptol "},
    Package{MATSOLVERCHOLMOD, true, " dbound ", true, true},
    Package{MATSOLVERKLU, false, ""},
};

struct Analysing {
  template <class Stock, class... Orders>
  static PetscErrorCode run(Stock stock, Mat F, Mat A, const MatFactorInfo* info, Orders... given) {
    std::array<IS, sizeof...(Orders)> orders{given...};
    Handle<IS, ISDestroy> rows;
    Handle<IS, ISDestroy> columns;
    bool is_taken = false;
    const PetscErrorCode code = guarded([&] {
      DirectRequest* request = DirectRequest::of(F);
      is_taken = request != nullptr && request->takes(F, A, orders.front(), orders.back(), *info);
      if (is_taken || !is_deferred(orders.front())) return;
      check(MatGetOrdering(A, F->preferredordering[F->factortype], rows.out(), columns.out()));
      orders.back() = columns;
      orders.front() = rows;
    });
    if (code != PETSC_SUCCESS || is_taken) return code;
    return std::apply([&](auto... order) { return stock(F, A, order..., info); }, orders);
  }
  template <class Stock>
  static PetscErrorCode call(Stock stock, Mat F, Mat A, IS rows, IS columns, const MatFactorInfo* info) {
    return run(stock, F, A, info, rows, columns);
  }
  template <class Stock>
  static PetscErrorCode call(Stock stock, Mat F, Mat A, IS order, const MatFactorInfo* info) {
    return run(stock, F, A, info, order);
  }
};

// PETSc orders on one core before its own symbolic factorisation, which may take longer than all that graftlu does. So
// that waits until it is needed, unless the preconditioner might go on to move small diagonal entries away.
struct Ordering {
  using Function = PetscErrorCode (*)(Mat, MatOrderingType, IS*, IS*);

  static bool may_wait(Mat A) {
    const Frame* frame = Frame::innermost();
    if (frame == nullptr || frame->solver()->classid != PC_CLASSID || GettingPackage::is_under_way()) return false;
    auto* pc = reinterpret_cast<PC>(frame->solver());
    Mat F = pc->pmat == A ? complete_factor_of(pc) : nullptr;
    if (F == nullptr || DirectRequest::of(F) == nullptr || !is_among(F->solvertype, {MATSOLVERPETSC}) ||
        !is_among(F->preferredordering[F->factortype], {MATORDERINGND}))
      return false;
    const OwnedVec diagonal = vector_over(A->rmap, VECSEQ);
    PetscReal smallest = 0;
    check(MatGetDiagonal(A, diagonal));
    check(VecAbs(diagonal));
    check(VecMin(diagonal, nullptr, &smallest));
    return smallest > PETSC_SQRT_MACHINE_EPSILON;
  }

  static PetscErrorCode call(Function stock, Mat A, MatOrderingType type, IS* rows, IS* columns) {
    return guarded([&] {
      if (!may_wait(A)) return check(stock(A, type, rows, columns));
      for (IS* order : {rows, columns}) check(ISCreateStride(PETSC_COMM_SELF, A->rmap->n, 0, 1, order));
      attached<bool>(header(*rows), kDeferredOrder) = true;
    });
  }
};

// The factor's whole use then depends on the package.
struct SettingSchur {
  static PetscErrorCode call(PetscErrorCode (*stock)(Mat, IS), Mat F, IS rows) {
    const PetscErrorCode code = guarded([&] {
      if (DirectRequest* request = DirectRequest::of(F))
        request->decline(F, {Reason::package_needed, "a Schur complement"});
    });
    return code != PETSC_SUCCESS ? code : stock(F, rows);
  }
};

struct GettingPivots {
  static constexpr const char* kName = "MatSuperluDistGetDiagU_C";
  using Function = PetscErrorCode (*)(Mat, PetscScalar*);

  static PetscErrorCode call(Function stock, Mat F, PetscScalar* pivots) {
    return guarded([&] {
      DirectRequest* request = DirectRequest::of(F);
      check(stock(request == nullptr ? F : request->package(F, {Reason::package_needed, "the factor's diagonal"}),
                  pivots));
    });
  }
};

template <std::size_t Row>
struct GettingFactor {
  static constexpr std::size_t kMostFunctions = 8;

  static PetscErrorCode call(PetscErrorCode (*stock)(Mat, MatFactorType, Mat*), Mat A, MatFactorType type, Mat* F) {
    const PetscErrorCode code = stock(A, type, F);
    return code != PETSC_SUCCESS || *F == nullptr ? code : guarded([&] {
      if (!DirectRequest::may_serve(A)) return;
      wrap_any<Analysing, 4 * kMostFunctions>((*F)->ops->lufactorsymbolic);
      wrap_any<Analysing, 4 * kMostFunctions>((*F)->ops->choleskyfactorsymbolic);
      wrap_composed<SettingSchur, 2, PetscErrorCode (*)(Mat, IS)>(header(*F), "MatFactorSetSchurIS_C");
      wrap_composed<GettingPivots, 1, GettingPivots::Function>(header(*F), GettingPivots::kName);
      attach<DirectFactor>(header(*F), DirectFactor::kName, std::make_unique<DirectRequest>(*F, kPackages[Row]));
    });
  }

  static void hook() {
    for (const char* matrix : {MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, MATNEST}) {
      for (const MatFactorType type : {MAT_FACTOR_LU, MAT_FACTOR_CHOLESKY}) {
        PetscErrorCode (*get)(Mat, MatFactorType, Mat*) = nullptr;
        check(MatSolverTypeGet(kPackages[Row].name, matrix, type, nullptr, nullptr, &get));
        wrap_any<GettingFactor, kMostFunctions>(get);
        if (get != nullptr) check(MatSolverTypeRegister(kPackages[Row].name, matrix, type, get));
      }
    }
    if constexpr (Row + 1 < kPackages.size()) GettingFactor<Row + 1>::hook();
  }
};

}  // namespace

std::unique_ptr<PackageSettings> Package::new_settings() const {
  return std::string_view(name) == MATSOLVERMUMPS ? new_mumps_settings() : std::make_unique<PackageSettings>();
}

Blocker Package::read_options(Mat F, PackageSettings& settings) const {
  const std::string word = option_word();
  for (const auto& [option, value] : options_for(header(F))) {
    if (option.rfind(word, 0) != 0) continue;
    const std::string own = option.substr(word.size());
    if (refused_options.find(" " + own + " ") != std::string_view::npos) return {Reason::package_needed, "-" + option};
    settings.take_option(own, value);
  }
  // PETSc's own Cholesky, and those that stand on SuiteSparse, differ in whether they conjugate.
  if (GRAFT_COMPLEX != 0 && F->factortype == MAT_FACTOR_CHOLESKY && !settings.reads_upper_triangle())
    return {Reason::package_needed, "a complex Cholesky factor"};
  const std::string more = settings.excess(nullptr);
  return more.empty() ? Blocker() : Blocker{Reason::package_needed, more};
}

const Package* package_of(Mat F) {
  for (const Package& package : kPackages) {
    if (is_among(F->solvertype, {package.name})) return &package;
  }
  return nullptr;
}

void hook_direct_packages() {
  GettingFactor<0>::hook();
  Ordering::Function order = nullptr;
  check(PetscFunctionListFind(MatOrderingList, MATORDERINGND, &order));
  wrap_any<Ordering, 1>(order);
  check(MatOrderingRegister(MATORDERINGND, order));
}

}  // namespace graft
