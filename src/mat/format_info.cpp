// A matrix's format, as its user asks for it and sees it.
#include <set>

#include "graft.h"
#include "mat/state.hpp"
#include "mat/types.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

struct FormatInfo {
  std::string name;
  double bytes_per_nonzero;
};

FormatInfo describe(Mat A) {
  if (!is_named(A) && !is_stock_aij(A)) {
    throw Error(Cause::unsupported,
                std::string("only a matrix of type " MATAIJ " or " MATAIJGRAFT " has a format, and this one's is ") +
                    (has_type(A, "") ? "not set" : type_name(A)));
  }
  if (A->assembled == PETSC_FALSE) throw Error(Cause::wrong_state, "a matrix has no format until it is assembled");
  start_device();
  Mat block = is_parallel_graft(A) || has_type(A, MATMPIAIJ) ? blocks_of(A).diagonal : A;
  const Format& format = on_device(block, Form::plain).format();
  return {format.name(), static_cast<double>(format.bytes()) / greatest(host_csr(block).nonzeros(), 1)};
}

bool shows_info(PetscViewer viewer) {
  PetscViewerFormat format = PETSC_VIEWER_DEFAULT;
  check(PetscViewerGetFormat(viewer, &format));
  return has_type(viewer, PETSCVIEWERASCII) &&
         (format == PETSC_VIEWER_ASCII_INFO || format == PETSC_VIEWER_ASCII_INFO_DETAIL);
}

}  // namespace

PetscErrorCode MatSetFromOptions_AIJGraft(Mat A, compat::OptionItems PetscOptionsObject) {
  return guarded([&] {
    if (parent_ops(A).setfromoptions != nullptr) check(parent_ops(A).setfromoptions(A, PetscOptionsObject));
    std::array<char, 64> name{};
    PetscBool given = PETSC_FALSE;
    const std::string help = "Graft's device format: " + format_names();
    check(PetscOptionsString("-mat_graft_format", help.c_str(), nullptr, "auto", name.data(), name.size(), &given));
    if (given == PETSC_TRUE) state_of(A).request = parse_format(device().info(), name.data());
  });
}

PetscErrorCode MatView_AIJGraft(Mat A, PetscViewer viewer) {
  return guarded([&] {
    const auto foreign_view = state_of(A).foreign_view;
    check((foreign_view != nullptr ? foreign_view : parent_ops(A).view)(A, viewer));
    if (!shows_info(viewer) || A->assembled == PETSC_FALSE || A->factortype != MAT_FACTOR_NONE) return;
    if (rank_in(comm_of(A)) != 0 || A->structure_only == PETSC_TRUE) return;
    const FormatInfo info = describe(A);
    check(PetscViewerASCIIPrintf(viewer, "Graft format%s: %s, %.2f bytes a nonzero on %s\n",
                                 is_parallel_graft(A) ? " (on process 0)" : "", info.name.c_str(),
                                 info.bytes_per_nonzero, device().info().name.c_str()));
  });
}

}  // namespace graft

PetscErrorCode GraftMatGetFormat(Mat A, const char** name, PetscReal* bytes_per_nonzero) {
  return graft::guarded([&] {
    const graft::FormatInfo info = graft::describe(A);
    // There are few names, and so each can be kept for good.
    if (name != nullptr) *name = graft::lasting<std::set<std::string>>().insert(info.name).first->c_str();
    if (bytes_per_nonzero != nullptr) *bytes_per_nonzero = static_cast<PetscReal>(info.bytes_per_nonzero);
  });
}
