// Watches the functions by which the application sees or supplies a matrix's arrays.
#include <tuple>

#include "mat/state.hpp"
#include "mat/types.hpp"
#include "petsc/exposure.hpp"
#include "petsc/hooks.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

void expose(Mat A) {
  if (!has_type(A, MATMPIAIJ)) return note_exposure(header(A));
  expose(stock_blocks_of(A).diagonal);
  expose(stock_blocks_of(A).off_diagonal);
}

// Either the first argument is the matrix, or the last is where it was put.
template <class First, class... Rest>
Mat matrix_among(First first, Rest... rest) {
  if constexpr (std::is_same_v<First, Mat>) {
    return first;
  } else {
    return *std::get<sizeof...(Rest) - 1>(std::tuple(rest...));
  }
}

// `Which` keeps functions of one type apart.
template <int Which, class Function>
struct Exposing;

template <int Which, class... Arguments>
struct Exposing<Which, PetscErrorCode(Arguments...)> {
  static PetscErrorCode call(Arguments... arguments) {
    const PetscErrorCode code = original<call>(arguments...);
    return code != PETSC_SUCCESS ? code : guarded([&] { expose(matrix_among(arguments...)); });
  }
};

}  // namespace

bool is_exposed(Mat A) { return may_be_exposed(header(A)); }

void redirect_exposure() {
#define GRAFT_EXPOSING(function) GRAFT_REDIRECT(function, Exposing<__LINE__, decltype(function)>::call)
  GRAFT_EXPOSING(MatSeqAIJGetArray);
  GRAFT_EXPOSING(MatSeqAIJGetArrayRead);
  GRAFT_EXPOSING(MatSeqAIJGetArrayWrite);
  GRAFT_EXPOSING(MatSeqAIJGetCSRAndMemType);
  GRAFT_EXPOSING(MatCreateSeqAIJWithArrays);
  GRAFT_EXPOSING(MatCreateMPIAIJWithSplitArrays);
  GRAFT_EXPOSING(MatCreateMPIAIJWithSeqAIJ);
  GRAFT_EXPOSING(MatSeqBAIJGetArray);
  GRAFT_EXPOSING(MatSeqSBAIJGetArray);
  GRAFT_EXPOSING(MatCreateSeqBAIJWithArrays);
  GRAFT_EXPOSING(MatCreateSeqSBAIJWithArrays);
#undef GRAFT_EXPOSING
}

}  // namespace graft
