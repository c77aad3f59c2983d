// Who starts and ends Kokkos. It can start once in a process, and the application may end it while Graft is running.
// Graft never finalizes the application's; if that ends first, Graft finishes its work and frees its memory, and a
// later use of the device is an error. One that Graft has started ends with the process.
#pragma once

#include <cstdlib>
#include <functional>

#include "backend/kokkos/space.hpp"

#if KOKKOS_VERSION >= 40300
#include <impl/Kokkos_DeviceManagement.hpp>
#endif

namespace graft::kokkos {

class Session {
 public:
  // `on_end` runs if Kokkos is finalized during the session, while it still works.
  Session(const DeviceChoice& choice, std::function<void()> on_end) {
    if (choice.only_gpu && !kOnGpu) throw Error(Cause::unsupported, "its Kokkos has no GPU space");
    require_running();
    if (!Kokkos::is_initialized()) {
      start(choice);
      // Not at PetscFinalize: PETSc may be initialized again, and the application may have taken to using Kokkos too.
      (void)std::atexit([] {
        if (Kokkos::is_initialized() && !state().on_end) Kokkos::finalize();
      });
    } else if (kOnGpu && choice.is_asked && choice.index != device_index()) {
      throw Error(Cause::bad_option, "-graft_device " + std::to_string(choice.index) +
                                         " was asked for, but Kokkos is already running on GPU " +
                                         std::to_string(device_index()));
    }
    if (!std::exchange(state().hooked, true)) {
      Kokkos::push_finalize_hook([] {
        if (state().on_end) state().on_end();
        state().ended = true;
      });
    }
    state().on_end = std::move(on_end);
  }
  ~Session() { state().on_end = nullptr; }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  static bool ended() {
#if KOKKOS_VERSION >= 30700
    if (Kokkos::is_finalized()) return true;
#endif
    return state().ended;
  }

  static int device_index() {
#if KOKKOS_VERSION >= 40300
    if (kOnGpu) return Kokkos::device_id();
#endif
    return 0;
  }

  // Does work that needs Kokkos, and turns its exceptions into the seam's.
  template <class Work>
  static auto use(Work work) {
    require_running();
    try {
      return work();
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      // Kokkos's releases agree on these words, but not on a type.
      const std::string text = error.what();
      const bool exhausted =
          dynamic_cast<const std::bad_alloc*>(&error) != nullptr || text.find("ailed to allocate") != std::string::npos;
      throw Error(exhausted ? Cause::out_of_memory : Cause::device, "Kokkos failed: " + text);
    }
  }

 private:
  struct State {
    bool hooked = false;
    bool ended = false;
    std::function<void()> on_end;
  };

  // Never destroyed, since Kokkos may end at exit.
  static State& state() {
    static auto* const instance = new State;
    return *instance;
  }

  static void require_running() {
    if (!ended()) return;
    throw Error(Cause::wrong_state,
                "the application has finalized Kokkos; call Kokkos::finalize after the last use of Graft's objects");
  }

#if KOKKOS_VERSION >= 40300
  // Kokkos::num_devices() would end the process where there is no driver; what it calls throws.
  static int count_gpus() {
    try {
      return static_cast<int>(Kokkos::Impl::get_visible_devices().size());
    } catch (const std::exception& error) {
      const std::string text = error.what();
      throw Error(Cause::unsupported, "no GPU is usable (" + text.substr(0, text.find('\n')) + ")");
    }
  }

  static void start(const DeviceChoice& choice) {
    Kokkos::InitializationSettings settings;
    if (kOnGpu) settings.set_device_id(choice.among(count_gpus()));
    use([&] { Kokkos::initialize(settings); });
  }
#else
  static void start(const DeviceChoice& /*choice*/) {
    use([] { Kokkos::initialize(); });
  }
#endif
};

}  // namespace graft::kokkos
