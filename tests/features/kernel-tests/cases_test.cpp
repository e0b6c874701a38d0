// Runs every test file in tests/cases. Their expected findings are model-labelled.
#include "features/kernel-tests/test_file.hpp"
#include "features/kernel-tests/test_runner.hpp"
#include "tests/support/launches.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>

namespace clsim {

void PrintTo(const TestCase& test, std::ostream* stream) {
  *stream << test.getLabel();
}

namespace {

std::vector<TestCase> loadCases(const std::string& directory) {
  return loadTests(std::vector{getProjectPath(directory)});
}

std::string makeTestName(const TestCase& test) {
  std::string name;
  for (const char c : test.getLabel())
    if (const bool isAlphanumeric = std::isalnum(static_cast<unsigned char>(c)) != 0;
        isAlphanumeric || !name.ends_with('_'))
      name += isAlphanumeric ? c : '_';
  return name;
}

const auto kNameGenerator = [](const ::testing::TestParamInfo<TestCase>& row) {
  return makeTestName(row.param);
};

using Case = ::testing::TestWithParam<TestCase>;

TEST_P(Case, Passes) {
  const TestVerdict verdict = TestRunner().runTest(GetParam());
  EXPECT_FALSE(verdict.hasFailed()) << verdict.getDetails();
}

INSTANTIATE_TEST_SUITE_P(All, Case, ::testing::ValuesIn(loadCases("tests/cases")), kNameGenerator);

using Idiom = Case;

TEST_P(Idiom, ReportsOnlyListedFindings) {
  for (const Finding& finding : TestRunner().runLaunches(GetParam()).result.findings) {
    const Expectation& expected = GetParam().expected;
    EXPECT_TRUE(std::ranges::count(expected.allowedKinds, finding.kind) > 0 ||
                std::ranges::any_of(expected.findings,
                                    [&](const ExpectedFinding& expectedFinding) {
                                      return expectedFinding.kind == finding.kind &&
                                             expectedFinding.severity == finding.severity;
                                    }))
        << finding.message;
  }
}

INSTANTIATE_TEST_SUITE_P(All, Idiom, ::testing::ValuesIn(loadCases("tests/cases/undefined")), kNameGenerator);

class Seed : public Case {
protected:
  /// Changes to the kernel's directory, so that diagnostics contain only the file name.
  Seed() {
    const std::filesystem::path source = test.launches[0].source;
    std::filesystem::current_path(source.parent_path());
    test.launches[0].source = source.filename();
  }
  ~Seed() override { std::filesystem::current_path(originalDirectory); }

  std::filesystem::path originalDirectory = std::filesystem::current_path();
  TestCase test = GetParam();
};

TEST_P(Seed, DiagnosticsMatchSnapshotAndAreShort) {
  const PreparedLaunch prepared = prepareRequest(makeRequest(test));
  const LaunchReport report = runAndReport(prepared);
  CommandResult result = makeCommandResult(prepared, report);
  finalizeFindings(result);
  EXPECT_TRUE(matchesSnapshot(joinSections({renderLaunch(report), renderText(result)}),
                              "tests/snapshots/" + makeTestName(test) + ".txt"));
  for (const Finding& finding : result.findings)
    EXPECT_LE(std::ranges::count(renderFinding(finding, result.sources), '\n'), 25) << finding.message;
}

TEST_P(Seed, ReportIsIdenticalIn100Runs) {
  TestRunner runner;
  const std::string first = renderJson(runner.runLaunches(test));
  for (int repetition = 1; repetition < 100; ++repetition)
    ASSERT_EQ(renderJson(runner.runLaunches(test)), first);
}

INSTANTIATE_TEST_SUITE_P(All, Seed, ::testing::ValuesIn(loadCases("tests/cases/seeds")), kNameGenerator);

} // namespace
} // namespace clsim
