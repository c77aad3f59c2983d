#include "ksp/stand_ins.hpp"

#include <utility>

#include "ksp/twin.hpp"
#include "petsc/attachment.hpp"
#include "vec/in_place.hpp"

namespace graft {
namespace {

constexpr const char* kKey = "GraftTwinOperators";
constexpr PetscObjectState kNever = -1;

// A debugging PETSc wants all the vectors of a call to bear one name, and a twin's vectors bear Graft's.
constexpr bool kNamesMustMatch = PetscDefined(USE_DEBUG) != 0;

}  // namespace

struct TwinOperators::Memory {
  const TwinOperators* scope = nullptr;
  PetscObjectId set_up_with = 0;  // that twin's id
};

TwinOperators::TwinOperators(PC pc)
    : pc_(pc),
      memory_(attached<Memory>(header(pc), kKey)),
      slots_{{{&pc->mat, pc->mat}, {&pc->pmat, pc->pmat}}},
      seen_(compat::seen_by(pc)) {
  auto& [product, built_from] = slots_;
  if (can_have_twin(pc->mat)) product.twin = current_twin(pc->mat);
  if (pc->pmat == pc->mat) {
    built_from.twin = product.twin;
  } else if (can_have_twin(pc->pmat)) {
    built_from.twin = current_twin(pc->pmat);
  }
  if (Mat twin = built_from.twin) {
    // PCSetFromOptions may have taken a host factor for the original already.
    if (!pc->setupcalled && (has_type(pc, PCILU) || has_type(pc, PCICC))) check(pc->ops->reset(pc));
    const bool same_pattern = seen_.pattern != kNever && memory_.set_up_with == header(twin)->id;
    const bool same_values = seen_.id == header(pc->pmat)->id && seen_.values == header(pc->pmat)->state;
    compat::set_seen(
        pc, {header(twin)->id, same_values ? header(twin)->state : kNever, same_pattern ? twin->nonzerostate : kNever});
    stale_ = !same_values || !pc->setupcalled;
  }
  // The preconditioner's references to the originals are this scope's meanwhile.
  for (const Slot& slot : slots_) {
    if (slot.twin == nullptr) continue;
    ++header(slot.twin)->refct;
    *slot.place = slot.twin;
  }
  memory_.scope = this;
}

TwinOperators::~TwinOperators() {
  memory_.scope = nullptr;
  const Slot& built_from = slots_[1];
  if (built_from.twin != nullptr && pc_->pmat == built_from.twin) {
    const bool renewed = stale_ && pc_->setupcalled && compat::seen_by(pc_).values != kNever;
    if (renewed) memory_.set_up_with = header(built_from.twin)->id;
    Mat original = built_from.original;
    const compat::SeenMatrix present{header(original)->id, header(original)->state, original->nonzerostate};
    compat::set_seen(pc_, renewed ? present : seen_);
  }
  for (Slot& slot : slots_) {
    if (slot.twin == nullptr) continue;
    // A callback may have set other operators.
    Mat released = *slot.place == slot.twin ? std::exchange(*slot.place, slot.original) : slot.original;
    (void)MatDestroy(&released);
  }
}

const TwinOperators* TwinOperators::around(PC pc) {
  const auto* memory = attachment<Memory>(header(pc), kKey);
  return memory != nullptr ? memory->scope : nullptr;
}

bool TwinOperators::have_set_up(PC pc) {
  const auto* memory = attachment<Memory>(header(pc), kKey);
  return pc->setupcalled && memory != nullptr && memory->set_up_with != 0;
}

void TwinOperators::forget(PC pc) {
  if (auto* memory = attachment<Memory>(header(pc), kKey)) memory->set_up_with = 0;
}

Mat TwinOperators::original_of(Mat A) const {
  for (const Slot& slot : slots_) {
    if (slot.twin == A && A != nullptr) return slot.original;
  }
  return A;
}

BorrowedVector::~BorrowedVector() {
  if (vector_ != nullptr) (void)guarded([&] { give_back(); });
}

bool BorrowedVector::borrow(Vec v) {
  if (v == nullptr || !is_standard(v)) return false;
  graft_in_place(v);
  check(PetscObjectReference(header(v)));
  *vector_.out() = v;
  if (kNamesMustMatch) rename_as_graft(v);
  return true;
}

void BorrowedVector::give_back() {
  Handle<Vec, VecDestroy> held;
  *held.out() = vector_.release();
  // A callback may have changed its type.
  if (held == nullptr || state_of(held) == nullptr || !state_of(held)->standard) return;
  rename_as_parent(held);
  ungraft_in_place(held);
}

}  // namespace graft
