#include "mat/host_products.hpp"

#include <map>

#include "mat/operators.hpp"
#include "petsc/attachment.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "petsc/type_name.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

struct HostSide {
  static constexpr const char* kName = "GraftHostSide";
  static HostSide& of(Mat A) { return attached<HostSide>(header(A), kName); }

  _MatOps own{};
  bool covered = false;
  std::map<std::pair<int, bool>, OwnedVec> copies;  // by the argument's place, and whether the product is transposed
};

void cover_matrix(Mat A, bool covers);

// A duplicate has the original's DM.
Vec copy_for(Vec original, OwnedVec& copy) {
  if (copy == nullptr || !has_type(static_cast<Vec>(copy), type_name(original))) {
    const OutsideScopes on_host;
    copy = {};
    check(VecDuplicate(original, copy.out()));
  }
  return copy;
}

// The last vector is the result. The product is not guarded, so that an exception of the application's passes as it
// would without Graft.
template <auto Operation, bool Transposed, class... Vectors>
PetscErrorCode MatProduct_OnHost(Mat A, Vectors... vectors) {
  const std::array<Vec, sizeof...(Vectors)> given{vectors...};
  std::array<Vec, sizeof...(Vectors)> shown = given;
  const bool leaves = in_scope(comm_of(A));
  PetscErrorCode code = guarded([&] {
    for (std::size_t v = 0; v < given.size() && leaves; ++v) {
      const bool is_result = v + 1 == given.size();
      shown[v] = copy_for(given[v], HostSide::of(A).copies[{is_result ? -1 : static_cast<int>(v), Transposed}]);
      if (is_result) continue;
      for (Vec both : {given[v], shown[v]}) enter_scope(both);
      check(VecCopy(given[v], shown[v]));
      leave_scope(shown[v], Intent::update);
    }
    if (DeviceScope* scope = DeviceScope::around(comm_of(A))) scope->observe();
    cover_matrix(A, false);
  });
  if (code != PETSC_SUCCESS) return code;
  // After a leader's failure the copies hold no values.
  const SharedScope* shared = SharedScope::around(comm_of(A));
  if (shared == nullptr || !shared->group().has_failed()) {
    const OutsideScopes on_host;
    code = std::apply([&](auto... all) { return (A->ops[0].*Operation)(A, all...); }, shown);
  }
  return code != PETSC_SUCCESS ? code : guarded([&] {
    cover_matrix(A, true);
    if (!leaves) return;
    note_application_ran(comm_of(A));
    for (Vec both : {given.back(), shown.back()}) enter_scope(both);
    check(VecCopy(shown.back(), given.back()));
    leave_scope(shown.back(), Intent::write);
    count_fallback("MatMult", (A->rmap->n + A->cmap->n) * static_cast<std::int64_t>(sizeof(Scalar)), true);
  });
}

template <bool Transposed, auto... Operations>
void cover_each(_MatOps& ops, _MatOps& own, bool covers) {
  const auto exchange = [&](auto& entry, auto& kept, std::remove_reference_t<decltype(entry)> ours) {
    if (covers) take_over(entry, ours, kept);
    if (!covers && entry == ours) entry = kept;
  };
  (exchange(ops.*Operations, own.*Operations, MatProduct_OnHost<Operations, Transposed>), ...);
}

void cover_matrix(Mat A, bool covers) {
  using Ops = _MatOps;
  HostSide& side = HostSide::of(A);
  side.covered = covers;
  cover_each<false, &Ops::mult, &Ops::multadd>(*A->ops, side.own, covers);
  cover_each<true, &Ops::multtranspose, &Ops::multtransposeadd, &Ops::multhermitiantranspose,
             &Ops::multhermitiantransposeadd>(*A->ops, side.own, covers);
}

}  // namespace

HostProducts::HostProducts(const std::vector<Mat>& operators) {
  std::for_each(operators.begin(), operators.end(), make_operator_adoptable);
  std::vector<Mat> waiting = operators;
  while (!waiting.empty()) {
    Mat A = waiting.back();
    waiting.pop_back();
    if (A == nullptr || std::count(matrices_.begin(), matrices_.end(), A) > 0) continue;
    // A MatIS's part is a rank's own, and so is where that multiplies.
    const bool is_whole = has_type(A, MATIS);
    const std::vector<Mat> parts = is_whole ? all_matrices_in(A) : std::vector{A};
    if (any_rank(comm_of(A), std::any_of(parts.begin(), parts.end(), multiplies_on_host))) {
      matrices_.push_back(referenced<MatDestroy>(A));
    } else if (!is_whole) {
      for (Mat part : parts_of(A)) waiting.push_back(part);
    }
  }
}

HostProducts::~HostProducts() {
  (void)guarded([&] {
    set_covered(false);
    for (Mat A : matrices_) HostSide::of(A).copies.clear();
  });
}

void HostProducts::set_covered(bool covered) {
  for (Mat A : matrices_) cover_matrix(A, covered);
}

bool HostProducts::covers(Mat A) {
  const HostSide* side = attachment<HostSide>(header(A), HostSide::kName);
  return side != nullptr && side->covered;
}

}  // namespace graft
