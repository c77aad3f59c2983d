// The kernels as loops on a CPU, for the host and checked back ends.
#pragma once

#include "backend/backend.hpp"

namespace graft::loops {

void for_each(const Launch& launch, int threads);
void exclusive_scan(Index* data, Index count);
void reduce(const Launch& launch, void* result);
void sort(const Pairs& pairs);
void sort(const Segments& segments);
void run(const Program& program, Scalar* results, int threads);
void run(const SlicedView& matrix, const Product& product, const Program& program, Scalar* results, int threads);
void run(const TiledView& matrix, const Product& product, const Program& program, Scalar* results, int threads);

}  // namespace graft::loops
