#include "plugin/report_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "petsc/boundary.hpp"
#include "petsc/guards.hpp"

namespace graft {
namespace {

namespace fs = std::filesystem;

// Gives the times of the reports that were there when this run began, by their absolute paths.
auto& earlier() { return lasting<std::map<fs::path, fs::file_time_type>>(); }

// The first member of an ensemble has the path itself.
fs::path name_for(int member, const fs::path& path) {
  return member == 1 ? path : fs::path(path).replace_extension(std::to_string(member) + path.extension().string());
}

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

bool has_changed(const fs::path& name) {
  const auto known = earlier().find(fs::absolute(name));
  return time_of(name) != (known != earlier().end() ? known->second : fs::file_time_type::min());
}

}  // namespace

void expect_report_in(const std::string& path) {
  int number = rank_in(PETSC_COMM_WORLD) == 0 && !path.empty() ? why_unwritable(path) : 0;
  check_mpi(MPI_Bcast(&number, 1, MPI_INT, 0, PETSC_COMM_WORLD), "broadcast");
  if (number != 0) refuse(path, number);
  earlier().clear();
  // /dev/stdout leads to a regular file if the output is redirected, and the program itself writes to that.
  if (rank_in(PETSC_COMM_WORLD) != 0 || path.empty() || path.rfind("/dev/", 0) == 0) return;
  for (int member = 1; member == 1 || time_of(name_for(member, path)) != fs::file_time_type::min(); ++member)
    earlier()[fs::absolute(name_for(member, path))] = time_of(name_for(member, path));
}

void write_report(const std::string& path, const std::string& json) {
  // The members of an ensemble may end at the same moment.
  const int lock = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0) refuse(path, errno);
  const ScopeExit unlock([&] { close(lock); });
  flock(lock, LOCK_EX);
  fs::path name = path;
  // A program that has changed its folder since has another file.
  const bool was_expected = earlier().count(fs::absolute(name)) > 0;
  for (int member = 2; was_expected && has_changed(name); ++member) name = name_for(member, path);
  if (name != path)
    (void)std::fprintf(stderr, "Graft: another run has just written %s, so this report is in %s\n", path.c_str(),
                       name.c_str());
  if (!(std::ofstream(name) << json << std::flush)) refuse(name, errno);
}

}  // namespace graft
