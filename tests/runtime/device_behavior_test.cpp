// Tests the simulated devices: a preset against results from hardware, and clean kernels under every
// schedule.

#include "features/kernel-tests/test_file.hpp"
#include "features/kernel-tests/test_runner.hpp"
#include "tests/support/support.hpp"

namespace clsim {
namespace {

void expectTestPasses(TestRunner& runner, const TestCase& test, const std::string& context = {}) {
  const TestVerdict verdict = runner.runTest(test);
  EXPECT_FALSE(verdict.hasFailed()) << test.getLabel() << context << '\n' << verdict.getDetails();
}

TEST(DeviceBehavior, NvidiaPresetMatchesH200Results) {
  TestRunner runner;
  const std::vector<TestCase> tests =
      loadTests(std::vector{getProjectPath("tests/runtime/h200_probes.toml")});
  ASSERT_EQ(tests.size(), 8U);
  for (const TestCase& test : tests)
    expectTestPasses(runner, test);
}

TEST(DeviceBehavior, CleanCasesPassUnderEveryScheduleAndWarpSize) {
  TestRunner runner;
  unsigned cleanCount = 0;
  for (TestCase test :
       loadTests(std::vector{getProjectPath("tests/cases/seeds"), getProjectPath("tests/cases/reported"),
                             getProjectPath("tests/cases/rules")})) {
    auto& options = test.launches.front().options;
    if (!test.expected.findings.empty() || options.contains("assume-lockstep"))
      continue;
    ++cleanCount;
    for (const char* schedule : {"forward", "reverse", "round-robin", "random", "pct", "adversarial"})
      for (const char* warp : {"1", "32", "64"}) {
        options["schedule"] = {schedule};
        options["warp"] = {warp};
        expectTestPasses(runner, test, std::string(", ") + schedule + ", warp " + warp);
      }
  }
  EXPECT_GT(cleanCount, 70U);
}

} // namespace
} // namespace clsim
