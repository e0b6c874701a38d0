#include "api/host-report/host_record.hpp"

#include "core/format.hpp"
#include "core/text.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace clsim {
namespace {

/// Merges `other` into `group`, and keeps the text of the higher-ranked finding.
void mergeGroups(HostRecord::FindingGroup& group, HostRecord::FindingGroup other) {
  const auto getRank = [](const Finding& finding) {
    return std::pair(finding.severity, finding.effect == Effect::ChangesResults);
  };
  // A finding that was already printed keeps its text, unless `other` is more severe or was printed too.
  if (other.finding.kind == group.finding.kind &&
      (group.isPrinted && !other.isPrinted ? other.finding.severity > group.finding.severity
                                           : getRank(other.finding) > getRank(group.finding)))
    std::swap(group, other);
  // Each variant of a program adds its own copy of the locations, so their number is limited.
  constexpr std::size_t kMaxLocationCount = 64;
  if (group.finding.locations.size() >= kMaxLocationCount)
    other.finding.locations.clear();
  mergeInto(group.finding, other.finding);
  group.launchCount += other.launchCount;
  group.rerunCount += other.rerunCount;
  group.captureCount += other.captureCount;
}

/// Blanks each line of the host source file `name` that no finding refers to. Line numbers are preserved.
void redactSource(CommandResult& result, const std::string& name) {
  std::set<std::uint32_t> neededLines;
  for (const Finding& finding : result.findings)
    for (const SourceRange& location : finding.locations)
      if (location.file == name)
        neededLines.insert(location.line);
  std::string redactedText;
  for (std::uint32_t lineNumber = 0; const std::string_view line : splitLines(result.sources.at(name)))
    if (neededLines.lower_bound(++lineNumber) != neededLines.end())
      redactedText.append(neededLines.contains(lineNumber) ? line : "") += '\n';
  result.sources[name] = std::move(redactedText);
}

void addLaunchGaps(const HostRecord& record, const HostOptions& options, CommandResult& result) {
  std::vector<std::string> launchedKernels;
  std::vector<std::string> uncheckedKernels;
  std::uint64_t checkedCount = 0;
  for (const auto& [name, counter] : record.launchCounters) {
    launchedKernels.push_back(name);
    if (options.isChecked(name))
      checkedCount += counter.finishedCount;
    else
      uncheckedKernels.push_back(name);
    if (counter.hasUnfinished())
      result.addGap(
          GapKind::LostProcess,
          fmt::format("a launch of '{}' has no result: its process was ended, or is still running", name));
  }
  for (const std::string& name : options.onlyKernels)
    if (!record.launchCounters.contains(name))
      result.addGap(
          GapKind::TooFewLaunches,
          fmt::format("--only-kernel: the program never launched {}{}", quote(name),
                      launchedKernels.empty() ? "" : "; " + suggestAlternatives(name, launchedKernels)));
  if (checkedCount < options.minLaunchCount)
    result.addGap(GapKind::TooFewLaunches, fmt::format("--min-launches asks for {}, but the checked launches "
                                                       "were {}: did the program fall back to the CPU?",
                                                       options.minLaunchCount, checkedCount));
  if (launchedKernels.empty())
    result.addGap(GapKind::UncheckedKernel, "the program launched no kernel");
  if (!uncheckedKernels.empty())
    result.addGap(GapKind::UncheckedKernel, "--only-kernel excluded " + formatQuotedList(uncheckedKernels));
}

/// Process pools stop idle workers with a signal or `_exit`, after all their launches have reported. Such an
/// exit loses the verdict only if the program launched no kernel at all.
void addProcessGaps(const HostRecord& record, CommandResult& result) {
  for (const auto& [name, hasExitedCleanly, runningPid] : record.processes) {
    // A test runner that started `clsim exec` requests the report while it is still running.
    if (hasExitedCleanly || runningPid == getppid())
      continue;
    if (runningPid != 0)
      result.addGap(
          GapKind::LostProcess,
          fmt::format("a process of '{}' that uses OpenCL was still running when the program ended", name));
    else if (record.launchCounters.empty())
      result.addGap(GapKind::LostProcess,
                    fmt::format("a process of '{}' was ended before it launched a kernel", name));
    else
      result.addGap(GapKind::Unmonitored,
                    fmt::format("{}the end of a process of '{}', which ran no exit handlers",
                                kUnmonitoredPrefix, name));
  }
}

} // namespace

