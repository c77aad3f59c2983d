#include "direct/ordering/metis.hpp"

#ifdef GRAFT_METIS_LIBRARY

// By its whole path, since the system's header may be for another build than the library.
#include GRAFT_METIS_HEADER

#include <dlfcn.h>

#include <array>
#include <csignal>
#include <mutex>

#include "backend/error.hpp"

namespace graft::direct {
namespace {

// A program may have a METIS with other widths of index, or Scotch's imitation of one. In a namespace of its own, this
// one calls neither. It also gets its own C library there, so its srand() leaves the program's rand() alone.
struct Library {
  template <class Function>
  Function find(const char* name) const {
    void* symbol = handle == nullptr ? nullptr : dlsym(handle, name);
    if (symbol == nullptr) throw Error(Cause::unsupported, std::string("the ordering needs METIS: ") + dlerror());
    return reinterpret_cast<Function>(symbol);
  }

  void* handle = dlmopen(LM_ID_NEWLM, GRAFT_METIS_LIBRARY, RTLD_NOW);
  decltype(&METIS_SetDefaultOptions) set_defaults = find<decltype(set_defaults)>("METIS_SetDefaultOptions");
  decltype(&METIS_ComputeVertexSeparator) separate = find<decltype(separate)>("METIS_ComputeVertexSeparator");
};

// METIS catches two signals while it runs, and then gives back their handlers without their flags.
class KeptHandler {
 public:
  explicit KeptHandler(int signal) : signal_(signal) { sigaction(signal, nullptr, &before_); }
  ~KeptHandler() { sigaction(signal_, &before_, nullptr); }
  KeptHandler(const KeptHandler&) = delete;
  KeptHandler& operator=(const KeptHandler&) = delete;

 private:
  int signal_;
  struct sigaction before_ {};
};

}  // namespace

Sides metis_separator(const Graph& graph) {
  std::vector<idx_t> start{0};
  std::vector<idx_t> neighbour;
  std::vector<idx_t> weight;
  for (Index v = 0; v < graph.size; ++v) {
    graph.for_neighbours(v, [&](Index u) { neighbour.push_back(u); });
    start.push_back(static_cast<idx_t>(neighbour.size()));
    weight.push_back(graph.vertex[v].weight);
  }
  std::vector<idx_t> part(graph.size);
  idx_t size = graph.size;
  idx_t separator_weight = 0;
  std::array<idx_t, METIS_NOPTIONS> options{};

  static std::mutex turn;  // METIS has one random generator for all threads, which each call seeds.
  const std::lock_guard lock(turn);
  static const Library metis;
  const std::array<KeptHandler, 2> handlers{KeptHandler(SIGABRT), KeptHandler(SIGTERM)};
  metis.set_defaults(options.data());
  options[METIS_OPTION_SEED] = 1;
  // Tries are cheap on the graph of a plane, and its separators differ most.
  options[METIS_OPTION_NSEPS] = neighbour.size() < 50000 ? 5 : 2;
  const int status = metis.separate(&size, start.data(), neighbour.data(), weight.data(), options.data(),
                                    &separator_weight, part.data());
  if (status != METIS_OK) throw Error(Cause::unsupported, "METIS has failed with status " + std::to_string(status));
  return {part.begin(), part.end()};
}

}  // namespace graft::direct

#endif
