// Runs each host scenario under `clsim exec`: its buggy variant must give one finding, and its fixed one
// none.

#include "core/text.hpp"
#include "simulator/io/files.hpp"
#include "tests/support/support.hpp"

#include <nlohmann/json.hpp>
#include <set>

namespace clsim {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::IsEmpty;

struct Scenario {
  std::string name;
  std::string kind; ///< The expected finding kind; empty if there is no buggy variant.
  std::string expectedText;
  bool needsWatchpoints = false; ///< Without them, the bug causes wrong results but no finding.
};

void PrintTo(const Scenario& scenario, std::ostream* out) {
  *out << scenario.name;
}

const std::vector<Scenario> kScenarios = {
    {"largeResultReadEarly", "host-race", "reads memory that clEnqueueReadBuffer may still be writing"},
    {"smallResultComparedEarly", "host-race", "the host reads", true},
    {"waitForTheWrongEvent", "host-race", "the host reads", true},
    {"queueReleaseDoesNotWait", "host-race", "the host reads", true},
    {"anotherThreadReadsEarly", "host-race", "the host reads"},
    {"sourceChangedInTheMiddle", "host-race", "that clEnqueueWriteBuffer may still be reading"},
    {"sourceRefilledByASystemCall", "host-race", "the host changes"},
    {"hostWritesBetweenRectRows", "host-race", "uses 32 bytes"},
    {"relayThroughTheHost", "host-race", "clEnqueueWriteBuffer reads host memory"},
    {"sourceFilledBeforeUserEvent"},
    {"stringFunctionsOverreadAdjacentData"},
    {"mapUsedBeforeItCompletes", "host-race", "before its map has completed"},
    {"writeThroughAMapForReading", "host-race", "only for reading"},
    {"pointerUsedAfterUnmap", "host-race", "after unmapping it"},
    {"kernelOverlapsMappedRange", "host-race", "while the host has it mapped for writing"},
    {"copyFromAMappedSubBuffer", "host-race", "maps bytes 128 to 255"},
    {"readIntoAMappingThenUnmap"},
    {"hostArrayReadWithoutAMap", "host-race", "clFinish is not enough"},
    {"hostArrayChangedWithoutAMap", "host-race", "bytes 24 to 24"},
    {"hostArrayChangedDuringKernel", "host-race", "that kernel 'k' may still be reading"},
    {"hostArrayInputStaysReadable"},
    {"sharedMemoryUsedWithoutAMap", "host-race", "without mapping it"},
    {"sharedMemoryFreedDuringKernel", "host-race", "use clEnqueueSVMFree"},
    {"bufferWrappingSvmKeepsAddress"},
    {"twoQueuesShareAnAllocation", "queue-race", "some of bytes 120 to 243"},
    {"twoQueuesCountInOneVariable", "queue-race", "variable 'total'"},
    {"twoQueuesShareALargeBuffer", "queue-race", "bytes 0 to 524287"},
    {"callbackOrdersOnlyItsWaiters", "queue-race", "clEnqueueReadBuffer reads buffer 1"},
    {"spinUntilACallbackHasTheResult"},
    {"callbackCompletesUserEvent"},
    {"waitOnAnUnflushedQueue", "api", "call clFlush on queue 2"},
    {"pollWithoutAFlush", "api", "call clFlush before the loop"},
    {"longQueuesWithoutWaits"},
    {"buffersLeakInLoop", "leak", "200 memory objects from clCreateBuffer"},
    {"poolReleasedAtExit"},
    {"hostStructLacksPadding", "argument-layout", "takes 32 bytes, but the host gave 'p' 20 bytes"},
    {"hostInt3LacksPadding", "argument-layout", "use cl_int3"},
    {"tooManyItemsForTheStructs", "out-of-bounds", "skip the spare ones"},
    {"localSizeInElements", "out-of-bounds", "pass 16 * sizeof(int), which is 64 bytes"},
    {"oneImageReadAndWritten", "api", "both to read, as 'in', and to write, as 'out'"},
    {"hostSignalHandlersArePreserved"},
    {"handlerInstalledDuringTransfer"},
    {"largeStackHandlerInterruptsKernels"},
    {"forkDuringTransfer"},
    {"systemCallsAdjacentToTransfer"},
    {"buildsOnManyThreadsUnderALimit"},
};

/// Returns the line numbers of each statement in scenario `name` that is marked as an expected location of
/// the finding.
std::vector<std::set<int>> findMarkedStatements(const std::string& name, const std::string& file) {
  const std::string text = readFile(file);
  std::vector<std::set<int>> statements;
  std::set<int> statement;
  bool isInside = false;
  for (int lineNumber = 0; const std::string_view line : splitLines(text)) {
    statement.insert(++lineNumber);
    isInside = line == "SCENARIO(" + name + ") {" || (isInside && line != "}");
    if (isInside && line.ends_with("// blamed"))
      statements.push_back(statement);
    if (!line.ends_with(',') && !line.ends_with('(') && !line.ends_with('='))
      statement.clear();
  }
  return statements;
}

class HostScenarios : public testing::TestWithParam<Scenario> {
protected:
  ProcessResult runScenario(const std::string& arguments, const std::string& options = {}) {
    ProcessResult result =
        workspace.runShell("ASAN_OPTIONS=$ASAN_OPTIONS:handle_segv=1 clsim exec --format json --log log " +
                           options + " -- '" CLSIM_SCENARIOS "' " + arguments);
    report = json::parse(workspace.readFile("log"));
    return result;
  }

