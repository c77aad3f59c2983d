#include "mat/nest.hpp"

#include "mat/operators.hpp"
#include "mat/wrapped_products.hpp"
#include "petsc/attachment.hpp"

namespace graft {
namespace {

// PETSc's product points into the vectors' arrays. A group's vector has a field in a piece for each rank.
bool multiply_in_group(Mat A, const MatVec& request) {
  const auto& [form, x, z, y, alpha] = request;
  SharedScope* scope = SharedScope::of(x);
  if (scope == nullptr || SharedScope::of(y) == nullptr || (z != nullptr && SharedScope::of(z) == nullptr))
    return false;
  const bool plain = form == Form::plain;
  NestFields& in = plain ? NestFields::of_columns(A) : NestFields::of_rows(A);
  NestFields& out = plain ? NestFields::of_rows(A) : NestFields::of_columns(A);
  Mat** blocks = nullptr;
  check(MatNestGetSubMats(A, nullptr, nullptr, &blocks));
  for (std::size_t j = 0; j < in.size(); ++j) in.take(j, x, in.room_for(j));
  if (z != y) scope->use(y, Intent::write);
  for (std::size_t i = 0; i < out.size(); ++i) {
    Vec sum = out.room_for(i);
    bool has_terms = z != nullptr;
    if (has_terms) out.take(i, z, sum);
    for (std::size_t j = 0; j < in.size(); ++j) {
      Mat block = plain ? blocks[i][j] : blocks[j][i];
      if (block == nullptr) continue;
      multiply_as_asked(block, {form, in.room_for(j), std::exchange(has_terms, true) ? sum : nullptr, sum});
    }
    if (!has_terms) check(VecSet(sum, 0));
    out.put(i, sum, y);
    leave_scope(sum, Intent::write);
  }
  for (std::size_t j = 0; j < in.size(); ++j) leave_scope(in.room_for(j), Intent::write);
  return true;
}

}  // namespace

NestFields& NestFields::of(Mat nest, bool of_rows) {
  auto& kept = attached<std::array<NestFields, 2>>(header(nest), "GraftNestFields")[of_rows ? 0 : 1];
  std::array<PetscInt, 2> counts{};
  check(MatNestGetSize(nest, counts.data(), &counts[1]));
  std::vector<IS> sets(static_cast<std::size_t>(counts[of_rows ? 0 : 1]));
  check(MatNestGetISs(nest, of_rows ? sets.data() : nullptr, of_rows ? nullptr : sets.data()));
  const auto is_kept = [](IS set, const Field& field) { return set == field.indices; };
  if (std::equal(sets.begin(), sets.end(), kept.fields_.begin(), kept.fields_.end(), is_kept)) return kept;
  kept = {};
  check(PetscLayoutReference(of_rows ? nest->rmap : nest->cmap, kept.layout_.out()));
  for (IS set : sets) {
    Field& field = kept.fields_.emplace_back();
    field.indices = referenced<ISDestroy>(set);
    check(ISGetSize(set, &field.size));
  }
  return kept;
}

Vec NestFields::room_for(std::size_t field) {
  Field& own = fields_[field];
  if (own.room == nullptr) {
    PetscLayout layout = nullptr;
    check(ISGetLayout(own.indices, &layout));
    check(PetscLayoutSetUp(layout));
    own.room = standard_vector(layout);
  }
  return own.room;
}

Vec NestFields::room_for_all() {
  if (room_ == nullptr) room_ = standard_vector(layout_);
  return room_;
}

void NestFields::move(std::size_t field, Vec from, Vec to, ScatterMode mode) {
  Field& own = fields_[field];
  if (own.scatter == nullptr) {
    const bool forward = mode == SCATTER_FORWARD;
    check(VecScatterCreate(forward ? from : to, own.indices, forward ? to : from, nullptr, own.scatter.out()));
  }
  for (Vec v : {from, to}) enter_scope(v);
  check(VecScatterBegin(own.scatter, from, to, INSERT_VALUES, mode));
  check(VecScatterEnd(own.scatter, from, to, INSERT_VALUES, mode));
}

void NestFields::take(std::size_t field, Vec all, Vec part) { move(field, all, part, SCATTER_FORWARD); }
void NestFields::put(std::size_t field, Vec part, Vec all) { move(field, part, all, SCATTER_REVERSE); }

void make_nest_matrix_adoptable(Mat A) { wrap_products<multiply_in_group, 1>(*A->ops); }

}  // namespace graft
