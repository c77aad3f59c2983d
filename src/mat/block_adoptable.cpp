// The operations of a stock BAIJ or SBAIJ matrix, which are PETSc's own outside a DeviceScope. PETSc has kernels for
// each block size, and picks among them at several times.
#include "mat/assembly/hooks.hpp"
#include "mat/block_storage.hpp"
#include "mat/shared/operations.hpp"
#include "mat/types.hpp"
#include "petsc/hooks.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

// One that the program has put there stays, also if it is a public one of PETSc's.
bool is_stock(const void* function) {
  const char* name = petsc_function_at(function);
  return is_in_petsc(function) && (name == nullptr || std::strstr(name, "BAIJ") != nullptr);
}

// For a symmetric matrix PETSc's transposed product is the plain one, even if the diagonal blocks are not symmetric.
template <auto Operation, auto IfSymmetric = Operation>
struct OnDevice {
  template <class Function, class... Arguments>
  static PetscErrorCode call(Function stock, Mat A, Arguments... arguments) {
    Function chosen = stock;
    const PetscErrorCode code = guarded([&] {
      const bool parallel = is_parallel(A);
      const bool is_shared = parallel && SharedScope::around(comm_of(A)) != nullptr;
      if (!is_block_matrix(A) || A->factortype != MAT_FACTOR_NONE || !(is_shared || works_on_device(A)) ||
          multiplies_at_rest(A))
        return;
      auto operation = Operation;
      if (stores_upper_triangle(A)) operation = IfSymmetric;
      const Function ours = (is_shared ? shared_ops() : device_ops(parallel)).*operation;
      if (ours == parent_ops(parallel).*operation) return;
      std::unique_ptr<_MatOps>& table = state_of(A).stock_ops;
      if (!table) table = std::make_unique<_MatOps>();
      table.get()->*operation = std::exchange(chosen, ours);
    });
    return code != PETSC_SUCCESS ? code : chosen(A, arguments...);
  }
};

// For those that change the values and do not raise the state.
struct Touching {
  template <class Function, class... Arguments>
  static PetscErrorCode call(Function stock, Mat A, Arguments... arguments) {
    const PetscErrorCode code = stock(A, arguments...);
    return code != PETSC_SUCCESS ? code : guarded([&] { state_of(A).copies.touch(); });
  }
};

struct Assembling {
  static PetscErrorCode call(PetscErrorCode (*stock)(Mat, MatAssemblyType), Mat A, MatAssemblyType mode) {
    const PetscErrorCode code = stock(A, mode);
    return code != PETSC_SUCCESS ? code : guarded([&] { make_adoptable(A); });
  }
};

constexpr std::size_t kKernels = 40;
constexpr std::size_t kVariants = 8;

void on_creation(Mat A) {
  if (!is_block_matrix(A)) return;
  hook_assembly(A);
  wrap_stock<Assembling, kVariants>(A->ops->assemblyend, is_stock);
  announce_new_matrix(A);
}

}  // namespace

void make_block_matrix_adoptable(Mat A) {
  using Ops = _MatOps;
  Ops& ops = *A->ops;
  // The program may have made one product stand for another.
  const bool is_own_transpose = ops.multtranspose == ops.mult;
  wrap_stock<OnDevice<&Ops::mult>, kKernels>(ops.mult, is_stock);
  wrap_stock<OnDevice<&Ops::multadd>, kKernels>(ops.multadd, is_stock);
  if (is_own_transpose) ops.multtranspose = ops.mult;
  wrap_stock<OnDevice<&Ops::multtranspose, &Ops::mult>, kKernels>(ops.multtranspose, is_stock);
  wrap_stock<OnDevice<&Ops::multtransposeadd, &Ops::multadd>, kKernels>(ops.multtransposeadd, is_stock);
  wrap_stock<OnDevice<&Ops::multhermitiantranspose>, kVariants>(ops.multhermitiantranspose, is_stock);
  wrap_stock<OnDevice<&Ops::multhermitiantransposeadd>, kVariants>(ops.multhermitiantransposeadd, is_stock);
  wrap_stock<OnDevice<&Ops::getdiagonal>, kVariants>(ops.getdiagonal, is_stock);
  wrap_stock<OnDevice<&Ops::sor>, kVariants>(ops.sor, is_stock);
  wrap_stock<Touching, 4 * kVariants>(ops.realpart, is_stock);
  wrap_stock<Touching, 4 * kVariants>(ops.imaginarypart, is_stock);
  wrap_stock<Touching, kVariants>(ops.setvaluesrow, is_stock);

  wrap_composed<Touching, 4 * kVariants, decltype(&MatRetrieveValues)>(header(A), "MatRetrieveValues_C");
}

void register_block_matrices() {
  WrappedConstructors<Mat, on_creation, 4>::install(MatList, {MATSEQBAIJ, MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ});
}

}  // namespace graft
