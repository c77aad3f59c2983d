#include "petsc/hardware.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "petsc/runtime.hpp"

namespace graft {
namespace {

// NVIDIA's management library, which comes with the driver. Its header does not, so its types are spelt out here. It
// stays open, which keeps the GPU awake for the start that is likely to follow.
class Nvml {
 public:
  using Gpu = void*;

  Nvml() { is_open_ = call("nvmlInit_v2"); }

  // Takes an entry of CUDA_VISIBLE_DEVICES.
  Card card(const std::string& word) const {
    Gpu gpu = nullptr;
    if (!is_open_) return {};
    if (std::isdigit(word[0]) == 0)
      return call("nvmlDeviceGetHandleByUUID", word.c_str(), &gpu) ? describe(gpu) : Card();
    std::vector<Card> all;
    for (unsigned k = 0, count = number("nvmlDeviceGetCount_v2"); k < count; ++k) {
      if (!call("nvmlDeviceGetHandleByIndex_v2", k, &gpu)) continue;
      // CUDA takes a card that is divided for its first slice.
      call("nvmlDeviceGetMigDeviceHandleByIndex", gpu, 0U, &gpu);
      all.push_back(describe(gpu));
    }
    // CUDA puts the fastest first, unless it is told otherwise.
    if (const char* order = std::getenv("CUDA_DEVICE_ORDER"); order == nullptr || std::string(order) != "PCI_BUS_ID") {
      std::stable_sort(all.begin(), all.end(),
                       [](const Card& a, const Card& b) { return a.cores * a.core_hertz > b.cores * b.core_hertz; });
    }
    const std::size_t index = std::stoul(word);
    return index < all.size() ? all[index] : Card();
  }

 private:
  template <class... Arguments>
  bool call(const char* name, Arguments... arguments) const {
    const auto function =
        reinterpret_cast<int (*)(Arguments...)>(library_ != nullptr ? dlsym(library_, name) : nullptr);
    return function != nullptr && function(arguments...) == 0;
  }

  // Gives 0 for what the driver does not know.
  template <class... Arguments>
  unsigned number(const char* name, Arguments... arguments) const {
    unsigned found = 0;
    return call(name, arguments..., &found) ? found : 0;
  }

  Card describe(Gpu gpu) const {
    constexpr int kCoreClock = 1;
    constexpr int kMemoryClock = 2;
    Card card;
    std::array<unsigned long long, 3> total_free_and_used{};
    if (call("nvmlDeviceGetMemoryInfo", gpu, total_free_and_used.data()))
      card.memory_bytes = static_cast<double>(total_free_and_used[0]);
    struct {
      std::array<unsigned, 6> engines;
      unsigned slices, compute_slices;
      unsigned long long megabytes;
    } slice{};
    if (Gpu whole = nullptr; call("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", gpu, &whole) &&
                             call("nvmlDeviceGetAttributes_v2", gpu, &slice)) {
      gpu = whole;
      card.share = 1.0 * slice.slices / greatest(slice.slices, number("nvmlDeviceGetMaxMigDeviceCount", gpu));
    }
    std::array<int, 2> capability{};
    call("nvmlDeviceGetCudaComputeCapability", gpu, capability.data(), &capability[1]);
    card.generation = 10 * capability[0] + capability[1];
    card.cores = number("nvmlDeviceGetNumGpuCores", gpu);
    card.core_hertz = 1e6 * number("nvmlDeviceGetMaxClockInfo", gpu, kCoreClock);
    card.bus_bits = number("nvmlDeviceGetMemoryBusWidth", gpu);
    card.memory_hertz = 1e6 * number("nvmlDeviceGetMaxClockInfo", gpu, kMemoryClock);
    card.link_generation = static_cast<int>(number("nvmlDeviceGetMaxPcieLinkGeneration", gpu));
    card.link_lanes = static_cast<int>(number("nvmlDeviceGetMaxPcieLinkWidth", gpu));
    return card;
  }

  void* library_ = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  bool is_open_;
};

// Gives -1 if there is no such file.
long number_in(const std::string& path) {
  long number = 0;
  return std::ifstream(path) >> number ? number : -1;
}

Host describe_host() {
  const std::string system = "/sys/devices/system/";
  std::set<long> cores;
  std::set<long> sockets;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &neighbours().cores) == 0) continue;
    const std::string topology = system + "cpu/cpu" + std::to_string(cpu) + "/topology/";
    const long first_thread = number_in(topology + "thread_siblings_list");
    cores.insert(first_thread >= 0 ? first_thread : cpu);
    sockets.insert(number_in(topology + "physical_package_id"));
  }
  Host host{static_cast<int>(neighbours().on_node.size()), static_cast<int>(cores.size()),
            static_cast<int>(sockets.size())};
  for (int node = 0;; ++node) {
    const long megabytes =
        number_in(system + "node/node" + std::to_string(node) + "/access0/initiators/read_bandwidth");
    if (megabytes <= 0) return host;
    host.bytes_a_second += 1e6 * static_cast<double>(megabytes);
  }
}

const Card& own_card() {
  static std::map<std::string, Card> known{{"", {}}};
  const std::vector<int>& gpus = neighbours().views[neighbours().own].gpus;
  const auto index = static_cast<std::size_t>(
      std::find(gpus.begin(), gpus.end(), own_gpu() >= 0 ? own_gpu() : seat().gpu) - gpus.begin());
  const std::string word = index < gpus.size() ? neighbours().gpu_words[index] : "";
  const auto [card, is_new] = known.try_emplace(word);
  if (is_new) card->second = Nvml().card(word);
  return card->second;
}

// The ranks of a pretended machine stand for cores that they need not have.
const Host& own_host() {
  static const Host host = neighbours().have_gpus ? describe_host() : Host();
  return host;
}

}  // namespace

Machine own_machine() {
  Machine machine;
  fit_to_card(machine, own_card());
  fit_to_host(machine, own_host());
  if (options().precision == PrecisionChoice::full) machine.single_speedup = 1;
  return machine;
}

}  // namespace graft
