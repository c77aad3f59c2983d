// Memory that faults when touched outside an Opening, or past the end of a block.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>

namespace graft {

class GuardedMemory {
 public:
  GuardedMemory();
  ~GuardedMemory();
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  void* allocate(std::size_t bytes);
  void release(void* block);
  bool contains(const void* first, std::size_t bytes) const;

  // Any thread may call this, and only one the others.
  void read(void* to, const void* from, std::size_t bytes);

  // Openings nest.
  void open();
  void close();

  class Opening {
   public:
    explicit Opening(GuardedMemory& memory) : memory_(memory) { memory_.open(); }
    ~Opening() { memory_.close(); }
    Opening(const Opening&) = delete;
    Opening& operator=(const Opening&) = delete;

   private:
    GuardedMemory& memory_;
  };

 private:
  struct Block {
    char* pages;
    std::size_t page_bytes;  // without the guard page after them
    std::size_t bytes;
  };

  void set_access(bool allowed);

  std::map<const char*, Block> blocks_;
  std::size_t page_;
  int key_;  // a protection key opens all blocks in one instruction; negative where the CPU has none
  int openings_ = 0;
  std::mutex changing_;
};

}  // namespace graft
