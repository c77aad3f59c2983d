// The kernels as loops on a CPU, for the host and checked back ends.
#pragma once

#include "backend/backend.hpp"

namespace graft::loops {

int threads_for(int threads, Index elements);

void for_each(const Launch& launch, int threads);
void for_teams(const TeamLaunch& teams, int threads);
// The same on one thread, later, with a copy of the body.
std::function<void()> deferred(const TeamLaunch& teams);
void exclusive_scan(Index* data, Index count);
void reduce(const Launch& launch, void* result);
void sort(const Pairs& pairs);
template <class T>
void multiply(const DenseProductOf<T>& product, int threads);
void run(const Program& program, Scalar* results, int threads);
void run(const SlicedView& matrix, const Product& product, const Program& program, Scalar* results, int threads);
void run(const JaggedView& matrix, const Product& product, const Program& program, Scalar* results, int threads);
void run(const TiledView& matrix, const Product& product, const Program& program, Scalar* results, int threads);

}  // namespace graft::loops
