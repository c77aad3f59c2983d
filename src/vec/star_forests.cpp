#include "vec/star_forests.hpp"

#include <petsc/private/sfimpl.h>

#include <unordered_map>

#include "petsc/hooks.hpp"
#include "vec/scatters.hpp"

namespace graft {
namespace {

// Every PetscSF that has Graft's operations, with its type's own.
using Forests = std::unordered_map<const void*, _PetscSFOps>;

Forests& forests() { return lasting<Forests>(); }

SfOperation operation_of(PetscSF sf, Flow flow, MPI_Datatype unit, const void* from, void* to, MPI_Op op) {
  const _PetscSFOps& stock = forests().at(sf);
  const bool broadcasts = flow == Flow::roots_to_leaves;
  return {sf,
          flow,
          unit,
          from,
          to,
          op,
          broadcasts ? stock.BcastBegin : stock.ReduceBegin,
          broadcasts ? stock.BcastEnd : stock.ReduceEnd};
}

Memory memory_of(PetscMemType type) { return PetscMemTypeHost(type) ? Memory::host : Memory::device; }

template <Flow Way>
PetscErrorCode PetscSFBegin_Graft(PetscSF sf, MPI_Datatype unit, PetscMemType from_type, const void* from,
                                  PetscMemType to_type, void* to, MPI_Op op) {
  return guarded([&] {
    const SfOperation operation = operation_of(sf, Way, unit, from, to, op);
    if (begin_with_vectors(operation)) return;
    if (PetscMemTypeHost(from_type) && PetscMemTypeHost(to_type)) return operation.begin_on_host(from, to);
    begin_with_arrays(operation, memory_of(from_type), memory_of(to_type));
  });
}

template <Flow Way>
PetscErrorCode PetscSFEnd_Graft(PetscSF sf, MPI_Datatype unit, const void* from, void* to, MPI_Op op) {
  return guarded([&] {
    const SfOperation operation = operation_of(sf, Way, unit, from, to, op);
    if (!end_with_vectors(operation) && !end_with_arrays(operation)) operation.end_on_host(from, to);
  });
}

PetscErrorCode PetscSFDestroy_Graft(PetscSF sf) {
  const auto destroy = forests().extract(sf).mapped().Destroy;
  return destroy != nullptr ? destroy(sf) : PETSC_SUCCESS;
}

void take_over_sf(PetscSF sf) {
  _PetscSFOps& ops = *sf->ops;
  forests()[sf] = ops;
  ops.BcastBegin = PetscSFBegin_Graft<Flow::roots_to_leaves>;
  ops.BcastEnd = PetscSFEnd_Graft<Flow::roots_to_leaves>;
  ops.ReduceBegin = PetscSFBegin_Graft<Flow::leaves_to_roots>;
  ops.ReduceEnd = PetscSFEnd_Graft<Flow::leaves_to_roots>;
  ops.Destroy = PetscSFDestroy_Graft;
}

}  // namespace

std::optional<Combine> SfOperation::on_device() const {
  if (unit != sf->vscat.unit || !has_routes(sf)) return std::nullopt;
  if (op == MPI_REPLACE) return Combine::insert;
  if (op == MPI_SUM || op == MPIU_SUM) return Combine::add;
  if (GRAFT_COMPLEX == 0 && (op == MPI_MAX || op == MPIU_MAX)) return Combine::max;
  if (GRAFT_COMPLEX == 0 && (op == MPI_MIN || op == MPIU_MIN)) return Combine::min;
  return std::nullopt;
}

bool is_array_of_scatter(const void* place) {
  const auto is_field_at = [&](std::size_t offset) {
    return forests().count(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(place) - offset)) > 0;
  };
  return is_field_at(offsetof(_p_PetscSF, vscat.xdata)) || is_field_at(offsetof(_p_PetscSF, vscat.ydata));
}

void hook_star_forests() {
  // A PETSc with a GPU of its own takes device arrays itself.
  if (PetscDefined(HAVE_DEVICE) != 0) return;
  check(PetscSFInitializePackage());
  WrappedConstructors<PetscSF, take_over_sf, 16>::install(PetscSFList);
}

}  // namespace graft
