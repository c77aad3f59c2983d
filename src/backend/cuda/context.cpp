#include "backend/cuda/context.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "backend/cuda/runtime.hpp"

namespace graft::cuda {
namespace {

// Found at run time, since the module must load without a driver to say that there is none.
struct Driver {
  decltype(&cuCtxGetCurrent) get_current;
  decltype(&cuCtxSetCurrent) set_current;
  decltype(&cuCtxGetId) get_id;
} driver;

CUcontext context = nullptr;
unsigned long long context_id = 0;  // a reset keeps the handle, and changes this
bool process_is_ending = false;

void find_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  const auto find = [&](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
    if (function == nullptr) throw Error(Cause::unsupported, std::string("the NVIDIA driver has no ") + name);
  };
  find(driver.get_current, "cuCtxGetCurrent");
  find(driver.set_current, "cuCtxSetCurrent");
  find(driver.get_id, "cuCtxGetId");
}

}  // namespace

int take_context(const DeviceChoice& choice) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) {
    if (status == cudaErrorInsufficientDriver) {
      throw Error(Cause::unsupported,
                  "the NVIDIA driver is missing or too old: run on a machine with a GPU, and a driver for CUDA " +
                      std::to_string(CUDART_VERSION / 1000) + " or later");
    }
    throw Error(Cause::unsupported, std::string("no GPU is usable (") + cudaGetErrorString(status) +
                                        "): see that nvidia-smi lists one, and that CUDA_VISIBLE_DEVICES allows it");
  }
  const int index = choice.among(count);
  find_driver();
  CUcontext before = nullptr;
  driver.get_current(&before);
  if (const cudaError_t refusal = cudaSetDevice(index); refusal != cudaSuccess) {
    cudaGetLastError();
    throw Error(Cause::device, std::string("it takes no further process (") + cudaGetErrorString(refusal) +
                                   "): see what nvidia-smi says of its memory and its compute mode");
  }
  driver.get_current(&context);
  driver.get_id(context, &context_id);
  if (before != nullptr) driver.set_current(before);
  // It runs before the runtime's own, which may run before the application's call of PetscFinalize.
  (void)std::atexit([] { process_is_ending = true; });
  return index;
}

const char* why_context_is_lost() noexcept {
  if (process_is_ending) return "CUDA has shut down, since the process is ending";
  unsigned long long id = 0;
  const bool lasts = driver.get_id(context, &id) == CUDA_SUCCESS && id == context_id;
  return lasts ? nullptr : "the program has reset the GPU, and Graft's data with it; reset it after PetscFinalize";
}

InContext::InContext() {
  if (const char* reason = why_context_is_lost()) throw Error(Cause::device, reason);
  driver.get_current(&before_);
  if (before_ != context) driver.set_current(context);
}

// A thread that had none keeps Graft's, so that its own kernels run where Graft's arrays are.
InContext::~InContext() {
  if (before_ != context && before_ != nullptr) driver.set_current(before_);
}

}  // namespace graft::cuda
