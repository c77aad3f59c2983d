#include "vec/selection.hpp"

#include <algorithm>

#include "petsc/attachment.hpp"
#include "petsc/hooks.hpp"
#include "petsc/runtime.hpp"
#include "petsc/type_name.hpp"

namespace graft {
namespace {

constexpr const char* kKey = "GraftSelection";

Index local_size(IS is) {
  PetscInt size = 0;
  check(ISGetLocalSize(is, &size));
  return to_index(size, "indices");
}

PetscErrorCode VecISCopy_Graft(Vec whole, IS is, ScatterMode mode, Vec part) {
  const bool ours = whole != nullptr && is != nullptr && part != nullptr && is_attached(whole) && is_attached(part) &&
                    !keeps_petsc_kernels();
  // What equal sizes mean depends on PETSc's version; mostly it is VecCopy.
  if (!ours || whole->map->N == part->map->N || (mode != SCATTER_FORWARD && mode != SCATTER_REVERSE)) {
    return original<VecISCopy_Graft>(whole, is, mode, part);
  }
  return device_call("VecISCopy", [&](Call& call) {
    const std::shared_ptr<Selection> selection = Selection::of(is, whole);
    if (selection->has_index_of_another_rank()) {
      throw Error(Cause::unsupported, "VecISCopy was given an index that this rank does not own");
    }
    mode == SCATTER_FORWARD ? selection->scatter(call, part, whole) : selection->gather(call, whole, part);
  });
}

}  // namespace

class Selection::Contents : Immovable {
 public:
  explicit Contents(IS is) : is_(is), blocked_(has_type(is, ISBLOCK)) {
    PetscInt& block = shape[0];
    check(ISGetBlockSize(is, &block));
    if (has_type(is, ISSTRIDE)) {
      check(ISStrideGetInfo(is, &shape[1], &shape[2]));
    } else {
      count = local_size(is) / (blocked_ ? block : 1);
      check(blocked_ ? ISBlockGetIndices(is, &list) : ISGetIndices(is, &list));
    }
  }
  ~Contents() {
    if (list != nullptr) (void)(blocked_ ? ISBlockRestoreIndices(is_, &list) : ISRestoreIndices(is_, &list));
  }

  bool is_stride() const { return count == 0; }

  PetscInt operator[](PetscInt i) const {
    if (is_stride()) return shape[1] + i * shape[2];
    return blocked_ ? list[i / shape[0]] * shape[0] + i % shape[0] : list[i];
  }

  std::array<PetscInt, 3> shape{};  // the block size, and a stride's first index and step
  const PetscInt* list = nullptr;
  PetscInt count = 0;

 private:
  IS is_;
  bool blocked_;
};

Selection::Selection(IS is, Vec whole)
    : size_(local_size(is)), owned_begin_(whole->map->rstart), owned_end_(whole->map->rend) {
  const Contents contents(is);
  shape_ = contents.shape;
  listed_.assign(contents.list, contents.list + contents.count);
  if (size_ == 0) return;
  const auto place = [&](Index i) {
    const PetscInt index = contents[i];
    const bool owned = owned_begin_ <= index && index < owned_end_;
    if (!owned) (index < 0 ? has_negative_ : has_foreign_) = true;
    return owned ? static_cast<Index>(index - owned_begin_) : -1;
  };
  reads_ = writes_ = {place(0), size_ > 1 ? place(1) - place(0) : 1};
  bool even = reads_.step != 0 && place(size_ - 1) >= 0;
  for (Index i = 2; even && !contents.is_stride() && i < size_; ++i) even = place(i) - place(i - 1) == reads_.step;
  if (even && !has_negative_ && !has_foreign_) return;
  places_.resize(static_cast<std::size_t>(size_));
  for (Index i = 0; i < size_; ++i) places_[i] = place(i);
  if (has_foreign_) places_ = std::vector<Index>();
}

// PETSc changes an index set without raising its state, so only the contents can tell.
bool Selection::describes(IS is, Vec whole) const {
  if (size_ != local_size(is) || owned_begin_ != whole->map->rstart || owned_end_ != whole->map->rend) return false;
  const Contents contents(is);
  return shape_ == contents.shape && listed_.size() == static_cast<std::size_t>(contents.count) &&
         std::equal(listed_.begin(), listed_.end(), contents.list);
}

std::shared_ptr<Selection> Selection::of(IS is, Vec whole) {
  auto& kept = attached<std::shared_ptr<Selection>>(header(is), kKey);
  if (!kept || !kept->describes(is, whole)) kept = std::make_shared<Selection>(is, whole);
  return kept;
}

void Selection::upload_places() {
  if (places_.empty()) return;
  std::vector<Index> last_only = places_;
  std::vector<bool> taken(static_cast<std::size_t>(owned_end_ - owned_begin_));
  for (auto place = last_only.rbegin(); place != last_only.rend(); ++place) {
    if (*place < 0) continue;
    if (taken[*place]) {
      *place = -1;
    } else {
      taken[*place] = true;
    }
  }
  read_list_ = Buffer<Index>(device(), places_);
  if (last_only != places_) write_list_ = Buffer<Index>(device(), last_only);
  reads_.list = read_list_.data();
  writes_.list = write_list_.size() > 0 ? write_list_.data() : reads_.list;
  places_ = std::vector<Index>();
}

void Selection::gather(Call& call, Vec whole, Vec part) {
  call.will_write(part);
  upload_places();
  const Scalar* from = call.direct(whole, owned_end_ - owned_begin_, Intent::read);
  Scalar* to = call.direct(part, size_, has_negative_ ? Intent::update : Intent::write);
  device().for_each(size_, MoveEntries{from, reads_, to, {}});
}

void Selection::scatter(Call& call, Vec part, Vec whole) {
  call.will_write(whole);
  upload_places();
  const Scalar* from = call.direct(part, size_, Intent::read);
  Scalar* to = call.direct(whole, owned_end_ - owned_begin_, Intent::update);
  device().for_each(size_, MoveEntries{from, {}, to, writes_});
}

void redirect_indexed_copy() { GRAFT_REDIRECT(VecISCopy, VecISCopy_Graft); }

}  // namespace graft
