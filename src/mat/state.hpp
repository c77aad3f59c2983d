// What Graft keeps for a matrix: in a named one's spptr, and attached to a stock one, whose spptr a subclass may take.
// PETSc may move either to another Mat, so nothing here points back.
#pragma once

#include <array>
#include <optional>

#include "comm/exchange.hpp"
#include "petsc/boundary.hpp"
#include "petsc/runtime.hpp"
#include "sparse/ghost_columns.hpp"

namespace graft {

// The device copies of a sequential matrix, each made when first needed and renewed when the host's has changed.
class DeviceCopies {
 public:
  DeviceMatrix& current(Mat A, Form form);
  // A copy that is CSR whatever the format, for kernels other than MatMult's.
  const Format& current_csr(Mat A, bool transposed);
  // For a change that did not raise the matrix's state.
  void touch() {
    seen_state_ = -1;
    ++touches_;
  }
  // Changes with every change of the matrix, whether PETSc was told of it or not.
  using Version = std::pair<PetscObjectState, std::int64_t>;
  Version version(Mat A);

  // This is of current copies, and 0 where the device has no memory of its own.
  std::uint64_t pattern_hash() const { return pattern_hash_; }

  // Whether there is a plain copy, however old its values; and whether the device has the host's values for it.
  bool has_plain() const { return plain().matrix != nullptr; }
  bool is_current(Mat A);
  // These need a plain copy, and the second a current one.
  CsrPattern pattern() const { return plain().matrix->format().pattern(); }
  SharedValues values() const { return pending_ ? pending_ : plain().matrix->format().values(); }

  // A change that keeps the pattern is bracketed by these two, and then costs no hash. With `values`, the same as the
  // host's new ones, it costs the plain copy no upload either.
  void expect_values(Mat A);
  void take_values(Mat A, SharedValues values);
  // For a rise of the state that changed nothing.
  void take_state(Mat A);

 private:
  struct Copy : Evictable {
    bool evict() override { return std::exchange(matrix, nullptr) != nullptr; }

    std::unique_ptr<DeviceMatrix> matrix;
    bool stale = false;
  };

  static constexpr std::size_t kForms = 4;
  static constexpr auto kPlain = static_cast<std::size_t>(Form::plain);

  const Copy& plain() const {
    copies_[kPlain].note_use();
    return copies_[kPlain];
  }
  bool empty() const;
  void notice_writes(Mat A);
  void notice_changes(Mat A);
  DeviceMatrix& renew(Copy& copy, Mat A, Form form, FormatRequest request);

  PetscObjectState seen_state_ = -1;
  std::int64_t touches_ = 0;
  std::uint64_t pattern_hash_ = 0;
  std::uint64_t checked_epoch_ = 0;
  std::optional<std::uint64_t> exposed_hash_;
  std::optional<FormatRequest> request_;
  std::array<Copy, kForms + 2> copies_;  // one for each form, and then current_csr()'s
  // For the stale plain copy, which takes them when next used: a run of changes then fills the format once.
  SharedValues pending_;
};

// How a parallel matrix gets the entries of x that other ranks own.
struct MatHalo {
  std::vector<PetscInt> columns;
  Handle<PetscSF, PetscSFDestroy> sf;
  std::shared_ptr<Exchange> exchange;
  std::unique_ptr<GhostColumns> ghosts;
  PetscObjectId block_id = 0;  // of the off-diagonal block that it was last checked against
  PetscInt assemblies = -1;    // of the matrix, by then
  bool reassembled = true;
};

struct Expansion;
struct MatCoo;
struct SorState;

struct MatState {
  std::optional<FormatRequest> request;
  PetscErrorCode (*foreign_view)(Mat, PetscViewer) = nullptr;  // what a DM put in the place of Graft's

  DeviceCopies copies;
  std::shared_ptr<const MatCoo> coo;  // shared with duplicates
  std::shared_ptr<SorState> sor;

  // Of a block matrix.
  std::shared_ptr<Expansion> expansion;
  std::unique_ptr<_MatOps> stock_ops;

  MatHalo halo;
  std::array<PetscObjectState, 3> seen_states{-1, -1, -1};  // of a parallel matrix and its two blocks
};

MatState& state_of(Mat A);
void drop_state(Mat A);
void drop_stock_state(Mat A);

// -mat_graft_format, with the matrix's prefix or else without.
FormatRequest format_request(Mat A);

// Of a sequential matrix. A block matrix's rows are good until it changes.
HostCsr host_csr(Mat A);
// The same, but the values may be null, as after a symbolic product.
HostCsr host_pattern(Mat A);

// Null unless the device has the present values of this sequential AIJ matrix.
const DeviceCopies* current_copies(Mat A);

inline DeviceMatrix& on_device(Mat A, Form form) { return state_of(A).copies.current(A, form); }

struct Blocks {
  Mat diagonal = nullptr;
  Mat off_diagonal = nullptr;
  const PetscInt* columns = nullptr;  // of the off-diagonal block, globally. A block matrix stores one for each block
};

// Those of an assembled parallel matrix. PETSc recreates a named one's as plain AIJ at times; here they get the type
// back.
Blocks blocks_of(Mat A);
// Lists those, or else the sequential matrix itself.
std::vector<Mat> block_list_of(Mat A);

// These are of each sequential block, the diagonal one first.
using Versions = std::vector<std::pair<PetscObjectId, DeviceCopies::Version>>;
Versions versions_of(Mat A);
// As they are.
Blocks stock_blocks_of(Mat A);
// The same, but a sequential matrix is both its blocks.
Blocks sequential_blocks_of(Mat A);
// Collective. As products need them: with all the rank's entries, and a column for each of host_csr()'s.
Blocks product_blocks_of(Mat A);

}  // namespace graft
