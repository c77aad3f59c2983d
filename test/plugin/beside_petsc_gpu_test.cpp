// Graft's types and a CUDA-enabled PETSc's own, in one process. They run when options name those types.
#include "ksp_fixtures.hpp"

using namespace test;

namespace {

std::string peer_mat_type() { return option("-test_peer_mat_type").value_or(""); }
std::string peer_vec_type() { return option("-test_peer_vec_type").value_or(""); }

}  // namespace

TEST_CASE("Solves with Graft's types and with PETSc's GPU types take turns", "[petsc-gpu]") {
  const Pattern pattern = stencil(9, 8, 7);
  const Values values = symmetric(diffusion_values(1));
  const MatPair graft = make_mats(pattern, values);
  const MatPair peer{make_mat(pattern, values, MATAIJ), make_mat(pattern, values, peer_mat_type().c_str())};
  for (const PCType preconditioner : {PCJACOBI, PCNONE}) {
    check_solve(graft, KSPCG, preconditioner);
    check_solve(peer, KSPCG, preconditioner);
  }
  CHECK(is_graft(graft.graft));
  CHECK(contains(type_of(peer.graft), peer_mat_type()));
}

TEST_CASE("Values pass between Graft's vectors and PETSc's GPU vectors", "[petsc-gpu][mixes-types]") {
  Random random(2);
  const Pattern pattern = stencil(9, 8, 7);
  const MatPair A = make_mats(pattern, random_values(3));
  const Layout layout(pattern.rows);
  const VecPair ours = make_vecs(layout, random);
  const VecPair theirs = make_vecs(layout, random, peer_vec_type().c_str());
  // Each step starts from values that only their owner's device memory holds.
  const auto step = [&](const std::function<void()>& work) {
    BOTH(VecScale, ours, 0.5);
    BOTH(VecScale, theirs, -0.25);
    work();
    CHECK(agree(ours, short_rows));
    CHECK(agree(theirs, short_rows));
  };
  step([&] { BOTH(VecAXPY, ours, 2, theirs); });
  step([&] { BOTH(VecAXPY, theirs, 2, ours); });
  step([&] { BOTH(MatMult, A, theirs, ours); });
  step([&] { BOTH(VecCopy, ours, theirs); });
  step([&] { BOTH(MatMult, A, ours, theirs); });
  step([&] { BOTH(VecCopy, theirs, ours); });
}
