// Moves components between a vector of blocks and vectors with smaller blocks.
#include "petsc/hooks.hpp"
#include "petsc/runtime.hpp"
#include "vec/call.hpp"
#include "vec/shared/scope.hpp"

namespace graft {
namespace {

Index block_of(Vec v) { return static_cast<Index>(PetscAbs(v->map->bs)); }

Combine mode_of(InsertMode mode) {
  if (mode == INSERT_VALUES) return Combine::insert;
  if (mode == ADD_VALUES) return Combine::add;
  if (mode == MAX_VALUES && GRAFT_COMPLEX == 0) return Combine::max;
  throw Error(Cause::bad_option, "components move with INSERT_VALUES, ADD_VALUES or, if real, MAX_VALUES");
}

// Some of the components of each block of a vector.
struct Components {
  Vec vector;
  Index block;
  std::vector<Index> chosen;

  // Those in `list`, or without one `count` from `first` on.
  Components(Vec vector, Index block, PetscInt count, PetscInt first, const PetscInt* list = nullptr)
      : vector(vector), block(block) {
    for (PetscInt c = 0; c < count; ++c) {
      const PetscInt component = list != nullptr ? list[c] : first + c;
      if (component < 0 || component >= block) {
        throw Error(Cause::bad_size,
                    "a block of " + std::to_string(block) + " has no component " + std::to_string(component));
      }
      chosen.push_back(static_cast<Index>(component));
    }
  }
};

// With `replaces`, none of the target's old values is kept.
void move(Call& call, Index blocks, const Components& from, const Components& to, InsertMode how, bool replaces) {
  const Combine mode = mode_of(how);
  call.will_write(to.vector);
  const Scalar* source = call.direct(from.vector, PetscInt{blocks} * from.block, Intent::read);
  Scalar* target = call.direct(to.vector, PetscInt{blocks} * to.block,
                               replaces && mode == Combine::insert ? Intent::write : Intent::update);
  for (std::size_t c = 0; c < from.chosen.size(); ++c) {
    device().for_each(blocks,
                      MoveEntries{source, {from.chosen[c], from.block}, target, {to.chosen[c], to.block}, mode});
  }
}

Index blocks_in(Vec v) { return static_cast<Index>(v->map->n) / block_of(v); }

PetscErrorCode VecStrideGather_Graft(Vec v, PetscInt start, Vec s, InsertMode mode) {
  return device_call("VecStrideGather", [&](Call& call) {
    move(call, blocks_in(v), {v, block_of(v), 1, start}, {s, 1, 1, 0}, mode, true);
  });
}

PetscErrorCode VecStrideScatter_Graft(Vec s, PetscInt start, Vec v, InsertMode mode) {
  return device_call("VecStrideScatter", [&](Call& call) {
    move(call, blocks_in(v), {s, 1, 1, 0}, {v, block_of(v), 1, start}, mode, false);
  });
}

Components subset_of(Vec s, PetscInt count, const PetscInt* list) {
  if (list == nullptr && count != block_of(s)) {
    throw Error(Cause::bad_size, "a list of the subvector's components is needed unless all of them move");
  }
  return {s, block_of(s), count, 0, list};
}

PetscErrorCode VecStrideSubSetGather_Graft(Vec v, PetscInt count, const PetscInt* of_v, const PetscInt* of_s, Vec s,
                                           InsertMode mode) {
  return device_call("VecStrideSubSetGather", [&](Call& call) {
    move(call, blocks_in(v), {v, block_of(v), count, 0, of_v}, subset_of(s, count, of_s), mode, of_s == nullptr);
  });
}

PetscErrorCode VecStrideSubSetScatter_Graft(Vec s, PetscInt count, const PetscInt* of_s, const PetscInt* of_v, Vec v,
                                            InsertMode mode) {
  return device_call("VecStrideSubSetScatter", [&](Call& call) {
    move(call, blocks_in(v), subset_of(s, count, of_s), {v, block_of(v), count, 0, of_v}, mode, false);
  });
}

// Whether v and the parts that make up its blocks are all Graft's, and fit. PETSc deals with anything else.
bool parts_are_ours(Vec v, const Vec* parts) {
  if (v == nullptr || parts == nullptr || !is_attached(v) || keeps_petsc_kernels()) return false;
  Index components = 0;
  for (; components < block_of(v); components += block_of(*parts++)) {
    if (*parts == nullptr || !on_device(*parts) || blocks_in(*parts) != blocks_in(v)) return false;
  }
  return components == block_of(v);
}

// Calls step(the part's components, the same in v) for each part.
template <class Step>
void for_parts(Vec v, const Vec* parts, Step step) {
  for (Index first = 0; first < block_of(v); first += block_of(*parts++)) {
    const Index count = block_of(*parts);
    step(Components(*parts, count, count, 0), Components(v, block_of(v), count, first));
  }
}

// None unless v and the parts that make up its blocks are all in a SharedScope.
std::vector<Vec> shared_parts(Vec v, const Vec* parts) {
  if (v == nullptr || parts == nullptr || SharedScope::of(v) == nullptr) return {};
  std::vector<Vec> all;
  for (Index components = 0; components < block_of(v); components += block_of(all.back())) {
    if (*parts == nullptr || SharedScope::of(*parts) == nullptr) return {};
    all.push_back(*parts++);
  }
  return all;
}

// Calls move(v, parts) with the leader's vectors.
template <class Move>
PetscErrorCode move_in_group(Vec v, std::vector<Vec> parts, bool gathers, InsertMode mode, Move move) {
  return guarded([&] {
    SharedScope& scope = *SharedScope::of(v);
    const Intent written = mode == INSERT_VALUES ? Intent::write : Intent::update;
    for (Vec& part : parts) part = scope.use(part, gathers ? written : Intent::read);
    Vec whole = scope.use(v, gathers ? Intent::read : written);
    scope.group().lead([&] { check(move(whole, parts.data())); });
  });
}

PetscErrorCode VecStrideGatherAll_Graft(Vec v, Vec* parts, InsertMode mode) {
  if (const std::vector<Vec> all = shared_parts(v, parts); !all.empty()) {
    return move_in_group(v, all, true, mode,
                         [&](Vec whole, Vec* of) { return VecStrideGatherAll_Graft(whole, of, mode); });
  }
  if (!parts_are_ours(v, parts)) return original<VecStrideGatherAll_Graft>(v, parts, mode);
  return guarded([&] {
    for_parts(v, parts, [&](const Components& part, const Components& whole) {
      Call call("VecStrideGatherAll");
      if (call.attempt([&] { move(call, blocks_in(v), whole, part, mode, true); })) call.finish();
    });
  });
}

PetscErrorCode VecStrideScatterAll_Graft(Vec* parts, Vec v, InsertMode mode) {
  if (const std::vector<Vec> all = shared_parts(v, parts); !all.empty()) {
    return move_in_group(v, all, false, mode,
                         [&](Vec whole, Vec* of) { return VecStrideScatterAll_Graft(of, whole, mode); });
  }
  if (!parts_are_ours(v, parts)) return original<VecStrideScatterAll_Graft>(parts, v, mode);
  return device_call("VecStrideScatterAll", [&](Call& call) {
    call.will_write(v);
    // All are fetched first, so that a failure leaves v as it was.
    for_parts(v, parts,
              [&](const Components& part, const Components&) { call.read(part.vector, part.vector->map->n); });
    for_parts(v, parts, [&](const Components& part, const Components& whole) {
      move(call, blocks_in(v), part, whole, mode, whole.chosen[0] == 0);
    });
  });
}

}  // namespace

void install_strides(_VecOps& ops) {
  ops.stridegather = VecStrideGather_Graft;
  ops.stridescatter = VecStrideScatter_Graft;
  ops.stridesubsetgather = VecStrideSubSetGather_Graft;
  ops.stridesubsetscatter = VecStrideSubSetScatter_Graft;
}

void redirect_strides() {
  GRAFT_REDIRECT(VecStrideGatherAll, VecStrideGatherAll_Graft);
  GRAFT_REDIRECT(VecStrideScatterAll, VecStrideScatterAll_Graft);
}

}  // namespace graft
