// What Graft keeps for a matrix, in its spptr. PETSc may move that to another Mat, so nothing here points back.
#pragma once

#include <array>
#include <optional>

#include "format/device_matrix.hpp"
#include "plugin/boundary.hpp"
#include "vec/exchange.hpp"

namespace graft {

// The device copies of a sequential matrix, each made when first needed and renewed when the host's has changed.
class DeviceCopies {
 public:
  DeviceMatrix& current(Mat A, Form form);
  // For a change that did not raise the matrix's state.
  void touch() { seen_state_ = -1; }

 private:
  struct Copy {
    std::unique_ptr<DeviceMatrix> matrix;
    bool stale = false;
  };

  void notice_changes(Mat A);

  PetscObjectState seen_state_ = -1;
  std::uint64_t pattern_hash_ = 0;
  std::optional<FormatRequest> request_;
  std::array<Copy, 4> copies_;
};

// How a parallel matrix gets the entries of x that other ranks own.
struct Halo {
  std::vector<PetscInt> columns;
  Handle<PetscSF, PetscSFDestroy> forest;
  std::unique_ptr<Exchange> exchange;
  Buffer<Scalar> values;
  PetscObjectId block_id = 0;  // of the off-diagonal block that it was last checked against
  bool reassembled = true;
};

struct MatState {
  std::optional<FormatRequest> request;
  PetscErrorCode (*foreign_view)(Mat, PetscViewer) = nullptr;  // what a DM put in the place of Graft's

  DeviceCopies copies;

  Halo halo;
  std::array<PetscObjectState, 3> seen_states{-1, -1, -1};  // of a parallel matrix and its two blocks
};

MatState& state_of(Mat A);
void drop_state(Mat A);

// -mat_graft_format, with the matrix's prefix or else without.
FormatRequest format_request(Mat A);

HostCsr host_csr(Mat A);

inline DeviceMatrix& on_device(Mat A, Form form) { return state_of(A).copies.current(A, form); }

struct Blocks {
  Mat diagonal = nullptr;
  Mat off_diagonal = nullptr;
  const PetscInt* columns = nullptr;  // of the off-diagonal block, globally
};

// Those of an assembled parallel matrix. PETSc recreates them as plain AIJ at times; here they get the type back.
Blocks blocks_of(Mat A);

}  // namespace graft
