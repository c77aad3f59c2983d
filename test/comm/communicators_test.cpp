// Solves on communicators other than PETSc's world.
#include <fstream>

#include "application_fixtures.hpp"

namespace test {
namespace {

class Communicator {
 public:
  // Gives null on a rank that is not a member.
  explicit Communicator(bool is_member) { MPI_Comm_split(PETSC_COMM_WORLD, is_member ? 0 : MPI_UNDEFINED, 0, &comm_); }
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() {
    if (comm_ != MPI_COMM_NULL) MPI_Comm_free(&comm_);
  }
  [[nodiscard]] MPI_Comm get() const { return comm_; }

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

// A ring of 40 rows whose sums are 1.
struct Ring {
  explicit Ring(MPI_Comm comm) {
    constexpr PetscInt kRows = 40;
    PetscInt first = 0;
    PetscInt end = 0;
    OK(MatCreateAIJ(comm, PETSC_DECIDE, PETSC_DECIDE, kRows, kRows, 2, nullptr, 1, nullptr, A.out()));
    OK(MatGetOwnershipRange(A, &first, &end));
    for (PetscInt row = first; row < end; ++row) {
      OK(MatSetValue(A, row, row, 3, INSERT_VALUES));
      OK(MatSetValue(A, row, (row + 7) % kRows, -2, INSERT_VALUES));
    }
    assemble(A);
    OK(MatCreateVecs(A, x.out(), b.out()));
    OK(KSPCreate(comm, ksp.out()));
    OK(KSPSetOperators(ksp, A, A));
    OK(KSPSetTolerances(ksp, solver_tolerance, 0, 1e5, 100));
  }

  [[nodiscard]] bool solves() const {
    OK(VecSet(b, 1));
    OK(KSPSolve(ksp, b, x));
    const Scalars found = local_values(x);
    return std::all_of(found.begin(), found.end(),
                       [](PetscScalar one) { return PetscAbsScalar(one - scalar(1)) < 100 * solver_tolerance; });
  }

  OwnedMat A;
  OwnedVec x, b;
  OwnedKSP ksp;
};

int shared_segments() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) count += contains(line, "/SYSV") ? 1 : 0;
  return count;
}

TEST_CASE_METHOD(Adopting, "Communicators with the same ranks have one shared segment", "[sharing][parallel][device]") {
  with_each_grouping([](int size) {
    CHECK(Ring(PETSC_COMM_WORLD).solves());
    const int before = shared_segments();
    std::list<Communicator> duplicates;
    std::list<Ring> systems;
    for (int k = 0; k < 4; ++k) {
      const Ring& system = systems.emplace_back(duplicates.emplace_back(true).get());
      CHECK(was_shared(cost_of([&] { CHECK(system.solves()); }), size));
    }
    CHECK(shared_segments() == before);
  });
}

TEST_CASE_METHOD(Adopting, "A callback may solve with a rank that is outside its own solve",
                 "[sharing][parallel][device]") {
  const Communicator first(rank() < 2);
  const Communicator second(rank() == 1 || rank() == 2);
  const auto monitor = [](KSP, PetscInt iteration, PetscReal, void* crossed) {
    if (iteration == 1 && crossed != nullptr) CHECK(static_cast<const Ring*>(crossed)->solves());
    return PetscErrorCode{};
  };
  with_each_placement([&] {
    std::optional<Ring> crossed;
    if (second.get() != MPI_COMM_NULL) crossed.emplace(second.get());
    if (rank() == 2) CHECK(crossed->solves());
    if (rank() >= 2) return;
    const Ring own(first.get());
    OK(KSPMonitorSet(own.ksp, monitor, crossed ? &*crossed : nullptr, nullptr));
    CHECK(own.solves());
  });
}

TEST_CASE_METHOD(Adopting, "A matrix that is too large on one rank stays on the host on all", "[sharing][device]") {
  // The count alone stands for a block that would fill 36 GB.
  const auto boast = [](Mat, MatInfoType, MatInfo* info) {
    *info = {};
    info->nz_used = 3e9;
    return PetscErrorCode{};
  };
  with_each_placement([&] {
    const Ring system(PETSC_COMM_WORLD);
    if (rank() == ranks() - 1)
      OK(MatSetOperation(blocks_of(system.A)[0], MATOP_GETINFO, reinterpret_cast<void (*)()>(+boast)));
    PC pc = nullptr;
    OK(KSPGetPC(system.ksp, &pc));
    OK(PCSetType(pc, PCJACOBI));
    CHECK(moved_nothing(cost_of([&] { CHECK(system.solves()); })));
    const ScopedSetting required("-graft_require_device", "1", "0");
    CHECK(fails_with(KSPSolve(system.ksp, system.b, system.x), "3000000000 nonzeros"));
  });
}

}  // namespace
}  // namespace test
