// SLEPc's bases (BV). Each keeps its type and its host array, and has its columns on the device during a solve.
#pragma once

#include <list>

#include "petsc/frames.hpp"
#include "slepc/slepc_compat.hpp"
#include "vec/columns.hpp"

namespace graft {

// The bases that are used in the scope that is open. Its calls are collective, but for the destructor.
class Bases final : public Frame {
 public:
  // With `lends_matrices`, BVGetMat gives one whose columns stay on the device, and that can do little else.
  Bases(PetscObject solver, bool lends_matrices) : Frame(solver), lends_matrices_(lends_matrices) {}

  // Those that a basis on this communicator belongs with, even while their scope is suspended; or null.
  static Bases* around(MPI_Comm comm);

  // Its active columns, from the first that is not leading.
  Columns::Run active(BV bv) { return run_of(bv, bv->l, bv->k - bv->l); }
  Columns::Run run_of(BV bv, PetscInt first, PetscInt count);
  Vec column(BV bv, PetscInt place) {
    const Columns::Run run = run_of(bv, place, 1);
    return run.of[run.first];
  }

  // These do nothing for one that has not been on the device.
  void bring_to_host(BV bv, Intent intent);
  void forget(BV bv);

  // Before the end; and before the program's code runs, for those whose arrays it may know.
  void bring_all_to_host();
  void bring_exposed_to_host();

  bool lends_matrices() const { return lends_matrices_; }

 private:
  struct Entry {
    BV basis;
    std::unique_ptr<Columns> columns;
  };

  std::list<Entry>::iterator entry_of(BV bv);

  bool lends_matrices_;
  std::list<Entry> entries_;  // in the same order on all ranks
};

// Gives the array of a basis that has one, as the host has it.
PetscScalar* host_array_of(BV bv);
// Says that the program may know where its array is.
void expose(BV bv);

// Whether it has a type with one array, and operations that turn to the device.
bool is_adoptable(BV bv);

// A dense matrix over those columns. MatDuplicate, MatCopy and its column vectors stay on the device; nothing else
// knows of that.
Mat lend_as_matrix(const Columns::Run& run, PetscLayout layout);

}  // namespace graft
