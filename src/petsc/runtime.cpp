#include "petsc/runtime.hpp"

#include <pthread.h>

#include <array>
#include <future>
#include <list>

#include "device/host_threads.hpp"
#include "petsc/boundary.hpp"
#include "petsc/driver.hpp"
#include "petsc/stopwatch.hpp"
#include "plan/cost.hpp"

namespace graft {
namespace {

constexpr std::array<const char*, 4> kEventNames = {"GraftUpload", "GraftDownload", "GraftBuildFormat",
                                                    "GraftFillFormat"};

struct Runtime {
  Options options;
  Neighbours neighbours;
  Seat seat;
  int serving_gpu = -1;
  std::shared_ptr<BackendChoice> choice;        // This is null until its first choice has been tried.
  std::future<std::unique_ptr<Backend>> early;  // that first choice, while nothing has used it
  // Those that have been closed stay, for the objects that a program destroys after PetscFinalize.
  std::list<Device> devices;
  Device* running = nullptr;
  std::array<PetscLogEvent, kEventNames.size()> events{};
};

thread_local bool is_starting_early = false;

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

void wait_for_early_start() {
  if (!is_starting_early && runtime().early.valid()) runtime().early.wait();
}

void configure(Device& started) {
  started.backend().inject_faults(options().fault, options().fault_length);
  started.queue().set_fusion(options().fuse);
  started.pool().set_limit(static_cast<std::size_t>(options().memory_limit));
}

std::shared_ptr<BackendChoice> new_choice() {
  return runtime().choice = std::make_shared<BackendChoice>(options(), neighbours(), finish_work);
}

void take(std::unique_ptr<Backend> backend) {
  if (!backend) return;
  runtime().running = &runtime().devices.emplace_back(std::move(backend), log_activity);
  runtime().choice.reset();
  configure(device());
  note_serving_gpu(own_gpu());
}

}  // namespace

void open_runtime() {
  restart_clocks();
  runtime().early = {};
  runtime().choice.reset();
  runtime().serving_gpu = -1;
  runtime().neighbours = find_neighbours(options());
  runtime().seat = neighbours().seat(options().ranks_per_device);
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
  runtime().seat = neighbours().seat(options.ranks_per_device);
  if (!starts_early()) runtime().choice.reset();
  if (running_device()) configure(device());
}

const Options& options() { return runtime().options; }

Device* running_device() { return runtime().running; }

bool try_own_gpu() {
  if (running_device() != nullptr) return true;
  if (runtime().choice && !starts_early()) return false;
  const Timing starting(Timed::start_up);
  add_predicted_seconds(starts_early() ? Machine().first_use_seconds : Machine().context_seconds);
  check(PetscInfo(nullptr, "Graft waits for its device\n"));
  try {
    take(starts_early() ? runtime().early.get() : new_choice()->first_choice());
  } catch (...) {
    runtime().choice.reset();
    throw;
  }
  check(PetscInfo(nullptr, "Graft has waited for its device\n"));
  return running_device() != nullptr;
}

Device& start_device() {
  if (try_own_gpu()) return device();
  const Timing starting(Timed::start_up);
  take(runtime().choice->last_choice());
  return device();
}

// An application that uses the GPU itself may be about to choose its settings.
void start_device_early() {
  if (runtime().choice || running_device() != nullptr || application_uses_gpu()) return;
  // A process must not end while a thread is starting the driver. A thread's own objects end before any exit handler
  // runs, and so before the driver's. A child would wait for ever for a thread that it does not have.
  thread_local const ScopeExit guard(wait_for_early_start);
  [[maybe_unused]] static const int before_forks = pthread_atfork(wait_for_early_start, nullptr, nullptr);
  runtime().early = std::async(std::launch::async, [choice = new_choice()] {
    is_starting_early = true;
    (void)sched_setaffinity(0, sizeof(cpu_set_t), &neighbours().cores);
    return choice->first_choice();
  });
}

void finish_early_start() {
  try {
    if (starts_early()) try_own_gpu();
  } catch (const Error&) {
    // No solve has needed it.
  }
}

bool starts_early() { return runtime().early.valid(); }

const Neighbours& neighbours() { return runtime().neighbours; }
const Seat& seat() { return runtime().seat; }

int own_gpu() {
  if (running_device() == nullptr || !(device().info().is_gpu || device().info().name == "checked")) return -1;
  const std::vector<int>& gpus = neighbours().views[neighbours().own].gpus;
  const int index = device().info().device_index;
  return options().device >= 0 && !gpus.empty() ? gpus[0] : index < static_cast<int>(gpus.size()) ? gpus[index] : index;
}

int serving_gpu() { return runtime().serving_gpu; }
void note_serving_gpu(int gpu) {
  if (gpu >= 0) runtime().serving_gpu = gpu;
}

bool adopts_only_if_faster() {
  return options().if_faster < 0 ? neighbours().have_gpus || options().estimate : options().if_faster > 0;
}

bool keeps_petsc_kernels() {
  const BackendInfo& info = start_device().info();
  return info.shares_host_memory && info.threads == 1;
}

}  // namespace graft
