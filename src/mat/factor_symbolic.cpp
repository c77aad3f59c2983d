// The symbolic factorisation.
#include "mat/factor_mat.hpp"
#include "mat/state.hpp"

namespace graft {
namespace {

std::vector<Index> order_from(IS is, PetscInt size) {
  PetscInt count = size;
  const PetscInt* list = nullptr;
  if (is != nullptr) check(ISGetLocalSize(is, &count));
  if (count != size) {
    throw Error(Cause::bad_size,
                "the ordering has " + std::to_string(count) + " indices, for a size of " + std::to_string(size));
  }
  std::vector<Index> order(static_cast<std::size_t>(size));
  std::vector<bool> taken(order.size());
  bool permutes = true;
  if (is != nullptr) check(ISGetIndices(is, &list));
  for (PetscInt i = 0; i < size && permutes; ++i) {
    const PetscInt index = list != nullptr ? list[i] : i;
    permutes = index >= 0 && index < size && !taken[index];
    if (permutes) taken[index] = true;
    order[i] = static_cast<Index>(index);
  }
  if (is != nullptr) check(ISRestoreIndices(is, &list));
  if (!permutes) throw Error(Cause::wrong_state, "the ordering is not a permutation");
  return order;
}

FactorPlan plan_from(Mat A, IS rows, IS columns, const MatFactorInfo& info, bool symmetric) {
  FactorPlan plan{order_from(rows, A->rmap->n), order_from(columns, A->rmap->n),
                  static_cast<Index>(least<double>(info.levels, kMaxIndex)), symmetric};
  if (plan.rows == plan.columns && std::is_sorted(plan.rows.begin(), plan.rows.end())) {
    plan.rows = std::vector<Index>();
    plan.columns = std::vector<Index>();
  }
  return plan;
}

struct StockPlan {
  static constexpr const char* kName = "GraftStockPlan";

  Handle<IS, ISDestroy> rows, columns;
  MatFactorInfo info{};
};

}  // namespace

void keep_stock_plan(Mat F, IS rows, IS columns, const MatFactorInfo& info) {
  StockPlan& plan = attach(header(F), StockPlan::kName, std::make_unique<StockPlan>());
  for (IS order : {rows, columns}) check(PetscObjectReference(header(order)));
  *plan.rows.out() = rows;
  *plan.columns.out() = columns;
  plan.info = info;
}

bool has_stock_plan(Mat F) {
  return device_factor_of(F) == nullptr && attachment<StockPlan>(header(F), StockPlan::kName) != nullptr;
}

FactorPlan plan_of_stock_factor(Mat F, Mat A) {
  const auto& plan = attached<StockPlan>(header(F), StockPlan::kName);
  return plan_from(A, plan.rows, plan.columns, plan.info, F->factortype == MAT_FACTOR_ICC);
}

DeviceFactor* analyse_factor(Mat F, Mat A, IS rows, IS columns, const MatFactorInfo& info) {
  const bool symmetric = F->factortype == MAT_FACTOR_ICC;
  check(PetscObjectCompose(header(F), DeviceFactor::kName, nullptr));
  F->assembled = PETSC_FALSE;
  const ProfilerRange range(device(), "GraftAnalyseFactor");
  const HostCsr matrix = host_csr(A);
  if (matrix.rows != matrix.columns) return nullptr;
  auto data = std::make_unique<DeviceFactor>();
  data->factor =
      IncompleteFactor::analyse(device(), data->source, matrix, plan_from(A, rows, columns, info, symmetric));
  if (!data->factor) return nullptr;
  const double diagonal = symmetric ? matrix.rows : 0;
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
