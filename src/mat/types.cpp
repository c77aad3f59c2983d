#include "mat/types.hpp"

#include "comm/agreement.hpp"
#include "graft.h"
#include "mat/aliases.hpp"
#include "mat/state.hpp"
#include "petsc/runtime.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

struct Kind {
  const char* name;
  const char* parent;
  const char* dense;
  bool parallel;

  // Learned from a stock matrix, on first use.
  bool learned = false;
  _MatOps parent_ops{};
  _MatOps ops{};
  std::vector<NamedFunction> functions{};
  std::vector<NamedFunction> parent_functions{};  // AIJ's, and then those of the dense type

  // Null if AIJ has none of that name.
  void (*parent_function(const std::string& wanted) const)() {
    const auto found = std::find_if(parent_functions.begin(), parent_functions.end(),
                                    [&](const NamedFunction& named) { return named.name == wanted; });
    return found != parent_functions.end() ? found->function : nullptr;
  }
};

Kind sequential{MATSEQAIJGRAFT, MATSEQAIJ, MATSEQDENSE, false};
Kind parallel{MATMPIAIJGRAFT, MATMPIAIJ, MATMPIDENSE, true};

void graft(Mat A, Kind& kind);
void ungraft(Mat A, const Kind& kind);

void compose_all(Mat A, const Kind& kind, bool present) {
  for (const NamedFunction& named : kind.functions) {
    const auto function = present ? named.function : kind.parent_function(named.name);
    check(PetscObjectComposeFunction_Private(header(A), named.name.c_str(), function));
  }
}

template <Kind& Of>
PetscErrorCode MatDestroy_AIJGraft(Mat A) {
  return guarded([&] {
    drop_state(A);
    // Not the parent's functions back: MatHeaderMerge has taken the list away, and would lose a new one.
    for (const NamedFunction& named : Of.functions) {
      check(PetscObjectComposeFunction_Private(header(A), named.name.c_str(), nullptr));
    }
    check(Of.parent_ops.destroy(A));
  });
}

// PETSc's own product is the host back end's kernel on one thread.
PetscErrorCode MatMult_Counted(Mat A, Vec x, Vec y) {
  device().count_launch();
  return sequential.parent_ops.mult(A, x, y);
}

// PETSc's does not raise the state.
PetscErrorCode MatRetrieveValues_SeqAIJGraft(Mat A) {
  return guarded([&] {
    check(reinterpret_cast<PetscErrorCode (*)(Mat)>(sequential.parent_function("MatRetrieveValues_C"))(A));
    state_of(A).copies.touch();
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
    if (!is_sequential_graft(*duplicate) && !is_parallel_graft(*duplicate)) return;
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

void create_stock(Mat A, const char* type) {
  PetscErrorCode (*create)(Mat) = nullptr;
  check(PetscFunctionListFind(MatList, type, &create));
  check(create(A));
}

void learn_functions(Kind& kind) {
  kind.functions.clear();
  kind.parent_functions.clear();
  for (const char* type : {kind.dense, kind.parent}) {
    Handle<Mat, MatDestroy> stock;
    check(MatCreate(PETSC_COMM_SELF, stock.out()));
    create_stock(stock, type);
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
  learn_functions(kind);
  _MatOps& ops = kind.ops = kind.parent_ops;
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
    kind.functions.push_back(named("MatRetrieveValues_C", MatRetrieveValues_SeqAIJGraft));
    if (keeps_kernels) {
      ops.mult = MatMult_Counted;
    } else {
      install_sequential_products(ops);
      install_transpose(ops);
    }
  }
  if (!device().info().shares_host_memory) {
    install_coo(kind.functions);
    if (!kind.parallel) {
      install_matrix_products(ops, kind.functions);
      install_dense_products(kind.functions);
    }
  }
  kind.learned = true;
}

// Changes just the operations in which the two tables differ, so that what inodes or a DM have set stays.
void swap_operations(Mat A, const _MatOps& from, const _MatOps& to) {
  using Operation = void (*)();
  constexpr std::size_t kCount = sizeof(_MatOps) / sizeof(Operation);
  const auto* old_table = reinterpret_cast<const Operation*>(&from);
  const auto* new_table = reinterpret_cast<const Operation*>(&to);
  auto* table = reinterpret_cast<Operation*>(A->ops);
  for (std::size_t i = 0; i < kCount; ++i) {
    if (old_table[i] != new_table[i] && table[i] == old_table[i]) table[i] = new_table[i];
  }
}

void graft(Mat A, Kind& kind) {
  start_devices(comm_of(A));
  if (!kind.learned) learn(kind);
  A->spptr = nullptr;
  swap_operations(A, kind.parent_ops, kind.ops);
  compose_all(A, kind, true);
  check(MatSetVecType(A, VECGRAFT));
  check(PetscObjectChangeTypeName(header(A), kind.name));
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
  swap_operations(A, kind.ops, kind.parent_ops);
  compose_all(A, kind, false);
  check(MatSetVecType(A, VECSTANDARD));
  check(PetscObjectChangeTypeName(header(A), kind.parent));
}

template <Kind& Of>
PetscErrorCode MatCreate_AIJGraft(Mat A) {
  return guarded([&] {
    start_devices(comm_of(A));
    create_stock(A, Of.parent);
    graft(A, Of);
  });
}

}  // namespace

bool is_sequential_graft(Mat A) { return has_type(A, MATSEQAIJGRAFT); }
bool is_parallel_graft(Mat A) { return has_type(A, MATMPIAIJGRAFT); }

const _MatOps& parent_ops(Mat A) { return is_parallel_graft(A) ? parallel.parent_ops : sequential.parent_ops; }

void (*parent_function(Mat A, const std::string& name))() {
  const auto function = (is_parallel_graft(A) ? parallel : sequential).parent_function(name);
  if (function == nullptr) throw Error(Cause::unsupported, "this PETSc's AIJ has no " + name);
  return function;
}

void graft_in_place(Mat A) {
  if (has_type(A, MATSEQAIJ)) graft(A, sequential);
  if (has_type(A, MATMPIAIJ)) graft(A, parallel);
}

void register_matrices() {
  // The next back end may be another.
  sequential.learned = parallel.learned = false;
  check(MatRegister(MATSEQAIJGRAFT, MatCreate_AIJGraft<sequential>));
  check(MatRegister(MATMPIAIJGRAFT, MatCreate_AIJGraft<parallel>));
  check(MatRegisterRootName(MATAIJGRAFT, MATSEQAIJGRAFT, MATMPIAIJGRAFT));
  redirect_coo();
  redirect_value_changes();
  redirect_null_spaces();
  redirect_type_tests();
  redirect_product_queries();
}

}  // namespace graft
