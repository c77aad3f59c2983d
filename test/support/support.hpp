// Error checks, owning handles, stock/Graft pairs, options and counters.
//
// Every rank runs every test with the same seeds. Checks are local to a rank, so use CHECK, which carries on, and
// keep control flow the same on all ranks. Tag a test [serial] if more ranks would only repeat it; main.cpp has
// the tags for what else a test may need.
#pragma once

#include <dlfcn.h>
#include <graft.h>

#include "framework.hpp"

// Ends the test, showing PETSc's message and traceback, unless the call succeeds.
#define OK(...) ::test::require_success((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

// Calls a PETSc function on the stock side of each Pair among its arguments, and then on the Graft side.
// Pass a Pair's address for an output: BOTH(VecDot, x, y, &dot).
#define BOTH(function, ...) ::test::call_on_both(#function, __FILE__, __LINE__, function, __VA_ARGS__)

// A PETSc function that the suite does not import. On several ranks, graftamg would not stand in for GAMG in a program
// that imports PCMGGetSmoother or its like.
#define LOOKED_UP(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_DEFAULT, #function))

namespace test {

// A truth value that tells Catch2 why it is false.
struct Verdict {
  std::string fault;
  explicit operator bool() const { return fault.empty(); }
};
std::ostream& operator<<(std::ostream& out, const Verdict& verdict);

PetscErrorCode record_error(MPI_Comm comm, int line, const char* function, const char* file, PetscErrorCode code,
                            PetscErrorType type, const char* message, void* context);
std::string take_error_text();
void require_success(PetscErrorCode code, const std::string& call, const char* file, int line);
void check_cleanup(PetscErrorCode code);  // fails the test without ending it, as a destructor must

// Whether `code` is an error whose message holds `text`: CHECK(fails_with(MatMult(A, x, y), "sizes")).
Verdict fails_with(PetscErrorCode code, const std::string& text);
Verdict fails_with(PetscErrorCode code, PetscErrorCode expected, const std::string& text = "");

template <class T, PetscErrorCode (*destroy)(T*)>
class Handle {
 public:
  Handle() = default;
  Handle(Handle&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Handle() { check_cleanup(destroy(&object_)); }

  operator T() const { return object_; }  // NOLINT(google-explicit-constructor): stands in for T in PETSc's calls
  [[nodiscard]] PetscObject object() const { return reinterpret_cast<PetscObject>(object_); }
  // For calls that create the object, or that reuse or replace it.
  T* out() { return &object_; }
  void reset() { OK(destroy(&object_)); }

 private:
  T object_ = nullptr;
};

using OwnedVec = Handle<Vec, VecDestroy>;
using OwnedMat = Handle<Mat, MatDestroy>;
using OwnedIS = Handle<IS, ISDestroy>;
using OwnedDM = Handle<DM, DMDestroy>;
using OwnedKSP = Handle<KSP, KSPDestroy>;
using OwnedScatter = Handle<VecScatter, VecScatterDestroy>;
using OwnedViewer = Handle<PetscViewer, PetscViewerDestroy>;

// The same object or result twice: from stock PETSc, which is the oracle, and from Graft.
template <class T>
struct Pair {
  T stock{};
  T graft{};
};

namespace detail {

template <class T>
T* address(T& value) {
  return &value;
}
template <class T>
T* address(std::vector<T>& values) {
  return values.data();
}
template <class T, PetscErrorCode (*destroy)(T*)>
T* address(Handle<T, destroy>& handle) {
  return handle.out();
}

template <class T>
const T& side(bool /*graft*/, const T& shared) {
  return shared;
}
template <class T>
const T& side(bool graft, const Pair<T>& pair) {
  return graft ? pair.graft : pair.stock;
}
template <class T>
auto side(bool graft, Pair<T>* pair) {
  return address(graft ? pair->graft : pair->stock);
}

}  // namespace detail

template <class Function, class... Arguments>
void call_on_both(const char* name, const char* file, int line, const Function& function,
                  const Arguments&... arguments) {
  for (const bool graft : {false, true}) {
    const PetscErrorCode code = function(detail::side(graft, arguments)...);
    require_success(code, std::string(name) + (graft ? " on Graft's side" : " on the stock side"), file, line);
  }
}

int rank(MPI_Comm comm = PETSC_COMM_WORLD);
int ranks(MPI_Comm comm = PETSC_COMM_WORLD);
bool anywhere(bool condition);  // collective

// Ranks that share a GPU or a core pay dearly for each wait, so several ranks take every `stride`-th case only.
template <class T>
std::vector<T> thinned(const std::vector<T>& cases, std::size_t stride = 3) {
  std::vector<T> kept;
  for (std::size_t i = 0; i<cases.size(); i += ranks()> 1 ? stride : 1) kept.push_back(cases[i]);
  return kept;
}

std::string backend();
inline bool has_device_memory() { return backend() != "host"; }
// Whether redirects reach the tests' calls; and PETSc's own, which may have been bound when it was linked.
bool has_redirects();
bool redirects_reach_petsc();
std::string type_of(Vec v);
std::string type_of(Mat A);
inline bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

std::optional<std::string> option(const std::string& name);

// Sets a PETSc option for a scope.
class ScopedOption {
 public:
  ScopedOption(std::string name, const std::string& value);
  ScopedOption(const ScopedOption&) = delete;
  ScopedOption& operator=(const ScopedOption&) = delete;
  ~ScopedOption();

 private:
  std::string name_;
  std::optional<std::string> before_;
};

// Sets, for a scope, one of the options that GraftRegister() reads.
class ScopedSetting {
 public:
  ScopedSetting(const std::string& name, const std::string& value, const std::string& default_value);
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
  ~ScopedSetting();

 private:
  ScopedOption before_;
  std::optional<ScopedOption> during_;
};
inline ScopedSetting scoped_fusion(bool on) { return {"-graft_fuse", on ? "1" : "0", "1"}; }
inline ScopedSetting scoped_memory_limit(PetscInt64 bytes) {
  return {"-graft_memory_limit", std::to_string(bytes), "0"};
}

// This rank's counters, once all deferred work has run.
GraftCounters counters();
GraftCounters operator-(const GraftCounters& after, const GraftCounters& before);
// What `work` adds to the counters. The final synchronisation may add a wait of its own.
GraftCounters cost_of(const std::function<void()>& work);

// A file with the same name on every rank, removed at the end of the scope.
class TemporaryFile {
 public:
  TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] OwnedViewer open_binary(PetscFileMode mode) const;

 private:
  std::string path_;
};

// What `view` prints, on every rank of the communicator.
std::string viewed(MPI_Comm comm, const std::function<void(PetscViewer)>& view);

}  // namespace test
