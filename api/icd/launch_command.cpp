#include "api/icd/launch_command.hpp"

#include "api/icd/argument_sizes.hpp"
#include "api/icd/engine_call.hpp"
#include "api/icd/interrupt.hpp"
#include "api/icd/reporter.hpp"
#include "features/html/run_view.hpp"
#include "simulator/io/files.hpp"
#include "simulator/request/saved_run.hpp"
#include "simulator/triage/triage.hpp"
#include "simulator/verdict/deduplication.hpp"
#include "simulator/verdict/finalize.hpp"

#include <chrono>
#include <cstdio>

namespace clsim::icd {
namespace {

/// Writes a saved run, and returns its path. On failure it records a gap and returns an empty string, so the
/// findings are still reported.
std::string captureLaunch(const Launch& launch, const BuiltProgram& built, const RunOptions& options,
                          std::uint64_t launchNumber) {
  const std::string path = fmt::format("{}/{}-{}{}", getHostOptions().captureDirectory, launch.kernel,
                                       formatUniqueNumber(launchNumber), kSavedRunExtension);
  try {
    return writeNewFile(path, encodeSavedRun(launch, built.units, options));
  } catch (const Error& error) {
    reportNoVerdict(fmt::format("cannot capture '{}': {}", launch.kernel, error.what()));
    return {};
  }
}

/// Removes the findings that only read unpredictable values stored by an earlier launch, and marks the
/// buffers that this launch taints.
void removeSecondaryFindings(std::vector<Finding>& findings, std::span<const LaunchMemory> memory) {
  std::vector<unsigned> taintedParameters;
  for (const Finding& finding : findings)
    taintedParameters.insert(taintedParameters.end(), finding.taintedParameters.begin(),
                             finding.taintedParameters.end());
  std::erase_if(findings, [&](const Finding& finding) {
    return std::ranges::any_of(memory, [&](const LaunchMemory& entry) {
      return entry.parameterIndex &&
             entry.parameterIndex == getDetails<UninitializedDetails>(finding).sourceParameter &&
             entry.view.deviceMemory->isTainted;
    });
  });
  for (const auto& [view, parameter] : memory)
    view.deviceMemory->isTainted |= parameter && std::ranges::count(taintedParameters, *parameter) > 0;
}

/// Returns whether the user's options select `finding`. A traced launch is always checked for races, so its
/// races are reported only if the user enabled that check.
bool isFindingReported(const Finding& finding, const Launch& launch) {
  return getHostOptions().isChecked(launch.kernel) &&
         (finding.kind != FindingKind::DataRace || getHostOptions().isChecked(finding.kind));
}

/// Returns whether `predicate` is true for any of the `findings` that will be reported.
bool hasMatchingFinding(bool (HostReport::*predicate)(const Finding&, const SourceFiles&) const,
                        std::span<const Finding> findings, const Launch& launch) {
  return std::ranges::any_of(findings, [&](const Finding& finding) {
    return isFindingReported(finding, launch) &&
           (getReport().*predicate)(finding, launch.program.getSources());
  });
}

bool shouldCapture(std::span<const Finding> findings, RunStatus status, const Launch& launch) {
  return !getHostOptions().captureDirectory.empty() && getHostOptions().isChecked(launch.kernel) &&
         (getHostOptions().capturesAllLaunches || (status != RunStatus::Completed && findings.empty()) ||
          hasMatchingFinding(&HostReport::shouldCapture, findings, launch));
}

bool shouldCreateRunView(std::span<const Finding> findings, const Launch& launch) {
  // A run view is made from a copy of the launch, which lacks shared virtual memory and program-scope
  // variables.
  return hasMatchingFinding(&HostReport::shouldCreateRunView, findings, launch) &&
         launch.sharedVirtualMemory.empty() && getGlobalVariables(launch).empty();
}

/// Returns the options for triaging the findings of `launch`. Their callback takes the API lock.
TriageOptions makeTriageOptions(const Launch& launch) {
  const auto getLevel = [&](const Finding& finding) {
    const ScopedApiRelock lock;
    return isFindingReported(finding, launch)
               ? getReport().getTriageLevel(finding, launch.program.getSources())
               : TriageLevel::None;
  };
  return {{&ScopedInterruptHandler::getFlag()}, getLevel, !getHostOptions().report.patchPath.empty()};
}

RunResult simulateLaunch(const Launch& launch, RunOptions options,
                         std::span<const TraceRequest> traceRequests, ProgressCounter& counter) {
  if (!traceRequests.empty())
    options.checks.add(FindingKind::DataRace);
  const RunControl control{&ScopedInterruptHandler::getFlag()};
  if (!getHostOptions().report.coveragePath.empty() && getHostOptions().isChecked(launch.kernel)) {
    Coverage coverage;
    callEngine([&] { measureCoverage(launch, options, control, coverage); });
    getReport().addCoverage(coverage, launch.program.getSources());
  }
  const auto shouldKeepInputs = [&](const RunResult& result) {
    if (needsTriage(launch, result, makeTriageOptions(launch)))
      return true;
    const ScopedApiRelock lock;
    return shouldCapture(result.findings, result.status, launch) ||
           shouldCreateRunView(result.findings, launch);
  };
  const auto start = std::chrono::steady_clock::now();
  RunResult result = callEngine([&] {
    return run(launch, options,
               {.control = control, .shouldKeepInputs = shouldKeepInputs, .traceRequests = traceRequests});
  });
  counter.nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  std::fwrite(result.printfOutput.data(), 1, result.printfOutput.size(), stdout);
  if (!result.printfOutput.empty())
    std::fflush(stdout);
  std::erase_if(result.findings, [&](const Finding& finding) {
    return finding.kind == FindingKind::DataRace && !isFindingReported(finding, launch);
  });
  return result;
}

} // namespace

void LaunchCommand::reportResult(LaunchInfo launchInfo, const RunOptions& options, RunResult& run) const {
  CommandResult result{.findings = std::move(run.findings),
                       .suppressedCount = run.suppressedCount,
                       .witnesses = {{.status = run.status}}};
  result.addLaunchStatus(launch.kernel, run.status);
  if (run.inputs) {
    const LaunchRequest request{.units = makeSelfContained(built->units, launch.program.getSources()),
                                .fpContract = getHostOptions().launch.fpContract,
                                .options = options};
    result.witnesses[0].inputs = {request, *run.inputs};
  }
  const auto refineFindings = [&](std::vector<Finding>& findings) {
    const ScopedApiRelock lock;
    foldSecondaryFindings(findings);
    removeSecondaryFindings(findings, memory);
    attributeOverrunsToArguments(findings, launch, setArgCalls);
    addHostSources(findings, result.sources);
  };
  if (!result.findings.empty()) {
    result.sources = launch.program.getSources();
    const FinalizeOptions finalizeOptions{makeTriageOptions(launch), options.suppressions,
                                          &*getHostOptions().report.baseline, refineFindings};
    std::ranges::copy(callEngine([&] { return finalizeFindings(result, finalizeOptions); }),
                      std::back_inserter(run.usedSuppressionIndices));
  }
  if (run.inputs && run.status != RunStatus::Interrupted) {
    if (shouldCapture(result.findings, run.status, launch))
      launchInfo.capturePath = captureLaunch(*run.inputs, *built, options, launchInfo.number);
    if (shouldCreateRunView(result.findings, launch)) {
      const RunViewInput viewInput{*run.inputs, options, result.findings, makeBufferViews(*run.inputs)};
      launchInfo.runViewIndex = getReport().addRunView(callEngine([&] { return renderRunView(viewInput); }));
    }
  }
  for (const std::string& caveat : launch.program.getCaveats())
    result.addGap(GapKind::DisabledCheck, caveat);
  reportLaunch(launchInfo, std::move(result), run.usedSuppressionIndices);
}

void LaunchCommand::operator()(RunningCommand& command) const {
  static std::uint64_t launchCount = 0;
  const LaunchInfo launchInfo{launch.kernel, ++launchCount, launch.range, isLocalSizeImplicit};
  command.getState()->name = fmt::format("kernel '{}'", launch.kernel);
  LaunchAccesses accesses(command, launch, *built, memory, mayRunConcurrently);
  RunOptions options = getHostOptions().launch.options;
  if (!getHostOptions().isChecked(launch.kernel))
    options.checks = CheckSet::makeNone();

  const ScopedInterruptHandler interruptHandler;
  ProgressCounter& counter = getReport().getLaunchCounter(launch.kernel);
  ++counter.startedCount;
  RunResult result;
  try {
    result = simulateLaunch(launch, options, accesses.getTraceRequests(), counter);
    if (result.status != RunStatus::Interrupted)
      accesses.recordAccesses(result);
    reportResult(launchInfo, options, result);
  } catch (...) { // The caller reports the exception.
    --counter.startedCount;
    throw;
  }
  ++counter.finishedCount;
  if (result.status == RunStatus::Interrupted)
    exitAfterInterrupt("in " + describeLaunch(launchInfo), result.groupStates);
  stopIfRequested();
  if (result.status != RunStatus::Completed)
    throwErrorCode(CLSIM_CODE(OUT_OF_RESOURCES));
}

} // namespace clsim::icd
