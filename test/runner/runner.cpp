#include "runner.hpp"

#ifdef GRAFT_CATCH2_V3
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_case_info.hpp>
#include <catch2/internal/catch_test_case_registry_impl.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <iostream>
#include <set>

namespace test {
namespace {

std::set<std::string> chosen_by(const Catch::ConfigData& data) {
  const Catch::Config config(data);
  std::set<std::string> names;
  for (const auto& test : Catch::filterTests(Catch::getAllTestCasesSorted(config), config.testSpec(), config)) {
    names.insert(test.getTestCaseInfo().name);
  }
  return names;
}

}  // namespace

int run_tests(int argc, char** argv, const std::vector<Need>& needs) {
  Catch::Session session;
  session.configData().rngSeed = 1;  // Catch2 may shuffle the tests, and every rank needs the same order.
  if (session.applyCommandLine(argc, argv) != 0) return EXIT_FAILURE;
  Catch::ConfigData data = session.configData();
  // A filter that only excludes would let the hidden tests in.
  if (data.testsOrTags.empty()) data.testsOrTags.emplace_back("~[.]");
  const bool found_any = !chosen_by(data).empty();
  for (const Need& need : needs) {
    if (need.met) continue;
    const std::set<std::string> before = chosen_by(data);
    data.testsOrTags.push_back("~" + need.tag);
    const std::set<std::string> after = chosen_by(data);
    for (const std::string& name : before) {
      if (after.count(name) == 0) std::cout << "SKIPPED, for want of " << need.what << ": " << name << '\n';
    }
  }
  if (chosen_by(data).empty()) return found_any ? exit_skipped : EXIT_FAILURE;
  session.useConfigData(data);
  // Catch2 can return the number of failures, which must not be taken for exit_skipped.
  return session.run() != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace test
