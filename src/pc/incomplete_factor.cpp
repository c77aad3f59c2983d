// PCILU turns the shift "nonzero" into "inblocks" unless the matrix's type has exactly AIJ's name, so it is shown that.
#include "graft.h"
#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "mat/types.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

void set_up(PC pc, StockSetUp stock_setup) {
  MatFactorShiftType shift = MAT_SHIFT_NONE;
  check(PCFactorGetShiftType(pc, &shift));
  if (shift != MAT_SHIFT_NONZERO || !has_type(pc->pmat, MATSEQAIJGRAFT)) return check(stock_setup(pc));
  MatSolverType solver = nullptr;
  PetscBool in_place = PETSC_FALSE;
  check(PCFactorGetMatSolverType(pc, &solver));
  check(PCFactorGetUseInPlace(pc, &in_place));
  if (solver == nullptr && in_place == PETSC_FALSE) check(PCFactorSetMatSolverType(pc, MATSOLVERGRAFT));
  std::string plain = MATSEQAIJ;
  char* const name = std::exchange(header(pc->pmat)->type_name, plain.data());
  const PetscErrorCode code = stock_setup(pc);
  header(pc->pmat)->type_name = name;
  check(code);
}

}  // namespace

void wrap_ilu() { wrap_setup<set_up>(PCILU); }

}  // namespace graft
