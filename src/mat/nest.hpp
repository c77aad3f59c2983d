// The fields of a MatNest's vectors.
#pragma once

#include "vec/scopes.hpp"

namespace graft {

// The index sets of a nest's rows or of its columns. Its calls are collective, and stay on the device in a scope.
class NestFields {
 public:
  static NestFields& of_rows(Mat nest) { return of(nest, true); }
  static NestFields& of_columns(Mat nest) { return of(nest, false); }

  std::size_t size() const { return fields_.size(); }
  IS indices(std::size_t field) const { return fields_[field].indices; }
  PetscInt size_of_field(std::size_t field) const { return fields_[field].size; }
  // These two are standard vectors that it keeps for anyone's passing use.
  Vec room_for(std::size_t field);
  Vec room_for_all();

  // Between a standard vector of all fields and one of a field.
  void take(std::size_t field, Vec all, Vec part);
  void put(std::size_t field, Vec part, Vec all);

 private:
  struct Field {
    Handle<IS, ISDestroy> indices;
    PetscInt size = 0;
    OwnedVec room;
    Handle<VecScatter, VecScatterDestroy> scatter;
  };

  static NestFields& of(Mat nest, bool of_rows);
  void move(std::size_t field, Vec from, Vec to, ScatterMode mode);

  Handle<PetscLayout, PetscLayoutDestroy> layout_;
  std::vector<Field> fields_;
  OwnedVec room_;
};

}  // namespace graft
