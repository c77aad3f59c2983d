#include "pc/multigrid.hpp"

#include <set>

#include "ksp/inspection.hpp"
#include "ksp/wrapping.hpp"

namespace graft {
namespace {

struct OwnVectors {
  static constexpr const char* kName = "GraftLevelVectors";

  std::set<PetscObjectId> ids;
};

std::vector<Vec> level_vectors_of(PC pc) {
  std::vector<Vec> vectors;
  const std::vector<PC_MG_Levels*> levels = levels_of(pc);
  for (const PC_MG_Levels* level : levels) {
    vectors.push_back(level->r);
    // The finest level only borrows these for an application.
    if (level != levels.back()) vectors.insert(vectors.end(), {level->b, level->x});
  }
  vectors.erase(std::remove(vectors.begin(), vectors.end(), nullptr), vectors.end());
  return vectors;
}

}  // namespace

std::vector<Vec> supplied_level_vectors(PC pc) {
  std::vector<Vec> vectors = level_vectors_of(pc);
  const auto is_own = [&](Vec v) { return attached<OwnVectors>(pc).ids.count(header(v)->id) > 0; };
  vectors.erase(std::remove_if(vectors.begin(), vectors.end(), is_own), vectors.end());
  return vectors;
}

LevelVectorsInSetUp::LevelVectorsInSetUp(PC pc) : pc_(pc) {
  for (Vec v : supplied_level_vectors(pc)) supplied_.push_back(header(v)->id);
}

void LevelVectorsInSetUp::end() const {
  std::set<PetscObjectId> own;
  for (Vec v : level_vectors_of(pc_)) own.insert(header(v)->id);
  if (own.empty()) return;
  for (const PetscObjectId id : supplied_) own.erase(id);
  attached<OwnVectors>(pc_).ids = std::move(own);
}

}  // namespace graft
