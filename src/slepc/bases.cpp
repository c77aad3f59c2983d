#include "slepc/bases.hpp"

#include "petsc/attachment.hpp"

namespace graft {
namespace {

constexpr const char* kExposed = "GraftExposed";

// A basis that was split off another has that one's array.
BV owner_of(BV bv) { return bv->issplit != 0 ? owner_of(bv->splitparent) : bv; }

PetscInt first_in_owner(BV bv) {
  if (bv->issplit < 0) throw Error(Cause::unsupported, "a basis is split by rows: use -graft_adopt 0");
  return bv->issplit == 0 ? 0 : first_in_owner(bv->splitparent) + (bv->issplit == 1 ? 0 : bv->splitparent->lsplit);
}

}  // namespace

PetscScalar* host_array_of(BV bv) {
  const OutsideScopes on_host;
  PetscScalar* array = nullptr;
  check(bv->ops->getarray(bv, &array));
  PetscScalar* lent = array;
  check(bv->ops->restorearray(bv, &lent));
  return array;
}

Bases* Bases::around(MPI_Comm comm) {
  auto* bases = Frame::find<Bases>();
  return bases != nullptr && have_same_ranks(bases->solver()->comm, comm) ? bases : nullptr;
}

std::list<Bases::Entry>::iterator Bases::entry_of(BV bv) {
  return std::find_if(entries_.begin(), entries_.end(), [&](const Entry& entry) { return entry.basis == bv; });
}

Columns::Run Bases::run_of(BV bv, PetscInt first, PetscInt count) {
  BV owner = owner_of(bv);
  auto entry = entry_of(owner);
  if (entry == entries_.end()) {
    PetscScalar* array = host_array_of(owner);
    entry = entries_.insert(entry, {owner, std::make_unique<Columns>(compat::layout_of(owner), array,
                                                                     compat::stride_of(owner), owner->nc + owner->m)});
  }
  return {*entry->columns, first_in_owner(bv) + bv->nc + first, count};
}

void Bases::bring_to_host(BV bv, Intent intent) {
  if (const auto entry = entry_of(owner_of(bv)); entry != entries_.end()) entry->columns->bring_to_host(intent);
}

void Bases::forget(BV bv) {
  if (const auto entry = entry_of(bv); entry != entries_.end()) entries_.erase(entry);
}

void Bases::bring_all_to_host() {
  for (const Entry& entry : entries_) entry.columns->bring_to_host(Intent::read);
}

void Bases::bring_exposed_to_host() {
  for (const Entry& entry : entries_) {
    if (any_rank(solver()->comm, attachment<bool>(header(entry.basis), kExposed) != nullptr))
      entry.columns->bring_to_host(Intent::update);
  }
}

void expose(BV bv) { attached<bool>(header(owner_of(bv)), kExposed); }

}  // namespace graft
