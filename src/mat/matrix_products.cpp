// AB, AtB and PtAP of sequential matrices, as PETSc's MatProduct sees them. The device computes the pattern and the
// values, and the host gets both at once. Whatever the device does not take is left to AIJ.
#include "graft.h"
#include "mat/product_plan.hpp"
#include "mat/types.hpp"
#include "petsc/fallbacks.hpp"

namespace graft {
namespace {

struct ProductData {
  // PETSc hands the destructor either this object or the address of its own pointer to it, depending on its version.
  // With this first, both point to a pointer to the object.
  ProductData* self = this;
  std::optional<ProductPlan> plan;
};

constexpr decltype(Mat_Product::destroy) kDestroyData = [](auto held) -> PetscErrorCode {
  if (held != nullptr) delete *reinterpret_cast<ProductData**>(held);
  return PETSC_SUCCESS;
};

Factors factors_of(Mat C) { return {C->product->type, C->product->A, C->product->B}; }

template <class T>
void download_indices(T* target, const DeviceArray<Index>& from) {
  if constexpr (sizeof(T) == sizeof(Index)) return device().download(target, from.data(), from.bytes());
  std::vector<Index> narrow(from.bytes() / sizeof(Index));
  device().download(narrow.data(), from.data(), from.bytes());
  std::copy(narrow.begin(), narrow.end(), target);
}

// The values' pages are not touched: multigrid asks for large patterns that never get values.
void install_pattern(Mat C, const DevicePattern& pattern) {
  check(MatSetSizes(C, pattern.rows, pattern.columns, pattern.rows, pattern.columns));
  check(MatSetType(C, MATSEQAIJGRAFT));
  std::vector<PetscInt> starts(static_cast<std::size_t>(pattern.rows) + 1);
  download_indices(starts.data(), *pattern.row_start);
  fill_in_place(C, std::move(starts),
                [&](HostIndex* column, Scalar* /*value*/) { download_indices(column, *pattern.column); });
  check(C->ops->assemblyend(C, MAT_FINAL_ASSEMBLY));
}

void compute_values(const Factors& factors, Mat C) {
  // The product's data is gone if it was cleared, and yet some of PETSc's parallel products reuse the result.
  ProductData fresh;
  const bool kept = C->product != nullptr && C->product->destroy == kDestroyData;
  std::optional<ProductPlan>& plan = (kept ? *static_cast<ProductData*>(C->product->data) : fresh).plan;
  const HostCsr result = host_pattern(C);
  if (!plan || !plan->serves(factors) || plan->pattern().nonzeros != result.nonzeros()) {
    plan.reset();
    ProductPlan renewed(factors);
    renewed.widen_to(result);
    plan = std::move(renewed);
  }
  const Buffer<Scalar> values = plan->values(factors);
  PetscScalar* array = nullptr;
  check(MatSeqAIJGetArrayWrite(C, &array));
  device().download(array, values.data(), values.bytes());
  check(MatSeqAIJRestoreArrayWrite(C, &array));
  check(MatAssemblyBegin(C, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(C, MAT_FINAL_ASSEMBLY));
}

PetscErrorCode MatProductNumeric_SeqAIJGraft(Mat C) {
  return guarded([&] { compute_values(factors_of(C), C); });
}

PetscErrorCode MatMatMultNumeric_SeqAIJGraft(Mat A, Mat B, Mat C) {
  return guarded([&] { compute_values({MATPRODUCT_AB, A, B}, C); });
}

// The result of a symbolic product is not assembled, but has its pattern.
bool has_pattern(Mat A) {
  return A->assembled == PETSC_TRUE || (A->product != nullptr && A->preallocated == PETSC_TRUE);
}

// Null if the host is to do it.
std::unique_ptr<ProductData> plan_on_device(Mat C) {
  const Factors factors = factors_of(C);
  if (C->force_diagonals == PETSC_TRUE || !has_pattern(factors.A) || !has_pattern(factors.B)) return nullptr;
  try {
    if (!factors.suit_device()) return nullptr;
    auto data = std::make_unique<ProductData>();
    data->plan.emplace(factors);
    return data;
  } catch (const Error& error) {
    if (error.cause() != Cause::out_of_memory && error.cause() != Cause::unsupported) throw;
    note_fallback("MatProduct (too large for the device)", 0);
    return nullptr;
  }
}

void choose_as_aij(Mat C) { check(parent_ops(C->product->A).productsetfromoptions(C)); }

PetscErrorCode MatProductSymbolic_SeqAIJGraft(Mat C) {
  return guarded([&] {
    std::unique_ptr<ProductData> data = plan_on_device(C);
    if (!data) {
      choose_as_aij(C);
      return check(C->ops->productsymbolic(C));
    }
    const Factors factors = factors_of(C);
    install_pattern(C, data->plan->pattern());
    const PetscLayout rows = factors.type == MATPRODUCT_AB    ? factors.A->rmap
                             : factors.type == MATPRODUCT_AtB ? factors.A->cmap
                                                              : factors.B->cmap;
    const auto block_size = [](PetscLayout layout) { return greatest<PetscInt>(PetscAbs(layout->bs), 1); };
    if (block_size(rows) > 1 || block_size(factors.B->cmap) > 1) {
      check(MatSetBlockSizes(C, block_size(rows), block_size(factors.B->cmap)));
    }
    C->product->data = data.release();
    C->product->destroy = kDestroyData;
    C->ops->productnumeric = MatProductNumeric_SeqAIJGraft;
    if (factors.type == MATPRODUCT_AB) C->ops->matmultnumeric = MatMatMultNumeric_SeqAIJGraft;
  });
}

// One that asks for any algorithm but AIJ's default gets it.
bool is_default(const Mat_Product& product) {
  const std::string algorithm = product.alg;
  return (product.type == MATPRODUCT_AB && algorithm == "sorted") ||
         (product.type == MATPRODUCT_AtB && algorithm == "default") ||
         (product.type == MATPRODUCT_PtAP && algorithm == "scalable");
}

PetscErrorCode MatProductSetFromOptions_SeqAIJGraft(Mat C) {
  return guarded([&] {
    choose_as_aij(C);
    if (is_default(*C->product)) C->ops->productsymbolic = MatProductSymbolic_SeqAIJGraft;
  });
}

}  // namespace

void install_matrix_products(_MatOps& ops, std::vector<NamedFunction>& functions) {
  ops.productsetfromoptions = MatProductSetFromOptions_SeqAIJGraft;
  functions.push_back(named("MatProductSetFromOptions_" MATSEQAIJGRAFT "_" MATSEQAIJ "_C", ops.productsetfromoptions));
}

}  // namespace graft
