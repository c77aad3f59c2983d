#include "mat/subclass.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>

#include "graft.h"
#include "petsc/hooks.hpp"

namespace graft {
namespace {

void compose(Mat A, const NamedFunction& place, void (*function)()) {
  check(PetscObjectComposeFunction_Private(header(A), place.name.c_str(), function));
}

void change_type(Mat A, const _MatOps& from, const _MatOps& to, MatType name, VecType of_vectors) {
  auto& entries = entries_of(*A->ops);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (entries[i] == entries_of(from)[i]) entries[i] = entries_of(to)[i];
  }
  check(MatSetVecType(A, of_vectors));
  check(PetscObjectChangeTypeName(header(A), name));
}

std::vector<std::string> words_of(const std::string& name) {
  std::vector<std::string> words;
  std::istringstream text(name);
  for (std::string word; std::getline(text, word, '_');) words.push_back(word);
  return words;
}

// The first is the name itself.
std::vector<std::string> spellings(const std::vector<std::string>& words, const std::string& parent,
                                   const std::string& subclass) {
  std::vector<std::string> names = {words[0]};
  for (std::size_t w = 1; w < words.size(); ++w) {
    for (std::size_t n = 0, count = names.size(); n < count; ++n) {
      if (words[w] == parent) names.push_back(names[n] + "_" + subclass);
      names[n] += "_" + words[w];
    }
  }
  return names;
}

// A conversion to a sibling subclass works in place on spptr, which is Graft's.
bool is_inherited(const std::vector<std::string>& words, const std::string& parent) {
  if (words[0] == "MatProductSetFromOptions") return true;
  return words[0] == "MatConvert" && words.size() == 4 && words[1] == parent && words[2].rfind(parent, 0) != 0;
}

// MAIJ, hypre and others keep their products with AIJ themselves, where no alias can be put beforehand.
template <class Function>
PetscErrorCode PetscObjectQueryFunction_Graft(PetscObject object, const char* name, Function* function) {
  const auto query = original<PetscObjectQueryFunction_Graft<Function>>;
  const PetscErrorCode code = query(object, name, function);
  if (code != PETSC_SUCCESS || *function != nullptr || std::strstr(name, MATAIJGRAFT "_") == nullptr) return code;
  return guarded([&] {
    const std::vector<std::string> words = words_of(name);
    if (words[0] != "MatProductSetFromOptions") return;
    std::string inherited = words[0];
    for (std::size_t w = 1; w < words.size(); ++w) {
      inherited += "_";
      inherited += words[w] == MATSEQAIJGRAFT ? MATSEQAIJ : words[w] == MATMPIAIJGRAFT ? MATMPIAIJ : words[w];
    }
    check(query(object, inherited.c_str(), function));
  });
}

// The type in which PETSc hands out a function depends on its version.
template <class Function>
void redirect_query(PetscErrorCode (* /*query*/)(PetscObject, const char*, Function*)) {
  GRAFT_REDIRECT(PetscObjectQueryFunction_Private, PetscObjectQueryFunction_Graft<Function>);
}

}  // namespace

void redirect_product_queries() { redirect_query(PetscObjectQueryFunction_Private); }

std::vector<NamedFunction> functions_of(Mat holder) {
  std::vector<NamedFunction> functions;
  for (const std::string& name : names_in(header(holder)->qlist)) {
    if (const auto function = composed(header(holder), name.c_str())) functions.push_back({name, function});
  }
  return functions;
}

void (*Subclass::parent_function(std::string_view function) const)() {
  const auto found =
      std::find_if(parent_functions.begin(), parent_functions.end(), [&](auto& one) { return one.name == function; });
  return found != parent_functions.end() ? found->function : nullptr;
}

void Subclass::enter(Mat A) const {
  change_type(A, parent_ops, ops, name, VECGRAFT);
  for (const NamedFunction& one : functions) compose(A, one, one.function);
}

void Subclass::leave(Mat A) const {
  change_type(A, ops, parent_ops, parent, VECSTANDARD);
  for (const NamedFunction& one : functions) compose(A, one, parent_function(one.name));
}

// The parent's functions do not come back: MatHeaderMerge has taken the list away, and would lose a new one.
void Subclass::destroy(Mat A) const {
  for (const NamedFunction& one : functions) compose(A, one, nullptr);
  check(parent_ops.destroy(A));
}

std::vector<NamedFunction> aliases_from(Mat holder, const std::string& parent, const std::string& subclass) {
  std::vector<NamedFunction> aliases;
  for (const auto& [name, function] : functions_of(holder)) {
    const std::vector<std::string> words = words_of(name);
    if (!is_inherited(words, parent)) continue;
    const std::vector<std::string> all = spellings(words, parent, subclass);
    for (std::size_t n = 1; n < all.size(); ++n) aliases.push_back({all[n], function});
  }
  return aliases;
}

}  // namespace graft
