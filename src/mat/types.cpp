#include "mat/types.hpp"

#include "comm/group.hpp"
#include "graft.h"
#include "mat/assembly/hooks.hpp"
#include "mat/block_storage.hpp"
#include "mat/subclass.hpp"
#include "petsc/hooks.hpp"
#include "petsc/type_name.hpp"
#include "vec/device_scope.hpp"

namespace graft {
namespace {

struct Kind : Subclass {
  const char* dense;  // Its composed functions count among the parent's.
  Constructor<Mat> parent_create = nullptr;
};

Kind sequential{{MATSEQAIJGRAFT, MATSEQAIJ, false}, MATSEQDENSE};
Kind parallel{{MATMPIAIJGRAFT, MATMPIAIJ, true}, MATMPIDENSE};

void graft(Mat A, Kind& kind);
void ungraft(Mat A, const Kind& kind);

template <Kind& Of>
PetscErrorCode MatDestroy_AIJGraft(Mat A) {
  return guarded([&] {
    drop_state(A);
    Of.destroy(A);
  });
}

PetscErrorCode MatAssemblyEnd_MPIAIJGraft(Mat A, MatAssemblyType mode) {
  return guarded([&] {
    check(parallel.parent_ops.assemblyend(A, mode));
    MatState& state = state_of(A);
    state.halo.reassembled = true;
    if (A->ops->view != MatView_AIJGraft) state.foreign_view = std::exchange(A->ops->view, MatView_AIJGraft);
    if (mode != MAT_FINAL_ASSEMBLY) return;
    Mat diagonal = nullptr;
    Mat off_diagonal = nullptr;
    check(MatMPIAIJGetSeqAIJ(A, &diagonal, &off_diagonal, nullptr));
    graft_in_place(diagonal);
    graft_in_place(off_diagonal);
  });
}

// PETSc gives a duplicate its original's coordinates, and its viewer, which for a DMDA shows the natural ordering.
PetscErrorCode MatDuplicate_AIJGraft(Mat A, MatDuplicateOption option, Mat* duplicate) {
  return guarded([&] {
    check(parent_ops(A).duplicate(A, option, duplicate));
    if (!is_named(*duplicate)) return;
    state_of(*duplicate).coo = state_of(A).coo;
    state_of(*duplicate).foreign_view = state_of(A).foreign_view;
  });
}

PetscErrorCode MatGetDiagonalBlock_MPIAIJGraft(Mat A, Mat* block) {
  return guarded([&] {
    if (A->assembled == PETSC_TRUE) blocks_of(A);
    check(parallel.parent_ops.getdiagonalblock(A, block));
  });
}

template <Kind& Of, bool ToGraft>
PetscErrorCode MatConvert_AIJGraft(Mat A, MatType /*type*/, MatReuse reuse, Mat* result) {
  return guarded([&] {
    if (reuse == MAT_INITIAL_MATRIX) check(MatDuplicate(A, MAT_COPY_VALUES, result));
    if (reuse == MAT_REUSE_MATRIX) check(MatCopy(A, *result, SAME_NONZERO_PATTERN));
    if (ToGraft && has_type(*result, Of.parent)) graft(*result, Of);
    if (!ToGraft && has_type(*result, Of.name)) ungraft(*result, Of);
  });
}

NamedFunction conversion(const char* from, const char* to, PetscErrorCode (*convert)(Mat, MatType, MatReuse, Mat*)) {
  return named(std::string("MatConvert_") + from + "_" + to + "_C", convert);
}

void learn_parent(Kind& kind) {
  const DeviceScope::Suspension on_host;
  kind.functions.clear();
  for (const Constructor<Mat> create : {constructor_in<Mat>(MatList, kind.dense), kind.parent_create}) {
    OwnedMat stock;
    check(MatCreate(PETSC_COMM_SELF, stock.out()));
    check(create(stock));
    const std::vector<NamedFunction> aliases = aliases_from(stock, kind.parent, kind.name);
    kind.functions.insert(kind.functions.end(), aliases.begin(), aliases.end());
    kind.parent_ops = *static_cast<Mat>(stock)->ops;
    const std::vector<NamedFunction> own = functions_of(stock);
    kind.parent_functions.insert(kind.parent_functions.begin(), own.begin(), own.end());
  }
  // MatConvert asks a new matrix of the target type, which on one rank is sequential even for a parallel source.
  kind.functions.push_back(conversion(MATSEQAIJ, MATSEQAIJGRAFT, MatConvert_AIJGraft<sequential, true>));
  kind.functions.push_back(conversion(MATMPIAIJ, MATMPIAIJGRAFT, MatConvert_AIJGraft<parallel, true>));
  kind.functions.push_back(conversion(MATSEQAIJGRAFT, MATSEQAIJ, MatConvert_AIJGraft<sequential, false>));
  kind.functions.push_back(conversion(MATMPIAIJGRAFT, MATMPIAIJ, MatConvert_AIJGraft<parallel, false>));
}

void learn(Kind& kind) {
  const bool keeps_kernels = keeps_petsc_kernels();
  _MatOps& ops = kind.ops = parent_ops(kind.parallel);
  ops.setfromoptions = MatSetFromOptions_AIJGraft;
  ops.view = MatView_AIJGraft;
  ops.duplicate = MatDuplicate_AIJGraft;
  if (!keeps_kernels) install_sor(ops, kind.parallel);
  if (kind.parallel) {
    ops.destroy = MatDestroy_AIJGraft<parallel>;
    ops.assemblyend = MatAssemblyEnd_MPIAIJGraft;
    ops.getdiagonalblock = MatGetDiagonalBlock_MPIAIJGraft;
    if (!keeps_kernels) install_parallel_products(ops);
  } else {
    ops.destroy = MatDestroy_AIJGraft<sequential>;
    kind.functions.push_back(named("MatRetrieveValues_C", MatRetrieveValues_Watched));
    if (!keeps_kernels) {
      install_sequential_products(ops);
      install_transpose(ops);
    }
  }
  if (!device().info().shares_host_memory) {
    install_coo(kind.functions);
    if (!kind.parallel) {
      install_matrix_products(ops, kind.functions);
      install_products_with_stock_dense(kind.functions);
    }
  }
  kind.learned = true;
}

void graft(Mat A, Kind& kind) {
  start_devices(comm_of(A));
  if (!kind.learned) learn(kind);
  make_unadoptable(A);
  A->spptr = nullptr;
  kind.enter(A);
  hook_assembly(A);
  if (kind.parallel && A->assembled == PETSC_TRUE) blocks_of(A);
}

void ungraft(Mat A, const Kind& kind) {
  if (kind.parallel) {
    const Blocks blocks = blocks_of(A);
    ungraft(blocks.diagonal, sequential);
    ungraft(blocks.off_diagonal, sequential);
  }
  if (state_of(A).foreign_view != nullptr) A->ops->view = state_of(A).foreign_view;
  drop_state(A);
  kind.leave(A);
  make_adoptable(A);
}

template <Kind& Of>
PetscErrorCode MatCreate_AIJGraft(Mat A) {
  return guarded([&] {
    start_devices(comm_of(A));
    check(Of.parent_create(A));
    graft(A, Of);
  });
}

void (*new_matrix_watcher)(Mat) = nullptr;

// Takes the place of PETSc's own in its registry.
template <Kind& Of>
PetscErrorCode MatCreate_StockAIJ(Mat A) {
  return guarded([&] {
    check(Of.parent_create(A));
    make_adoptable(A);
    hook_assembly(A);
    announce_new_matrix(A);
  });
}

bool is_graft(Mat A, const Kind& kind) {
  return has_type(A, kind.name) || (has_type(A, kind.parent) && DeviceScope::around(comm_of(A)) != nullptr);
}

}  // namespace

void watch_new_matrices(void (*watcher)(Mat)) { new_matrix_watcher = watcher; }

void announce_new_matrix(Mat A) {
  if (new_matrix_watcher != nullptr) new_matrix_watcher(A);
}

// PCILU is shown a named matrix under its parent's name.
bool is_named(Mat A) {
  return A->ops->destroy == MatDestroy_AIJGraft<sequential> || has_type(A, MATSEQAIJGRAFT) ||
         has_type(A, MATMPIAIJGRAFT);
}

bool is_stock_aij(Mat A) { return (has_type(A, MATSEQAIJ) || has_type(A, MATMPIAIJ)) && !is_named(A); }
bool is_adoptable(Mat A) { return is_stock_aij(A) || is_block_matrix(A); }
bool is_parallel(Mat A) { return std::strncmp(type_name(A), MATMPIAIJ, 3) == 0; }
bool is_sequential_graft(Mat A) { return is_graft(A, sequential); }
bool is_parallel_graft(Mat A) { return is_graft(A, parallel); }

bool works_on_device(Mat A) { return is_named(A) || (DeviceScope::around(comm_of(A)) != nullptr && is_adoptable(A)); }

bool multiplies_at_rest(Mat A) {
  const DeviceScope* scope = DeviceScope::around(comm_of(A));
  return scope != nullptr && scope->rests() && !is_named(A);
}

const _MatOps& stock_ops(Mat A) { return is_block_matrix(A) ? *state_of(A).stock_ops : parent_ops(is_parallel(A)); }

const Subclass& aij_subclass(bool of_parallel) {
  Kind& kind = of_parallel ? parallel : sequential;
  if (kind.parent_functions.empty()) learn_parent(kind);
  return kind;
}

const _MatOps& device_ops(bool of_parallel) {
  Kind& kind = of_parallel ? parallel : sequential;
  if (!kind.learned) learn(kind);
  return kind.ops;
}

void graft_in_place(Mat A) {
  if (has_type(A, MATSEQAIJ)) graft(A, sequential);
  if (has_type(A, MATMPIAIJ)) graft(A, parallel);
}

void register_matrices() {
  check(MatInitializePackage());
  for (Kind* kind : {&sequential, &parallel}) {
    kind->parent_create = constructor_in<Mat>(MatList, kind->parent);
    // The next back end may be another.
    kind->parent_functions.clear();
    kind->learned = false;
  }
  check(MatRegister(MATSEQAIJ, MatCreate_StockAIJ<sequential>));
  check(MatRegister(MATMPIAIJ, MatCreate_StockAIJ<parallel>));
  check(MatRegister(MATSEQAIJGRAFT, MatCreate_AIJGraft<sequential>));
  check(MatRegister(MATMPIAIJGRAFT, MatCreate_AIJGraft<parallel>));
  check(MatRegisterRootName(MATAIJGRAFT, MATSEQAIJGRAFT, MATMPIAIJGRAFT));
  register_block_matrices();
  register_dense_matrices();
  register_ordering();
  register_factors();
  register_direct_factors();
  register_adoptable_factors();
  redirect_coo();
  redirect_exposure();
  redirect_stencils();
  redirect_value_changes();
  redirect_null_spaces();
  redirect_type_tests();
  redirect_product_queries();
}

}  // namespace graft
