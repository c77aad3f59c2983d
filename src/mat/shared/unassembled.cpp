// The product of a MatIS in a SharedScope. Its own vectors are each on one rank, and so out of a scope's reach.
#include <petsc/private/matisimpl.h>

#include "mat/operators.hpp"
#include "mat/shared/operations.hpp"
#include "mat/wrapped_products.hpp"
#include "petsc/attachment.hpp"

namespace graft {
namespace {

// It is rows' * local * columns.
struct Unassembled {
  static constexpr const char* kName = "GraftUnassembled";

  Watch watch_values, watch_points;
  GatheredMatrix rows, local, columns;
  Buffer<Scalar> by_rows, by_columns;
};

void select(Group& group, ISLocalToGlobalMapping mapping, PetscLayout layout, GatheredMatrix& matrix) {
  PetscInt count = 0;
  const PetscInt* list = nullptr;
  check(ISLocalToGlobalMappingGetSize(mapping, &count));
  check(ISLocalToGlobalMappingGetIndices(mapping, &list));
  const std::vector<PetscInt> points(list, list + count);
  check(ISLocalToGlobalMappingRestoreIndices(mapping, &list));
  matrix.select(group, points, layout);
}

Unassembled& current(SharedScope& scope, Mat A) {
  auto& kept = attached<Unassembled>(header(A), Unassembled::kName);
  const auto& data = *static_cast<const Mat_IS*>(A->data);
  Group& group = scope.group();
  if (kept.watch_points.sees_change(
          group, {}, {static_cast<double>(header(data.rctx)->id), static_cast<double>(header(data.cctx)->id)})) {
    select(group, data.rmapping, A->rmap, kept.rows);
    select(group, data.cmapping, A->cmap, kept.columns);
    group.lead([&] {
      kept.by_rows = Buffer<Scalar>(device(), static_cast<std::size_t>(kept.rows.rows()));
      kept.by_columns = Buffer<Scalar>(device(), static_cast<std::size_t>(kept.columns.rows()));
    });
  }
  if (kept.watch_values.sees_change(group, {data.A})) kept.local.update(group, LocalRows::block(host_csr(data.A)));
  return kept;
}

bool multiply_in_group(Mat A, const MatVec& request) {
  Vec z = request.z;
  SharedScope* scope = SharedScope::of(request.x);
  if (scope == nullptr || SharedScope::of(request.y) == nullptr || (z != nullptr && SharedScope::of(z) == nullptr) ||
      !all_ranks(comm_of(A), !multiplies_on_host(parts_of(A).at(0)))) {
    return false;
  }
  Unassembled& kept = current(*scope, A);
  Group& group = scope->group();
  const bool plain = request.form == Form::plain;
  Scalar* in = (plain ? kept.by_columns : kept.by_rows).data();
  Scalar* out = (plain ? kept.by_rows : kept.by_columns).data();
  Vec x = scope->use(request.x, Intent::read);
  if (z != nullptr) z = scope->use(z, Intent::read);
  Vec y = scope->use(request.y, Intent::write);
  (plain ? kept.columns : kept.rows).multiply(group, false, [&] { return Product{operand_of(x, Intent::read), in}; });
  kept.local.multiply(group, !plain, [&] { return Product{in, out}; });
  (plain ? kept.rows : kept.columns).multiply(group, true, [&] {
    const Scalar* addend = z != nullptr ? operand_of(z, Intent::read) : nullptr;
    return Product{out, operand_of(y, Intent::write), addend};
  });
  return true;
}

}  // namespace

void make_unassembled_adoptable(Mat A) { wrap_products<multiply_in_group, 1>(*A->ops); }

}  // namespace graft
