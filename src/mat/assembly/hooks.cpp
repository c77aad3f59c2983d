// Graft sets only the values whose places exist. PETSc gets the rest of a call: rows of other ranks, new nonzeros and
// errors.
#include "mat/assembly/hooks.hpp"

#include <atomic>
#include <mutex>

#include "graft.h"
#include "mat/assembly/insertion.hpp"
#include "mat/block_storage.hpp"
#include "mat/types.hpp"
#include "petsc/attachment.hpp"
#include "petsc/type_name.hpp"
#include "petsc/wrappers.hpp"

namespace graft {
namespace {

using SetValues = decltype(_MatOps::setvalues);
constexpr std::size_t kTypes = 8;

bool is_aij(Mat A) { return has_type_among(A, {MATSEQAIJ, MATMPIAIJ, MATSEQAIJGRAFT, MATMPIAIJGRAFT}); }
bool is_baij(Mat A) { return has_type_among(A, {MATSEQBAIJ, MATMPIBAIJ}); }

// Gives nothing unless a sequential matrix has values, and every place that it has allocated is in use.
std::optional<FixedPattern::Part> full_part(Mat A) {
  if (!(is_aij(A) || is_baij(A)) || A->structure_only == PETSC_TRUE) return {};
  // PETSc drops what it has derived from the values when their array is given back.
  PetscScalar* value = nullptr;
  if (is_aij(A)) {
    check(MatSeqAIJGetArray(A, &value));
    check(MatSeqAIJRestoreArray(A, &value));
  }
  const HostBlocks stored = is_aij(A) ? HostBlocks{host_pattern(A), 1} : stored_blocks(A);
  MatInfo info;
  check(A->ops->getinfo(A, MAT_LOCAL, &info));
  const double places = static_cast<double>(stored.nodes.nonzeros()) * stored.size * stored.size;
  if (info.nz_used != places || (places > 0 && stored.nodes.value == nullptr)) return {};
  return FixedPattern::Part{stored.nodes.row_start, stored.nodes.column, const_cast<Scalar*>(stored.nodes.value)};
}

// What is known of a matrix while it is being filled. Threads may fill different rows at once, as they may in PETSc.
class Filling : Immovable {
 public:
  static constexpr const char* kName = "GraftFilling";

  ~Filling() {
    for (auto& one : recent_) one.store(one == this ? nullptr : one.load(), std::memory_order_relaxed);
  }

  // Gives null if PETSc is to do the whole call.
  static Filling* of(Mat A) noexcept { return is_being_refilled(A) ? of_fixed(A) : nullptr; }
  // The same for a matrix that has been assembled before, and that none of PETSc's operations is changing.
  static Filling* of_fixed(Mat A) noexcept {
    Filling* known = recent_[slot_of(A)].load(std::memory_order_acquire);
    if (known == nullptr || !known->is_current(A)) known = renewed(A);
    return known != nullptr && known->patience_ > 0 ? known : nullptr;
  }

  const FixedPattern& pattern() const { return pattern_; }
  bool logs_flops() const { return is_aij_; }

  // PETSc has set rows of other ranks, which leaves the pattern as it is.
  void note_foreign_rows() { take_states(); }
  // PETSc sets entries that the pattern may lack, and adds or ignores those.
  void note_miss() {
    --patience_;
    states_[0] = -1;
  }
  void note_option(MatOption option, bool flag) {
    if (option == MAT_ROW_ORIENTED) pattern_.is_by_rows = flag;
    if (option == MAT_IGNORE_ZERO_ENTRIES) pattern_.skips_zeros = flag && is_aij_;
  }

 private:
  static constexpr std::size_t kSlots = 61;
  static std::size_t slot_of(Mat A) { return static_cast<std::size_t>(header(A)->id) % kSlots; }

  // The blocks are alive as long as the whole has its state.
  bool is_current(Mat A) const {
    if (matrices_[0] != A || type_ != header(A)->type_name) return false;
    if (patience_ <= 0) return assemblies_ == A->num_ass;
    return states_[0] == header(A)->state && nonzero_state_ == A->nonzerostate &&
           states_[1] == header(matrices_[1])->state && states_[2] == header(matrices_[2])->state;
  }

  void take_states() {
    for (std::size_t m = 3; m-- > 0;) states_[m].store(header(matrices_[m])->state, std::memory_order_release);
  }

