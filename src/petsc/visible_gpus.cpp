#include "petsc/visible_gpus.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace graft {
namespace {

bool may_open(const std::string& path) { return access(path.c_str(), R_OK | W_OK) == 0; }

std::vector<std::uint64_t> numbered_files(const std::string& stem, std::uint64_t first = 0) {
  std::vector<std::uint64_t> found;
  for (std::uint64_t n = 0; n < kMostGpuFiles; ++n) {
    if (may_open(stem + std::to_string(first + n))) found.push_back(n);
  }
  return found;
}

std::vector<std::uint64_t> first_numbers(std::size_t count) {
  std::vector<std::uint64_t> numbers;
  while (numbers.size() < count) numbers.push_back(numbers.size());
  return numbers;
}

// Gives null if all are to be shown.
const char* chosen_list(const Options& options) {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  for (const char* other : {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
    if (list == nullptr && options.backend == "kokkos") list = std::getenv(other);
  }
  return list;
}

std::vector<std::uint64_t> find_files(const Options& options) {
  const Pretence& pretence = options.pretence;
  if (pretence.gpus >= 0) return first_numbers(pretence.gpus);
  if (options.backend == "host" || (options.backend == "checked" && !pretence.has_gpus())) return {};
  const std::string dev = pretence.dev.empty() ? "/dev" : pretence.dev;
  std::vector<std::uint64_t> files = numbered_files(dev + "/nvidia");
  constexpr std::uint64_t kFirstRenderNode = 128;
  if (files.empty() && options.backend == "kokkos") files = numbered_files(dev + "/dri/renderD", kFirstRenderNode);
  // WSL2 has one file for all GPUs. Only a list can tell of more than one.
  if (files.empty() && may_open(dev + "/dxg"))
    files = first_numbers(chosen_list(options) != nullptr ? kMostGpuFiles : 1);
  return files;
}

}  // namespace

// As for CUDA, the first entry that names no GPU ends the list.
VisibleGpus::VisibleGpus(const Options& options) {
  const std::vector<std::uint64_t> found = find_files(options);
  for (const std::uint64_t number : found) files |= std::uint64_t{1} << number;
  const char* list = chosen_list(options);
  if (list == nullptr) {
    shown = found;
    while (words.size() < shown.size()) words.push_back(std::to_string(words.size()));
    return;
  }
  std::istringstream entries(list);
  for (std::string word; !found.empty() && std::getline(entries >> std::ws, word, ',');) {
    const bool is_uuid = word.rfind("GPU-", 0) == 0 || word.rfind("MIG-", 0) == 0;
    char* end = nullptr;
    const std::uint64_t index = std::strtoull(word.c_str(), &end, 10);
    if (!is_uuid && (end == word.c_str() || index >= found.size())) break;
    const std::uint64_t gpu = is_uuid ? std::hash<std::string>()(word) | kMostGpuFiles : found[index];
    if (shown.size() == kMostGpuFiles || std::count(shown.begin(), shown.end(), gpu) > 0) break;
    shown.push_back(gpu);
    words.push_back(is_uuid ? word : std::to_string(index));
  }
}

}  // namespace graft
