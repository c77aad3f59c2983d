// Keeps a VecScatter on the device where VecScatterBegin is not redirected.
//
// PETSc asks each vector for its array, and hands both to the PetscSF. A device pointer would also reach every other
// caller of VecGetArrayAndMemType, and those read it on the host. But a scatter asks for the pointer to be written into
// its own PetscSF, which tells it from the others. It then gets a token for the vector, which the PetscSF takes back.
#include <petsc/private/sfimpl.h>

#include <list>

#include "petsc/hooks.hpp"
#include "vec/device_scope.hpp"
#include "vec/scatters.hpp"
#include "vec/star_forests.hpp"

namespace graft {
namespace {

struct Token {
  Vec vector;
  PetscScalar* host = nullptr;  // if PETSc does the scatter after all
  OwnedVec partner{};           // stands for the other end, if that is a host array
};

std::list<Token>& tokens() { return lasting<std::list<Token>>(); }

std::list<Token>::iterator find_token(const void* array) {
  return std::find_if(tokens().begin(), tokens().end(), [&](const Token& token) { return &token == array; });
}

Token* token_at(const void* array) {
  const auto found = find_token(array);
  return found != tokens().end() ? &*found : nullptr;
}

template <class Pointer, PetscErrorCode (*_VecOps::*Get)(Vec, Pointer*)>
PetscErrorCode VecGetArrayAndMemType_Graft(Vec v, Pointer* array, PetscMemType* type) {
  if (type != nullptr) *type = PETSC_MEMTYPE_HOST;
  if (!is_array_of_scatter(array)) return (v->ops[0].*Get)(v, array);
  return guarded([&] { *array = reinterpret_cast<Pointer>(&tokens().emplace_back(Token{v})); });
}

template <class Pointer>
PetscErrorCode VecRestoreArrayAndMemType_Graft(Vec v, Pointer* array) {
  const auto token = array != nullptr ? find_token(*array) : tokens().end();
  if (token == tokens().end() || token->host != nullptr) state_of(v)->span.close_host();
  if (token != tokens().end()) tokens().erase(token);
  return PETSC_SUCCESS;
}

// A scatter locks its target against everyone else. This lifts that until the result's end.
auto unlock(const Token* target) {
  PetscInt locks = 0;
  if (target != nullptr) check(VecLockGet(target->vector, &locks));
  if (locks < 0) check(VecLockWriteSet(target->vector, PETSC_FALSE));
  return ScopeExit([vector = locks < 0 ? target->vector : nullptr] {
    if (vector != nullptr) (void)VecLockWriteSet(vector, PETSC_TRUE);
  });
}

// The two ends of an operation, of which at least one may be a token.
struct Ends {
  explicit Ends(const SfOperation& operation)
      : operation(operation), from(token_at(operation.from)), to(token_at(operation.to)) {}

  Token* either() const { return from != nullptr ? from : to; }
  Vec source() const { return from != nullptr ? from->vector : to->partner; }
  Vec target() const { return to != nullptr ? to->vector : from->partner; }
  const void* host_source() const { return from != nullptr ? from->host : operation.from; }
  void* host_target() const { return to != nullptr ? to->host : operation.to; }

  // The type of a sequential vector may differ from rank to rank, so it cannot decide who sends the messages.
  bool agreed_on_all_ranks() const {
    const auto is_parallel = [](const Token* end) { return end != nullptr && size_of(comm_of(end->vector)) > 1; };
    return size_of(comm_of(operation.sf)) == 1 || is_parallel(from) || is_parallel(to);
  }

  const SfOperation& operation;
  Token* from;
  Token* to;
};

}  // namespace

bool begin_with_vectors(const SfOperation& operation) {
  if (tokens().empty()) return false;
  const Ends ends(operation);
  if (ends.either() == nullptr) return false;
  const DeviceScope::Suspension partner_stays_standard;
  const auto unlocked = unlock(ends.to);
  const std::optional<Combine> how = operation.on_device();
  if (!how || !ends.agreed_on_all_ranks()) {
    if (Token* end = ends.from)
      check(end->vector->ops->getarrayread(end->vector, const_cast<const PetscScalar**>(&end->host)));
    if (Token* end = ends.to) check(end->vector->ops->getarray(end->vector, &end->host));
    operation.begin_on_host(ends.host_source(), ends.host_target());
    return true;
  }
  if (ends.from == nullptr || ends.to == nullptr) {
    // Its size is not known, and only the entries that the scatter names are touched.
    const auto* array = static_cast<const PetscScalar*>(ends.from == nullptr ? operation.from : operation.to);
    check(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, kMaxIndex - 1, array, ends.either()->partner.out()));
  }
  begin_scatter({operation.sf, ends.source(), ends.target(), operation.flow, *how,
                 stays_local(operation.sf, operation.flow, *how)});
  return true;
}

bool end_with_vectors(const SfOperation& operation) {
  if (tokens().empty()) return false;
  const Ends ends(operation);
  if (ends.either() == nullptr) return false;
  const auto unlocked = unlock(ends.to);
  if (ends.either()->host != nullptr) {
    operation.end_on_host(ends.host_source(), ends.host_target());
  } else {
    end_scatter(operation.sf, ends.source(), ends.target());
  }
  return true;
}

void install_scatter_access(_VecOps& ops) {
  if (redirects_reach() == Reached::all || device().info().shares_host_memory) return;
  ops.getarrayandmemtype = VecGetArrayAndMemType_Graft<PetscScalar*, &_VecOps::getarray>;
  ops.getarrayreadandmemtype = VecGetArrayAndMemType_Graft<const PetscScalar*, &_VecOps::getarrayread>;
  ops.restorearrayandmemtype = VecRestoreArrayAndMemType_Graft;
  ops.restorearrayreadandmemtype = VecRestoreArrayAndMemType_Graft;
}

}  // namespace graft
