// An application that uses Kokkos itself, and starts and ends it in the order that its first argument names.
#include <graft.h>

#include <Kokkos_Core.hpp>
#include <iostream>
#include <string>

#define EXPECT(condition) expect((condition), #condition, __LINE__)
#define OK(call) EXPECT((call) == 0)

namespace {

void expect(bool met, const char* what, int line) {
  if (met) return;
  std::cerr << "line " << line << ": failed: " << what << '\n';
  std::exit(EXIT_FAILURE);
}

constexpr int kSize = 1000;

struct AddIndex {
  KOKKOS_INLINE_FUNCTION void operator()(int i, int& sum) const { sum += i; }
};

void use_kokkos() {
  EXPECT(Kokkos::is_initialized());
  int sum = 0;
  Kokkos::parallel_reduce(kSize, AddIndex{}, sum);
  EXPECT(sum == kSize * (kSize - 1) / 2);
}

PetscErrorCode keep_message(MPI_Comm /*comm*/, int /*line*/, const char* /*function*/, const char* /*file*/,
                            PetscErrorCode code, PetscErrorType /*type*/, const char* message, void* text) {
  *static_cast<std::string*>(text) += message;
  return code;
}

// A full first row, so that the product keeps arrays of its own, over a diagonal of twos.
class Problem {
 public:
  Problem() {
    OK(GraftRegister());
    OK(MatCreate(PETSC_COMM_SELF, &A_));
    OK(MatSetSizes(A_, kSize, kSize, kSize, kSize));
    OK(MatSetType(A_, MATAIJGRAFT));
    OK(MatSetUp(A_));
    for (PetscInt i = 0; i < kSize; ++i) OK(MatSetValue(A_, 0, i, 1, INSERT_VALUES));
    for (PetscInt i = 1; i < kSize; ++i) OK(MatSetValue(A_, i, i, 2, INSERT_VALUES));
    OK(MatAssemblyBegin(A_, MAT_FINAL_ASSEMBLY));
    OK(MatAssemblyEnd(A_, MAT_FINAL_ASSEMBLY));
    OK(MatCreateVecs(A_, &x_, &y_));
    OK(VecSet(x_, 1));
    OK(multiply());
    const char* backend = nullptr;
    OK(GraftGetBackend(&backend));
    EXPECT(std::string(backend) == "kokkos");
  }
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  ~Problem() {
    OK(VecDestroy(&x_));
    OK(VecDestroy(&y_));
    OK(MatDestroy(&A_));
  }

  PetscErrorCode multiply() {
    PetscReal norm = 0;
    PetscCall(MatMult(A_, x_, y_));
    PetscCall(VecNorm(y_, NORM_1, &norm));
    EXPECT(norm == 3 * kSize - 2);
    return PetscErrorCode{};
  }

  void leave_work_deferred() { OK(VecAXPY(y_, 2, x_)); }

  // The values are on the device alone.
  PetscErrorCode read_result() {
    const PetscScalar* values = nullptr;
    PetscCall(VecGetArrayRead(y_, &values));
    EXPECT(PetscRealPart(values[0]) == kSize + 2);
    return VecRestoreArrayRead(y_, &values);
  }

 private:
  Mat A_ = nullptr;
  Vec x_ = nullptr;
  Vec y_ = nullptr;
};

void use_both() {
  Problem problem;
  use_kokkos();
  OK(problem.multiply());
  problem.leave_work_deferred();
}

void end_kokkos_early() {
  Problem problem;
  problem.leave_work_deferred();
  Kokkos::finalize();
  std::string message;
  OK(PetscPushErrorHandler(keep_message, &message));
  const PetscErrorCode code = problem.read_result();
  OK(PetscPopErrorHandler());
  // A static Kokkos leaves the module a copy of its own, which runs on.
  EXPECT(code == (SHARES_KOKKOS ? PETSC_ERR_ARG_WRONGSTATE : 0));
  EXPECT(code == 0 || message.find("Kokkos::finalize") != std::string::npos);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string order = argc > 1 ? argv[1] : "";
  const auto with_petsc = [&](void (*work)()) {
    OK(PetscInitialize(&argc, &argv, nullptr, nullptr));
    work();
    OK(PetscFinalize());
  };
  if (order == "around-petsc") {
    Kokkos::initialize();
    with_petsc(use_both);
    use_kokkos();
    Kokkos::finalize();
  } else if (order == "within-petsc") {
    with_petsc([] {
      Kokkos::initialize();
      use_both();
      Kokkos::finalize();
    });
  } else if (order == "before-objects-end") {
    Kokkos::initialize();
    with_petsc(end_kokkos_early);
  } else {
    // Here Graft starts Kokkos, which cannot start twice.
    EXPECT(order == "petsc-twice");
    MPI_Init(&argc, &argv);
    for (int round = 0; round < 2; ++round) with_petsc([] { const Problem problem; });
    if (SHARES_KOKKOS) use_kokkos();
    MPI_Finalize();
  }
}
