#include "plugin/report_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "petsc/boundary.hpp"
#include "petsc/guards.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

fs::file_time_type began;
fs::file_time_type written_before;  // by an earlier run

// Gives the earliest time for anything but a regular file that holds a report.
fs::file_time_type time_of(const fs::path& path) {
  std::error_code ignored;
  const bool has_report = fs::is_regular_file(path, ignored) && fs::file_size(path, ignored) > 0;
  return has_report ? fs::last_write_time(path, ignored) : fs::file_time_type::min();
}

[[noreturn]] void refuse(const std::string& path, int number) {
  throw Error(Cause::file, "cannot write -graft_report " + path + ": " + std::strerror(number));
}

int why_unwritable(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return EISDIR;
  if (access(path.c_str(), W_OK) == 0) return 0;
  if (errno != ENOENT) return errno;
  return access(fs::absolute(path, ignored).parent_path().c_str(), W_OK | X_OK) == 0 ? 0 : errno;
}

// /dev/stdout leads to a regular file if the output is redirected, and the program itself writes to that.
bool is_taken(const std::string& path) { return path.rfind("/dev/", 0) != 0 && time_of(path) > written_before; }

}  // namespace

void expect_report_in(const std::string& path) {
  int number = rank_in(PETSC_COMM_WORLD) == 0 && !path.empty() ? why_unwritable(path) : 0;
  check_mpi(MPI_Bcast(&number, 1, MPI_INT, 0, PETSC_COMM_WORLD), "broadcast");
  if (number != 0) refuse(path, number);
  began = fs::file_time_type::clock::now();
  if (rank_in(PETSC_COMM_WORLD) == 0) written_before = time_of(path);
}

void write_report(const std::string& path, const std::string& json) {
  // The members of an ensemble may end at the same moment.
  const int lock = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0) refuse(path, errno);
  const ScopeExit unlock([&] { close(lock); });
  flock(lock, LOCK_EX);
  fs::path name = path;
  for (int member = 2; name == path ? is_taken(path) : time_of(name) >= began; ++member)
    name = fs::path(path).replace_extension(std::to_string(member) + fs::path(path).extension().string());
  if (name != path)
    (void)std::fprintf(stderr, "Graft: another run has just written %s, so this report is in %s\n", path.c_str(),
                       name.c_str());
  if (!(std::ofstream(name) << json << std::flush)) refuse(name, errno);
}

}  // namespace graft
