// Lets one rank of a group read its part of an array on the device, by itself, while the program's code runs. The
// leader may then be anywhere, even waiting for that rank, so a thread of its own answers. This is slow, and is for the
// first time that a callback looks at a vector.
#pragma once

#include <thread>

#include "backend/backend.hpp"
#include "petsc/guards.hpp"

namespace graft {

class Loans : Immovable {
 public:
  static constexpr std::size_t kSharedBytes = std::size_t{1} << 18U;
  static constexpr int kMostArrays = 128;

  // The ranks have that many bytes in common, and meet before they use this.
  Loans(void* shared, bool leads);
  ~Loans();

  // On the leader, whose device has finished with the array and leaves it alone until the ranks have met again.
  void lend(int number, const void* array, Backend& backend);
  // On the leader. Gives the bytes that have been read since the last call.
  std::int64_t take_bytes_read();

  // On any rank, once they have met since the array was lent. It throws if the device cannot be read.
  void read(int number, std::size_t offset, std::size_t bytes, void* to);

 private:
  struct Desk;

  Desk* desk_;
  std::thread clerk_;
};

}  // namespace graft
