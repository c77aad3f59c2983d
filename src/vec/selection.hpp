// The entries that an index set picks from this rank's part of a vector, in a form that kernels can use.
#pragma once

#include "vec/call.hpp"

namespace graft {

struct SubvectorPlan;

class Selection {
 public:
  // Kept with the index set, until it or the vector's ownership range is found to differ. Not collective.
  static std::shared_ptr<Selection> of(IS is, Vec whole);

  Selection(IS is, Vec whole);

  Index size() const { return size_; }
  bool has_negative_index() const { return has_negative_; }
  bool has_index_of_another_rank() const { return has_foreign_; }

  // For a selection with no index of another rank. Negative indices are skipped, and of equal ones the last is written.
  void gather(Call& call, Vec whole, Vec part);
  void scatter(Call& call, Vec part, Vec whole);

  std::shared_ptr<SubvectorPlan> subvector_plan;

 private:
  // What an index set holds, without expanding strides or blocks.
  class Contents;

  bool describes(IS is, Vec whole) const;
  void upload_places();

  Index size_;
  PetscInt owned_begin_, owned_end_;
  std::array<PetscInt, 3> shape_{};
  std::vector<PetscInt> listed_;
  bool has_negative_ = false;
  bool has_foreign_ = false;

  Places reads_, writes_;
  std::vector<Index> places_;  // if unevenly spaced, until they are uploaded
  Buffer<Index> read_list_, write_list_;
};

}  // namespace graft
