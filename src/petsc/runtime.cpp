#include "petsc/runtime.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <list>

#include "device/host_threads.hpp"
#include "petsc/boundary.hpp"

namespace graft {
namespace {

constexpr std::array<const char*, 4> kBackends = {"cuda", "kokkos", "host", "checked"};
constexpr std::array<const char*, 4> kEventNames = {"GraftUpload", "GraftDownload", "GraftBuildFormat",
                                                    "GraftFillFormat"};

// Where Open MPI, MPICH, MVAPICH, PALS and Slurm tell a rank its number on its node, and how many ranks are there.
constexpr std::array<const char*, 5> kRankVariables = {
    "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"};
constexpr std::array<const char*, 5> kSizeVariables = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                                       "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE",
                                                       "SLURM_NTASKS_PER_NODE"};

std::optional<int> from_launcher(const std::array<const char*, 5>& variables) {
  for (const char* name : variables) {
    if (const char* value = std::getenv(name)) return std::abs(std::atoi(value));
  }
  return std::nullopt;
}

struct Runtime {
  Options options;
  int rank_on_node = 0;
  // Those that have been closed stay, for the objects that a program destroys after PetscFinalize.
  std::list<Device> devices;
  Device* running = nullptr;
  std::array<PetscLogEvent, kEventNames.size()> events{};
};

Runtime& runtime() { return lasting<Runtime>(); }

void log_activity(Activity activity, bool begins) {
  [[maybe_unused]] const PetscLogEvent event = runtime().events[static_cast<std::size_t>(activity)];
  // A failure to log has been printed, and is no reason to stop.
  (void)(begins ? PetscLogEventBegin(event, 0, 0, 0, 0) : PetscLogEventEnd(event, 0, 0, 0, 0));
}

// A failure is printed, and the work that stays queued fails again where the application can be told.
void finish_work() noexcept {
  (void)guarded([] { device().synchronize(); });
}

// Modules lie beside this library, and stay loaded: a vendor's runtime does not survive being unloaded.
std::unique_ptr<Backend> load_module(const std::string& name, bool only_gpu = false) {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&load_module), &self);
  const std::filesystem::path path =
      std::filesystem::weakly_canonical(self.dli_fname).parent_path() / ("libgraft_" + name + ".so");
  if (!std::filesystem::exists(path)) {
    throw Error(Cause::unsupported, "this build of Graft has no " + name + " module");
  }
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* factory = module != nullptr ? dlsym(module, "graft_make_backend") : nullptr;
  if (factory == nullptr) throw Error(Cause::unsupported, dlerror());
  return std::unique_ptr<Backend>(
      reinterpret_cast<BackendFactory>(factory)({options().device, runtime().rank_on_node, only_gpu, finish_work}));
}

std::unique_ptr<Backend> make_named(const std::string& name) {
  if (name == "host") return make_host_backend();
  if (name == "checked") return make_checked_backend();
  try {
    return load_module(name);
  } catch (const Error& error) {
    throw Error(error.cause(), "the " + name + " back end cannot run: " + error.what());
  }
}

std::unique_ptr<Backend> make_default() {
  std::string reasons;
  for (const std::string name : {"cuda", "kokkos"}) {
    try {
      return load_module(name, true);
    } catch (const Error& error) {
      if (error.cause() == Cause::bad_option) throw;
      reasons += (reasons.empty() ? "" : "; ") + name + ": " + error.what();
    }
  }
  // To name a device is to ask for a GPU.
  if (options().device >= 0) throw Error(Cause::unsupported, "-graft_device needs a GPU: " + reasons);
  // Not PetscFPrintf, which is collective in some versions.
  if (runtime().rank_on_node == 0) (void)std::fprintf(stderr, "Graft: using the host back end: %s\n", reasons.c_str());
  return make_host_backend();
}

void configure(Device& started) {
  started.backend().inject_faults(options().fault, options().fault_length);
  started.queue().set_fusion(options().fuse);
  started.pool().set_limit(options().memory_limit);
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
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(PETSC_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node), "find the node");
  runtime().rank_on_node = rank_in(node);
  int ranks_on_node = size_of(node);
  // The other parts of a split world cannot be asked, since they need not call PETSc.
  if (size_of(PETSC_COMM_WORLD) < size_of(MPI_COMM_WORLD)) {
    runtime().rank_on_node = from_launcher(kRankVariables).value_or(rank_in(MPI_COMM_WORLD));
    ranks_on_node = from_launcher(kSizeVariables).value_or(ranks_on_node);
  }
  set_host_threads(greatest(ranks_on_node, 1));
  check_mpi(MPI_Comm_free(&node), "free a communicator");

  PetscClassId graft_class = 0;
  check(PetscClassIdRegister("Graft", &graft_class));
  for (std::size_t e = 0; e < kEventNames.size(); ++e) {
    check(PetscLogEventRegister(kEventNames[e], graft_class, &runtime().events[e]));
    check(PetscLogEventSetCollective(runtime().events[e], PETSC_FALSE));
  }
}

void close_runtime() {
  if (Device* running = std::exchange(runtime().running, nullptr)) running->close();
}

void apply_options(const Options& options) {
  runtime().options = options;
  if (running_device()) configure(device());
}

const Options& options() { return runtime().options; }

Device* running_device() { return runtime().running; }

Device& start_device() {
  Device*& running = runtime().running;
  if (running == nullptr) {
    running = &runtime().devices.emplace_back(
        options().backend.empty() ? make_default() : make_named(options().backend), log_activity);
    configure(*running);
  }
  return *running;
}

bool may_have_device_memory() {
  return running_device() != nullptr ||
         std::unique_ptr<void, int (*)(void*)>(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose) != nullptr;
}

bool keeps_petsc_kernels() {
  const BackendInfo& info = start_device().info();
  return info.shares_host_memory && info.threads == 1;
}

}  // namespace graft
