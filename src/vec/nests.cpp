#include "vec/nests.hpp"

#include <map>
#include <set>

#include "petsc/attachment.hpp"
#include "petsc/hooks.hpp"
#include "petsc/wrappers.hpp"
#include "vec/scopes.hpp"

namespace graft {
namespace {

std::set<Vec>& all_nests() { return lasting<std::set<Vec>>(); }

struct NestState : Immovable {
  static constexpr const char* kName = "GraftNest";

  NestState() = default;
  ~NestState() { all_nests().erase(vector); }

  Vec vector = nullptr;
  // By the index set that picks it. Duplicates share this.
  std::shared_ptr<std::map<PetscObjectId, std::size_t>> part_of =
      std::make_shared<std::map<PetscObjectId, std::size_t>>();
};

NestState& nest_state(Vec v) { return attached<NestState>(header(v), NestState::kName); }

struct Duplicating {
  static PetscErrorCode call(PetscErrorCode (*stock)(Vec, Vec*), Vec v, Vec* duplicate) {
    return guarded([&] {
      check(stock(v, duplicate));
      make_nest_adoptable(*duplicate);
      nest_state(*duplicate).part_of = nest_state(v).part_of;
    });
  }
};

// PETSc may sort and compare all the indices at each call.
struct FindingPart {
  static PetscErrorCode call(PetscErrorCode (*stock)(Vec, IS, Vec*), Vec v, IS is, Vec* part) {
    if (!in_scope(comm_of(v))) return stock(v, is, part);
    return guarded([&] {
      const std::vector<Vec> parts = parts_of(v);
      auto& part_of = *nest_state(v).part_of;
      if (const auto known = part_of.find(header(is)->id); known != part_of.end()) {
        return check(PetscObjectReference(header(*part = parts[known->second])));
      }
      check(stock(v, is, part));
      const auto place = std::find(parts.begin(), parts.end(), *part);
      if (std::count(parts.begin(), parts.end(), *part) == 1) part_of[header(is)->id] = place - parts.begin();
    });
  }
};

// For each part of v, those of the others; none unless v is in a scope, and all are nests like it.
std::vector<std::vector<Vec>> by_parts(Vec v, PetscInt count, const Vec* others) {
  if (!in_scope(comm_of(v))) return {};
  std::vector<std::vector<Vec>> lists(parts_of(v).size());
  for (PetscInt k = 0; k < count; ++k) {
    const std::vector<Vec> parts = parts_of(others[k]);
    if (parts.size() != lists.size()) return {};
    for (std::size_t p = 0; p < parts.size(); ++p) lists[p].push_back(parts[p]);
  }
  return lists;
}

// PETSc takes one vector at a time in these two, with a wait for each dot product.
struct ManyDots {
  template <class Function>
  static PetscErrorCode call(Function stock, Vec x, PetscInt count, const Vec* y, PetscScalar* results) {
    return guarded([&] {
      const auto lists = by_parts(x, count, y);
      if (lists.empty()) return check(stock(x, count, y, results));
      const std::vector<Vec> parts = parts_of(x);
      std::vector<PetscScalar> own(static_cast<std::size_t>(count));
      std::fill_n(results, count, PetscScalar(0));
      for (std::size_t p = 0; p < parts.size(); ++p) {
        check(VecMDot(parts[p], count, lists[p].data(), own.data()));
        std::transform(own.begin(), own.end(), results, results, std::plus<>());
      }
    });
  }
};

struct ManySums {
  template <class Function>
  static PetscErrorCode call(Function stock, Vec y, PetscInt count, const PetscScalar* alpha, Vec* x) {
    return guarded([&] {
      auto lists = by_parts(y, count, x);
      if (lists.empty()) return check(stock(y, count, alpha, x));
      const std::vector<Vec> parts = parts_of(y);
      for (std::size_t p = 0; p < parts.size(); ++p) check(VecMAXPY(parts[p], count, alpha, lists[p].data()));
    });
  }
};

}  // namespace

std::vector<Vec> parts_of(Vec v) {
  PetscInt count = 0;
  Vec* parts = nullptr;
  if (!is_nest(v)) return {};
  // PETSc takes this for a change, and ranks that differed in that would differ in their cached norms.
  const PetscObjectState state = header(v)->state;
  check(VecNestGetSubVecs(v, &count, &parts));
  header(v)->state = state;
  return {parts, parts + count};
}

std::vector<Vec> leaves_of(Vec v) {
  if (v == nullptr) return {};
  if (!is_nest(v)) return {v};
  std::vector<Vec> leaves;
  for (Vec part : parts_of(v)) {
    const std::vector<Vec> own = leaves_of(part);
    leaves.insert(leaves.end(), own.begin(), own.end());
  }
  return leaves;
}

void make_nest_adoptable(Vec v) {
  if (v == nullptr || !is_nest(v) || !all_nests().insert(v).second) return;
  nest_state(v).vector = v;
  wrap_stock<Duplicating, 1>(v->ops->duplicate);
  wrap_stock<FindingPart, 1>(v->ops->getsubvector);
  wrap_stock<ManyDots, 1>(v->ops->mdot);
  wrap_stock<ManySums, 1>(v->ops->maxpy);
  for (Vec part : parts_of(v)) make_nest_adoptable(part);
}

void touch_nests(MPI_Comm comm) {
  for (Vec v : all_nests()) {
    if (have_same_ranks(comm_of(v), comm)) (void)PetscObjectStateIncrease(header(v));
  }
}

}  // namespace graft
