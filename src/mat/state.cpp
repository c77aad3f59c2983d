#include "mat/state.hpp"

#include "mat/block_storage.hpp"
#include "mat/fingerprint.hpp"
#include "mat/submatrices.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/journal.hpp"
#include "petsc/type_name.hpp"
#include "sparse/blocks.hpp"
#include "vec/device_scope.hpp"

namespace graft {
namespace {
constexpr const char* kKey = "GraftMatState";
}  // namespace

MatState& state_of(Mat A) {
  if (!is_named(A)) return attached<MatState>(header(A), kKey);
  if (A->spptr == nullptr) A->spptr = new MatState();
  return *static_cast<MatState*>(A->spptr);
}

void drop_state(Mat A) { delete static_cast<MatState*>(std::exchange(A->spptr, nullptr)); }

void drop_stock_state(Mat A) { check(PetscObjectCompose(header(A), kKey, nullptr)); }

FormatRequest format_request(Mat A) {
  std::optional<FormatRequest>& request = state_of(A).request;
  if (request) return *request;
  std::array<char, 64> name{};
  PetscBool given = PETSC_FALSE;
  for (const char* prefix : {static_cast<const char*>(header(A)->prefix), static_cast<const char*>(nullptr)}) {
    if (given == PETSC_TRUE) break;
    check(PetscOptionsGetString(header(A)->options, prefix, "-mat_graft_format", name.data(), name.size(), &given));
  }
  request = given == PETSC_TRUE ? parse_format(device().info(), name.data()) : FormatRequest::automatic;
  return *request;
}

HostCsr host_pattern(Mat A) {
  if (is_block_matrix(A)) return expanded_rows(A);
  const PetscInt* row_start = nullptr;
  const PetscInt* column = nullptr;
  PetscScalar* value = nullptr;
  check(MatSeqAIJGetCSRAndMemType(A, &row_start, &column, &value, nullptr));
  to_index(row_start[A->rmap->n], "nonzeros");
  return {to_index(A->rmap->n, "rows"),
          to_index(A->cmap->n, "columns"),
          static_cast<Index>(PetscAbs(A->rmap->bs)),
          indices(row_start),
          indices(column),
          scalars(value),
          static_cast<Index>(PetscAbs(A->cmap->bs))};
}

HostCsr host_csr(Mat A) {
  const HostCsr host = host_pattern(A);
  if (host.nonzeros() > 0 && host.value == nullptr) {
    throw Error(Cause::wrong_state, "the matrix has a pattern but no values");
  }
  return host;
}

// Only a use of the matrix pays for this, and only once unless the application's code has run since.
void DeviceCopies::notice_writes(Mat A) {
  if (is_named(A)) return;
  const std::uint64_t epoch = DeviceScope::epoch();
  if (std::exchange(checked_epoch_, epoch) == epoch || !is_exposed(A)) return;
  const HostBlocks stored = is_block_matrix(A) ? stored_blocks(A) : HostBlocks{host_csr(A), 1};
  const std::uint64_t hash = mix_hash(stored.nodes.pattern_hash(), stored.value_hash());
  if (std::exchange(exposed_hash_, hash) != hash) touch();
}

DeviceCopies::Version DeviceCopies::version(Mat A) {
  notice_writes(A);
  return {header(A)->state, touches_};
}

// The pattern is compared by its hash, because PETSc rewrites columns in places without raising nonzerostate.
void DeviceCopies::notice_changes(Mat A) {
  notice_writes(A);
  const FormatRequest request = format_request(A);
  if (header(A)->state == seen_state_ && request == request_) return;
  // The host back end borrows the arrays, which may have moved, and has nothing to save.
  const bool borrowed = device().info().shares_host_memory;
  const std::uint64_t hash = borrowed ? 0 : pattern_key({A});
  for (Copy& copy : copies_) {
    copy.stale = true;
    if (borrowed || hash != pattern_hash_ || request != request_) copy.matrix.reset();
  }
  pending_.reset();
  seen_state_ = header(A)->state;
  pattern_hash_ = hash;
  request_ = request;
}

DeviceMatrix& DeviceCopies::current(Mat A, Form form) {
  notice_changes(A);
  return renew(copies_[static_cast<std::size_t>(form)], A, form, *request_);
}

const Format& DeviceCopies::current_csr(Mat A, bool transposed) {
  notice_changes(A);
  Copy& copy = copies_[kForms + (transposed ? 1 : 0)];
  return renew(copy, A, transposed ? Form::transposed : Form::plain, FormatRequest::csr).format();
}

DeviceMatrix& DeviceCopies::renew(Copy& copy, Mat A, Form form, FormatRequest request) {
  copy.note_use();
  if (copy.matrix && !copy.stale) return *copy.matrix;
  if (!is_named(A)) Group::require_working();
  const bool refills = copy.matrix != nullptr;
  // Held aside, so that a failure leaves no half-renewed copy.
  std::unique_ptr<DeviceMatrix> matrix = std::move(copy.matrix);
  const SharedValues pending = &copy == &copies_[kPlain] ? std::exchange(pending_, nullptr) : nullptr;
  const Extraction extract = form == Form::plain ? extraction_of(A) : Extraction();
  if (matrix && pending) {
    matrix->set_values(pending);
  } else if (matrix) {
    extract ? matrix->set_values(extract(matrix->format().pattern())) : matrix->set_values(host_csr(A));
  } else if (extract) {
    const CsrPattern pattern = upload_pattern(device(), host_csr(A));
    matrix = std::make_unique<DeviceMatrix>(device(), Csr{pattern, extract(pattern)}, detect_block_size(host_csr(A)),
                                            request);
  } else {
    matrix = std::make_unique<DeviceMatrix>(device(), host_csr(A), form, request);
  }
  copy.matrix = std::move(matrix);
  copy.stale = false;
  const HostCsr host = host_csr(A);
  note_operator(host.rows, host.columns, host.nonzeros(), copy.matrix->format(), refills);
  return *copy.matrix;
}

bool DeviceCopies::empty() const {
  return std::none_of(copies_.begin(), copies_.end(), [](const Copy& copy) { return copy.matrix != nullptr; });
}

bool DeviceCopies::is_current(Mat A) {
  if (!has_plain() || A->assembled == PETSC_FALSE) return false;
  notice_writes(A);
  return header(A)->state == seen_state_ && (!plain().stale || pending_);
}

void DeviceCopies::expect_values(Mat A) {
  if (!empty()) notice_changes(A);
}

void DeviceCopies::take_values(Mat A, SharedValues values) {
  for (Copy& copy : copies_) copy.stale = true;
  pending_ = std::move(values);
  ++touches_;
  take_state(A);
}

// Without a copy the pattern may never have been hashed.
void DeviceCopies::take_state(Mat A) { seen_state_ = empty() ? -1 : header(A)->state; }

const DeviceCopies* current_copies(Mat A) {
  return is_sequential_graft(A) && state_of(A).copies.is_current(A) ? &state_of(A).copies : nullptr;
}

Blocks stock_blocks_of(Mat A) {
  if (is_block_matrix(A)) return stored_parts(A);
  Blocks blocks;
  check(MatMPIAIJGetSeqAIJ(A, &blocks.diagonal, &blocks.off_diagonal, &blocks.columns));
  return blocks;
}

Blocks sequential_blocks_of(Mat A) { return is_parallel(A) ? stock_blocks_of(A) : Blocks{A, A}; }

Blocks blocks_of(Mat A) {
  const Blocks blocks = stock_blocks_of(A);
  std::array<PetscObjectState, 3>& seen = state_of(A).seen_states;
  const bool changed = std::exchange(seen[0], header(A)->state) != header(A)->state;
  PetscObjectState* seen_of_block = &seen[1];
  for (Mat block : {blocks.diagonal, blocks.off_diagonal}) {
    is_named(A) ? graft_in_place(block) : make_adoptable(block);
    // A subclass of AIJ has its arrays.
    const bool readable = is_block_matrix(block) || std::string_view(type_name(block)).rfind(MATSEQAIJ, 0) == 0;
    if (is_named(A) ? !is_named(block) : !readable) {
      throw Error(Cause::unsupported, std::string("a block of the matrix has the type ") + header(block)->type_name);
    }
    if (running_device() != nullptr) state_of(block).request = format_request(A);
    // A block that kept its state while the whole changed may have been written behind its back.
    if (changed && *seen_of_block == header(block)->state) state_of(block).copies.touch();
    if (changed) *seen_of_block = header(block)->state;
    ++seen_of_block;
  }
  return blocks;
}

std::vector<Mat> block_list_of(Mat A) {
  if (!is_parallel(A)) return {A};
  const Blocks blocks = blocks_of(A);
  return {blocks.diagonal, blocks.off_diagonal};
}

Blocks product_blocks_of(Mat A) {
  const Blocks blocks = blocks_of(A);
  return is_block_matrix(A) ? expanded_parts(A) : blocks;
}

Versions versions_of(Mat A) {
  Versions versions;
  for (Mat block : block_list_of(A)) versions.emplace_back(header(block)->id, state_of(block).copies.version(block));
  return versions;
}

}  // namespace graft