  // Whatever goes wrong here, PETSc can still do the call.
  static Filling* renewed(Mat A) noexcept try {
    static std::recursive_mutex one_thread;
    const std::lock_guard lock(one_thread);
    auto& filling = attached<Filling>(header(A), kName);
    if (filling.is_renewing_) return nullptr;
    if (!filling.is_current(A)) filling.renew(A);
    recent_[slot_of(A)].store(&filling, std::memory_order_release);
    return &filling;
  } catch (const std::exception&) {
    return nullptr;
  }

  void renew(Mat A) {
    const ScopedValue renewing(is_renewing_, true);
    states_[0] = -1;
    // A program whose entries often have no place would only lose time here.
    constexpr PetscInt kRowsForMiss = 32;
    const bool is_new = std::exchange(assemblies_, A->num_ass) != A->num_ass || patience_ <= 0;
    if (is_new) patience_ = 2 + A->rmap->n / kRowsForMiss;
    matrices_ = {A, A, A};
    type_ = header(A)->type_name;
    nonzero_state_ = A->nonzerostate;
    bool is_fixed = false;
    const ScopeExit give_up([&] { patience_ = is_fixed ? patience_ : 0; });
    is_fixed = read_pattern(A) && (probed_ == identity() || probe(A));
    take_states();
  }

  // Another matrix's data, or a new diagonal block, may have other options.
  using Identity = std::pair<const void*, PetscObjectId>;
  Identity identity() const { return {matrices_[0]->data, header(matrices_[1])->id}; }

  bool read_pattern(Mat A) {
    if (!(is_aij(A) || is_baij(A)) || A->factortype != MAT_FACTOR_NONE) return false;
    const Blocks blocks = sequential_blocks_of(A);
    matrices_ = {A, blocks.diagonal, blocks.off_diagonal};
    const auto own = full_part(blocks.diagonal);
    const auto others = is_parallel(A) ? full_part(blocks.off_diagonal) : FixedPattern::Part();
    if (!own || !others) return false;
    const PetscInt block = is_baij(A) ? A->rmap->bs : 1;
    const auto range_of = [&](PetscLayout all) {
      return FixedPattern::Range{all->rstart / block, all->n / block, all->N / block};
    };
    pattern_.parts = {*own, *others};
    pattern_.ghosts = indices(blocks.columns);
    pattern_.ghost_count = blocks.columns != nullptr ? blocks.off_diagonal->cmap->n / block : 0;
    pattern_.rows = range_of(A->rmap);
    pattern_.columns = range_of(A->cmap);
    pattern_.block = static_cast<int>(block);
    is_aij_ = is_aij(A);
    return true;
  }

  // PETSc has no getters for two options that decide what a call does. So this lets it set one entry, which is not on
  // the diagonal of AIJ, and puts the old value back.
  bool probe(Mat A) {
    const SetValues set = A->ops->setvalues;
    if (!is_in_graft(reinterpret_cast<void*>(set))) return false;
    const FixedPattern::Part& own = pattern_.parts[0];
    const PetscInt block = pattern_.block;
    for (HostIndex row = 0; row < pattern_.rows.count; ++row) {
      for (HostIndex e = own.start[row]; e < own.start[row + 1]; ++e) {
        const std::array<PetscInt, 2> rows{(pattern_.rows.first + row) * block, -1};
        const std::array<PetscInt, 2> columns{-1, (pattern_.columns.first + own.column[e]) * block};
        if (rows[0] == columns[1] && is_aij(A)) continue;
        Scalar& entry = own.value[std::ptrdiff_t{e} * block * block];
        const ScopedValue old(entry, Scalar(0));
        const std::array<PetscScalar, 4> marks{0, 1, 2, 0};
        check(set(A, 2, rows.data(), 2, columns.data(), marks.data(), INSERT_VALUES));
        pattern_.is_by_rows = entry == Scalar(1);
        // A sum with zero loses this sign.
        entry = Scalar(-Real(0));
        check(set(A, 1, rows.data(), 1, &columns[1], marks.data(), ADD_VALUES));
        pattern_.skips_zeros = std::signbit(real_part(entry));
        probed_ = identity();
        return true;
      }
    }
    return false;
  }

  static inline std::array<std::atomic<Filling*>, kSlots> recent_{};

