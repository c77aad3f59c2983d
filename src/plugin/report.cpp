#include "plugin/report.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <utility>

#include "plugin/boundary.hpp"
#include "plugin/placement.hpp"
#include "plugin/summary.hpp"

namespace graft {
namespace {

struct Figure {
  const char* key;
  const char* label;
  std::int64_t value;
};

std::vector<Figure> figures(const Summary& summary) {
  const Counters& counters = summary.counters;
  return {{"ranks", "ranks", static_cast<std::int64_t>(summary.ranks.size())},
          {"bytes_to_device", "bytes to device", counters.bytes_to_device},
          {"bytes_to_host", "bytes to host", counters.bytes_to_host},
          {"kernel_launches", "kernel launches", counters.kernel_launches},
          {"host_waits", "host waits", counters.host_waits},
          {"peak_device_bytes", "peak device bytes", summary.peak_device_bytes()}};
}

std::string as_table(const Summary& summary) {
  constexpr int kLabelWidth = 22;
  std::ostringstream text;
  const auto row = [&](const std::string& label) -> std::ostream& {
    return text << "  " << std::left << std::setw(kLabelWidth) << label << ' ';
  };
  text << "Graft summary, over all ranks\n";
  row("back end") << summary.backend() << '\n';
  if (!summary.ranks[0].device.empty()) row("device") << summary.ranks[0].device << '\n';
  for (const Figure& figure : figures(summary)) row(figure.label) << figure.value << '\n';

  std::vector<std::pair<std::string, Fallback>> ranked(summary.fallbacks.begin(), summary.fallbacks.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](auto& a, auto& b) { return a.second.bytes > b.second.bytes; });
  row("host fallbacks") << (ranked.empty() ? "none" : "by bytes moved") << '\n';
  for (const auto& [name, fallback] : ranked) {
    row("  " + name) << fallback.count << " times, " << fallback.bytes << " bytes\n";
  }
  return text.str() + describe_placement(summary.ranks);
}

std::string json_string(const std::string& raw) {
  std::ostringstream text;
  text << '"';
  for (const char c : raw) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\' || byte < ' ') {
      text << "\\u" << std::hex << std::setw(4) << std::setfill('0') << int{byte};
    } else {
      text << c;
    }
  }
  text << '"';
  return text.str();
}

std::string as_json(const Summary& summary) {
  std::ostringstream text;
  text << "{\n  \"backend\": " << json_string(summary.backend()) << ",\n";
  text << "  \"device\": " << json_string(summary.ranks[0].device) << ",\n";
  for (const Figure& figure : figures(summary)) text << "  \"" << figure.key << "\": " << figure.value << ",\n";
  text << "  \"host_fallbacks\": {";
  const char* separator = "";
  for (const auto& [name, fallback] : summary.fallbacks) {
    text << std::exchange(separator, ", ") << json_string(name) << ": " << fallback.count;
  }
  text << "}\n}\n";
  return text.str();
}

[[noreturn]] void refuse(const std::string& path, int number) {
  throw Error(Cause::file, "cannot write -graft_report " + path + ": " + std::strerror(number));
}

}  // namespace

void require_writable_report(const Options& options) {
  if (options.report.empty()) return;
  int number = 0;
  // Opened to append, which leaves an earlier report as it is.
  if (rank_in(PETSC_COMM_WORLD) == 0 && !std::ofstream(options.report, std::ios::app)) number = errno;
  check_mpi(MPI_Bcast(&number, 1, MPI_INT, 0, PETSC_COMM_WORLD), "broadcast");
  if (number != 0) refuse(options.report, number);
}

void report(const Options& options) {
  if (!options.view && options.report.empty()) return;
  const Summary summary = gather_summary();
  if (summary.ranks.empty()) return;
  if (options.view) {
    (void)std::fputs(as_table(summary).c_str(), PETSC_STDOUT);
    (void)std::fflush(PETSC_STDOUT);
  }
  if (options.report.empty()) return;
  std::ofstream file(options.report);
  if (!(file << as_json(summary) << std::flush)) refuse(options.report, errno);
}

}  // namespace graft
