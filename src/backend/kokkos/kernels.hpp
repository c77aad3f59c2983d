// The back end's work in Kokkos: the shared bodies, and what Kokkos and Kokkos Kernels have of their own.
#pragma once

#include "backend/kokkos/space.hpp"

namespace graft::kokkos {

void for_each(const Launch& work);
void for_teams(const TeamLaunch& teams, const Workspace& workspace);

// Runs programs, and keeps the memory that their reductions pass through.
class Passes {
 public:
  void run(const Program& program, Scalar* results);
  void run(const SlicedView& matrix, const Product& product, const Program& program, Scalar* results);
  void run(const JaggedView& matrix, const Product& product, const Program& program, Scalar* results);
  void run(const TiledView& matrix, const Product& product, const Program& program, Scalar* results);

 private:
  template <class View>
  void run_lanes(const View& matrix, const Product& product, const Program& program, Scalar* results);
  template <class Item>
  void run_items(const char* name, Index items, const Item& item, const Program& program, Scalar* results);
  Scalar* place_for(Index parts, int reductions, int round);
  void join_parts(const Program& program, Index parts, Scalar* results);

  Array<Scalar> parts_[2];
  Array<Scalar, PinnedMemory> last_parts_;
};

template <class T>
void gemm(const DenseProductOf<T>& product);

// It holds Kokkos's memory, so it must be destroyed before Kokkos ends.
std::unique_ptr<VendorMatrix> make_spmv(const CsrView& csr, Index longest_row);

void exclusive_scan(Index* data, Index count);
void reduce(const Launch& work, void* result, const Workspace& workspace);
void sort(const Pairs& pairs, const Workspace& workspace);

}  // namespace graft::kokkos
