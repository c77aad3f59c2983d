#include "petsc/runtime.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>
#include <list>

#include "backend/traps.hpp"
#include "device/host_threads.hpp"
#include "petsc/boundary.hpp"
#include "petsc/stopwatch.hpp"

namespace graft {
namespace {

constexpr std::array<const char*, 4> kBackends = {"cuda", "kokkos", "host", "checked"};
constexpr std::array<const char*, 4> kEventNames = {"GraftUpload", "GraftDownload", "GraftBuildFormat",
                                                    "GraftFillFormat"};

struct Runtime {
  Options options;
  Neighbours neighbours;
  int visible_gpus = 1;
  std::future<std::unique_ptr<Backend>> early;  // a back end that nothing has used yet
  // Those that have been closed stay, for the objects that a program destroys after PetscFinalize.
  std::list<Device> devices;
  Device* running = nullptr;
  std::array<PetscLogEvent, kEventNames.size()> events{};
};

Runtime& runtime() { return lasting<Runtime>(); }

void log_activity(Activity activity, bool begins) {
  [[maybe_unused]] const PetscLogEvent event = runtime().events[static_cast<std::size_t>(activity)];
  if (activity == Activity::upload || activity == Activity::download) switch_clock(Timed::transfers, begins);
  // A failure to log has been printed, and is no reason to stop.
  (void)(begins ? PetscLogEventBegin(event, 0, 0, 0, 0) : PetscLogEventEnd(event, 0, 0, 0, 0));
}

// A failure is printed, and the work that stays queued fails again where the application can be told.
void finish_work() noexcept {
  (void)guarded([] { device().synchronize(); });
}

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

std::unique_ptr<Backend> make_named(const std::string& name, const DeviceChoice& choice) {
  if (name == "host") return make_host_backend();
  if (name == "checked") return make_checked_backend();
  try {
    return load_module(name, choice);
  } catch (const Error& error) {
    throw Error(error.cause(), "the " + name + " back end cannot run: " + error.what());
  }
}

std::unique_ptr<Backend> make_default(DeviceChoice choice) {
  choice.only_gpu = true;
  // Most builds have no Kokkos for a GPU, so only what stops cuda is told.
  std::string reason;
  for (const char* name : {"cuda", "kokkos"}) {
    try {
      return load_module(name, choice);
    } catch (const Error& error) {
      if (error.cause() == Cause::bad_option) throw;
      if (reason.empty()) reason = error.what();
    }
  }
  // To name a device is to ask for a GPU.
  if (choice.index >= 0) throw Error(Cause::unsupported, "-graft_device needs a GPU: " + reason);
  // Not PetscFPrintf, which is collective in some versions.
  if (neighbours().rank_on_node == 0)
    (void)std::fprintf(stderr, "Graft: using the host back end, on the CPU, since %s\n", reason.c_str());
  return make_host_backend();
}

// What makes the back end that the options ask for at present. Any thread may call it.
auto backend_maker(int turn) {
  return [name = options().backend,
          choice = DeviceChoice{options().device, turn, false, finish_work, &runtime().visible_gpus}] {
    const NoTraps for_the_driver;
    return name.empty() ? make_default(choice) : make_named(name, choice);
  };
}

void configure(Device& started) {
  started.backend().inject_faults(options().fault, options().fault_length);
  started.queue().set_fusion(options().fuse);
  started.pool().set_limit(static_cast<std::size_t>(options().memory_limit));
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

void open_runtime() {
  restart_clocks();
  runtime().early = {};
  runtime().neighbours = find_neighbours(options());
  set_host_threads(neighbours().ranks_on_node);

  PetscClassId graft_class = 0;
  check(PetscClassIdRegister("Graft", &graft_class));
  for (std::size_t e = 0; e < kEventNames.size(); ++e) {
    check(PetscLogEventRegister(kEventNames[e], graft_class, &runtime().events[e]));
    check(PetscLogEventSetCollective(runtime().events[e], PETSC_FALSE));
  }
}

// An early start that nothing has used may go on while MPI ends.
void close_runtime() {
  if (Device* running = std::exchange(runtime().running, nullptr)) running->close();
}

void apply_options(const Options& options) {
  runtime().options = options;
  if (running_device()) configure(device());
}

const Options& options() { return runtime().options; }

Device* running_device() { return runtime().running; }

Device& start_device() { return start_device(neighbours().rank_on_node); }

Device& start_device(int turn) {
  Device*& running = runtime().running;
  if (running == nullptr) {
    const Timing starting(Timed::start_up);
    auto& early = runtime().early;
    running = &runtime().devices.emplace_back(early.valid() ? early.get() : backend_maker(turn)(), log_activity);
    configure(*running);
  }
  return *running;
}

// An application that uses the GPU itself may be about to choose its settings.
void start_device_early() {
  if (runtime().early.valid() || may_have_device_memory()) return;
  // A process must not end while a thread is starting the driver. A thread's own objects end before any exit handler
  // runs, and so before the driver's.
  thread_local const ScopeExit guard([] {
    if (runtime().early.valid()) runtime().early.wait();
  });
  runtime().early = std::async(std::launch::async, [make = backend_maker(neighbours().rank_on_node)] {
    (void)sched_setaffinity(0, sizeof(cpu_set_t), &neighbours().cores);
    return make();
  });
}

void finish_early_start() {
  try {
    if (runtime().early.valid()) start_device();
  } catch (const Error&) {
    // No solve has needed it.
  }
}

bool starts_early() { return runtime().early.valid(); }

const Neighbours& neighbours() { return runtime().neighbours; }
int visible_gpus() { return runtime().visible_gpus; }

bool may_have_device_memory() {
  return running_device() != nullptr ||
         std::unique_ptr<void, int (*)(void*)>(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose) != nullptr;
}

bool keeps_petsc_kernels() {
  const BackendInfo& info = start_device().info();
  return info.shares_host_memory && info.threads == 1;
}

}  // namespace graft
