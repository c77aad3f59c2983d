// The operations of PETSc's dense matrices that use the host array without asking for it. All others ask.
#include <array>

#include "graft.h"
#include "mat/dense/dense.hpp"

namespace graft {
namespace {

template <auto Operation, Intent How, class... Arguments>
PetscErrorCode MatOperation_OnHost(Mat A, Arguments... arguments) {
  return guarded([&] {
    use_on_host(A, How);
    check((dense_parent_ops(false).*Operation)(A, arguments...));
  });
}

template <auto Operation, Intent How>
void run_on_host(_MatOps& ops) {
  ops.*Operation = MatOperation_OnHost<Operation, How>;
}

PetscErrorCode MatQRFactor_DenseGraft(Mat A, IS columns, const MatFactorInfo* info) {
  return guarded([&] {
    use_on_host(A, Intent::update);
    call_dense_parent("MatQRFactor_C", A, columns, info);
  });
}

// The parent writes the results unannounced too.
PetscErrorCode MatCreateSubMatrices_MPIDenseGraft(Mat A, PetscInt count, const IS* rows, const IS* columns,
                                                  MatReuse reuse, Mat** parts) {
  return guarded([&] {
    const auto write_parts = [&] {
      for (PetscInt p = 0; p < count; ++p) {
        if (is_dense_graft((*parts)[p])) use_on_host((*parts)[p], Intent::update);
      }
    };
    use_on_host(local_rows(A), Intent::read);
    if (reuse == MAT_REUSE_MATRIX) write_parts();
    check(dense_parent_ops(true).createsubmatrices(A, count, rows, columns, reuse, parts));
    write_parts();
  });
}

// The reader of HDF5 takes any matrix with another name for a parallel one.
PetscErrorCode MatLoad_SeqDenseGraft(Mat A, PetscViewer viewer) {
  return guarded([&] {
    check(PetscObjectChangeTypeName(header(A), MATSEQDENSE));
    const PetscErrorCode code = dense_parent_ops(false).load(A, viewer);
    check(PetscObjectChangeTypeName(header(A), MATSEQDENSEGRAFT));
    check(code);
  });
}

// Products with some of the columns, which newer versions of PETSc have.
constexpr std::array<const char*, 4> kRangeProducts{"MatMultColumnRange_C", "MatMultHermitianTransposeColumnRange_C",
                                                    "MatMultAddColumnRange_C",
                                                    "MatMultHermitianTransposeAddColumnRange_C"};

template <std::size_t Which, class... Vectors>
NamedFunction range_product() {
  return named(
      kRangeProducts[Which], +[](Mat A, Vectors... vectors, PetscInt begin, PetscInt end) {
        return guarded([&] {
          use_on_host(A, Intent::read);
          call_dense_parent(kRangeProducts[Which], A, vectors..., begin, end);
        });
      });
}

}  // namespace

void install_dense_host_operations(_MatOps& ops, std::vector<NamedFunction>& functions, bool parallel) {
  if (parallel) {
    ops.createsubmatrices = MatCreateSubMatrices_MPIDenseGraft;
    return;
  }
  ops.load = MatLoad_SeqDenseGraft;
  run_on_host<&_MatOps::sor, Intent::read>(ops);
  run_on_host<&_MatOps::createsubmatrix, Intent::read>(ops);
  run_on_host<&_MatOps::createsubmatrices, Intent::read>(ops);
  run_on_host<&_MatOps::lufactor, Intent::update>(ops);
  run_on_host<&_MatOps::choleskyfactor, Intent::update>(ops);
  functions.insert(functions.end(), {named("MatQRFactor_C", MatQRFactor_DenseGraft), range_product<0, Vec, Vec>(),
                                     range_product<1, Vec, Vec>(), range_product<2, Vec, Vec, Vec>(),
                                     range_product<3, Vec, Vec, Vec>()});
}

}  // namespace graft
