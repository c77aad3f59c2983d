// A program that looks at the levels of its multigrid, or changes them, gets those of the method that it asked for.
#include <strings.h>

#include "pc/amg/request.hpp"
#include "petsc/callers.hpp"
#include "petsc/hooks.hpp"

namespace graft {
namespace {

bool starts_with(const char* name, const char* start) { return strncasecmp(name, start, std::strlen(start)) == 0; }

// PCMGGetSmoother and its like read GAMG's data unasked, so only a redirect can make that ready for them.
bool imports_level_functions() {
  static const bool found = application_imports(
      [](const char* name) { return starts_with(name, "PCMG") && !starts_with(name, "PCMGGetLevels"); },
      Bindings::count);
  return found;
}

// One rank may call these by itself, and cannot set GAMG up alone. The last two take a level's number, which the
// program must have from a count.
bool may_fetch_on_one_rank() {
  const auto is_local = [](const char* name) {
    const std::array starts{"PCMGGetSmoother",  "PCMGGetCoarseSolve", "PCMGGetInterpolation",    "PCMGGetRestriction",
                            "PCMGGetInjection", "PCMGGetRScale",      "PCMGSetCycleTypeOnLevel", "PCMGSetResidual"};
    return std::any_of(starts.begin(), starts.end(), [&](const char* start) { return starts_with(name, start); });
  };
  // petsc4py imports them all, so it is the script that tells.
  static const bool found =
      application_imports(is_local, Bindings::ignore) ||
      python_program_mentions({"getMGSmoother", "getMGSmootherUp", "getMGSmootherDown", "getMGCoarseSolve",
                               "getMGInterpolation", "getMGRestriction", "getMGRScale", "setMGCycleTypeOnLevel"});
  return found;
}

Request* request_of(PC pc) { return pc != nullptr && StandIn::of(pc) != nullptr ? Request::of(pc) : nullptr; }

template <int Distinct, class... Arguments>
PetscErrorCode PCMGAccess_Graft(PC pc, Arguments... arguments) {
  const PetscErrorCode code = guarded([&] {
    if (Request* request = request_of(pc)) request->need_stock_levels();
  });
  return code != PETSC_SUCCESS ? code : original<PCMGAccess_Graft<Distinct, Arguments...>>(pc, arguments...);
}

// It sets one of the operations that Graft's have replaced.
PetscErrorCode PCMGSetType_Graft(PC pc, PCMGType type) {
  return guarded([&] {
    const auto set = [&] { check(original<PCMGSetType_Graft>(pc, type)); };
    request_of(pc) != nullptr ? request_of(pc)->with_stock_operations(set) : set();
  });
}

struct ReadingLevels {
  using Counter = PetscErrorCode (*)(PC, PetscInt*);
  using Reader = PetscErrorCode (*)(PC, void*, void*);

