// Consecutive operations that can run as one kernel.
#pragma once

#include <string>

#include "device/operation.hpp"

namespace graft {

class Device;

class Batch {
 public:
  bool empty() const { return members_ == 0 && program_.reductions == 0; }

  // An empty batch accepts anything. An operation must outlive the batch.
  bool accepts(const Operation& operation) const;
  void add(const Operation& operation);
  bool accepts(Index size, const Reduction* reductions, int count) const;
  void add(const char* name, Index size, const Reduction* reductions, int count);

  // A failure names the operations.
  void launch(Device& device, Scalar* results) const;

 private:
  template <class Test>
  bool any_member(Test test) const;
  bool writes_askew(const Region& region) const;
  std::string names() const;

  Program program_;
  const Operation* product_ = nullptr;
  std::array<const Operation*, Program::kMaxSteps + 1> member_{};
  int members_ = 0;
  const char* reduction_name_ = nullptr;
};

}  // namespace graft
