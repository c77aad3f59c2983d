// The ways in which programs make, change and read a vector.
#include <algorithm>

#include "program.hpp"

namespace {

constexpr PetscInt kGhosts = 2;

Vec from_options(const Program& p, PetscInt local_size) {
  Vec vec = nullptr;
  ok(VecCreate(p.comm, &vec));
  ok(VecSetSizes(vec, local_size, PETSC_DETERMINE));
  ok(VecSetFromOptions(vec));
  return vec;
}

void create_over(const Program& p, Vector& v, PetscScalar* array) {
  if (p.ranks == 1) {
    ok(VecCreateSeqWithArray(p.comm, 1, p.grid.local_rows, array, &v.vec));
  } else {
    ok(VecCreateMPIWithArray(p.comm, 1, p.grid.local_rows, p.grid.rows(), array, &v.vec));
  }
  v.kept = array;
  v.keeps_pointer = true;
}

void create_ghosted(Program& p, Vector& v) {
  const Grid& g = p.grid;
  const PetscInt end = g.first_row + g.local_rows;
  const std::array<PetscInt, kGhosts> ghosts{end % g.rows(), (end + 3) % g.rows()};
  ok(VecCreateGhost(p.comm, g.local_rows, g.rows(), kGhosts, ghosts.data(), &v.vec));
  if (p.random.one_in(2)) ok(VecSetFromOptions(v.vec));
  v.ghosted = true;
}

// A vector of twice the size, which outlives its part and is then read.
Vec make_whole(Program& p) {
  Vec whole = from_options(p, 2 * p.grid.local_rows);
  fill(p, whole, p.random.bits());
  p.clean_ups.emplace_back([&p, whole]() mutable {
    p.out.entries("whole of a part", whole);
    ok(VecDestroy(&whole));
  });
  return whole;
}

void create_subvector(Program& p, Vector& v) {
  Vec whole = make_whole(p);
  IS part = nullptr;
  ok(ISCreateStride(p.comm, p.grid.local_rows, 2 * p.grid.first_row + 1, p.random.between(1, 2), &part));
  ok(VecGetSubVector(whole, part, &v.vec));
  p.clean_ups.emplace_back([&v, whole, part]() mutable {
    ok(VecRestoreSubVector(whole, part, &v.vec));
    ok(ISDestroy(&part));
  });
}

void create_alias(Program& p, Vector& v) {
  Vec whole = make_whole(p);
  PetscScalar* array = nullptr;
  ok(VecGetArray(whole, &array));
  create_over(p, v, array);
  ok(VecRestoreArray(whole, &array));
}

// Recent PETSc puts such a group in one array.
void create_group(Program& p, Vector& v) {
  Vec model = from_options(p, p.grid.local_rows);
  Vec* group = nullptr;
  ok(VecDuplicateVecs(model, 3, &group));
  ok(VecDestroy(&model));
  for (int k = 0; k < 3; ++k) fill(p, group[k], p.random.bits());
  v.vec = group[1];
  p.clean_ups.emplace_back([&p, &v, group]() mutable {
    std::array<PetscScalar, 3> products{};
    ok(VecMDot(group[0], 3, group, products.data()));
    for (const PetscScalar product : products) p.out.value("products in a group", product, p.grid.rows());
    ok(VecDestroyVecs(3, &group));
  });
}

void read_ghosts(Program& p, const Vector& v) {
  ok(VecGhostUpdateBegin(v.vec, INSERT_VALUES, SCATTER_FORWARD));
  ok(VecGhostUpdateEnd(v.vec, INSERT_VALUES, SCATTER_FORWARD));
  if (v.keeps_pointer) p.out.array("ghosts behind the pointer", v.kept + p.grid.local_rows, kGhosts);
  Vec local = nullptr;
  ok(VecGhostGetLocalForm(v.vec, &local));
  p.out.entries("local form", local);
  ok(VecGhostRestoreLocalForm(v.vec, &local));
}

}  // namespace

void fill(const Program& p, Vec vec, std::uint64_t salt) {
  PetscInt first = 0, end = 0;
  PetscScalar* values = nullptr;
  ok(VecGetOwnershipRange(vec, &first, &end));
  ok(VecGetArrayWrite(vec, &values));
  for (PetscInt i = first; i < end; ++i) {
    const std::uint64_t bits = mix(salt, i);
    values[i - first] = scalar(p.rounded((bits % 3 ? 1 : -1) * (0.5 + fraction(bits)), bits), fraction(mix(bits, 0)));
  }
  ok(VecRestoreArrayWrite(vec, &values));
}

// PETSc caches norms, which a write behind its back must therefore keep. An odd salt flips one entry, others many.
void flip_signs(const Program& p, Vector& v, std::uint64_t salt) {
  const PetscInt size = p.grid.local_rows;
  for (PetscInt i = 0; i < size; ++i) {
    if (salt % 2 ? i == static_cast<PetscInt>(salt / 2 % size) : mix(salt, i) % 2 == 0) v.kept[i] = -v.kept[i];
  }
}

