// What is built on scatters moves halos alone between host and device: DMs, ASM and field splits.
#include <petscdmplex.h>

#include "ksp_fixtures.hpp"
#include "scatter_fixtures.hpp"

namespace test {
namespace {

using DMPair = Pair<OwnedDM>;

struct Fields {
  explicit Fields(const DMPair& dm) {
    OK(DMSetVecType(dm.graft, VECGRAFT));
    BOTH(DMCreateGlobalVector, dm, &global);
    BOTH(DMCreateLocalVector, dm, &local);
    OK(VecGetLocalSize(global.stock, &owned));
    OK(VecGetLocalSize(local.stock, &with_ghosts));
    const Random random(1);
    fill(global, [&](PetscInt i) { return random.keyed(0, i).whole_number(); });
    fill(local, [&](PetscInt i) { return random.keyed(1 + rank(), i).whole_number(); });
  }

  VecPair global, local;
  PetscInt owned = 0;
  PetscInt with_ghosts = 0;
};

void check_update(const DMPair& dm, decltype(DMGlobalToLocalBegin) begin, decltype(DMGlobalToLocalEnd) end,
                  const VecPair& from, InsertMode how, const VecPair& to, PetscInt64 halo, bool on_device = true) {
  const auto update = [&] {
    BOTH(begin, dm, from, how, to);
    BOTH(end, dm, from, how, to);
  };
  if (on_device) {
    CHECK(stays_on_device(update, {&from, &to}, halo));
  } else {
    update();
  }
  CHECK(agree(to, exactly));
}

TEST_CASE("A DMDA's updates move the ghosts alone", "[scatter][dm]") {
  for (const DMBoundaryType boundary : {DM_BOUNDARY_NONE, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_PERIODIC}) {
    CAPTURE(boundary);
    const bool periodic = boundary == DM_BOUNDARY_PERIODIC;
    DMPair dm;
    BOTH(DMDACreate2d, PETSC_COMM_WORLD, boundary, boundary, periodic ? DMDA_STENCIL_BOX : DMDA_STENCIL_STAR, 40, 50,
         PETSC_DECIDE, PETSC_DECIDE, periodic ? 3 : 1, 1, nullptr, nullptr, &dm);
    BOTH(DMSetUp, dm);
    const Fields f(dm);
    const PetscInt halo = ranks() == 1 ? 0 : f.with_ghosts - f.owned;
    check_update(dm, DMGlobalToLocalBegin, DMGlobalToLocalEnd, f.global, INSERT_VALUES, f.local, halo);
    check_update(dm, DMLocalToGlobalBegin, DMLocalToGlobalEnd, f.local, ADD_VALUES, f.global, halo);
    if (!periodic) check_update(dm, DMLocalToGlobalBegin, DMLocalToGlobalEnd, f.local, INSERT_VALUES, f.global, 0);
    BOTH(VecShift, f.local, scalar(rank()));
    const bool on_device = ranks() == 1 || redirects_reach_petsc();
    check_update(dm, DMLocalToLocalBegin, DMLocalToLocalEnd, f.local, INSERT_VALUES, f.local, halo, on_device);
    check_update(dm, DMLocalToLocalBegin, DMLocalToLocalEnd, f.local, INSERT_VALUES, duplicate(f.local), halo,
                 on_device);
  }
}

// Two unknowns at each vertex, of which one is constrained at every fifth.
OwnedDM make_mesh() {
  const ScopedOption simplex("-dm_plex_simplex", "0");
  const ScopedOption faces("-dm_plex_box_faces", "15,15");
  const ScopedOption partitioner("-petscpartitioner_type", "simple");
  OwnedDM dm;
  OK(DMCreate(PETSC_COMM_WORLD, dm.out()));
  OK(DMSetType(dm, DMPLEX));
  OK(DMSetFromOptions(dm));
  Handle<PetscSection, PetscSectionDestroy> section;
  PetscInt first = 0;
  PetscInt end = 0;
  OK(PetscSectionCreate(PETSC_COMM_WORLD, section.out()));
  OK(DMPlexGetChart(dm, &first, &end));
  OK(PetscSectionSetChart(section, first, end));
  OK(DMPlexGetDepthStratum(dm, 0, &first, &end));
  Vec coordinates = nullptr;
  OK(DMGetCoordinatesLocal(dm, &coordinates));
  const Scalars xy = local_values(coordinates);
  const auto constrained = [&](PetscInt v) { return std::lround(15 * PetscRealPart(xy[2 * (v - first)])) % 5 == 0; };
  for (PetscInt v = first; v < end; ++v) {
    OK(PetscSectionSetDof(section, v, 2));
    OK(PetscSectionSetConstraintDof(section, v, constrained(v) ? 1 : 0));
  }
  OK(PetscSectionSetUp(section));
  const PetscInt component = 0;
  for (PetscInt v = first; v < end; ++v) {
    if (constrained(v)) OK(PetscSectionSetConstraintIndices(section, v, &component));
  }
  OK(DMSetLocalSection(dm, section));
  return dm;
}

PetscErrorCode count_call(DM /*dm*/, Vec /*from*/, InsertMode /*how*/, Vec /*to*/, void* count) {
  ++*static_cast<int*>(count);
  return PetscErrorCode{};
}

TEST_CASE("A DMPlex's updates move the ghosts alone, and run its hooks", "[scatter][dm]") {
  const DMPair dm{make_mesh(), make_mesh()};
  Pair<int> calls;
  BOTH(DMGlobalToLocalHookAdd, dm, count_call, count_call, &calls);
  BOTH(DMLocalToGlobalHookAdd, dm, count_call, count_call, &calls);
  const Fields f(dm);
  const PetscInt halo = ranks() == 1 ? 0 : 2 * 17;
  check_update(dm, DMLocalToGlobalBegin, DMLocalToGlobalEnd, f.local, ADD_VALUES, f.global, halo, has_redirects());
  check_update(dm, DMGlobalToLocalBegin, DMGlobalToLocalEnd, f.global, INSERT_VALUES, f.local, halo, has_redirects());
  BOTH(VecShift, f.local, scalar(1 + rank()));
  check_update(dm, DMLocalToGlobalBegin, DMLocalToGlobalEnd, f.local, INSERT_VALUES, f.global, 0, has_redirects());
  CHECK(calls.graft == calls.stock);
}

constexpr PetscInt plane = 6 * 6;
constexpr PetscInt iterations = 4;

TEST_CASE("An ASM iteration moves halos alone", "[scatter][traffic]") {
  const ScopedOption inner("-sub_pc_type", PCJACOBI);
  const MatPair A = make_mats(stencil(6, 6, 30 * ranks()), diffusion_values(1), Split::even);
  for (const char* kind : {"restrict", "basic"}) {
    const ScopedOption type("-pc_asm_type", kind);
    check_solve(A, KSPGMRES, PCASM);
    // The product, the restriction and the extension each reach two neighbours; the rest is for reductions.
    CHECK(moves_at_most(cost_of_iterations(A.graft, KSPGMRES, PCASM, iterations), iterations * (6 * plane + 20)));
  }
}

TEST_CASE("A field split's iteration moves halos alone", "[scatter][traffic]") {
  const ScopedOption first("-fieldsplit_0_pc_type", PCJACOBI);
  const ScopedOption second("-fieldsplit_1_pc_type", PCJACOBI);
  Pattern pattern = stencil(6, 6, 30 * ranks());
  pattern.block = 2;
  const MatPair A = make_mats(pattern, diffusion_values(2), Split::even);
  for (const char* kind : {"additive", "multiplicative"}) {
    const ScopedOption type("-pc_fieldsplit_type", kind);
    check_solve(A, KSPGMRES, PCFIELDSPLIT);
    if (std::string(kind) == "additive" && !redirects_reach_petsc()) continue;
    CHECK(
        moves_at_most(cost_of_iterations(A.graft, KSPGMRES, PCFIELDSPLIT, iterations), iterations * (4 * plane + 20)));
  }
}

}  // namespace
}  // namespace test
