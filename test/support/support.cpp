#include "support.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace test {
namespace {

std::string error_message;
std::string error_traceback;

}  // namespace

std::ostream& operator<<(std::ostream& out, const Verdict& verdict) {
  if (verdict) return out << "true";
  return out << "rank " << rank() << ": " << verdict.fault;
}

PetscErrorCode record_error(MPI_Comm /*comm*/, int line, const char* function, const char* file, PetscErrorCode code,
                            PetscErrorType type, const char* message, void* /*context*/) {
  if (type != PETSC_ERROR_REPEAT) take_error_text();
  if (message != nullptr) error_message += message;
  error_traceback += std::string("  ") + function + " at " + file + ":" + std::to_string(line) + "\n";
  return code;
}

std::string take_error_text() { return std::exchange(error_message, "") + "\n" + std::exchange(error_traceback, ""); }

void require_success(PetscErrorCode code, const std::string& call, const char* file, int line) {
  if (code == 0) return;
  FAIL(file << ":" << line << ": rank " << rank() << ": " << call << " gave error " << static_cast<int>(code) << ": "
            << take_error_text());
}

void check_cleanup(PetscErrorCode code) {
  if (code != 0) FAIL_CHECK("Cleaning up failed: " << take_error_text());
}

Verdict fails_with(PetscErrorCode code, const std::string& text) {
  if (code == 0) return {"the call succeeded"};
  const bool found = contains(error_message, text);
  const std::string report = take_error_text();
  return {found ? "" : "no \"" + text + "\" in the message: " + report};
}

Verdict fails_with(PetscErrorCode code, PetscErrorCode expected, const std::string& text) {
  if (code == 0 || code == expected) return fails_with(code, text);
  return {"error " + std::to_string(code) + ", not " + std::to_string(expected) + ": " + take_error_text()};
}

int rank(MPI_Comm comm) {
  int number = 0;
  MPI_Comm_rank(comm, &number);
  return number;
}

int ranks(MPI_Comm comm) {
  int count = 0;
  MPI_Comm_size(comm, &count);
  return count;
}

bool anywhere(bool condition) {
  int found = condition ? 1 : 0;
  (MPI_Allreduce)(MPI_IN_PLACE, &found, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD);
  return found != 0;
}

std::string backend() {
  const char* name = nullptr;
  OK(GraftGetBackend(&name));
  return name;
}

bool has_redirects() { return option("-graft_redirects") != "0"; }
bool redirects_reach_petsc() { return has_redirects() && GRAFT_PETSC_BINDS_ITSELF == 0; }

std::string type_of(Vec v) {
  VecType type = nullptr;
  OK(VecGetType(v, &type));
  return type;
}

std::string type_of(Mat A) {
  MatType type = nullptr;
  OK(MatGetType(A, &type));
  return type;
}

std::optional<std::string> option(const std::string& name) {
  const char* value = nullptr;
  PetscBool set = PETSC_FALSE;
  OK(PetscOptionsFindPair(nullptr, nullptr, name.c_str(), &value, &set));
  if (set == PETSC_FALSE) return std::nullopt;
  return value != nullptr ? value : "";
}

ScopedOption::ScopedOption(std::string name, const std::string& value)
    : name_(std::move(name)), before_(option(name_)) {
  OK(PetscOptionsSetValue(nullptr, name_.c_str(), value.c_str()));
}

ScopedOption::~ScopedOption() {
  const PetscErrorCode code = before_ ? PetscOptionsSetValue(nullptr, name_.c_str(), before_->c_str())
                                      : PetscOptionsClearValue(nullptr, name_.c_str());
  check_cleanup(code);
}

ScopedSetting::ScopedSetting(const std::string& name, const std::string& value, const std::string& default_value)
    : before_(name, option(name).value_or(default_value)), during_(std::in_place, name, value) {
  OK(GraftRegister());
}

ScopedSetting::~ScopedSetting() {
  during_.reset();
  check_cleanup(GraftRegister());
}

GraftCounters counters() {
  GraftCounters now{};
  OK(GraftSynchronize());
  OK(GraftGetCounters(&now));
  return now;
}

GraftCounters operator-(const GraftCounters& after, const GraftCounters& before) {
  GraftCounters change = after;
  change.bytes_to_device -= before.bytes_to_device;
  change.bytes_to_host -= before.bytes_to_host;
  change.kernel_launches -= before.kernel_launches;
  change.host_waits -= before.host_waits;
  change.host_fallbacks -= before.host_fallbacks;
  change.device_bytes -= before.device_bytes;
  change.peak_device_bytes -= before.peak_device_bytes;
  return change;
}

GraftCounters cost_of(const std::function<void()>& work) {
  const GraftCounters before = counters();
  work();
  return counters() - before;
}

TemporaryFile::TemporaryFile() {
  const char* folder = std::getenv("TMPDIR");
  path_ = std::string(folder != nullptr ? folder : "/tmp") + "/graft-test-XXXXXX";
  if (rank() == 0) REQUIRE(close(mkstemp(path_.data())) == 0);
  (MPI_Bcast)(path_.data(), static_cast<int>(path_.size()), MPI_CHAR, 0, PETSC_COMM_WORLD);
}

TemporaryFile::~TemporaryFile() {
  if (rank() != 0) return;
  std::remove(path_.c_str());
  std::remove((path_ + ".info").c_str());
}

OwnedViewer TemporaryFile::open_binary(PetscFileMode mode) const {
  OwnedViewer viewer;
  OK(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path_.c_str(), mode, viewer.out()));
  return viewer;
}

std::string viewed(MPI_Comm comm, const std::function<void(PetscViewer)>& view) {
  const TemporaryFile file;
  const std::string path = file.path() + "." + std::to_string(rank() - rank(comm));
  OwnedViewer viewer;
  OK(PetscViewerASCIIOpen(comm, path.c_str(), viewer.out()));
  view(viewer);
  viewer.reset();
  MPI_Barrier(comm);
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  MPI_Barrier(comm);
  if (rank(comm) == 0) (void)std::remove(path.c_str());
  return text.str();
}

}  // namespace test
