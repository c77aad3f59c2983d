// The symbolic factorisation.
#include "mat/block_storage.hpp"
#include "mat/factor_mat.hpp"
#include "mat/shared/analysis.hpp"
#include "petsc/arrays.hpp"
#include "sparse/blocks.hpp"

namespace graft {
namespace {

std::vector<Index> order_from(IS is, PetscInt size) {
  const std::vector<PetscInt> list = indices_of(is, size);
  if (list.size() != static_cast<std::size_t>(size)) {
    throw Error(Cause::bad_size,
                "the ordering has " + std::to_string(list.size()) + " indices, for a size of " + std::to_string(size));
  }
  std::vector<bool> taken(list.size());
  for (const PetscInt index : list) {
    if (index < 0 || index >= size || taken[index])
      throw Error(Cause::wrong_state, "the ordering is not a permutation");
    taken[index] = true;
  }
  return {list.begin(), list.end()};
}

FactorPlan plan_from(Mat A, IS rows, IS columns, const MatFactorInfo& info, bool symmetric) {
  const Index size = pivot_block_of(A);
  const auto order = [&](IS is) { return expanded(order_from(is, A->rmap->n / size), size); };
  FactorPlan plan{order(rows), order(columns), static_cast<Index>(least<double>(info.levels, kMaxIndex)), symmetric,
                  size};
  if (plan.rows == plan.columns && std::is_sorted(plan.rows.begin(), plan.rows.end())) {
    plan.rows = std::vector<Index>();
    plan.columns = std::vector<Index>();
  }
  return plan;
}

// PETSc refuses some of these.
const char* against_block_factor(Mat A, MatFactorType type, IS order, const MatFactorInfo& info) {
  if (!is_block_matrix(A)) return "";
  if (type == MAT_FACTOR_ILU) {
    const auto shift = static_cast<MatFactorShiftType>(static_cast<int>(info.shifttype));
    return A->rmap->bs == 1 || shift == MAT_SHIFT_NONE || shift == MAT_SHIFT_INBLOCKS ? ""
                                                                                      : "blocks have no such shift";
  }
  // PETSc's kernels for these have rules of their own for fill, and carry what they drop on into later rows.
  if (info.levels > 0 && (A->rmap->bs > 1 || !stores_upper_triangle(A)))
    return "ICC with fill is PETSc's own for blocks";
  PetscBool natural = PETSC_TRUE;
  if (order != nullptr) check(ISIdentity(order, &natural));
  if (natural == PETSC_FALSE) return "the ICC of a block matrix has an ordering";
  const bool symmetric =
      A->rmap->bs == 1 || (A->symmetric != PETSC_BOOL3_FALSE && stored_blocks(A).has_symmetric_diagonal());
  return symmetric ? "" : "ICC meets a diagonal block that is not symmetric";
}

struct StockPlan {
  static constexpr const char* kName = "GraftStockPlan";

  Handle<IS, ISDestroy> rows, columns;
  MatFactorInfo info{};
  std::optional<std::uint64_t> key{};
};

}  // namespace

Index pivot_block_of(Mat A) { return static_cast<Index>(is_block_matrix(A) ? A->rmap->bs : 1); }

void keep_stock_plan(Mat F, IS rows, IS columns, const MatFactorInfo& info) {
  attached<StockPlan>(header(F), StockPlan::kName) = {referenced<ISDestroy>(rows), referenced<ISDestroy>(columns),
                                                      info};
}

bool has_stock_plan(Mat F) {
  return device_factor_of(F) == nullptr && attachment<StockPlan>(header(F), StockPlan::kName) != nullptr;
}

FactorPlan plan_of_stock_factor(Mat F, Mat A) {
  const auto& plan = attached<StockPlan>(header(F), StockPlan::kName);
  return plan_from(A, plan.rows, plan.columns, plan.info, F->factortype == MAT_FACTOR_ICC);
}

std::uint64_t key_of_stock_plan(Mat F, Mat A) {
  std::optional<std::uint64_t>& key = attached<StockPlan>(header(F), StockPlan::kName).key;
  if (key) return *key;
  const FactorPlan plan = plan_of_stock_factor(F, A);
  std::uint64_t hash = mix_hash(mix_hash(0, plan.fill_levels), plan.pivot_block);
  for (const auto* order : {&plan.rows, &plan.columns})
    hash = std::accumulate(order->begin(), order->end(), hash, mix_hash);
  return key.emplace(hash);
}

void repeat_symbolic_icc(Mat F, Mat A) {
  StockPlan plan = std::move(attached<StockPlan>(header(F), StockPlan::kName));
  check(F->ops->iccfactorsymbolic(F, A, plan.rows, &plan.info));
}

std::string against_stock_factor(Mat F, Mat A) {
  const auto& plan = attached<StockPlan>(header(F), StockPlan::kName);
  return against_block_factor(A, F->factortype, plan.rows, plan.info);
}

DeviceFactor* analyse_factor(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo& info) {
  const bool symmetric = F->factortype == MAT_FACTOR_ICC;
  check(PetscObjectCompose(header(F), DeviceFactor::kName, nullptr));
  F->assembled = PETSC_FALSE;
  const ProfilerRange range(device(), "GraftAnalyseFactor");
  if (A->rmap->n != A->cmap->n || *against_block_factor(A, F->factortype, rows, info) != 0) return nullptr;
  const FactorPlan plan = plan_from(A, rows, columns, info, symmetric);
  const HostCsr matrix = host_csr(A);
  auto data = std::make_unique<DeviceFactor>();
  const auto analyse = [&](Group& alone) {
    data->factor = analyse_factors(alone, {matrix}, {plan}, [&] {
      CsrPattern pattern;
      alone.lead([&] { pattern = data->source.pattern(device(), matrix); });
      return pattern;
    });
  };
  if (!can_sweep_alone(analyse)) return nullptr;
  const double diagonal = symmetric ? static_cast<double>(matrix.rows) * plan.pivot_block : 0;
  F->info.fill_ratio_given = info.fill;
  F->info.fill_ratio_needed =
      matrix.rows == 0 ? 1 : (data->factor->nonzeros() + diagonal) / (matrix.nonzeros() + diagonal);
  if (const DeviceScope* scope = DeviceScope::around(comm_of(F))) {
    data->store = scope->store();
    ++data->store->device_factors;
  }
  return &attach(header(F), DeviceFactor::kName, std::move(data));
}

void install_numeric(Mat F) {
  (F->factortype == MAT_FACTOR_ICC ? F->ops->choleskyfactornumeric : F->ops->lufactornumeric) = MatFactorNumeric_Graft;
}

}  // namespace graft
