// Graft may compute a reduction early because it followed last time. Here a loop settles into a routine and then,
// at each of its steps in turn, something unforeseen happens.
#include "mat_fixtures.hpp"

namespace test {
namespace {

constexpr PetscInt size = 150;
const PetscScalar half = scalar(0.5, 0.125);

struct Loop {
  void dot(const VecPair& a, const VecPair& b) const {
    Pair<PetscScalar> result;
    const auto product = transposed ? VecTDot : VecDot;
    BOTH(product, a, b, &result);
    CHECK(agree(result, 8 * size));
  }

  void norm(const VecPair& a) const {
    Pair<PetscReal> result;
    BOTH(VecNorm, a, norm_type, &result);
    CHECK(agree(result, 8 * size));
  }

  void mdot() const {
    auto list = handles({&p, &r, &d});
    Pair<Scalars> results{Scalars(3), Scalars(3)};
    BOTH(VecMDot, z, basis, &list, &results);
    CHECK(agree(results, 8 * size));
  }

  Random random{1};
  MatPair A = make_mats(stencil(size, 1, 1), random_values(1));
  VecPair p = right_vecs(A, random);
  VecPair q = right_vecs(A, random);
  VecPair r = right_vecs(A, random);
  VecPair z = right_vecs(A, random);
  VecPair d = right_vecs(A, random);
  bool transposed = false;
  NormType norm_type = NORM_2;
  PetscInt basis = 2;
};

using Step = void (*)(Loop&);
struct Routine {
  const char* name;
  std::vector<Step> steps;
};
struct Surprise {
  const char* name;
  Step happen;
};

const std::vector<Routine> routines = {
    {"like CG",
     {[](Loop& s) { BOTH(VecAYPX, s.p, half, s.z); }, [](Loop& s) { BOTH(MatMult, s.A, s.p, s.q); },
      [](Loop& s) { s.dot(s.p, s.q); },
      [](Loop& s) {
        BOTH(VecAXPBY, s.r, half * half, half, s.q);
        BOTH(VecPointwiseMult, s.z, s.r, s.d);
      },
      [](Loop& s) { s.norm(s.z); }, [](Loop& s) { s.dot(s.z, s.r); }}},
    {"like GMRES",
     {[](Loop& s) { BOTH(MatMult, s.A, s.r, s.z); }, [](Loop& s) { s.mdot(); },
      [](Loop& s) { BOTH(VecAXPY, s.z, half, s.p); }, [](Loop& s) { s.norm(s.z); },
      [](Loop& s) { BOTH(VecAXPBY, s.r, half * half, half, s.z); }}},
    {"reductions in a row",
     {[](Loop& s) { BOTH(VecAXPBY, s.r, half, half, s.d); }, [](Loop& s) { s.norm(s.r); },
      [](Loop& s) { s.dot(s.r, s.z); }, [](Loop& s) { s.dot(s.z, s.p); }}},
};

const std::vector<Surprise> surprises = {
    {"scale r", [](Loop& s) { BOTH(VecScale, s.r, -half); }},
    {"shift z", [](Loop& s) { BOTH(VecShift, s.z, half); }},
    {"take the absolute value of r", [](Loop& s) { BOTH(VecAbs, s.r); }},
    {"write r on the host", [](Loop& s) { set_entry(s.r, 7, scalar(3)); }},
    {"overwrite z on the host", [](Loop& s) { randomize(s.z, s.random); }},
    {"swap the values of r and p", [](Loop& s) { BOTH(VecSwap, s.r, s.p); }},
    {"swap the roles of r and d", [](Loop& s) { std::swap(s.r, s.d); }},
    {"swap the roles of r and z", [](Loop& s) { std::swap(s.r, s.z); }},
    {"multiply into r", [](Loop& s) { BOTH(MatMult, s.A, s.d, s.r); }},
    {"put the diagonal into r", [](Loop& s) { BOTH(MatGetDiagonal, s.A, s.r); }},
    {"scale the matrix", [](Loop& s) { BOTH(MatScale, s.A, -half); }},
    {"destroy r and make it anew",
     [](Loop& s) {
       s.r = {};
       s.r = right_vecs(s.A, s.random);
     }},
    {"write r through a local vector",
     [](Loop& s) {
       VecPair local;
       BOTH(VecCreateLocalVector, s.r, &local);
       BOTH(VecGetLocalVector, s.r, local);
       BOTH(VecShift, local, half);
       BOTH(VecRestoreLocalVector, s.r, local);
     }},
    {"reduce r while it has another array",
     [](Loop& s) {
       const Scalars other = local_values(s.d.stock);
       Pair<Scalars> placed{other, other};
       BOTH(VecPlaceArray, s.r, &placed);
       s.dot(s.z, s.r);
       BOTH(VecResetArray, s.r);
     }},
    {"ask for other reductions",
     [](Loop& s) {
       s.transposed = true;
       s.norm_type = NORM_1;
       s.basis = 3;
     }},
};

TEST_CASE("A reduction is right when its operands change after a routine has formed", "[sequence]") {
  constexpr int rounds = 5;
  constexpr int surprising_round = 3;
  const ScopedSetting fusion = scoped_fusion(true);
  int trial = 0;
  for (const Routine& routine : routines) {
    for (const Surprise& surprise : surprises) {
      for (std::size_t before_step = 0; before_step < routine.steps.size(); ++before_step) {
        if (ranks() > 1 && ++trial % 11 != 0) continue;
        CAPTURE(routine.name, surprise.name, before_step);
        Loop loop;
        for (int round = 0; round < rounds; ++round) {
          for (std::size_t step = 0; step < routine.steps.size(); ++step) {
            if (round == surprising_round && step == before_step) surprise.happen(loop);
            routine.steps[step](loop);
          }
        }
        for (const VecPair* v : {&loop.p, &loop.q, &loop.r, &loop.z}) CHECK(agree(*v, size));
      }
    }
  }
}

}  // namespace
}  // namespace test
