#include "ksp/level_vectors.hpp"

#include <set>

#include "ksp/inspection.hpp"
#include "ksp/wrapping.hpp"

namespace graft {
namespace {

struct OwnVectors {
  static constexpr const char* kName = "GraftLevelVectors";

  std::set<PetscObjectId> ids;
};

}  // namespace

std::vector<Vec> level_vectors_of(PC pc) {
  std::vector<Vec> vectors;
  const std::vector<PC_MG_Levels*> levels = has_type(pc, PCMG) ? levels_of(pc) : std::vector<PC_MG_Levels*>();
  for (const PC_MG_Levels* level : levels) {
    vectors.push_back(level->r);
    // The finest level only borrows these for an application.
    if (level != levels.back()) vectors.insert(vectors.end(), {level->b, level->x});
  }
  vectors.erase(std::remove(vectors.begin(), vectors.end(), nullptr), vectors.end());
  return vectors;
}

void note_own_level_vectors(PC pc, const std::vector<Vec>& before) {
  if (!has_type(pc, PCMG)) return;
  std::set<PetscObjectId>& own = attached<OwnVectors>(pc).ids;
  std::set<PetscObjectId> now;
  for (Vec v : level_vectors_of(pc)) {
    if (own.count(header(v)->id) > 0 || std::count(before.begin(), before.end(), v) == 0) now.insert(header(v)->id);
  }
  own = std::move(now);
}

std::vector<Vec> supplied_level_vectors(PC pc) {
  if (!has_type(pc, PCMG)) return {};
  std::vector<Vec> vectors = level_vectors_of(pc);
  const std::set<PetscObjectId>& own = attached<OwnVectors>(pc).ids;
  vectors.erase(std::remove_if(vectors.begin(), vectors.end(), [&](Vec v) { return own.count(header(v)->id) > 0; }),
                vectors.end());
  return vectors;
}

}  // namespace graft
