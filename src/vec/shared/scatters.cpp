// Scatters in a SharedScope whose entries stay on their ranks, as a field split's do. Others fetch the vectors' arrays.
#include <petsc/private/sfimpl.h>

#include "petsc/attachment.hpp"
#include "vec/shared/scope.hpp"

namespace graft {
namespace {

// The roots and the leaves that belong together, as places in the group's vectors.
struct Pairing {
  static constexpr const char* kName = "GraftPairing";

  std::optional<int> generation;  // of the group, when it was made
  bool is_local = false;
  bool fills_leaves = false;
  Buffer<Index> roots, leaves;
};

// False unless each leaf has a root of its own on this rank.
bool list_pairs(PetscSF sf, std::vector<PetscInt>& roots, std::vector<PetscInt>& leaves) {
  PetscInt root_count = 0;
  PetscInt count = 0;
  const PetscInt* local = nullptr;
  const PetscSFNode* remote = nullptr;
  check(PetscSFGetGraph(sf, &root_count, &count, &local, &remote));
  if (remote == nullptr && count > 0) return false;
  const int rank = rank_in(comm_of(sf));
  const PetscInt width = greatest<PetscInt>(sf->vscat.bs, 1);
  std::vector<bool> taken(static_cast<std::size_t>(greatest<PetscInt>(root_count, 0)));
  for (PetscInt k = 0; k < count; ++k) {
    if (remote[k].rank != rank || taken[remote[k].index]) return false;
    taken[remote[k].index] = true;
    for (PetscInt c = 0; c < width; ++c) {
      roots.push_back(remote[k].index * width + c);
      leaves.push_back((local != nullptr ? local[k] : k) * width + c);
    }
  }
  return true;
}

const Pairing& pairing_of(Group& group, PetscSF sf, Vec of_roots, Vec of_leaves) {
  auto& pairing = attached<Pairing>(header(sf), Pairing::kName);
  if (std::exchange(pairing.generation, group.generation()) == group.generation()) return pairing;
  std::vector<PetscInt> roots;
  std::vector<PetscInt> leaves;
  pairing.is_local = all_ranks(group.comm(), list_pairs(sf, roots, leaves));
  if (!pairing.is_local) return pairing;
  pairing.fills_leaves = all_ranks(group.comm(), static_cast<PetscInt>(leaves.size()) == of_leaves->map->n);
  pairing.roots = group.gather_places(roots, group.displacements_in(of_roots->map->range));
  pairing.leaves = group.gather_places(leaves, group.displacements_in(of_leaves->map->range));
  return pairing;
}

// Null if the scatter is PETSc's to do.
const Pairing* pairing_for(const Scatter& scatter) {
  SharedScope* scope = SharedScope::of(scatter.from);
  if (scope == nullptr || SharedScope::of(scatter.to) == nullptr || scatter.from == scatter.to) return nullptr;
  const bool forward = scatter.flow == Flow::roots_to_leaves;
  const Pairing& pairing =
      pairing_of(scope->group(), scatter.sf, forward ? scatter.from : scatter.to, forward ? scatter.to : scatter.from);
  return pairing.is_local ? &pairing : nullptr;
}

}  // namespace

bool scatters_in_group(const Scatter& scatter) { return pairing_for(scatter) != nullptr; }

void scatter_in_group(const Scatter& scatter) {
  const Pairing& pairing = *pairing_for(scatter);
  SharedScope& scope = *SharedScope::of(scatter.from);
  const bool forward = scatter.flow == Flow::roots_to_leaves;
  const Intent intent =
      forward && pairing.fills_leaves && scatter.how == Combine::insert ? Intent::write : Intent::update;
  Vec from = scope.use(scatter.from, Intent::read);
  Vec to = scope.use(scatter.to, intent);
  scope.group().lead([&] {
    const Places roots = Places::listed(pairing.roots.data());
    const Places leaves = Places::listed(pairing.leaves.data());
    const Scalar* source = array_of(from, Intent::read);
    device().for_each(
        static_cast<Index>(pairing.roots.size()),
        MoveEntries{source, forward ? roots : leaves, array_of(to, intent), forward ? leaves : roots, scatter.how});
  });
}

}  // namespace graft
