// -graft_view and -graft_report.

#include <iconv.h>

#include <algorithm>
#include <iomanip>
#include <sstream>
#include <utility>

#include "petsc/boundary.hpp"
#include "petsc/callers.hpp"
#include "petsc/fallbacks.hpp"
#include "petsc/hooks.hpp"
#include "petsc/runtime.hpp"
#include "plugin/report_file.hpp"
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
          {"devices_started", "devices started",
           std::count_if(summary.ranks.begin(), summary.ranks.end(), [](auto& rank) { return !rank.backend.empty(); })},
          {"bytes_to_device", "bytes to device", counters.bytes_to_device},
          {"bytes_to_host", "bytes to host", counters.bytes_to_host},
          {"kernel_launches", "kernel launches", counters.kernel_launches},
          {"host_waits", "host waits", counters.host_waits},
          {"peak_device_bytes", "peak device bytes", summary.peak_device_bytes()},
          {"evictions", "evictions", counters.evictions}};
}

double share_of(double part, double whole) { return whole > 0 ? least(part / whole, 1.0) : 0; }
double solver_share(const Times& times) { return share_of(times[Timed::solver], times[Timed::run]); }
double device_share(const Times& times) { return share_of(times[Timed::on_device], times[Timed::solver]); }

std::string rounded(double number, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << number;
  return text.str();
}

std::vector<std::pair<std::string, Fallback>> by_cost(const Fallbacks& fallbacks) {
  std::vector<std::pair<std::string, Fallback>> ranked(fallbacks.begin(), fallbacks.end());
  std::stable_sort(ranked.begin(), ranked.end(), [](auto& a, auto& b) { return a.second.bytes > b.second.bytes; });
  return ranked;
}

