// Preloaded, it counts how often a process reads its own stack, which takes some microseconds each time.
#include <dlfcn.h>
#include <stdio.h>
#include <unwind.h>

static long walks;

// The last call must be compiled as a jump, so that a walk does not meet this function.
// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier,readability-inconsistent-declaration-*)
_Unwind_Reason_Code _Unwind_Backtrace(_Unwind_Trace_Fn visit, void* context) {
  static _Unwind_Reason_Code (*walk)(_Unwind_Trace_Fn, void*);
  if (walk == NULL) *(void**)&walk = dlsym(RTLD_NEXT, "_Unwind_Backtrace");
  ++walks;
  return walk(visit, context);
}

__attribute__((destructor)) static void print_count(void) { printf("walks of the stack: %ld\n", walks); }
