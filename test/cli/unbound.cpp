// Loads OpenMP's runtime as Graft loads its plugin, and prints how many cores it may use before and after.
#include "plugin/front/unbound.hpp"

#include <sched.h>

#include <iostream>

int main(int argc, char** /*argv*/) {
  const auto cores = [] {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
  };
  const int before = cores();
  // With an argument it loads it plainly, to show the harm.
  const void* library = (argc > 1 ? dlopen : graft::open_unbound)("libgomp.so.1", RTLD_LAZY);
  std::cout << before << ' ' << cores() << '\n';
  return library == nullptr || std::getenv("OMP_PROC_BIND") == nullptr ? 1 : 0;
}