  // The program gets the count of the levels that serve, unless it may go on to fetch them. One rank may be asking.
  static PetscErrorCode call(Counter stock, PC pc, PetscInt* levels) {
    return guarded([&] {
      Request& request = *Request::of(pc);
      const bool is_told = request.is_standing_in() && application_is_calling() &&
                           (size_of(comm_of(pc)) > 1 || !imports_level_functions());
      if (!is_told) request.need_stock_levels();
      is_told ? (void)(*levels = request.outline().levels) : check(stock(pc, levels));
    });
  }
  static PetscErrorCode call(Reader stock, PC pc, void* counts, void* levels) {
    const PetscErrorCode code = guarded([&] { Request::of(pc)->need_stock_levels(); });
    return code != PETSC_SUCCESS ? code : stock(pc, counts, levels);
  }
};

}  // namespace

bool may_fetch_levels_unanswered(PC pc) {
  if (has_type(pc, PCHYPRE)) return false;
  const bool redirected =
      redirects_reach() == Reached::all || (redirects_reach() == Reached::application && !application_uses_fortran());
  return any_rank(comm_of(pc),
                  (!redirected && imports_level_functions()) || (size_of(comm_of(pc)) > 1 && may_fetch_on_one_rank()));
}

void wrap_level_functions(PC pc) {
  wrap_composed<ReadingLevels, 2, ReadingLevels::Counter>(header(pc), "PCMGGetLevels_C");
  for (const char* name : {"PCGetInterpolations_C", "PCGetCoarseOperators_C", "PCHYPREGetCFMarkers_C"})
    wrap_composed<ReadingLevels, 6, ReadingLevels::Reader>(header(pc), name);
}

void redirect_level_access() {
  GRAFT_REDIRECT(PCMGSetType, PCMGSetType_Graft);
  GRAFT_REDIRECT(PCMGGetSmoother, PCMGAccess_Graft<0, PetscInt, KSP*>);
  GRAFT_REDIRECT(PCMGGetSmootherUp, PCMGAccess_Graft<1, PetscInt, KSP*>);
  GRAFT_REDIRECT(PCMGGetSmootherDown, PCMGAccess_Graft<2, PetscInt, KSP*>);
  GRAFT_REDIRECT(PCMGGetCoarseSolve, PCMGAccess_Graft<0, KSP*>);
  GRAFT_REDIRECT(PCMGGetInterpolation, PCMGAccess_Graft<0, PetscInt, Mat*>);
  GRAFT_REDIRECT(PCMGGetRestriction, PCMGAccess_Graft<1, PetscInt, Mat*>);
  GRAFT_REDIRECT(PCMGGetInjection, PCMGAccess_Graft<2, PetscInt, Mat*>);
  GRAFT_REDIRECT(PCMGGetRScale, PCMGAccess_Graft<0, PetscInt, Vec*>);
  GRAFT_REDIRECT(PCMGGetGridComplexity, PCMGAccess_Graft<0, PetscReal*, PetscReal*>);
  GRAFT_REDIRECT(PCMGSetCycleType, PCMGAccess_Graft<0, PCMGCycleType>);
  GRAFT_REDIRECT(PCMGSetCycleTypeOnLevel, PCMGAccess_Graft<0, PetscInt, PCMGCycleType>);
  GRAFT_REDIRECT(PCMGSetNumberSmooth, PCMGAccess_Graft<0, PetscInt>);
  GRAFT_REDIRECT(PCMGSetDistinctSmoothUp, PCMGAccess_Graft<0>);
  GRAFT_REDIRECT(PCMGSetOperators, PCMGAccess_Graft<0, PetscInt, Mat, Mat>);
  GRAFT_REDIRECT(PCMGSetInterpolation, PCMGAccess_Graft<0, PetscInt, Mat>);
  GRAFT_REDIRECT(PCMGSetRestriction, PCMGAccess_Graft<1, PetscInt, Mat>);
  GRAFT_REDIRECT(PCMGSetInjection, PCMGAccess_Graft<2, PetscInt, Mat>);
  GRAFT_REDIRECT(PCMGSetRScale, PCMGAccess_Graft<0, PetscInt, Vec>);
  GRAFT_REDIRECT(PCMGSetRhs, PCMGAccess_Graft<1, PetscInt, Vec>);
  GRAFT_REDIRECT(PCMGSetX, PCMGAccess_Graft<2, PetscInt, Vec>);
  GRAFT_REDIRECT(PCMGSetR, PCMGAccess_Graft<3, PetscInt, Vec>);
  GRAFT_REDIRECT(PCMGSetResidualTranspose, PCMGAccess_Graft<1, PetscInt, PetscErrorCode (*)(Mat, Vec, Vec, Vec), Mat>);
  GRAFT_REDIRECT(PCMGSetResidual, PCMGAccess_Graft<0, PetscInt, PetscErrorCode (*)(Mat, Vec, Vec, Vec), Mat>);
}

}  // namespace graft
