#include "direct_product.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "contender.hpp"

namespace bench {

std::unique_ptr<DirectProduct> load_direct_product(const std::string& library, const Csr& csr,
                                                   const std::vector<PetscScalar>& x) {
  if (rank_count() > 1) throw Skipped("the library alone knows no MPI");
  const bool of_blocks = library == "cusparsebsr";
  if (of_blocks && csr.block_size == 1) throw Skipped("the matrix has no blocks");
  const auto path = std::filesystem::canonical("/proc/self/exe").parent_path() / "../lib" /
                    (of_blocks ? "libbench_bsr.so" : "libbench_kokkos.so");
  if (!std::filesystem::exists(path))
    throw Skipped(of_blocks ? "this build has no cuSPARSE for its scalars" : "this build has no Kokkos Kernels");
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* make = module != nullptr ? dlsym(module, "make_direct_product") : nullptr;
  if (make == nullptr) throw std::runtime_error(dlerror());

  // As narrow as Graft's own, whatever PETSc's indices are.
  const std::vector<graft::Index> offsets(csr.offsets.get(), csr.offsets.get() + csr.rows + 1);
  const std::vector<graft::Index> columns(csr.columns.get(), csr.columns.get() + csr.nonzeros());
  const auto rows = static_cast<graft::Index>(csr.rows);
  const auto* values = reinterpret_cast<const graft::Scalar*>(csr.values.get());
  const graft::CsrView matrix{rows, rows, offsets.back(), offsets.data(), columns.data(), values};
  return std::unique_ptr<DirectProduct>(reinterpret_cast<MakeDirectProduct>(make)(
      matrix, static_cast<graft::Index>(csr.block_size), reinterpret_cast<const graft::Scalar*>(x.data())));
}

}  // namespace bench