void HostRecord::applyEntry(const JournalEntry& entry) {
  sources.insert(entry.sources.begin(), entry.sources.end());
  hostFileNames.insert(entry.hostFileNames.begin(), entry.hostFileNames.end());
  switch (entry.kind) {
  case JournalEntry::Kind::Process:
    processes.push_back({entry.subject, !entry.counter.hasUnfinished(), entry.runningPid});
    break;
  case JournalEntry::Kind::ProcessNumber:
    ++numberedProcessCount;
    break;
  case JournalEntry::Kind::Kernel: {
    auto& [startedCount, finishedCount, nanoseconds] = launchCounters[entry.subject];
    startedCount += entry.counter.startedCount;
    finishedCount += entry.counter.finishedCount;
    nanoseconds += entry.counter.nanoseconds;
    break;
  }
  case JournalEntry::Kind::Suppressed:
    suppressedCounts[entry.subject] = std::max(suppressedCounts[entry.subject], entry.count);
    break;
  case JournalEntry::Kind::SuppressionUsed:
    usedSuppressions.insert(entry.subject);
    break;
  case JournalEntry::Kind::Gap:
    status = std::max(status, entry.status);
    gaps.push_back({entry.gapKind, entry.subject});
    break;
  case JournalEntry::Kind::CoverageData:
    coverage.add(entry.coverage);
    break;
  case JournalEntry::Kind::RunViewData:
    runViews.push_back(entry.subject);
    break;
  case JournalEntry::Kind::BaselineFinding:
    if (std::ranges::count(baselineFindings, entry.finding.value().identities, &Finding::identities) == 0)
      baselineFindings.push_back(*entry.finding);
    break;
  case JournalEntry::Kind::Finding:
    addFinding(entry);
    break;
  }
}

void HostRecord::addFinding(const JournalEntry& entry) {
  const Finding& finding = entry.finding.value();
  FindingGroup newGroup{
      finding,        entry.launch, 1, finding.wasRerun ? 1U : 0U, entry.launch.capturePath.empty() ? 0U : 1U,
      entry.isPrinted};
  const auto hasSameCause = [&](const FindingGroup& group) {
    return haveSameCause(group.finding, finding, MatchScope::Program);
  };
  const auto first = std::ranges::find_if(groups, hasSameCause);
  if (first == groups.end())
    return groups.push_back(std::move(newGroup));
  // The new finding may match several existing groups, which are then merged.
  for (auto other = first + 1; (other = std::find_if(other, groups.end(), hasSameCause)) != groups.end();
       other = groups.erase(other))
    mergeGroups(*first, std::move(*other));
  mergeGroups(*first, std::move(newGroup));
}

const HostRecord::FindingGroup* HostRecord::findGroup(const Finding& finding, MatchScope scope) const {
  const auto found = std::ranges::find_if(
      groups, [&](const FindingGroup& group) { return haveSameCause(group.finding, finding, scope); });
  return found != groups.end() ? &*found : nullptr;
}

CommandResult HostRecord::toResult(const HostOptions& options) const {
  CommandResult result{.status = status,
                       .baseline = BaselineMatch{baselineFindings, &options.report.baseline.value()},
                       .sources = sources};
  for (const FindingGroup& group : groups)
    for (Note& note : result.findings.emplace_back(group.finding).notes)
      if (note.topic == Note::Topic::Effect && group.finding.effect == Effect::NoneSeen)
        note.text += fmt::format("; {} of {} launches were tried", group.rerunCount, group.launchCount);
  for (const auto& [subject, count] : suppressedCounts)
    result.suppressedCount += count;
  for (const std::string& name : hostFileNames)
    redactSource(result, name);
  for (const Gap& gap : gaps)
    result.addGap(gap.kind, gap.message);
  addLaunchGaps(*this, options, result);
  addProcessGaps(*this, result);
  result.addDisabledChecks(options.launch.options.checks);
  return result;
}

} // namespace clsim
