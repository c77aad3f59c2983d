// Scans, reductions and sorts in Kokkos.
#pragma once

#include "backend/kokkos/space.hpp"

namespace graft::kokkos {

void exclusive_scan(Index* data, Index count);
void reduce(const Launch& work, void* result, const Workspace& workspace);
void sort(const Pairs& pairs, const Workspace& workspace);

}  // namespace graft::kokkos
