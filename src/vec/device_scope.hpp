// The time in which objects of PETSc's own types compute on the device: an adopted solve, or its set-up.
//
// Outside a scope a program's objects are stock, and so is all that it does with them. Inside:
//   - AIJ matrices multiply, relax and factor on the device.
//   - A standard vector that meets a device operation is *borrowed* until the scope ends, and then written back.
//   - A new standard vector is *resident*: it keeps its values on the device between scopes, and fetches them if it is
//     used meanwhile.
// An array that the program may hold is *exposed*. It is current outside a scope, and throughout one that is
// *observed*, in which the program's own code may run.
//
// The scope's group takes the failures of its operations, which then leave their results undefined.
#pragma once

#include <unordered_set>

#include "comm/group.hpp"
#include "petsc/stopwatch.hpp"
#include "vec/types.hpp"

namespace graft {

// What the scopes of one solver have made.
struct SolverStore {
  std::unordered_set<Vec> residents;
  int device_factors = 0;
};

class DeviceScope : Immovable {
 public:
  // All ranks of the group make one. A scope that `rests` begins as after rest(true).
  DeviceScope(Group& group, std::shared_ptr<SolverStore> store, bool rests = false);
  // Ends it, if end() has not. A failure is only printed.
  ~DeviceScope();

  void end();

  // The scope that an object on this communicator is in, or null. A scope that lacks some of the object's ranks
  // does not count, since those may be outside any.
  static DeviceScope* around(MPI_Comm comm);

  static bool any_is_open() { return innermost_ != nullptr; }
  Group& group() const { return group_; }
  const std::shared_ptr<SolverStore>& store() const { return store_; }

  // While it rests, vectors compute on the host unless they are attached already, and so do products with them. New
  // ones are resident all the same. This is for a set-up that runs the program's code or keeps what it computes, where
  // no result may be undefined. It returns whether the scope rested before.
  bool rest(bool rests);
  bool rests() const { return rests_; }

  // Before the end, this brings the vectors that the program may see to the host.
  void fetch_results() const;
  // After a failure, this brings what is left of all vectors to the host, and drops the norms that PETSc has cached.
  void abandon();

  // From now on the program's code may run. Each rank says so for itself.
  void observe();
  // Changes whenever that code may have run since the last call.
  static std::uint64_t epoch();

  // Makes a vector compute on the device until the end; false if it cannot.
  bool attach(Vec v);
  // Takes a new vector with Graft's storage. A view of an attached one is attached even while the scope rests.
  void add_resident(Vec v, bool is_view = false);

  // Takes a vector out of its scope at once. One that was borrowed is standard again.
  static void detach(Vec v);
  // For one that is being destroyed.
  static void forget(Vec v);

  // Keeps new objects and standard ones on the host, for its own lifetime.
  class Suspension {
    ScopedValue<DeviceScope*> suspended_{innermost_, nullptr};
    Timing on_host_{Timed::on_device, false};
  };

 private:
  void enlist(Vec v);
  bool share_aliases_of(Vec v);

  static inline DeviceScope* innermost_ = nullptr;
  static inline std::uint64_t epoch_ = 0;

  DeviceScope* outer_;
  Group& group_;
  ScopedValue<Group*> guard_;
  std::shared_ptr<SolverStore> store_;
  std::unordered_set<Vec> attached_;
  std::optional<Timing> on_device_{Timed::on_device};
  bool rests_ = true;
  bool observed_ = false;
  bool ended_ = false;
};

// Whether an operation can work on the vector's device side; in a scope, that attaches it. All ranks of a vector must
// ask together, or they would differ in its operations.
bool on_device(Vec v);

}  // namespace graft
