#include "petsc/backend_choice.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <thread>

#include "backend/cuda/generations.hpp"
#include "backend/traps.hpp"

namespace graft {
namespace {

constexpr std::array<const char*, 4> kBackends = {"cuda", "kokkos", "host", "checked"};

// Modules lie beside this library, and stay loaded: a vendor's runtime does not survive being unloaded.
std::unique_ptr<Backend> load_module(const std::string& name, const DeviceChoice& choice) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&load_module), &self);
  const std::filesystem::path path =
      std::filesystem::weakly_canonical(self.dli_fname).parent_path() / ("libgraft_" + name + ".so");
  if (!std::filesystem::exists(path)) {
    throw Error(Cause::unsupported,
                "this build of Graft has no " + name + " module: build it again with " +
                    (name == "cuda" ? "the CUDA Toolkit's nvcc on PATH" : "Kokkos Kernels installed"));
  }
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* factory = module != nullptr ? dlsym(module, "graft_make_backend") : nullptr;
  if (factory == nullptr)
    throw Error(Cause::unsupported, std::string(dlerror()) + ": put that library's folder on LD_LIBRARY_PATH");
  return std::unique_ptr<Backend>(reinterpret_cast<BackendFactory>(factory)(choice));
}

}  // namespace

std::string backend_names() {
  std::string list;
  for (const char* name : kBackends) list += (list.empty() ? "" : ", ") + std::string(name);
  return list;
}

void require_known_backend(const std::string& name) {
  if (std::find(kBackends.begin(), kBackends.end(), name) != kBackends.end()) return;
  throw Error(Cause::bad_option, "unknown -graft_backend '" + name + "'; the back ends are " + backend_names());
}

BackendChoice::BackendChoice(Options options, const Neighbours& neighbours, void (*finish_work)() noexcept)
    : options_(std::move(options)),
      neighbours_(neighbours),
      seat_(neighbours.seat(options_.ranks_per_device)),
      choice_{-1,
              options_.device >= 0,
              {neighbours.rank_on_node, neighbours.ranks_on_node},
              options_.backend.empty(),
              finish_work} {
  if (choice_.is_asked) seat_.own_choices = {options_.device};
  // The driver may find GPUs that have no files yet.
  if (seat_.own_choices.empty() && seat_.last_choices.empty()) seat_.own_choices = {-1};
}

std::unique_ptr<Backend> BackendChoice::pretend(int index) const {
  const std::vector<int>& gpus = neighbours_.views[neighbours_.own].gpus;
  if (!options_.pretence.has_gpus()) return make_checked_backend();
  if (gpus.empty()) throw Error(Cause::unsupported, "no GPU is visible");
  const std::vector<std::string>& states = options_.pretence.states;
  const int gpu = gpus[choice_.is_asked ? 0 : index];
  const std::string state = gpu < static_cast<int>(states.size()) ? states[gpu] : "free";
  if (state == "old") throw Error(Cause::device, cuda::lack_of_code("pretended GPU", 61, 13));
  if (state == "busy" || (state == "exclusive" && !(seat_.is_first_on_gpu && gpu == seat_.gpu)))
    throw Error(Cause::device, "it takes no further process: see what nvidia-smi says of it");
  if (state == "slow") std::this_thread::sleep_for(std::chrono::seconds(2));
  return make_checked_backend(index);
}

std::unique_ptr<Backend> BackendChoice::make(const std::string& name, int index) const {
  if (name == "host") return make_host_backend();
  if (name == "checked") return pretend(index);
  DeviceChoice choice = choice_;
  choice.index = index;
  return load_module(name, choice);
}

std::unique_ptr<Backend> BackendChoice::try_gpus(const std::string& name, const std::vector<int>& indices) {
  const NoTraps for_the_driver;
  for (const int index : indices) {
    try {
      return make(name, index);
    } catch (const Error& error) {
      if (error.cause() == Cause::bad_option) throw;
      if (failure_) continue;
      failure_ = error;
      // Not PetscFPrintf, which is collective in some versions.
      if (error.cause() == Cause::device && seat_.is_first_on_gpu && !choice_.is_asked)
        (void)std::fprintf(stderr, "Graft: GPU %d on %s is left out, since %s\n", seat_.gpu, name_of_node().c_str(),
                           error.what());
    }
  }
  return nullptr;
}

std::unique_ptr<Backend> BackendChoice::first_choice() {
  return try_gpus(options_.backend.empty() ? "cuda" : options_.backend, seat_.own_choices);
}

std::unique_ptr<Backend> BackendChoice::last_choice() {
  const std::string& name = options_.backend;
  if (auto found = try_gpus(name.empty() ? "cuda" : name, seat_.last_choices)) return found;
  // Most builds have no Kokkos for a GPU, so only what stops cuda is told. Kokkos ends a program whose GPU is busy.
  const Error failure = failure_.value();
  if (auto found =
          name.empty() && failure.cause() == Cause::unsupported ? try_gpus("kokkos", seat_.own_choices) : nullptr)
    return found;
  if (!name.empty() && name != "checked")
    throw Error(failure.cause(), "the " + name + " back end cannot run: " + failure.what());
  if (choice_.is_asked) throw Error(Cause::unsupported, std::string("-graft_device needs a GPU: ") + failure.what());
  const bool is_told = seat_.gpu >= 0 ? failure.cause() != Cause::unsupported : neighbours_.any_sees_gpu;
  if (!is_told && neighbours_.rank_on_node == 0)
    (void)std::fprintf(stderr, "Graft: using the host back end, on the CPU, since %s\n", failure.what());
  return make_host_backend(neighbours_.any_sees_gpu && neighbours_.ranks > 1);
}

}  // namespace graft