void observe(Program& p, const std::string& label, const Vector& v) {
  if (v.keeps_pointer) {
    p.out.array(label + " through its pointer", v.kept, p.grid.local_rows);
  } else {
    p.out.entries(label, v.vec);
  }
}

std::array<Vector*, 3> three_vectors(Program& p) {
  std::vector<Vector*> all;
  for (Vector& v : p.vectors) all.push_back(&v);
  for (std::size_t k = 0; k < 3; ++k) std::swap(all[k], all[k + p.random.below(all.size() - k)]);
  return {all[0], all[1], all[2]};
}

void add_vector(Program& p) {
  Vector& v = p.vectors.emplace_back();
  v.label = "v" + std::to_string(p.vectors.size());
  v.storage.resize(p.grid.local_rows + 1);
  const auto announce = [&](const char* call) { p.out.step(v.label + " = " + call); };
  const int way = p.random.below(12);
  const bool borrowed = way < 2, placed = way == 2;
  if (way == 0) {
    announce("VecGetSubVector");
    create_subvector(p, v);
  } else if (way == 1) {
    announce("one of VecDuplicateVecs");
    create_group(p, v);
  } else if (placed) {
    announce("MatCreateVecs and VecPlaceArray");
    ok(MatCreateVecs(p.amat().mat, &v.vec, nullptr));
    v.kept = v.storage.data();
    v.keeps_pointer = true;
    ok(VecPlaceArray(v.vec, v.kept));
  } else if (way == 3) {
    announce("a vector over the program's array");
    create_over(p, v, v.storage.data());
  } else if (way == 4) {
    announce("a vector over part of another's array");
    create_alias(p, v);
  } else if (way == 5) {
    announce("VecCreateGhost");
    create_ghosted(p, v);
  } else if (way < 8) {
    announce("VecSetFromOptions");
    v.vec = from_options(p, p.grid.local_rows);
  } else {
    announce(p.grid.dm ? "DMCreateGlobalVector" : "MatCreateVecs");
    ok(p.grid.dm ? DMCreateGlobalVector(p.grid.dm, &v.vec) : MatCreateVecs(p.amat().mat, &v.vec, nullptr));
  }
  fill(p, v.vec, p.random.bits());
  if (borrowed) return;
  p.clean_ups.emplace_back([&v, placed] {
    if (placed) ok(VecResetArray(v.vec));
    ok(VecDestroy(&v.vec));
  });
}

void keep_vector_pointer(Program& p) {
  Vector& v = p.random.among(p.vectors);
  if (v.keeps_pointer) return;
  const bool open = p.random.one_in(2);
  p.out.step("keep a pointer into " + v.label + (open ? ", open" : ", after Restore"));
  PetscScalar* values = nullptr;
  ok(VecGetArray(v.vec, &values));
  v.kept = values;
  v.keeps_pointer = true;
  if (open) {
    p.clean_ups.emplace_back([&v] { ok(VecRestoreArray(v.vec, &v.kept)); });
  } else {
    ok(VecRestoreArray(v.vec, &values));
  }
}

void change_vector(Program& p) {
  const auto [v, x, y] = three_vectors(p);
  const int choice = p.random.below(6);
  if (v->keeps_pointer && choice < 3) {
    p.out.step("write through the kept pointer of " + v->label);
    flip_signs(p, *v, p.random.bits());
  } else if (choice == 3) {
    p.out.step("VecSwap of " + v->label + " and " + x->label);
    ok(VecSwap(v->vec, x->vec));
  } else if (choice == 4) {
    p.out.step("VecShift of " + v->label);
    ok(VecShift(v->vec, scalar(0.25)));
  } else {
    p.out.step("VecAXPBYPCZ of " + v->label + ", " + x->label + " and " + y->label);
    ok(VecAXPBYPCZ(v->vec, scalar(0.5), scalar(-0.25), scalar(0.75), x->vec, y->vec));
  }
  // A read could hide a missing copy from the next step.
  if (p.random.one_in(2)) return;
  PetscScalar product = 0;
  ok(VecDot(v->vec, x->vec, &product));
  p.out.value("VecDot", product, PetscSqrtReal(static_cast<PetscReal>(p.grid.rows())));
  observe(p, "changed vector", *v);
  if (v->ghosted) read_ghosts(p, *v);
}

void use_survivors(Program& p) {
  if (p.survivors.empty()) return;
  p.out.step("use and destroy the vectors that callbacks made");
  for (Vec& vec : p.survivors) {
    p.out.type("vector from a callback", vec);
    ok(VecAXPY(vec, scalar(0.5), p.random.among(p.vectors).vec));
    p.out.entries("vector from a callback", vec);
    ok(VecDestroy(&vec));
  }
  p.survivors.clear();
}
