// Operators that are made of other matrices, and those that multiply on the host.
#include "application_fixtures.hpp"

namespace test {
namespace {

using Compose = std::function<PetscErrorCode(Mat A, Mat* composed)>;

// Of a matrix that is not symmetric.
Builder composed(const Compose& compose, bool preconditions_with_part = false) {
  return [=](Application& application) {
    Mat A = application.keep(make_mat(bar(), diffusion_values(3), MATAIJ));
    OwnedMat made;
    OK(compose(A, made.out()));
    application.use(application.keep(std::move(made)), preconditions_with_part ? A : nullptr);
    application.change = [A] { OK(MatShift(A, 0.5)); };
  };
}

TEST_CASE("Transposed, normal and composite operators stay on the device", "[sharing][device]") {
  const auto sum = [](Mat A, Mat* result) {
    return MatCreateComposite(PETSC_COMM_WORLD, 2, std::array{A, A}.data(), result);
  };
  const auto square = [&](Mat A, Mat* result) {
    OK(sum(A, result));
    return MatCompositeSetType(*result, MAT_COMPOSITE_MULTIPLICATIVE);
  };
  const auto twice = [](Mat A, Mat* result) { return MatCreateMAIJ(A, 2, result); };
  with_each_placement([&] {
    CHECK(check_application("-ksp_type bicg", composed(MatCreateTranspose, true)) < less_than_a_vector);
    CHECK(check_application("-pc_type none", composed(MatCreateHermitianTranspose)) < less_than_a_vector);
    CHECK(check_application("-pc_type jacobi", composed(MatCreateNormal)) < less_than_a_vector);
    CHECK(check_application("-ksp_type cg -pc_type none", composed(MatCreateNormalHermitian)) < less_than_a_vector);
    CHECK(check_application("-pc_type sor", composed(square, true)) < less_than_a_vector);
    // In parallel a sum multiplies on the host.
    CHECK(check_application("-pc_type sor", composed(sum, true)) < (ranks() > 1 ? 2 : 0) + less_than_a_vector);
    CHECK(check_application("-ksp_type bicg -pc_type none", composed(twice)) < less_than_a_vector);
  });
}

TEST_CASE("Least squares stay on the device", "[sharing][device]") {
  const auto tall = [](Application& application) {
    Pattern pattern(2400, 1200);
    for (PetscInt row = 0; row < pattern.rows; ++row) {
      for (const PetscInt column : {row / 2, std::min(row / 2 + 1 + row % 2, pattern.columns - 1)})
        pattern.add(row, column);
    }
    Mat A = application.keep(make_mat(pattern, random_values(2), MATAIJ, Split::even));
    OwnedMat normal;
    OK(MatCreateNormalHermitian(A, normal.out()));
    application.use(A, application.keep(std::move(normal)));
  };
  with_each_placement([&] {
    for (const std::string method : {"lsqr -pc_type jacobi", "cgls -pc_type none"})
      CHECK(check_application("-ksp_type " + method, tall) < less_than_a_vector);
  });
}

// Springs in a chain, which each rank assembles for its own stretch.
void unassembled(Application& application) {
  constexpr PetscInt own = 500;
  const PetscInt rows = own * ranks() + 1;
  Handle<ISLocalToGlobalMapping, ISLocalToGlobalMappingDestroy> points;
  OK(ISLocalToGlobalMappingCreate(PETSC_COMM_WORLD, 1, own + 1, run_of(own * rank(), own + 1, rows).data(),
                                  PETSC_COPY_VALUES, points.out()));
  OwnedMat made;
  OK(MatCreateIS(PETSC_COMM_WORLD, 1, PETSC_DECIDE, PETSC_DECIDE, rows, rows, points, points, made.out()));
  Mat A = application.keep(std::move(made));
  OK(MatISSetPreallocation(A, 3, nullptr, 3, nullptr));
  application.change = [A, random = Random(rank() + 1)]() mutable {
    for (PetscInt e = 0; e < own; ++e) {
      const std::array<PetscInt, 2> ends{e, e + 1};
      const std::array<PetscScalar, 4> spring{2, -1, random.keyed(0, e).value() / scalar(2), 2};
      OK(MatSetValuesLocal(A, 2, ends.data(), 2, ends.data(), spring.data(), ADD_VALUES));
    }
    assemble(A);
  };
  application.change();
  application.use(A);
}

TEST_CASE("A MatIS multiplies on the device", "[sharing][device][inner-redirects]") {
  with_each_placement(
      [] { CHECK(check_application("-ksp_type bicg -pc_type jacobi", unassembled) < less_than_a_vector); });
}

// The program's product, which reads and writes arrays.
PetscErrorCode multiply_by_context(Mat shell, Vec x, Vec y) {
  Mat A = nullptr;
  OK(PetscObjectQuery(reinterpret_cast<PetscObject>(shell), "stored", reinterpret_cast<PetscObject*>(&A)));
  OK(MatMult(A, x, y));
  const Scalars product = local_values(y);
  const Scalars input = local_values(x);
  PetscInt first = 0;
  OK(VecGetOwnershipRange(x, &first, nullptr));
  fill(y, [&](PetscInt i) { return product[i - first] + input[i - first] / scalar(10); });
  return 0;
}

template <bool IsShell>
PetscErrorCode with_own_product(Mat A, Mat* result) {
  PetscInt rows = 0;
  OK(MatGetLocalSize(A, &rows, nullptr));
  OK(IsShell ? MatCreateShell(PETSC_COMM_WORLD, rows, rows, PETSC_DETERMINE, PETSC_DETERMINE, nullptr, result)
             : MatDuplicate(A, MAT_COPY_VALUES, result));
  OK(PetscObjectCompose(reinterpret_cast<PetscObject>(*result), "stored", reinterpret_cast<PetscObject>(A)));
  return (IsShell ? MatShellSetOperation : MatSetOperation)(*result, MATOP_MULT,
                                                            reinterpret_cast<void (*)()>(multiply_by_context));
}

TEST_CASE("The preconditioner of a matrix-free operator costs two transfers", "[sharing][device]") {
  with_each_placement([] {
    for (const std::string options :
         {"-ksp_type cg", "-ksp_type fgmres -pc_type asm", "-pc_type gamg -pc_use_amat 0"}) {
      const double moved = check_application(options, composed(with_own_product<true>, true));
      CHECK(moved >= 2);
      CHECK(moved < 2 + less_than_a_vector);
    }
    CHECK(check_application("-pc_type sor", composed(with_own_product<false>)) < 2 + less_than_a_vector);
  });
}

TEST_CASE("A matrix-free operator may multiply inside its preconditioner", "[sharing][device]") {
  with_each_placement([] {
    const std::string inner = "-ksp_type fgmres -pc_type ksp -pc_use_amat 1 -ksp_ksp_max_it 2 -ksp_pc_type sor";
    for (const std::string& options : {inner, std::string("-pc_type gamg -pc_use_amat 1")}) {
      CHECK(check_application(options, composed(with_own_product<true>, true)) > 2);
    }
  });
}

TEST_CASE("Point Jacobi is not worth two transfers", "[sharing][device]") {
  const Adopting adopting;
  const ScopedOption type("-pc_type", "jacobi");
  with_each_placement([] {
    Application application;
    composed(with_own_product<true>, true)(application);
    OK(MatCreateVecs(application.matrices.front(), application.x.out(), application.b.out()));
    OK(VecSet(application.b, 1));
    CHECK(moved_nothing(cost_of([&] { OK(KSPSolve(application.ksp, application.b, application.x)); })));
  });
}

TEST_CASE("The host takes over a matrix-free solve's preconditioner from a leader without memory",
          "[sharing][parallel][device]") {
  with_each_grouping([](int /*size*/) {
    std::vector<Scalars> solutions;
    for (const bool adopts : {false, true}) {
      std::optional<Adopting> adopting;
      if (adopts) adopting.emplace();
      const ScopedSetting limit = scoped_memory_limit(adopts ? 1000 : 0);
      Application application;
      composed(with_own_product<true>, true)(application);
      OK(MatCreateVecs(application.matrices.front(), application.x.out(), application.b.out()));
      OK(VecSet(application.b, 1));
      OK(KSPSolve(application.ksp, application.b, application.x));
      solutions.push_back(local_values(application.x));
    }
    CHECK(agree(solutions[1], solutions[0], 10));
  });
}

}  // namespace
}  // namespace test
