// Scatters on both sides of a pair, and bounds on what they move.
#pragma once

#include "vec_fixtures.hpp"

namespace test {

using ScatterPair = Pair<OwnedScatter>;

// Wraps around at `size`.
Indices run_of(PetscInt first, PetscInt count, PetscInt size, PetscInt step = 1);

// As the host back end does on one thread.
bool keeps_petsc_scatters();

// Whole numbers, whose sums are exact in any order.
VecPair whole_vecs(const Layout& layout, Random& random, VecType type = VECGRAFT);

ScatterPair make_scatter(const VecPair& x, IS from, const VecPair& y, IS to);
void scatter(const ScatterPair& sf, const VecPair& from, const VecPair& to, InsertMode how = INSERT_VALUES,
             ScatterMode mode = SCATTER_FORWARD);

// Each rank takes `count` entries from the start of the next rank's part.
struct Ring {
  explicit Ring(PetscInt count = 8, PetscInt step = 1)
      : count(count),
        layout(2 * count * ranks(), Split::even),
        x(whole_vecs(layout, random)),
        y(whole_vecs(Layout(count, Split::serial), random)),
        sf(make_scatter(x, make_is(PETSC_COMM_SELF, run_of(layout.end, count, layout.size, step)), y, nullptr)) {}

  Random random{2};
  PetscInt count;
  Layout layout;
  VecPair x, y;
  ScatterPair sf;
};

// Only `checked` can pretend that any MPI is GPU-aware.
std::vector<std::string> mpi_awarenesses();
inline ScopedSetting scoped_mpi_awareness(const std::string& value) { return {"-graft_gpu_aware_mpi", value, "auto"}; }

// Whether at most this many scalars crossed each way, with no fallback.
Verdict moves_at_most(const GraftCounters& cost, PetscInt64 entries);
// The same for `work` once it has run before, and from vectors whose only valid copy is on the device.
Verdict stays_on_device(const std::function<void()>& work, const std::vector<const VecPair*>& vectors,
                        PetscInt64 entries);

}  // namespace test
