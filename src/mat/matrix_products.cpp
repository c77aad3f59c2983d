// AB, AtB and PtAP of sequential matrices, as PETSc's MatProduct sees them. The device computes the pattern and the
// values, and the host gets both at once. Whatever the device does not take is left to AIJ: small products,
// very long rows, another algorithm than AIJ's default, and a pattern that there is no room to find. Parallel products
// are PETSc's algorithms over these. With MAT_REUSE_MATRIX only values move, and the patterns stay until
// MatProductClear.
#include "graft.h"
#include "mat/state.hpp"
#include "mat/types.hpp"
#include "petsc/fallbacks.hpp"
#include "sparse/product.hpp"
#include "vec/device_scope.hpp"

namespace graft {
namespace {

// The kernels search within rows, which pays only while the factors' rows are no longer than this.
constexpr Index kLongestFactorRow = 8192;
// With fewer, the work is less than its launches.
constexpr std::int64_t kFewestNonzeros = 4096;

// AB, AtB, or PtAP with B for P. Each factor is seqaij or Graft's subclass of it.
struct Factors {
  MatProductType type;
  Mat A, B;

  SparseProduct::Kind kind() const {
    if (type == MATPRODUCT_PtAP) return SparseProduct::Kind::btab;
    // The square of a symmetric matrix needs no transpose.
    const bool square = A == B && A->symmetric == PETSC_BOOL3_TRUE;
    return type == MATPRODUCT_AB || square ? SparseProduct::Kind::ab : SparseProduct::Kind::atb;
  }

  // Changes with either pattern.
  std::vector<std::int64_t> key() const {
    std::vector<std::int64_t> key{static_cast<std::int64_t>(kind())};
    for (Mat factor : {A, B}) {
      key.insert(key.end(),
                 {header(factor)->id, factor->nonzerostate, factor->cmap->n, host_pattern(factor).nonzeros()});
    }
    return key;
  }
};

// A factor that is only that gets no format and no lasting copy.
CsrPattern pattern_of(Mat A) {
  const DeviceCopies* copies = current_copies(A);
  return copies != nullptr ? copies->pattern() : upload_pattern(device(), host_pattern(A));
}

SharedValues values_of(Mat A) {
  const DeviceCopies* copies = current_copies(A);
  return copies != nullptr ? copies->values() : upload_values(device(), host_csr(A));
}

struct ProductData {
  void make_plan(const Factors& factors, Index longest_row) {
    key.clear();
    plan.reset();
    const CsrPattern b = pattern_of(factors.B);
    plan.emplace(device(), factors.kind(), factors.A == factors.B ? b : pattern_of(factors.A), b, longest_row);
  }

  // PETSc hands the destructor either this object or the address of its own pointer to it, depending on its version.
  // With this first, both point to a pointer to the object.
  ProductData* self = this;
  std::optional<SparseProduct> plan;
  std::vector<std::int64_t> key;  // of the factors that the plan is for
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
void install_pattern(Mat C, MatType type, const CsrPattern& pattern) {
  check(MatSetSizes(C, pattern.rows, pattern.columns, pattern.rows, pattern.columns));
  check(MatSetType(C, type));
  std::vector<PetscInt> starts(static_cast<std::size_t>(pattern.rows) + 1);
  download_indices(starts.data(), *pattern.row_start);
  fill_in_place(C, std::move(starts),
                [&](HostIndex* column, Scalar* /*value*/) { download_indices(column, *pattern.column); });
  check(C->ops->assemblyend(C, MAT_FINAL_ASSEMBLY));
}

void compute_on_device(const Factors& factors, Mat C) {
  // The product's data is gone if it was cleared, and yet some of PETSc's parallel products reuse the result.
  ProductData fresh;
  const bool kept = C->product != nullptr && C->product->destroy == kDestroyData;
  ProductData& data = kept ? *static_cast<ProductData*>(C->product->data) : fresh;
  const HostCsr result = host_pattern(C);
  if (data.key != factors.key() || data.plan->pattern().nonzeros != result.nonzeros()) {
    data.make_plan(factors, kMaxIndex);
    data.plan->widen_to(result);
    data.key = factors.key();
  }
  const SharedValues b = values_of(factors.B);
  const SharedValues values = data.plan->of(factors.A == factors.B ? b : values_of(factors.A), b).values;
  PetscScalar* array = nullptr;
  check(MatSeqAIJGetArrayWrite(C, &array));
  const ScopeExit restore([&] { (void)MatSeqAIJRestoreArrayWrite(C, &array); });
  device().download(array, values->data(), values->bytes());
}

// The result keeps its pattern, which holds that of AIJ's own product.
void compute_on_host(const Factors& factors, Mat C) {
  const DeviceScope::Suspension on_host;
  OwnedMat product;
  check(MatProductCreate(factors.A, factors.B, nullptr, product.out()));
  check(MatProductSetType(product, factors.type));
  for (const auto step : {MatProductSetFromOptions, MatProductSymbolic, MatProductNumeric}) check(step(product));
  check(C->ops->zeroentries(C));
  const HostCsr found = host_csr(product);
  for (PetscInt row = 0; row < found.rows; ++row) {
    const HostIndex first = found.row_start[row];
    check(MatSetValues(C, 1, &row, found.length(row), found.column + first,
                       petsc_scalars(const_cast<Scalar*>(found.value)) + first, INSERT_VALUES));
  }
}

// A product's result may be kept by anyone, so the host makes up for a failure at once.
template <class Work>
bool works_on_device_for(const Factors& factors, Work work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (!host_makes_up_for(error, factors.A)) throw;
    note_fallback("MatProduct (too large for the device)", 0);
    return false;
  }
}

void compute_values(const Factors& factors, Mat C) {
  if (is_named(factors.A)) {
    compute_on_device(factors, C);
  } else if (!works_on_device_for(factors, [&] { compute_on_device(factors, C); })) {
    compute_on_host(factors, C);
  }
  assemble(C);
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

// Gives C its pattern, or returns null if the host is to do that.
std::unique_ptr<ProductData> plan_on_device(Mat C) {
  const Factors factors = factors_of(C);
  if (C->force_diagonals == PETSC_TRUE || !has_pattern(factors.A) || !has_pattern(factors.B)) return nullptr;
  if (std::int64_t{host_pattern(factors.A).nonzeros()} + host_pattern(factors.B).nonzeros() < kFewestNonzeros)
    return nullptr;
  auto data = std::make_unique<ProductData>();
  const bool has_worked = works_on_device_for(factors, [&] {
    data->make_plan(factors, kLongestFactorRow);
    data->key = factors.key();
    install_pattern(C, is_named(factors.A) ? MATSEQAIJGRAFT : MATSEQAIJ, data->plan->pattern());
  });
  return has_worked ? std::move(data) : nullptr;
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
