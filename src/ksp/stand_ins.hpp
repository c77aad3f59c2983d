// Puts Graft's objects in the place of an application's, for a scope.
#pragma once

#include <petsc/private/pcimpl.h>

#include <array>

#include "petsc/boundary.hpp"

namespace graft {

// Gives a preconditioner the twins of its operators. It goes on tracking the originals' changes. Collective.
class TwinOperators {
 public:
  explicit TwinOperators(PC pc);
  ~TwinOperators();
  TwinOperators(const TwinOperators&) = delete;
  TwinOperators& operator=(const TwinOperators&) = delete;

  // The scope that the preconditioner is in, or null.
  static const TwinOperators* around(PC pc);
  // Whether it was set up in such a scope, and so has parts that only a twin fits.
  static bool have_set_up(PC pc);
  // For a first set-up outside any scope.
  static void forget(PC pc);

  // The application's matrix, if this is a twin.
  Mat original_of(Mat A) const;

 private:
  struct Memory;
  struct Slot {
    Mat* place = nullptr;
    Mat original = nullptr;
    Mat twin = nullptr;  // null if the original stays
  };

  PC pc_;
  Memory& memory_;
  std::array<Slot, 2> slots_;
  compat::SeenMatrix seen_;  // the states of the original that it was last set up with
  bool stale_ = false;
};

// Makes a standard vector Graft's, under its own name and over its own array. Leaves any other as it is.
class BorrowedVector {
 public:
  BorrowedVector() = default;
  ~BorrowedVector();
  BorrowedVector(const BorrowedVector&) = delete;
  BorrowedVector& operator=(const BorrowedVector&) = delete;

  // Returns whether it was standard.
  bool borrow(Vec v);
  void give_back();

 private:
  Handle<Vec, VecDestroy> vector_;
};

}  // namespace graft
