// Ghosted vectors, and changes of type.
#include "vec_fixtures.hpp"

namespace test {
namespace {

enum class Origin { set_ghost, set_type, set_from_options, blocked };

struct Ghosted {
  explicit Ghosted(Origin origin) : layout(900, Split::uneven, origin == Origin::blocked ? 3 : 1) {
    Random mine = random.keyed(rank(), 0);
    for (PetscInt& ghost : ghosts) ghost = mine.below(layout.size / layout.block);
    const auto count = static_cast<PetscInt>(ghosts.size());
    if (origin == Origin::set_ghost) {
      v = {make_vec(layout, VECMPI), make_vec(layout, VECMPIGRAFT)};
      BOTH(VecMPISetGhost, v, count, ghosts.data());
    } else {
      BOTH(VecCreateGhostBlock, layout.comm, layout.block, layout.local(), layout.size, count, ghosts.data(), &v);
    }
    randomize(v, random);
    const ScopedOption type("-vec_type", VECGRAFT);
    OK(origin == Origin::set_from_options ? VecSetFromOptions(v.graft) : VecSetType(v.graft, VECGRAFT));
  }

  Layout layout;
  Random random{1};
  Indices ghosts = Indices(7);
  VecPair v;
};

PetscErrorCode update(Vec v, InsertMode how, ScatterMode way) {
  PetscFunctionBegin;
  PetscCall(VecGhostUpdateBegin(v, how, way));
  PetscCall(VecGhostUpdateEnd(v, how, way));
  PetscFunctionReturn(static_cast<PetscErrorCode>(0));
}

PetscErrorCode shift_local_form(Vec v, PetscScalar shift) {
  PetscFunctionBegin;
  Vec local = nullptr;
  PetscCall(VecGhostGetLocalForm(v, &local));
  PetscCall(VecShift(local, shift));
  PetscCall(VecGhostRestoreLocalForm(v, &local));
  PetscFunctionReturn(static_cast<PetscErrorCode>(0));
}

Verdict local_forms_agree(const VecPair& v) {
  Pair<Vec> local;
  BOTH(VecGhostGetLocalForm, v, &local);
  Verdict verdict = agree(local_values(local.graft), local_values(local.stock), 32);
  BOTH(VecGhostRestoreLocalForm, v, &local);
  return verdict;
}

void exercise(const VecPair& v) {
  BOTH(VecScale, v, scalar(0.5, 0.25));
  BOTH(update, v, INSERT_VALUES, SCATTER_FORWARD);
  CHECK(local_forms_agree(v));
  Pair<PetscReal> norm;
  BOTH(VecNorm, v, NORM_INFINITY, &norm);
  BOTH(shift_local_form, v, scalar(0.25));
  BOTH(VecNorm, v, NORM_INFINITY, &norm);
  CHECK(agree(norm, 32));
  BOTH(update, v, ADD_VALUES, SCATTER_REVERSE);
  CHECK(local_forms_agree(v));
}

TEST_CASE("A ghosted vector and its duplicate update as stock's do, however it was made", "[vec][ghost][redirects]") {
  for (const Origin origin : {Origin::set_ghost, Origin::set_type, Origin::set_from_options, Origin::blocked}) {
    CAPTURE(static_cast<int>(origin));
    Ghosted ghosted(origin);
    CHECK(type_of(ghosted.v.graft) == VECMPIGRAFT);
    CHECK(agree(ghosted.v, exactly));
    exercise(ghosted.v);

    const VecPair copy = duplicate(ghosted.v);
    CHECK(type_of(copy.graft) == VECMPIGRAFT);
    CHECK(local_forms_agree(copy));
    BOTH(VecCopy, ghosted.v, copy);
    ghosted.v = {};
    exercise(copy);
    BOTH(VecSetValueLocal, copy, ghosted.layout.local() + 1, scalar(1), ADD_VALUES);
    BOTH(VecAssemblyBegin, copy);
    BOTH(VecAssemblyEnd, copy);
    CHECK(agree(copy, 32));

    BOTH(shift_local_form, copy, scalar(-1));
    OK(VecSetType(copy.graft, VECMPI));
    CHECK(type_of(copy.graft) == VECMPI);
    CHECK(local_forms_agree(copy));
    exercise(copy);
  }
}

TEST_CASE("A local form shares the device's memory, and an update moves no more than the halo",
          "[vec][ghost][redirects]") {
  const Ghosted ghosted(Origin::set_type);
  Vec v = ghosted.v.graft;
  const auto cycle = [&] {
    OK(VecScale(v, scalar(0.5)));
    OK(update(v, INSERT_VALUES, SCATTER_FORWARD));
    OK(shift_local_form(v, scalar(1)));
    OK(update(v, ADD_VALUES, SCATTER_REVERSE));
  };
  cycle();
  const GraftCounters cost = cost_of(cycle);
  const PetscInt64 halos = 2 * static_cast<PetscInt64>(ghosted.ghosts.size()) * (ranks() - 1) * scalar_bytes;
  CHECK(cost.bytes_to_device <= halos);
  CHECK(cost.bytes_to_host <= halos);
  CHECK(cost.host_fallbacks == 0);
}

TEST_CASE("An array placed in a ghosted vector is its local form's too", "[vec][ghost][redirects]") {
  const Ghosted ghosted(Origin::set_type);
  const Scalars ones(ghosted.layout.local() + ghosted.ghosts.size(), 1);
  Pair<Scalars> array{ones, ones};
  BOTH(VecPlaceArray, ghosted.v, &array);
  exercise(ghosted.v);
  BOTH(shift_local_form, ghosted.v, scalar(2));
  BOTH(VecResetArray, ghosted.v);
  CHECK(agree(array, 32));
  CHECK(local_forms_agree(ghosted.v));
}

TEST_CASE("A vector with no ghosts answers ghost calls as a standard one does", "[vec][ghost][redirects]") {
  Random random(2);
  const VecPair v = make_vecs(Layout(20), random);
  Pair<Vec> local;
  Pair<PetscBool> is_local;
  BOTH(VecGhostGetLocalForm, v, &local);
  CHECK(local.graft == (local.stock == nullptr ? nullptr : static_cast<Vec>(v.graft)));
  BOTH(VecGhostRestoreLocalForm, v, &local);
  BOTH(VecGhostIsLocalForm, v, v, &is_local);
  CHECK(is_local.graft == is_local.stock);
  if (ranks() > 1) CHECK(fails_with(VecGhostUpdateBegin(v.graft, INSERT_VALUES, SCATTER_FORWARD), "not ghosted"));
}

TEST_CASE("VecSetType keeps the values, to Graft's type and from it", "[vec][redirects]") {
  Random random(3);
  const VecPair v = make_vecs(Layout(50, Split::gap), random, VECSTANDARD);
  for (const VecType type : {VECGRAFT, VECGRAFT, VECSTANDARD, VECGRAFT}) {
    BOTH(VecScale, v, scalar(-2));
    OK(VecSetType(v.graft, type));
    CHECK(contains(type_of(v.graft), "graft") == (std::string(type) == VECGRAFT));
    CHECK(agree(v, exactly));
  }
}

}  // namespace
}  // namespace test