std::string counted(std::int64_t count, const char* noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

// Each has its value in the report, and its words in the summary.
std::pair<const char*, const char*> describe(Where where) {
  if (where == Where::device) return {"device", "on the device"};
  if (where == Where::mixed) return {"mixed", "partly on the host"};
  return {"left alone", "left alone"};
}

// As a key's value, and in words.
std::pair<const char*, const char*> describe_redirects() {
  if (redirects_reach() == Reached::all) return {"all", "reach all calls"};
  if (redirects_reach() == Reached::application)
    return {"application", "reach the program's calls, but not PETSc's own"};
  return {"none", options().redirects ? "do not work on this system" : "off"};
}

std::string fate_of(const SolveKind& kind, const SolveTally& tally, bool is_estimate) {
  if (!is_estimate)
    return describe(kind.where).second + (kind.served_by.empty() ? "" : ", served by " + kind.served_by);
  return rounded(tally.seconds, 2) + " s, " +
         (kind.blocker() ? "would stay on the host"
                         : "would move and take " + rounded(tally.predicted_seconds, 2) + " s");
}

void list_solves(std::ostream& text, const Summary& summary) {
  for (const auto& [kind, tally] : summary.journal.solves) {
    text << "    " << (kind.prefix.empty() ? "" : "(" + kind.prefix + ") ") << kind.method << " with "
         << kind.preconditioner << " on " << kind.matrix << ", " << counted(kind.rows, "row") << ": "
         << counted(tally.solves, "solve") << ", " << counted(tally.iterations, "iteration") << ", "
         << fate_of(kind, tally, summary.estimate.has_value()) << '\n';
    if (kind.blocker()) text << "      why: " << kind.reason() << '\n';
  }
}

void list_operators(std::ostream& text, const Journal& journal) {
  constexpr std::size_t kMostLines = 12;
  std::size_t lines = 0;
  for (const auto& [kind, tally] : journal.operators) {
    if (lines++ == kMostLines) {
      text << "    and " << journal.operators.size() - kMostLines << " smaller ones, which -graft_report lists\n";
      return;
    }
    text << "    " << kind.rows << " x " << kind.columns << ", " << counted(kind.nonzeros, "nonzero") << ": "
         << kind.format << ", " << std::fixed << std::setprecision(2)
         << static_cast<double>(kind.bytes) / static_cast<double>(kind.nonzeros) << " bytes a nonzero, "
         << counted(tally.builds, "build") << ", " << counted(tally.refills, "refill") << '\n';
  }
}

// Draws the run as one bar, with a line for each of its parts.
void draw_time(std::ostream& text, const Times& times) {
  constexpr int kWidth = 50;
  const double solving = solver_share(times);
  const double on_device = solving * device_share(times);
  const std::array<std::tuple<char, double, const char*>, 3> parts{{{'#', on_device, "solvers on the device"},
                                                                    {'=', solving - on_device, "solvers on the host"},
                                                                    {'.', 1 - solving, "the rest of the program"}}};
  std::string bar;
  double end = 0;
  for (const auto& [mark, share, name] : parts) bar.resize(std::lround(kWidth * (end += share)), mark);
  text << "    [" << bar << "]\n";
  for (const auto& [mark, share, name] : parts)
    text << "     " << mark << std::right << std::setw(4) << rounded(100 * share, 0) << "% " << name << '\n';
}

// Gives what the user should know of the run as a whole.
std::vector<std::string> notes_on(const Summary& summary) {
  std::vector<std::string> notes;
  const auto runs_on_cpu = [](const RankSummary& rank) { return rank.backend == "host"; };
  if (options().backend.empty() && std::any_of(summary.ranks.begin(), summary.ranks.end(), runs_on_cpu))
    notes.emplace_back("No GPU was used. graft-run --check says what is missing.");
  if (const std::int64_t count = summary.journal.reallocations.count; count > 0)
    notes.push_back("A matrix had too little preallocation, so one rank enlarged it " + counted(count, "time") + ".");
#ifndef GRAFT_SLEPC
  if (!loaded_libraries("/libslepc").empty()) {
    notes.emplace_back(
        "This Graft was built without SLEPc, so eigensolvers stay on the host and do not count as solvers. Build it "
        "again with SLEPC_DIR naming the program's SLEPc.");
  }
#endif
  return notes;
}

std::ostream& labelled(std::ostream& text, const std::string& label) {
  constexpr int kWidth = 22;
  return text << "  " << std::left << std::setw(kWidth) << label << ' ';
}

std::string ratio_of(const Estimate& estimate, double seconds) { return rounded(estimate.seconds / seconds, 1); }

std::string as_estimate(const Summary& summary, const Estimate& estimate) {
  std::ostringstream text;
  text << "Graft estimate, for the card " << estimate.card << "\n";
  labelled(text, "this run") << rounded(estimate.seconds, 2) << " s, on the host\n";
  labelled(text, "with the GPU") << "about " << rounded(estimate.predicted_seconds, 2) << " s, which is "
                                 << ratio_of(estimate, estimate.predicted_seconds) << " times as fast\n";
  labelled(text, "ceiling") << ratio_of(estimate, estimate.seconds_outside_solvers)
                            << " times as fast, if the solvers took no time\n";
  for (const std::string& note : notes_on(summary)) labelled(text, "note") << note << '\n';
  text << '\n';
  draw_time(text, summary.times);
  text << '\n';
  labelled(text, "solves") << (summary.journal.solves.empty() ? "none" : "by size") << '\n';
  list_solves(text, summary);
  return text.str();
}

std::string as_table(const Summary& summary) {
  if (summary.estimate) return as_estimate(summary, *summary.estimate);
  std::ostringstream text;
  const auto row = [&](const std::string& label) -> std::ostream& { return labelled(text, label); };
  text << "Graft summary, over all ranks\n";
  const Times& times = summary.times;
  const auto seconds = [&](Timed what) { return rounded(times[what], 2) + " s"; };
  row("in solvers") << rounded(100 * solver_share(times), 0) << "% of the run, " << seconds(Timed::solver) << " of "
                    << seconds(Timed::run) << '\n';
  row("on the device") << rounded(100 * device_share(times), 0) << "% of that\n";
  row("start-up") << seconds(Timed::start_up) << '\n';
  row("set-up") << seconds(Timed::set_up) << '\n';
  row("transfers") << seconds(Timed::transfers) << '\n';
  row("to gain most") << advise(summary) << '\n';
  for (const std::string& note : notes_on(summary)) row("note") << note << '\n';
  text << '\n';
  draw_time(text, times);
  text << '\n';
  row("back end") << summary.backend() << '\n';
  if (!summary.device().empty()) row("device") << summary.device() << '\n';
  for (const Figure& figure : figures(summary)) row(figure.label) << figure.value << '\n';
  row("redirects") << describe_redirects().second << '\n';
  for (const std::string& loss : losses_of_redirects()) text << "      so " << loss << '\n';

  row("solves") << (summary.journal.solves.empty() ? "none" : "by size") << '\n';
  list_solves(text, summary);
  row("operators") << (summary.journal.operators.empty() ? "none" : "by size, the first rank's blocks") << '\n';
  list_operators(text, summary.journal);
  row("host fallbacks") << (summary.fallbacks.empty() ? "none" : "by bytes moved") << '\n';
  for (const auto& [name, fallback] : by_cost(summary.fallbacks)) {
    row("  " + name) << counted(fallback.count, "time") << ", " << fallback.bytes << " bytes\n";
    text << "      hint: " << hint_for(name, fallback.avoidable > 0) << '\n';
  }
  return text.str() + describe_placement(summary.ranks);
}

// JSON is UTF-8, and a program's names need not be. Bytes that are no UTF-8 are left out.
std::string valid_utf8(std::string raw) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8//IGNORE", "UTF-8"), iconv_close);
  std::string valid(raw.size(), ' ');
  char* from = raw.data();
  char* to = valid.data();
  std::size_t unread = raw.size();
  std::size_t room = valid.size();
  iconv(converter.get(), &from, &unread, &to, &room);
  return valid.substr(0, valid.size() - room);
}

