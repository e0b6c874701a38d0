#include "simulator/verdict/command_result.hpp"

#include "core/format.hpp"

#include <fmt/core.h>

namespace clsim {

void CommandResult::add(CommandResult later) {
  status = std::max(status, later.status);
  suppressedCount += later.suppressedCount;
  sources.merge(later.sources);
  for (Finding& finding : later.findings)
    findings.emplace_back(std::move(finding)).witnessIndex += witnesses.size();
  std::ranges::move(later.witnesses, std::back_inserter(witnesses));
  for (Gap& gap : later.gaps)
    addGap(gap.kind, std::move(gap.message));
}

void CommandResult::addGap(GapKind kind, std::string message) {
  if (Gap gap{kind, std::move(message)}; std::ranges::count(gaps, gap) == 0)
    gaps.push_back(std::move(gap));
}

void CommandResult::addLaunchStatus(std::string_view launchKernel, RunStatus launchStatus) {
  status = std::max(status, launchStatus);
  if (launchStatus == RunStatus::Interrupted)
    addGap(GapKind::Interrupted, "interrupted, so the run is incomplete");
  else if (launchStatus != RunStatus::Completed)
    addGap(GapKind::UnfinishedLaunch,
           fmt::format("a launch of '{}' did not complete: {}", launchKernel, getName(launchStatus)));
}

void CommandResult::addInferredSizeGap(std::span<const std::string> parameters) {
  if (const bool isSingular = parameters.size() == 1; !parameters.empty())
    addGap(GapKind::GuessedLength,
           fmt::format("{} {} as long as the kernel needed, so {} not checked", formatQuotedList(parameters),
                       isSingular ? "is" : "are", isSingular ? "its end was" : "their ends were"));
}

void CommandResult::addDisabledChecks(CheckSet checks) {
  std::vector<std::string> enabled;
  std::vector<std::string> disabled;
  for (const FindingKindInfo& row : kFindingKinds)
    if (row.isInAll || checks.contains(row.kind))
      (checks.contains(row.kind) ? enabled : disabled).emplace_back(row.name);
  if (!disabled.empty())
    addGap(GapKind::DisabledCheck, enabled.empty() ? "all the checks were off"
                                   : enabled.size() < disabled.size()
                                       ? "only these checks were on: " + formatList(enabled)
                                       : "these checks were off: " + formatList(disabled));
}

void CommandResult::addProgram(const Program& program) {
  sources.insert(program.getSources().begin(), program.getSources().end());
  for (const std::string& caveat : program.getCaveats())
    addGap(GapKind::DisabledCheck, caveat);
}

void CommandResult::addFinding(Finding finding, Witness witness) {
  const auto getKey = [](const Witness& entry) {
    return std::tie(entry.replay, entry.inputs.value().request.file, entry.inputs->launch.kernel);
  };
  finding.witnessIndex = std::ranges::find(witnesses, getKey(witness), getKey) - witnesses.begin();
  if (finding.witnessIndex == witnesses.size())
    witnesses.push_back(std::move(witness));
  findings.push_back(std::move(finding));
}

std::vector<Finding> CommandResult::getAllFindings() const {
  std::vector<Finding> allFindings = findings;
  if (baseline)
    allFindings.insert(allFindings.end(), baseline->knownFindings.begin(), baseline->knownFindings.end());
  return allFindings;
}

std::vector<std::string> CommandResult::findStaleEntries() const {
  if (!baseline || !hasVerdict())
    return {};
  Baseline unmatched = *baseline->entries;
  for (const Finding& finding : getAllFindings())
    unmatched.remove(finding);
  return unmatched.getLines(kernel);
}

CommandResult makeCommandResult(const PreparedLaunch& prepared, const LaunchReport& report) {
  const RunResult& run = report.result;
  CommandResult result{
      .kernel = report.kernel, .findings = run.findings, .suppressedCount = run.suppressedCount};
  Witness& witness =
      result.witnesses.emplace_back(Witness{.status = run.status, .inferredSizes = run.inferredSizes});
  if (run.inputs)
    witness.inputs = {prepared.request, *run.inputs, prepared.defaultedIndices};
  result.addLaunchStatus(report.kernel, run.status);
  for (const std::string& groupState : run.groupStates)
    result.gaps.back().message += "\n  " + groupState;
  result.addInferredSizeGap(report.defaults.autoSized);
  result.addDisabledChecks(prepared.request.options.checks);
  result.addProgram(prepared.launch.program);
  return result;
}

CommandResult makeCommandResult(const std::exception& error) {
  if (const auto* knownError = dynamic_cast<const Error*>(&error))
    return {.gaps = {knownError->toGap()}};
  const bool isOutOfMemory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  return {.gaps = {{GapKind::Unsupported,
                    isOutOfMemory ? "this machine has too little memory for the launch" : error.what()}}};
}

ExitStatus getExitStatus(const CommandResult& result) {
  const auto hasGap = [&](GapKind kind) { return std::ranges::count(result.gaps, kind, &Gap::kind) > 0; };
  if (result.programStatus != 0)
    return static_cast<ExitStatus>(result.programStatus);
  if (hasGap(GapKind::InvalidInput) || hasGap(GapKind::OutputError))
    return ExitStatus::InvalidInput;
  if (!result.failure.empty() || (!result.isQuery && containsError(result.findings)))
    return ExitStatus::Failed;
  const bool hasVerdict = result.isQuery ? !hasGap(GapKind::Interrupted) : result.hasVerdict();
  return hasVerdict ? ExitStatus::Clean : ExitStatus::NoVerdict;
}

} // namespace clsim
