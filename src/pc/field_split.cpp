// What a field split needs to stay on the device. Its scatters would take a nest vector's values through the host.
#include "pc/amg/rule.hpp"
#include "ksp/inspection.hpp"
#include "ksp/preconditioners.hpp"
#include "ksp/wrapping.hpp"
#include "mat/nest.hpp"
#include "mat/submatrices.hpp"
#include "petsc/wrappers.hpp"
#include "vec/nests.hpp"

namespace graft {
namespace {

// Null unless the vector is a nest with the fields of the preconditioner's matrices.
NestFields* fields_of(PC pc, Vec v, NestFields& (*side)(Mat)) {
  Mat A = has_type(pc->mat, MATNEST) ? pc->mat : pc->pmat;
  if (!is_nest(v) || !has_type(A, MATNEST)) return nullptr;
  NestFields& fields = side(A);
  const std::vector<Vec> parts = parts_of(v);
  bool fits = parts.size() == fields.size();
  for (std::size_t f = 0; fits && f < parts.size(); ++f) fits = parts[f]->map->N == fields.size_of_field(f);
  return fits ? &fields : nullptr;
}

// Calls move(field, the part of v).
template <class Move>
void for_fields(Vec v, const NestFields& fields, Move move) {
  for (std::size_t f = 0; f < fields.size(); ++f) {
    Vec part = nullptr;
    check(VecGetSubVector(v, fields.indices(f), &part));
    move(f, part);
    check(VecRestoreSubVector(v, fields.indices(f), &part));
  }
}

// A Schur split writes its result field by field, which would bring the old values to the device first.
bool overwrites_by_fields(PC pc) {
  PCCompositeType type = PC_COMPOSITE_ADDITIVE;
  check(PCFieldSplitGetType(pc, &type));
  if (type != PC_COMPOSITE_SCHUR) return false;
  const std::vector<KSP> solvers = inner_solvers(pc, false);
  return solvers.at(0)->pc->pmat->rmap->N + solvers.at(1)->pc->pmat->rmap->N == pc->pmat->rmap->N;
}

struct InScope {
  // PETSc's step is not guarded, so that an exception of the application's passes as it would without Graft.
  static PetscErrorCode call(Apply stock, PC pc, Vec b, Vec x) {
    const Applying marked(pc);
    if (!in_scope(comm_of(pc))) return stock(pc, b, x);
    NestFields* out = nullptr;
    Vec flat_b = b;
    Vec flat_x = x;
    PetscErrorCode code = guarded([&] {
      NestFields* in = fields_of(pc, b, NestFields::of_rows);
      out = in != nullptr ? fields_of(pc, x, NestFields::of_columns) : nullptr;
      if (out != nullptr) {
        flat_b = in->room_for_all();
        flat_x = out->room_for_all();
        for (Vec v : {flat_b, flat_x}) clear_on_device(v);
        for_fields(b, *in, [&](std::size_t f, Vec part) { in->put(f, part, flat_b); });
      } else if (overwrites_by_fields(pc)) {
        clear_on_device(x);
      }
    });
    if (code == PETSC_SUCCESS) code = stock(pc, flat_b, flat_x);
    if (code != PETSC_SUCCESS || out == nullptr) return code;
    return guarded([&] {
      for_fields(x, *out, [&](std::size_t f, Vec part) { out->take(f, flat_x, part); });
      for (Vec v : {flat_b, flat_x}) leave_scope(v, Intent::write);
    });
  }

  // VecSet may take a cached norm for proof that there is nothing to do.
  static void clear_on_device(Vec v) {
    enter_scope(v);
    check(PetscObjectStateIncrease(header(v)));
    check(VecSet(v, 0));
  }
};

void set_up(PC pc, StockSetUp stock) {
  const NotingSubmatrices noting;
  check(stock(pc));
  constexpr std::size_t kKinds = 6;
  wrap_stock<InScope, kKinds>(pc->ops->apply);
  wrap_stock<InScope, kKinds>(pc->ops->applytranspose);
}

}  // namespace

void wrap_field_split() { wrap_setup<set_up>(PCFIELDSPLIT); }

}  // namespace graft