std::string json_string(const std::string& raw) {
  std::ostringstream text;
  text << '"';
  for (const char c : valid_utf8(raw)) {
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

std::string field(const char* key, const std::string& text) { return json_string(key) + ": " + json_string(text); }
std::string field(const char* key, std::int64_t number) { return json_string(key) + ": " + std::to_string(number); }
std::string field(const char* key, double number) { return json_string(key) + ": " + rounded(number, 6); }

// An array with an object for each entry, whose fields `fields_of` gives.
template <class Entries, class Describe>
void json_array(std::ostream& text, const char* key, const Entries& entries, Describe fields_of) {
  text << "  " << json_string(key) << ": [";
  const char* before_entry = "\n    {";
  for (const auto& [what, tally] : entries) {
    const char* before_field = std::exchange(before_entry, ",\n    {");
    for (const std::string& pair : fields_of(what, tally)) text << std::exchange(before_field, ", ") << pair;
    text << '}';
  }
  text << "],\n";
}

void json_details(std::ostream& text, const Summary& summary) {
  json_array(text, "solves", summary.journal.solves, [](const SolveKind& kind, const SolveTally& tally) {
    return std::vector{field("prefix", kind.prefix),
                       field("ksp", kind.method),
                       field("pc", kind.preconditioner),
                       field("matrix", kind.matrix),
                       field("rows", kind.rows),
                       field("where", describe(kind.where).first),
                       field("reason", kind.reason()),
                       field("reason_code", kind.blocker().row().code),
                       field("solves", tally.solves),
                       field("iterations", tally.iterations),
                       field("served_by", kind.served_by),
                       field("seconds", tally.seconds),
                       field("predicted_seconds", tally.predicted_seconds)};
  });
  json_array(text, "operators", summary.journal.operators, [](const OperatorKind& kind, const OperatorTally& tally) {
    return std::vector{field("rows", kind.rows),       field("columns", kind.columns), field("nonzeros", kind.nonzeros),
                       field("format", kind.format),   field("bytes", kind.bytes),     field("builds", tally.builds),
                       field("refills", tally.refills)};
  });
  json_array(text, "fallbacks", by_cost(summary.fallbacks), [](const std::string& name, const Fallback& fallback) {
    return std::vector{field("operation", name), field("count", fallback.count), field("bytes", fallback.bytes),
                       field("hint", hint_for(name, fallback.avoidable > 0))};
  });
}

std::string as_json(const Summary& summary) {
  std::ostringstream text;
  const Times& times = summary.times;
  text << "{\n";
  for (const std::string& pair :
       {field("solver_share", solver_share(times)), field("device_share", device_share(times)),
        field("seconds", times[Timed::run]), field("solver_seconds", times[Timed::solver]),
        field("startup_seconds", times[Timed::start_up]), field("setup_seconds", times[Timed::set_up]),
        field("transfer_seconds", times[Timed::transfers]), field("advice", advise(summary))}) {
    text << "  " << pair << ",\n";
  }
  text << "  \"backend\": " << json_string(summary.backend()) << ",\n";
  text << "  \"device\": " << json_string(summary.device()) << ",\n";
  for (const Figure& figure : figures(summary)) text << "  \"" << figure.key << "\": " << figure.value << ",\n";
  const char* before = "";
  text << "  \"rank_devices\": [";
  for (const RankSummary& rank : summary.ranks) text << std::exchange(before, ", ") << rank.serving_gpu;
  text << "],\n";
  text << "  \"notes\": [";
  before = "";
  for (const std::string& note : notes_on(summary)) text << std::exchange(before, ", ") << json_string(note);
  text << "],\n";
  if (const std::optional<Estimate>& estimate = summary.estimate) {
    text << "  \"estimate\": {" << field("card", estimate->card) << ", " << field("seconds", estimate->seconds) << ", "
         << field("predicted_seconds", estimate->predicted_seconds) << ", "
         << field("ratio", estimate->seconds / estimate->predicted_seconds) << ", "
         << field("ceiling", estimate->seconds / estimate->seconds_outside_solvers) << "},\n";
  }
  json_details(text, summary);
  text << "  " << field("redirects", describe_redirects().first) << "\n}\n";
  return text.str();
}

}  // namespace

std::string report_on_all_ranks() {
  const Summary summary = gather_summary();
  std::string json = summary.ranks.empty() ? "" : as_json(summary);
  broadcast(PETSC_COMM_WORLD, 0, json);
  return json;
}

void report(const Options& options) {
  if (!options.gathers_summary) return;
  const Summary summary = gather_summary();
  if (summary.ranks.empty()) return;
  if (options.view) {
    (void)std::fputs(as_table(summary).c_str(), PETSC_STDOUT);
    (void)std::fflush(PETSC_STDOUT);
  }
  if (!options.report.empty()) write_report(options.report, as_json(summary));
}

}  // namespace graft
