#include "scatter_fixtures.hpp"

namespace test {

Indices run_of(PetscInt first, PetscInt count, PetscInt size, PetscInt step) {
  Indices run(count);
  for (PetscInt k = 0; k < count; ++k) run[k] = (first + k * step) % size;
  return run;
}

bool keeps_petsc_scatters() {
  const char* threads = std::getenv("OMP_NUM_THREADS");
  return backend() == "host" && (threads == nullptr || std::string(threads) == "1");
}

VecPair whole_vecs(const Layout& layout, Random& random, VecType type) {
  VecPair v = make_vecs(layout, random, type);
  fill(v, [&](PetscInt i) { return random.keyed(rank(), i).whole_number() * scalar(1.0 + static_cast<double>(i)); });
  return v;
}

ScatterPair make_scatter(const VecPair& x, IS from, const VecPair& y, IS to) {
  ScatterPair sf;
  BOTH(VecScatterCreate, x, from, y, to, &sf);
  return sf;
}

void scatter(const ScatterPair& sf, const VecPair& from, const VecPair& to, InsertMode how, ScatterMode mode) {
  BOTH(VecScatterBegin, sf, from, to, how, mode);
  BOTH(VecScatterEnd, sf, from, to, how, mode);
}

std::vector<std::string> mpi_awarenesses() {
  if (backend() == "checked" && ranks() > 1) return {"false", "true"};
  return {option("-graft_gpu_aware_mpi").value_or("auto")};
}

Verdict moves_at_most(const GraftCounters& cost, PetscInt64 entries) {
  if (cost.host_fallbacks == 0 && std::max(cost.bytes_to_device, cost.bytes_to_host) <= entries * scalar_bytes)
    return {};
  return {std::to_string(cost.bytes_to_device) + " bytes went up and " + std::to_string(cost.bytes_to_host) +
          " down, with " + std::to_string(cost.host_fallbacks) + " fallbacks, for " + std::to_string(entries) +
          " entries"};
}

Verdict stays_on_device(const std::function<void()>& work, const std::vector<const VecPair*>& vectors,
                        PetscInt64 entries) {
  work();
  for (const VecPair* v : vectors) move_to_device(*v);
  return moves_at_most(cost_of(work), entries);
}

}  // namespace test
