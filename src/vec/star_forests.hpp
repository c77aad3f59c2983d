// What the operations of every type of PetscSF are given to do besides moving host arrays.
#pragma once

#include <optional>

#include "comm/route.hpp"

namespace graft {

// One broadcast or reduction, and the type's own operations for it.
struct SfOperation {
  PetscSF sf;
  Flow flow;
  MPI_Datatype unit;
  const void* from;
  void* to;
  MPI_Op op;
  PetscErrorCode (*stock_begin)(PetscSF, MPI_Datatype, PetscMemType, const void*, PetscMemType, void*, MPI_Op);
  PetscErrorCode (*stock_end)(PetscSF, MPI_Datatype, const void*, void*, MPI_Op);

  void begin_on_host(const void* source, void* target) const {
    check(stock_begin(sf, unit, PETSC_MEMTYPE_HOST, source, PETSC_MEMTYPE_HOST, target, op));
  }
  void end_on_host(const void* source, void* target) const { check(stock_end(sf, unit, source, target, op)); }

  // None unless Graft's exchanges can do it.
  std::optional<Combine> on_device() const;
};

// With arrays that the caller says are on the device. The second is false if the first was not called.
void begin_with_arrays(const SfOperation& operation, Memory from, Memory to);
bool end_with_arrays(const SfOperation& operation);

// For a VecScatter with a Graft vector, when VecScatterBegin is not redirected. False for any other passage.
bool begin_with_vectors(const SfOperation& operation);
bool end_with_vectors(const SfOperation& operation);

// Whether this is where a VecScatter keeps the array of one of its vectors.
bool is_array_of_scatter(const void* place);

}  // namespace graft