  FixedPattern pattern_;
  bool is_aij_ = false, is_renewing_ = false;
  std::array<Mat, 3> matrices_{};  // These are the whole and its two blocks.
  std::array<std::atomic<PetscObjectState>, 3> states_{};
  const char* type_ = nullptr;
  PetscObjectState nonzero_state_ = -1;
  Identity probed_{};
  PetscInt assemblies_ = -1;
  PetscInt patience_ = 0;  // After so many more misses, PETSc does the rest of this assembly.
};

template <bool IsBlocked>
struct SettingValues {
  static PetscErrorCode call(SetValues stock, Mat A, PetscInt row_count, const PetscInt* rows, PetscInt column_count,
                             const PetscInt* columns, const PetscScalar* values, InsertMode mode) {
    const auto as_stock = [&](const PetscInt* some_rows) {
      // A parallel matrix watches the states of its blocks, which BAIJ's new nonzeros would not raise.
      header(A)->state += A->was_assembled == PETSC_TRUE && has_type(A, MATSEQBAIJ) ? 1 : 0;
      return stock(A, row_count, some_rows, column_count, columns, values, mode);
    };
    Filling* filling = Filling::of(A);
    if (filling == nullptr) return as_stock(rows);
    const FixedPattern& pattern = filling->pattern();
    // The off-diagonal block of BAIJ has an orientation of its own, which it forgets when it gets new columns.
    const bool is_ambiguous = IsBlocked && !pattern.is_by_rows && pattern.ghost_count > 0;
    if (is_ambiguous || values == nullptr || (mode != ADD_VALUES && mode != INSERT_VALUES) ||
        greatest(row_count, column_count) > Insertion::kMostIndices) {
      filling->note_miss();
      return as_stock(rows);
    }
    const Inserted done = insert(pattern, {row_count, indices(rows), column_count, indices(columns), scalars(values),
                                           mode == ADD_VALUES, IsBlocked, A->nooffprocentries == PETSC_FALSE});
    if (mode == ADD_VALUES && filling->logs_flops()) (void)PetscLogFlops(static_cast<double>(done.entries));
    if (done.rows == row_count && !done.has_foreign_rows) return PETSC_SUCCESS;

    std::array<PetscInt, Insertion::kMostIndices> rest;
    for (PetscInt r = 0; r < row_count; ++r)
      rest[r] = r < done.rows && pattern.rows.has(rows[r] / (IsBlocked ? 1 : pattern.block)) ? -1 : rows[r];
    const PetscErrorCode code = as_stock(rest.data());
    done.rows == row_count ? filling->note_foreign_rows() : filling->note_miss();
    return code;
  }
};

// Time steppers shift their Jacobians, which PETSc does by one MatSetValues for each row.
struct Shifting {
  static PetscErrorCode call(decltype(_MatOps::shift) stock, Mat A, PetscScalar shift) {
    bool is_done = false;
    const PetscErrorCode code = guarded([&] {
      Filling* filling = A->was_assembled == PETSC_TRUE && A->assembled == PETSC_TRUE ? Filling::of_fixed(A) : nullptr;
      // PETSc's way has other collective calls, and may preallocate again.
      is_done = all_ranks(comm_of(A), filling != nullptr && has_diagonal(filling->pattern()));
      if (filling == nullptr) return;
      if (!is_done) return filling->note_miss();
      add_to_diagonal(filling->pattern(), to_scalar(shift));
      if (filling->logs_flops()) check(PetscLogFlops(static_cast<double>(A->rmap->n)));
      const ScopedValue is_local(A->nooffprocentries, PETSC_TRUE);
      assemble(A);
    });
    return code != PETSC_SUCCESS || is_done ? code : stock(A, shift);
  }
};

struct SettingOption {
  static PetscErrorCode call(decltype(_MatOps::setoption) stock, Mat A, MatOption option, PetscBool flag) {
    const PetscErrorCode code = stock(A, option, flag);
    return code != PETSC_SUCCESS ? code : guarded([&] {
      if (auto* filling = attachment<Filling>(header(A), Filling::kName))
        filling->note_option(option, flag == PETSC_TRUE);
      // The end of this option puts PETSc's own function back.
      if (option == MAT_SORTED_FULL && flag == PETSC_FALSE)
        wrap_stock<SettingValues<false>, kTypes>(A->ops->setvalues, [](const void*) { return false; });
    });
  }
};

}  // namespace

void hook_assembly(Mat A) {
  if (!options().assembly.value_or(is_named(A)) || !(is_aij(A) || is_baij(A))) return;
  check(PetscObjectCompose(header(A), Filling::kName, nullptr));
  wrap_stock<SettingOption, kTypes>(A->ops->setoption);
  wrap_stock<SettingValues<false>, kTypes>(A->ops->setvalues);
  wrap_stock<Shifting, kTypes>(A->ops->shift);
  if (is_baij(A)) wrap_stock<SettingValues<true>, kTypes>(A->ops->setvaluesblocked);
}

}  // namespace graft
