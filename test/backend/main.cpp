// graft-core-tests BACKEND [Catch2's arguments]
#include <dlfcn.h>

#include <filesystem>
#include <iostream>

#include "device/device.hpp"
#include "runner.hpp"

namespace {

graft::Device* running = nullptr;

std::unique_ptr<graft::Backend> make_backend(const std::string& name) {
  if (name == "host") return graft::make_host_backend();
  if (name == "checked") return graft::make_checked_backend();
  const auto build = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  const auto path = build / "lib" / ("libgraft_" + name + ".so");
  if (!std::filesystem::exists(path)) throw graft::Error(graft::Cause::unsupported, "there is no " + path.string());
  void* module = dlopen(path.c_str(), RTLD_NOW);
  if (module == nullptr) throw graft::Error(graft::Cause::device, dlerror());
  const auto factory = reinterpret_cast<graft::BackendFactory>(dlsym(module, "graft_make_backend"));
  return std::unique_ptr<graft::Backend>(factory({-1, false, {}, false, []() noexcept {}}));
}

}  // namespace

namespace test {
graft::Device& device() { return *running; }
}  // namespace test

int main(int argc, char** argv) try {
  graft::Device device(make_backend(argc > 1 ? argv[1] : "checked"));
  running = &device;
  return argc > 1 ? test::run_tests(argc - 1, argv + 1) : test::run_tests(argc, argv);
} catch (const graft::Error& error) {
  std::cerr << error.what() << '\n';
  return error.cause() == graft::Cause::unsupported ? test::exit_skipped : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
