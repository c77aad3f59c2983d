#include "backend/checked/guarded_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "backend/portable.hpp"

namespace graft {
namespace {
constexpr std::size_t kAlignment = 16;
constexpr int kReadWrite = PROT_READ | PROT_WRITE;
}  // namespace

GuardedMemory::GuardedMemory()
    : page_(static_cast<std::size_t>(sysconf(_SC_PAGESIZE))), key_(pkey_alloc(0, PKEY_DISABLE_ACCESS)) {}

GuardedMemory::~GuardedMemory() {
  for (const auto& [start, block] : blocks_) munmap(block.pages, block.page_bytes + page_);
  if (key_ >= 0) pkey_free(key_);
}

void* GuardedMemory::allocate(std::size_t bytes) {
  const std::lock_guard lock(changing_);
  const std::size_t page_bytes = ceil_div(bytes, page_) * page_;
  void* pages = mmap(nullptr, page_bytes + page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  const int refused = key_ >= 0 ? pkey_mprotect(pages, page_bytes, kReadWrite, key_)
                                : mprotect(pages, page_bytes, openings_ > 0 ? kReadWrite : PROT_NONE);
  if (refused != 0) {
    munmap(pages, page_bytes + page_);
    return nullptr;
  }
  char* start = static_cast<char*>(pages) + page_bytes - ceil_div(bytes, kAlignment) * kAlignment;
  blocks_[start] = {static_cast<char*>(pages), page_bytes, bytes};
  return start;
}

void GuardedMemory::release(void* block) {
  const std::lock_guard lock(changing_);
  const auto found = blocks_.find(static_cast<char*>(block));
  munmap(found->second.pages, found->second.page_bytes + page_);
  blocks_.erase(found);
}

bool GuardedMemory::contains(const void* first, std::size_t bytes) const {
  const auto* start = static_cast<const char*>(first);
  auto found = blocks_.upper_bound(start);
  if (found == blocks_.begin()) return false;
  --found;
  return start + bytes <= found->first + found->second.bytes;
}

// A protection key is open or closed for each thread by itself.
void GuardedMemory::read(void* to, const void* from, std::size_t bytes) {
  const std::lock_guard lock(changing_);
  set_access(true);
  std::memcpy(to, from, bytes);
  if (key_ >= 0 || openings_ == 0) set_access(false);
}

void GuardedMemory::open() {
  const std::lock_guard lock(changing_);
  if (openings_++ == 0) set_access(true);
}

void GuardedMemory::close() {
  const std::lock_guard lock(changing_);
  if (--openings_ == 0) set_access(false);
}

void GuardedMemory::set_access(bool allowed) {
  if (key_ >= 0) {
    pkey_set(key_, allowed ? 0 : PKEY_DISABLE_ACCESS);
    return;
  }
  for (const auto& [start, block] : blocks_) mprotect(block.pages, block.page_bytes, allowed ? kReadWrite : PROT_NONE);
}

}  // namespace graft