  void expectClean(const std::string& arguments, const std::string& options = {}) {
    const ProcessResult result = runScenario(arguments, options);
    EXPECT_EQ(report["findings"].dump(), "[]") << arguments;
    EXPECT_EQ(result.status, 0) << arguments << result.err;
  }

  void expectFinding(const Scenario& scenario, const std::string& extraArguments) {
    const ProcessResult result = runScenario(scenario.name + " bug" + extraArguments);
    if (scenario.needsWatchpoints && !report["unwatched"].empty()) {
      EXPECT_EQ(result.status, 9) << "the poison must make it fail";
      return;
    }
    ASSERT_EQ(report["findings"].size(), 1U) << report["findings"].dump(1) << result.err;
    const json& finding = report["findings"][0];
    EXPECT_EQ(finding["kind"], scenario.kind);
    EXPECT_THAT(finding.dump(), HasSubstr(scenario.expectedText));
    std::vector<std::set<int>> markedStatements;
    std::set<int> reportedLines;
    for (const json& location : finding["locations"])
      if (const std::string file = location["file"]; file.ends_with(".c") && !file.ends_with("main.c")) {
        markedStatements = findMarkedStatements(scenario.name, file);
        reportedLines.insert(location["line"].get<int>());
      }
    EXPECT_FALSE(markedStatements.empty());
    for (const std::set<int>& lines : markedStatements)
      EXPECT_TRUE(std::ranges::any_of(lines, [&](int line) { return reportedLines.contains(line); }))
          << "line " << *lines.rbegin() << " is not in " << finding.dump(1);
  }

  TempWorkspace workspace;
  json report;
};

TEST_P(HostScenarios, ReportsFindingOnlyForBuggyVariant) {
  const Scenario& scenario = GetParam();
  if (!getSanitizerRuntime().empty() && scenario.name.ends_with("UnderALimit"))
    GTEST_SKIP() << "a sanitizer's own memory is past the limit";
  expectClean(scenario.name + " fixed", "--commands eager");
  for (const std::string extraArguments : {"", " no-watchpoints"}) {
    expectClean(scenario.name + " fixed" + extraArguments);
    if (!scenario.kind.empty())
      expectFinding(scenario, extraArguments);
  }
}

INSTANTIATE_TEST_SUITE_P(, HostScenarios, testing::ValuesIn(kScenarios));

using HostOptions = HostScenarios;

TEST_F(HostOptions, EagerCommandsDeliverResultsImmediately) {
  for (const char* options : {"--commands eager", "--checks data-race,api"})
    for (const std::string name :
         {"largeResultReadEarly", "hostArrayReadWithoutAMap", "writeThroughAMapForReading"})
      expectClean(name + " bug", options);
}

TEST_F(HostOptions, LateCommandsPoisonResultsWithoutMonitoring) {
  EXPECT_EQ(runScenario("waitForTheWrongEvent bug", "--commands late --checks none").status, 9);
  EXPECT_THAT(report["findings"], IsEmpty());
  EXPECT_THAT(report["unwatched"], IsEmpty());
}

TEST_F(HostOptions, SummaryReportsUnmonitoredAccesses) {
  EXPECT_THAT(
      workspace.runShell("clsim exec -- '" CLSIM_SCENARIOS "' waitForTheWrongEvent fixed no-watchpoints").err,
      HasSubstr("clsim: gap: could not watch reads of small ranges of the host's memory: "));
}

TEST_F(HostOptions, SuppressionMatchesHostSourceLine) {
  runScenario("waitOnAnUnflushedQueue bug");
  const int line = report["findings"][0]["locations"][0]["line"];
  expectClean("waitOnAnUnflushedQueue bug", "--ignore api:ordering.c:" + std::to_string(line));
  EXPECT_EQ(report["suppressed"], 1);
  EXPECT_EQ(runScenario("waitOnAnUnflushedQueue bug", "--ignore api:ordering.c:1").status, 1);
}

} // namespace
} // namespace clsim
