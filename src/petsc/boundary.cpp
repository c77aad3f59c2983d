#include "petsc/boundary.hpp"

#include <array>
#include <chrono>
#include <map>
#include <new>
#include <numeric>
#include <set>
#include <thread>

namespace graft {
namespace {

PetscErrorCode code_of(Cause cause) {
  switch (cause) {
    case Cause::out_of_memory:
      return PETSC_ERR_MEM;
    case Cause::bad_option:
      return PETSC_ERR_ARG_UNKNOWN_TYPE;
    case Cause::bad_size:
      return PETSC_ERR_ARG_SIZ;
    case Cause::too_large:
    case Cause::chain:
    case Cause::unsupported:
    case Cause::forbidden:
      return PETSC_ERR_SUP;
    case Cause::wrong_state:
      return PETSC_ERR_ARG_WRONGSTATE;
    case Cause::other_rank:
    case Cause::communication:
      return PETSC_ERR_MPI;
    case Cause::file:
      return PETSC_ERR_FILE_OPEN;
    default:
      return PETSC_ERR_GPU;
  }
}

// The first rank to raise an error usually ends the job, so one that knows no cause leaves time to the one that does.
// A program that has outlived an error will outlive the next too.
void let_failed_rank_speak() {
  static bool has_waited = false;
  if (!std::exchange(has_waited, true)) std::this_thread::sleep_for(std::chrono::seconds(1));
}

}  // namespace

PetscErrorCode raise_current(const Place& place) noexcept {
  // In a debugging PETSc an error takes a frame off the call stack, which must be whole if a leader goes on after it.
  PetscStackPushNoCheck(place.function, 0, PETSC_FALSE);
  const auto raise = [&](PetscErrorCode code, const char* message) {
    return PetscError(PETSC_COMM_SELF, place.line, place.function, place.file, code, PETSC_ERROR_INITIAL, "Graft: %s",
                      message);
  };
  try {
    throw;
  } catch (const PetscFailure& failure) {
    return PetscError(PETSC_COMM_SELF, place.line, place.function, place.file, failure.code, PETSC_ERROR_REPEAT, " ");
  } catch (const Error& error) {
    if (error.cause() == Cause::other_rank) let_failed_rank_speak();
    return raise(code_of(error.cause()), error.what());
  } catch (const std::bad_alloc&) {
    return raise(PETSC_ERR_MEM, "out of host memory");
  } catch (const std::exception& error) {
    return raise(PETSC_ERR_LIB, error.what());
  } catch (...) {
    return raise(PETSC_ERR_LIB, "an exception of unknown type");
  }
}

void check_mpi(int status, const char* action) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error(Cause::communication, std::string("MPI failed to ") + action + ": " + text.data());
}

// The ranks of a communicator's members in MPI_COMM_WORLD, in their order.
static std::vector<int> world_ranks_of(MPI_Comm comm) {
  std::vector<int> own(size_of(comm));
  std::vector<int> in_world(own.size());
  std::iota(own.begin(), own.end(), 0);
  std::array<MPI_Group, 2> groups{};
  check_mpi(MPI_Comm_group(comm, &groups[0]), "list ranks");
  check_mpi(MPI_Comm_group(MPI_COMM_WORLD, &groups[1]), "list ranks");
  check_mpi(MPI_Group_translate_ranks(groups[0], size_of(comm), own.data(), groups[1], in_world.data()), "list ranks");
  for (MPI_Group& group : groups) MPI_Group_free(&group);
  return in_world;
}

// Open MPI compares two communicators in a time that grows with the square of their size, and each operation in a solve
// asks. So a communicator keeps the address of its list of ranks, which is the same for equal lists.
static const std::vector<int>* members_of(MPI_Comm comm) {
  static int key = MPI_KEYVAL_INVALID;
  if (key == MPI_KEYVAL_INVALID)
    check_mpi(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, nullptr), "list ranks");
  const std::vector<int>* list = nullptr;
  int is_known = 0;
  check_mpi(MPI_Comm_get_attr(comm, key, &list, &is_known), "list ranks");
  if (is_known != 0) return list;
  list = &*lasting<std::set<std::vector<int>>>().insert(world_ranks_of(comm)).first;
  check_mpi(MPI_Comm_set_attr(comm, key, const_cast<std::vector<int>*>(list)), "list ranks");
  return list;
}

bool have_same_ranks(MPI_Comm a, MPI_Comm b) { return a == b || members_of(a) == members_of(b); }

bool is_within(MPI_Comm part, MPI_Comm whole) {
  if (size_of(part) == 1 || have_same_ranks(part, whole)) return true;
  using Lists = std::pair<const std::vector<int>*, const std::vector<int>*>;
  const auto [known, is_new] =
      lasting<std::map<Lists, bool>>().emplace(Lists(members_of(part), members_of(whole)), false);
  if (is_new) {
    const std::set<int> all(known->first.second->begin(), known->first.second->end());
    known->second = std::all_of(known->first.first->begin(), known->first.first->end(),
                                [&](int rank) { return all.count(rank) > 0; });
  }
  return known->second;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  check_mpi(MPI_Comm_size(comm, &size), "count ranks");
  return size;
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  check_mpi(MPI_Comm_rank(comm, &rank), "number a rank");
  return rank;
}

bool all_ranks(MPI_Comm comm, bool condition) {
  int all = condition ? 1 : 0;
  if (size_of(comm) > 1) check_mpi(MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, comm), "reach agreement");
  return all != 0;
}

// MPI's calls are in parentheses, past PETSc's logging macros, since its log may have been closed.
void broadcast(MPI_Comm comm, int root, std::string& text) {
  auto length = static_cast<int>(text.size());
  check_mpi((MPI_Bcast)(&length, 1, MPI_INT, root, comm), "broadcast");
  text.resize(static_cast<std::size_t>(length));
  check_mpi((MPI_Bcast)(text.data(), length, MPI_CHAR, root, comm), "broadcast");
}

void assemble(Mat A) {
  check(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  check(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
}

OwnedVec sequential_vector(PetscInt size, Vec model, VecType type) {
  Handle<PetscLayout, PetscLayoutDestroy> layout;
  check(PetscLayoutCreateFromSizes(PETSC_COMM_SELF, size, size, PetscAbs(model->map->bs), layout.out()));
  return vector_over(layout, type);
}

OwnedVec vector_over(PetscLayout layout, VecType type) {
  OwnedVec v;
  check(VecCreate(layout->comm, v.out()));
  check(VecSetLayout(v, layout));
  if (type != nullptr) check(VecSetType(v, type));
  return v;
}

Index to_index(PetscInt count, const char* what) {
  if (count < kMaxIndex) return static_cast<Index>(count);
  throw Error(Cause::too_large, "one rank has " + std::to_string(count) + " " + what + ", and the limit is " +
                                    std::to_string(kMaxIndex - 1) + "; use more ranks");
}

}  // namespace graft
