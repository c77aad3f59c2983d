// A vector's assembly from coordinates. The result is left on the device.
#include <algorithm>

#include "comm/coo_plan.hpp"
#include "petsc/attachment.hpp"
#include "petsc/hooks.hpp"
#include "vec/call.hpp"

namespace graft {
namespace {

constexpr const char* kPlanName = "Graft_coo";

struct VecCoo {
  CooRoutes routes;
  CooSums sums;
};

PetscErrorCode VecSetPreallocationCOO_Graft(Vec v, PetscCount count, const PetscInt* given) {
  return guarded([&] {
    const PetscLayout layout = v->map;
    // As with PETSc's own, only a parallel vector has to be told to ignore negative indices.
    const bool negatives_allowed = size_of(comm_of(v)) == 1 || v->stash.ignorenegidx == PETSC_TRUE;
    std::vector<PetscInt> places = fetch_indices(comm_of(v), given, count, layout->N, negatives_allowed, "index");
    const auto owned = [&](PetscInt i) { return layout->rstart <= i && i < layout->rend; };
    if (v->stash.donotstash == PETSC_TRUE) std::replace_if(places.begin(), places.end(), std::not_fn(owned), -1);

    CooRoutes routes(layout, places);
    routes.append_received(places);
    CooSums sums(static_cast<Index>(layout->n), routes.own_count(), places.size(),
                 [&](std::size_t k) { return owned(places[k]) ? static_cast<Index>(places[k] - layout->rstart) : -1; });
    attach(header(v), kPlanName, std::make_unique<VecCoo>(VecCoo{std::move(routes), std::move(sums)}));
  });
}

void upload_sums(Scalar* to, const CooSums& sums, const Contributions& values) {
  const SumContributions sum = sums.body(values, nullptr, nullptr);
  device().upload(to, static_cast<std::size_t>(sums.entries()) * sizeof(Scalar),
                  [&](void* room, std::size_t offset, std::size_t bytes) {
                    auto next = static_cast<Index>(offset / sizeof(Scalar));
                    std::generate_n(static_cast<Scalar*>(room), bytes / sizeof(Scalar),
                                    [&] { return sum.total(next++); });
                  });
}

PetscErrorCode VecSetValuesCOO_Graft(Vec v, const PetscScalar* given, InsertMode mode) {
  return device_call("VecSetValuesCOO", [&](Call& call) {
    const VecCoo* plan = attachment<VecCoo>(header(v), kPlanName);
    if (plan == nullptr) throw Error(Cause::wrong_state, "VecSetValuesCOO() needs VecSetPreallocationCOO() first");
    const Contributions values = plan->routes.gather(given);
    const Index size = plan->sums.entries();
    const bool adds = mode != INSERT_VALUES;
    if (values.on_device) {
      SumContributions sum = plan->sums.body(values, nullptr, nullptr);
      sum.after = call.direct(v, size, adds ? Intent::update : Intent::write);
      sum.before = adds ? sum.after : nullptr;
      device().for_each(size, sum);
      // The caller may reuse the array at once, on any stream.
      device().wait(device().record());
    } else if (adds) {
      const Buffer<Scalar> sums(device(), static_cast<std::size_t>(size), Reuse::likely);
      upload_sums(sums.data(), plan->sums, values);
      Scalar* entries = call.direct(v, size, Intent::update);
      device().for_each(size, MoveEntries{sums.data(), {}, entries, {}, Combine::add});
    } else {
      upload_sums(call.direct(v, size, Intent::write), plan->sums, values);
    }
  });
}

// A standard vector takes arrays that are on the device too.
struct WithHostArrays {
  static PetscErrorCode call(decltype(_VecOps::setpreallocationcoo) stock, Vec v, PetscCount count,
                             const PetscInt* given) {
    return guarded([&] {
      check(stock(v, count, OnHost(given, count).data()));
      CooCount::of(header(v)) = count;
    });
  }
  static PetscErrorCode call(decltype(_VecOps::setvaluescoo) stock, Vec v, const PetscScalar* given, InsertMode mode) {
    return guarded([&] { check(stock(v, OnHost(given, CooCount::of(header(v))).data(), mode)); });
  }
};

}  // namespace

void accept_device_coo(_VecOps& ops) {
  wrap_stock<WithHostArrays, 2>(ops.setpreallocationcoo);
  wrap_stock<WithHostArrays, 2>(ops.setvaluescoo);
}

void install_coo(_VecOps& ops) {
  ops.setpreallocationcoo = VecSetPreallocationCOO_Graft;
  ops.setvaluescoo = VecSetValuesCOO_Graft;
}

}  // namespace graft
