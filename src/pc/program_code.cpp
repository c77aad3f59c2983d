#include "pc/program_code.hpp"

#include "mat/host_products.hpp"
#include "mat/operators.hpp"
#include "pc/multigrid.hpp"
#include "petsc/hooks.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

// Being in PETSc's library is not enough: Fortran's stubs are, and what SNES and Tao hand to a KSP calls the
// application.
template <class Function>
bool calls_application(Function* function) {
  if (function == nullptr) return false;
  const char* found = petsc_function_at(reinterpret_cast<const void*>(function));
  const std::string_view name = found != nullptr ? found : "";
  const auto mentions = [&](const char* part) { return name.find(part) != std::string_view::npos; };
  return !(name.rfind("KSP", 0) == 0 || name.rfind("PCMGResidual", 0) == 0) || mentions("SNES") || mentions("Error");
}

bool calls_application(Mat A) {
  if (A == nullptr) return false;
  for (MatNullSpace space : {A->nullsp, A->transnullsp}) {
    if (space != nullptr && space->remove != nullptr) return true;
  }
  // Its product looks after itself.
  if (HostProducts::covers(A)) return false;
  const std::string_view type = type_name(A);
  const bool stores_entries = type.rfind("seq", 0) == 0 || type.rfind("mpi", 0) == 0;
  const std::vector<Mat> parts = parts_of(A);
  return !(stores_entries || is_composed(A)) || has_application_operation(*A->ops) ||
         std::any_of(parts.begin(), parts.end(), [](Mat part) { return calls_application(part); });
}

// Watches a composed function through which a method takes a callback.
template <class... Rest>
struct Setter {
  // The object's attachment of this name says whether it was last given the application's.
  static constexpr const char* kName = sizeof...(Rest) > 0 ? "GraftModifiesPC" : "GraftOrthogonalizes";
  using Function = PetscErrorCode (*)(KSP, void (*)(), Rest...);

  static PetscErrorCode call(Function stock, KSP ksp, void (*callback)(), Rest... rest) {
    return guarded([&] {
      attached<bool>(header(ksp), kName) = calls_application(callback);
      check(stock(ksp, callback, rest...));
    });
  }
  static void watch(KSP ksp, const char* ending) {
    check(PetscObjectCompose(header(ksp), kName, nullptr));
    for (const std::string& name : names_in(header(ksp)->qlist)) {
      if (name.find(ending) != std::string::npos) wrap_composed<Setter, 8, Function>(header(ksp), name.c_str());
    }
  }
  static bool took_callback(KSP ksp) {
    return attachment<bool>(header(ksp), kName) != nullptr && attached<bool>(header(ksp), kName);
  }
};
using ModifyPc = Setter<void*, void*>;

}  // namespace

bool has_program_callback(KSP ksp) {
  return std::any_of(ksp->monitor, ksp->monitor + ksp->numbermonitors, [](auto* f) { return calls_application(f); }) ||
         calls_application(ksp->converged);
}

bool has_program_part(KSP ksp) {
  return calls_application(compat::orthogonalization_of(ksp)) || ModifyPc::took_callback(ksp) ||
         Setter<>::took_callback(ksp) || has_application_operation(*ksp->ops) ||
         (ksp->pc != nullptr && has_program_part(ksp->pc));
}

bool has_program_part(PC pc) {
  const Kind& kind = kind_of(pc);
  if (kind.may_run_program || calls_application(pc->mat) || (pc->pmat != pc->mat && calls_application(pc->pmat)))
    return true;
  for (const PC_MG_Levels* level : levels_of(pc)) {
    if (calls_application(level->residual) || calls_application(level->residualtranspose)) return true;
    for (Mat A : {level->A, level->interpolate, level->restrct}) {
      if (calls_application(A)) return true;
    }
  }
  const std::vector<Inner> inner = kind.inner(pc);
  return std::any_of(inner.begin(), inner.end(),
                     [](auto& one) { return one.ksp == nullptr && has_program_part(one.pc); });
}

bool may_run_program_in_inner_solvers_too(KSP ksp) {
  bool found = may_run_program(ksp);
  for_each_pc(ksp->pc, [&](PC pc) {
    for (const Inner& one : kind_of(pc).inner(pc)) found = found || (one.ksp != nullptr && may_run_program(one.ksp));
  });
  return found;
}

void watch_callbacks(KSP ksp) {
  ModifyPc::watch(ksp, "SetModifyPC_C");
  Setter<>::watch(ksp, "SetOrthogonalization_C");
}

}  // namespace graft
