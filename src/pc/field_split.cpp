// What a field split needs to stay on the device. Its scatters would take a nest vector's values through the host.
#include "mat/nest.hpp"
#include "mat/submatrices.hpp"
#include "pc/kinds.hpp"
#include "petsc/hooks.hpp"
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

bool is_schur(PC pc) {
  PCCompositeType type = PC_COMPOSITE_ADDITIVE;
  check(PCFieldSplitGetType(pc, &type));
  return type == PC_COMPOSITE_SCHUR;
}

// VecSet may take a cached norm for proof that there is nothing to do.
void clear_on_device(Vec v) {
  enter_scope(v);
  check(PetscObjectStateIncrease(header(v)));
  check(VecSet(v, 0));
}

struct FieldSplit : Kind {
  FieldSplit() {
    std::tie(work, inner_prefix, inner_role) = std::tuple(PcWork{6}, "fieldsplit", Role::field);
    set_up_passes = 30;
  }

  std::vector<Inner> inner(PC pc) const override {
    PetscInt count = 0;
    KSP* solvers = nullptr;
    if (!is_schur(pc)) check(PCFieldSplitGetSubKSP(pc, &count, &solvers));
    if (is_schur(pc) && pc->setupcalled) check(PCFieldSplitSchurGetSubKSP(pc, &count, &solvers));
    std::vector<Inner> fields = with_role(Role::field, solvers, count);
    check(PetscFree(solvers));
    return fields;
  }
  Blocker blocker(PC /*pc*/, bool is_shared) const override {
    if (!is_shared || redirects_reach() == Reached::all) return {};
    return {Reason::not_shareable, "a field split needs redirects that reach all calls"};
  }

  // A Schur complement's approximation may be made by inner solves.
  bool depends_on_device(PC pc, bool has_met_set_up) const override { return has_met_set_up && is_schur(pc); }

  PetscErrorCode set_up(PC pc, StockSetUp stock) const override {
    const NotingSubmatrices noting;
    return stock(pc);
  }

  // A Schur split writes its result field by field, which would bring the old values to the device first.
  bool overwrites_by_fields(PC pc) const {
    const std::vector<Inner> fields = is_schur(pc) ? inner(pc) : std::vector<Inner>();
    return fields.size() > 1 && fields[0].pc->pmat->rmap->N + fields[1].pc->pmat->rmap->N == pc->pmat->rmap->N;
  }

  PetscErrorCode apply(const Application& call) const override {
    PC pc = call.pc;
    Vec b = call.b;
    Vec x = call.x;
    if (!in_scope(comm_of(pc)) || call.is_half()) return call.as_stock();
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
    if (code == PETSC_SUCCESS) code = call.stock(pc, flat_b, flat_x);
    if (code != PETSC_SUCCESS || out == nullptr) return code;
    return guarded([&] {
      for_fields(x, *out, [&](std::size_t f, Vec part) { out->take(f, flat_x, part); });
      for (Vec v : {flat_b, flat_x}) leave_scope(v, Intent::write);
    });
  }
};

}  // namespace

const Kind& field_split_kind() { return the<FieldSplit>(); }

}  // namespace graft
