// Mutation test: removes each barrier of the correct test kernels, and checks the report and the fix-it.

#include "core/kernel_model.hpp"
#include "features/kernel-tests/test_file.hpp"
#include "features/search/search_results.hpp"
#include "simulator/fixits/patch.hpp"
#include "simulator/request/launch_options.hpp"
#include "simulator/verdict/finalize.hpp"
#include "tests/support/launches.hpp"
#include "tests/support/support.hpp"

#include <iostream>
#include <set>

namespace clsim::test {
namespace {

std::set<SourceRange> findBarriers(const KernelModel& kernel) {
  std::set<SourceRange> barriers;
  for (const Site& site : kernel.sites)
    if (site.is<op::Barrier>())
      barriers.insert(site.getLocation());
  return barriers;
}

/// Replaces `barrier(flags)` by `(void)(flags)`, which is still a statement.
std::string removeBarrier(const SourceRange& barrier, std::string source) {
  std::size_t start = 0;
  for (std::uint32_t line = 1; line < barrier.line; ++line)
    start = source.find('\n', start) + 1;
  start += barrier.column - 1;
  return source.replace(start, source.find('(', start) - start, "(void)");
}

/// Returns the source after `patch` has applied the fix-its, or nothing if the launch has no race.
std::optional<std::string> applyFixIts(LaunchRequest request, Launch launch) {
  const TempWorkspace workspace;
  request.units[0].fileName = "kernel.cl";
  launch.program = compileRequest(request);
  const CommandResult result = runAndFinalize({request, launch.clone()}, {.triage = {.ignoreLimits = true}});
  if (std::ranges::none_of(result.findings, [](const Finding& finding) {
        return finding.kind == FindingKind::DataRace && finding.severity == Severity::Error;
      }))
    return std::nullopt;
  workspace.writeFile("kernel.cl", request.units[0].text);
  workspace.writeFile("fix.patch", renderPatch(result.findings, result.sources));
  EXPECT_EQ(workspace.runShell("patch -p0 --fuzz=0 < fix.patch").status, 0)
      << workspace.readFile("fix.patch");
  return workspace.readFile("kernel.cl");
}

TEST(BarrierRemoval, IsReportedIfOutcomeChangesAndIsUsuallyPatched) {
  int removedCount = 0;
  int harmfulCount = 0;
  int racyCount = 0;
  int restoredCount = 0;
  for (const TestCase& test : loadTests(std::vector{getProjectPath("tests/cases")})) {
    const LaunchRequest request = makeRequest(test);
    if (test.isProperty() || !test.expected.findings.empty() || !test.expected.allowedKinds.empty() ||
        request.units[0].text.find("barrier") == std::string::npos)
      continue;
    PreparedLaunch original = prepareRequest(request);
    inferBufferSizes(original);
    Trace trace;
    const Fingerprint expectedOutcome =
        ScheduleRunner(original.launch, request.options).run(request.options, &trace).computeFingerprint();
    for (const SourceRange& barrier : findBarriers(*trace.kernel)) {
      LaunchRequest mutated = request;
      mutated.units[0].text = removeBarrier(barrier, request.units[0].text);
      Launch launch = original.launch;
      launch.program = compileRequest(mutated);
      const SearchResults results =
          exploreSchedules(ScheduleRunner(launch, request.options), {.maxRunCount = 24});
      ++removedCount;
      if (const std::optional<std::string> text = applyFixIts(mutated, launch)) {
        ++racyCount;
        LaunchRequest fixed = mutated;
        fixed.units[0].text = *text;
        Launch fixedLaunch = original.launch;
        fixedLaunch.program = compileRequest(fixed);
        const SearchRun searchRun = ScheduleRunner(fixedLaunch, request.options).run(request.options);
        if (!searchRun.result.hasErrors() && searchRun.computeFingerprint() == expectedOutcome)
          ++restoredCount;
        else
          std::cout << "not restored: " << barrier.file << ":" << barrier.line << " in '" << test.name
                    << "'\n";
      }
      if (results.outcomes.size() == 1 && results.outcomes.contains(expectedOutcome))
        continue;
      ++harmfulCount;
      EXPECT_FALSE(run(launch.clone(), request.options).findings.empty())
          << barrier.file << ":" << barrier.line << " in '" << test.name << "'";
    }
  }
  RecordProperty("removed", removedCount);
  RecordProperty("harmful", harmfulCount);
  std::cout << "restored " << restoredCount << " of " << racyCount << "\n";
  EXPECT_GT(harmfulCount, 30);
  EXPECT_GT(racyCount, 30);
  EXPECT_GE(10 * restoredCount, 9 * racyCount);
}

} // namespace
} // namespace clsim::test
