#include "api/host-report/host_report.hpp"

#include "api/host-report/host_summary.hpp"
#include "features/html/run_view.hpp"
#include "simulator/diagnosis/fingerprints.hpp"
#include "simulator/diagnosis/suppressions.hpp"
#include "simulator/io/files.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/json.hpp"
#include "simulator/report/sarif.hpp"

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <thread>
#include <unistd.h>

namespace clsim {
namespace {

using EntryKind = JournalEntry::Kind;

/// Appends one JSON line to the `--feed` file, and returns whether it was written. Every occurrence gets a
/// line, so a test runner that reads the file after each test can attribute it to that test.
bool appendEvent(const std::string& path, const char* key, const Json& value) {
  return appendToFile(path, renderJson(Json{{"schema", kJsonSchema}, {key, value}}));
}

bool appendFindingEvent(const std::string& path, const Finding& finding, const SourceFiles& sources) {
  Json json = toJson(finding);
  json["text"] = renderFinding(finding, sources);
  return appendEvent(path, "finding", json);
}

/// Appends the run in `addedLog` to the SARIF log at `path`, so a log shared by several processes has one run
/// for each.
std::string mergeSarif(const std::string& path, const std::string& addedLog) {
  Json log = Json::parse(readFile(path), nullptr, false);
  if (!log.is_object() || !log["runs"].is_array())
    return addedLog;
  log["runs"].push_back(Json::parse(addedLog)["runs"][0]);
  return renderJson(log);
}

} // namespace

std::string describeLaunch(const LaunchInfo& launch) {
  const NDRange& range = launch.range;
  return fmt::format(
      "launch {}: kernel '{}', global size {}{}, local size {}{}", launch.number, launch.kernel,
      formatSize(range.global, range.dimensions),
      range.offset != Size3{} ? " from " + formatSize(range.offset, range.dimensions) : "",
      formatSize(range.local, range.dimensions),
      launch.isLocalSizeImplicit ? " (not specified by the host, so a driver may choose another)" : "");
}

HostReport::HostReport(const HostOptions& options, const std::string& journalPath)
    : options_(options), journal_(journalPath) {}

void HostReport::spawnProgram(const std::function<bool()>& spawn) {
  if (!isShared())
    throw Unsupported("cannot open the journal in the temporary directory");
  journal_.runExclusively([&] {
    if (spawn())
      for (const std::string& path :
           {options_.report.format == ReportFormat::Text ? options_.logPath : "", options_.eventStreamPath})
        if (!path.empty() && !findDescriptor(path) && std::filesystem::is_regular_file(path) &&
            truncate(path.c_str(), 0) != 0)
          journal_.appendEntry({.kind = EntryKind::Gap,
                                .subject = fmt::format("cannot empty '{}': {}", path, std::strerror(errno)),
                                .gapKind = GapKind::OutputError});
  });
}

void HostReport::readAllProcesses() {
  using namespace std::chrono_literals;
  const auto isPending = [](const HostRecord::Process& process) {
    return !process.hasExitedCleanly && process.runningPid != 0 && process.runningPid != getppid();
  };
  for (auto delay = 10ms;; delay *= 2) {
    record_ = {};
    journal_.rewind();
    journal_.runExclusively(
        [&] { journal_.readNewEntries([&](const JournalEntry& entry) { record_.applyEntry(entry); }); });
    if (delay > 500ms || std::ranges::none_of(record_.processes, isPending))
      break;
    std::this_thread::sleep_for(delay);
  }
  if (const std::string lossReason = journal_.getDataLossReason(); !lossReason.empty())
    record_.gaps.push_back({GapKind::LostProcess, "the report may lack findings, since " + lossReason});
}

ProgressCounter* HostReport::appendEntry(const std::function<JournalEntry()>& makeEntry) {
  registerProcess();
  ProgressCounter* counter = nullptr;
  journal_.runExclusively([&] {
    journal_.readNewEntries([&](const JournalEntry& entry) { record_.applyEntry(entry); });
    const JournalEntry entry = makeEntry();
    counter = journal_.appendEntry(entry);
    if (counter == nullptr) // Entries with a counter are applied by finishReport().
      record_.applyEntry(entry);
  });
  return counter;
}

void HostReport::registerProcess() {
  if (process_.pid == getpid())
    return;
  process_ = {getpid()};
  process_.counter = appendEntry(
      [] { return JournalEntry{.subject = program_invocation_short_name, .counter = {.startedCount = 1}}; });
}

std::uint64_t HostReport::getProcessNumber() {
  registerProcess();
  if (process_.number == 0) {
    appendEntry([] { return JournalEntry{EntryKind::ProcessNumber}; });
    process_.number = record_.numberedProcessCount;
  }
  return process_.number;
}

ProgressCounter& HostReport::getLaunchCounter(const std::string& kernel) {
  getProcessNumber();
  ProgressCounter*& counter = process_.launchCounters[kernel];
  if (counter == nullptr)
    counter = appendEntry([&] { return JournalEntry{EntryKind::Kernel, kernel}; });
  return *counter;
}

void HostReport::addResult(const std::string& subject, const CommandResult& result,
                           std::span<const std::size_t> usedSuppressions, const LaunchInfo& launch,
                           const std::vector<std::string>& hostFileNames) {
  if (result.suppressedCount != 0 && result.suppressedCount > record_.suppressedCounts[subject])
    appendEntry([&] { return JournalEntry{EntryKind::Suppressed, subject, result.suppressedCount}; });
  for (const std::size_t index : usedSuppressions)
    if (const std::string text = formatSuppression(options_.launch.options.suppressions[index]);
        !record_.usedSuppressions.contains(text))
      appendEntry([&] { return JournalEntry{EntryKind::SuppressionUsed, text}; });
  for (const Finding& finding : result.findings)
    recordFinding(finding, launch, result.sources, hostFileNames);
  if (result.baseline)
    for (const Finding& finding : result.baseline->knownFindings)
      if (std::ranges::count(record_.baselineFindings, finding.identities, &Finding::identities) == 0)
        appendEntry([&] {
          return JournalEntry{.kind = EntryKind::BaselineFinding,
                              .finding = finding,
                              .sources = selectNewSources(result.sources),
                              .hostFileNames = hostFileNames};
        });
  for (const Gap& gap : result.gaps)
    addGap(gap, result.status);
}

void HostReport::addGap(const Gap& gap, RunStatus status) {
  // The event stream gets every occurrence, so that each affected test fails.
  const bool isStreamed =
      gap.losesVerdict() && hasEventStream() &&
      appendEvent(options_.eventStreamPath, "refusal", escapeControlCharacters(gap.message));
  if (std::ranges::count(record_.gaps, gap) > 0)
    return;
  if (gap.kind == GapKind::Unsupported && printsImmediately(isStreamed))
    std::ignore = appendText(fmt::format("clsim: no verdict: {}\n",
                                         escapeControlCharacters(gap.message))); // The summary repeats it.
  appendEntry([&] {
    return JournalEntry{
        .kind = EntryKind::Gap, .subject = gap.message, .gapKind = gap.kind, .status = status};
  });
}

void HostReport::addCoverage(const Coverage& coverage, const SourceFiles& sources) {
  using namespace std::chrono_literals;
  registerProcess();
  process_.pendingCoverage.coverage.add(coverage);
  if (!options_.report.htmlPath.empty())
    process_.pendingCoverage.sources.merge(selectNewSources(sources));
  // A test runner may request the report before its process exits.
  if (hasEventStream() || std::chrono::steady_clock::now() - process_.coverageFlushTime > 100ms)
    flushCoverage();
}

void HostReport::flushCoverage() {
  process_.coverageFlushTime = std::chrono::steady_clock::now();
  if (!process_.pendingCoverage.coverage.files.empty())
    appendEntry([&] { return std::exchange(process_.pendingCoverage, {EntryKind::CoverageData}); });
}

std::size_t HostReport::addRunView(const std::string& runView) {
  appendEntry([&] { return JournalEntry{EntryKind::RunViewData, runView}; });
  return record_.runViews.size() - 1;
}

void HostReport::markCleanExit() {
  if (process_.pid != getpid())
    return;
  flushCoverage();
  process_.counter->finishedCount = 1;
}

SourceFiles HostReport::selectNewSources(const SourceFiles& sources) const {
  SourceFiles newSources;
  for (const auto& [name, text] : sources)
    if (!record_.sources.contains(name))
      newSources.emplace(name, text);
  return newSources;
}

/// Computing the keys scans the source, so it is skipped for a finding whose fingerprint is already known.
void HostReport::addContextKeys(Finding& finding, const SourceFiles& sources) const {
  if (finding.contextKeys.empty() && record_.findGroup(finding, MatchScope::Fingerprint) == nullptr)
    finding.contextKeys = computeContextKeys(finding, sources);
}

const HostRecord::FindingGroup* HostReport::findGroup(Finding finding, const SourceFiles& sources) const {
  addContextKeys(finding, sources);
  return record_.findGroup(finding);
}

TriageLevel HostReport::getTriageLevel(const Finding& finding, const SourceFiles& sources) const {
  if (options_.report.baseline->contains(finding))
    return TriageLevel::None;
  const HostRecord::FindingGroup* group = findGroup(finding, sources);
  // A patch must fix every copy of the bug.
  if (group == nullptr || group->finding.severity < finding.severity ||
      (!options_.report.patchPath.empty() &&
       !haveSameCause(group->finding, finding, MatchScope::Fingerprint)))
    return TriageLevel::EffectAndFixIt;
  // Early launches often have all-zero inputs, so the 2nd, 4th, 8th and so on are rerun too.
  return group->finding.effect != Effect::ChangesResults && std::has_single_bit(group->launchCount + 1)
             ? TriageLevel::Effect
             : TriageLevel::None;
}

bool HostReport::shouldCapture(const Finding& finding, const SourceFiles& sources) const {
  if (options_.report.baseline->contains(finding))
    return false;
  const HostRecord::FindingGroup* group = findGroup(finding, sources);
  return (group != nullptr ? group->captureCount : 0) < options_.captureLimit;
}

bool HostReport::shouldCreateRunView(const Finding& finding, const SourceFiles& sources) const {
  if (options_.report.htmlPath.empty() || record_.runViews.size() >= kMaxRunViewCount ||
      options_.report.baseline->contains(finding))
    return false;
  const HostRecord::FindingGroup* group = findGroup(finding, sources);
  return group == nullptr || group->finding.severity < finding.severity ||
         (finding.effect == Effect::ChangesResults && group->finding.effect != finding.effect);
}

void HostReport::recordFinding(Finding finding, const LaunchInfo& launch, const SourceFiles& sources,
                               const std::vector<std::string>& hostFileNames) {
  const bool isStreamed = hasEventStream() && appendFindingEvent(options_.eventStreamPath, finding, sources);
  if (hasEventStream() && !isStreamed)
    addGap({GapKind::OutputError,
            fmt::format("cannot write '{}': {}", options_.eventStreamPath, std::strerror(errno))});
  appendEntry([&] {
    const HostRecord::FindingGroup* group = record_.findGroup(finding);
    const bool isNew = group == nullptr || group->finding.severity < finding.severity ||
                       (!group->isPrinted && finding.effect == Effect::ChangesResults);
    // A finding that is not printed here is printed in the summary.
    const bool isWritten = isNew && printsImmediately(isStreamed) &&
                           (finding.effect != Effect::NoneSeen || !isShared()) &&
                           appendText(renderFinding(finding, sources, getStyle()) + "\n");
    return JournalEntry{.kind = EntryKind::Finding,
                        .finding = std::move(finding),
                        .launch = launch,
                        .sources = selectNewSources(sources),
                        .hostFileNames = hostFileNames,
                        .isPrinted = isWritten || (isStreamed && options_.logPath.empty())};
  });
}

/// The event stream replaces standard error, but not a log file.
bool HostReport::printsImmediately(bool isStreamed) const {
  return options_.report.format == ReportFormat::Text && (!isStreamed || !options_.logPath.empty());
}

TextStyle HostReport::getStyle() const {
  return options_.logPath.empty() ? TextStyle::detect(STDERR_FILENO) : TextStyle{};
}

bool HostReport::appendText(std::string_view text) const {
  return options_.logPath.empty()
             ? std::fwrite(text.data(), 1, text.size(), stderr) == text.size() && std::fflush(stderr) == 0
             : appendToFile(options_.logPath, text);
}

void HostReport::writeReport(const CommandResult& result, const std::string& program,
                             std::span<const std::string> notes) const {
  const ReportFormat format = options_.report.format;
  const std::string text = format == ReportFormat::Text
                               ? renderHostSummary(result, record_, options_, notes, getStyle())
                           : format == ReportFormat::Json ? renderHostJson(result, record_, options_)
                                                          : renderSarif(result, program);
  const std::string& logPath = options_.logPath;
  if (!logPath.empty() && format != ReportFormat::Text && isShared())
    writeFile(logPath, text);
  else if (!logPath.empty() && format == ReportFormat::Sarif)
    updateFile(logPath, [&](bool hasContents) { return hasContents ? mergeSarif(logPath, text) : text; });
  else if (!appendText(text))
    throw InputError(fmt::format("cannot write {}: {}",
                                 logPath.empty() ? "to standard error" : "'" + logPath + "'",
                                 std::strerror(errno)));
}

CommandResult HostReport::finishReport(const std::string& program, const CommandResult& exitResult) {
  for (const auto& [kernel, counter] : process_.launchCounters)
    record_.applyEntry({.kind = EntryKind::Kernel, .subject = kernel, .counter = *counter});
  CommandResult result = record_.toResult(options_);
  result.add(exitResult);
  result.programStatus = exitResult.programStatus;
  for (const Gap& gap : result.gaps)
    if (gap.losesVerdict() && hasEventStream() &&
        (std::ranges::count(record_.gaps, gap) == 0 || gap.kind == GapKind::LostProcess))
      appendEvent(options_.eventStreamPath, "refusal", escapeControlCharacters(gap.message));

  for (const auto& [path, text] : record_.sources)
    registerInputFile(path);
  ReportOptions reportOptions = options_.report;
  reportOptions.addsToBaseline = !isShared();
  std::vector<std::string> notes;
  const bool areOutputsValid = tryOutput(result, [&] { options_.outputs.check(); });
  if (areOutputsValid)
    notes = reportOptions.writeFiles(result, record_.coverage,
                                     [&] { return renderHostHtml(result, record_, options_, program); });
  // If the output cannot be written, print the summary to standard error so that the findings are not lost.
  if (!areOutputsValid || !tryOutput(result, [&] { writeReport(result, program, notes); })) {
    for (HostRecord::FindingGroup& group : record_.groups)
      group.isPrinted = group.isPrinted && options_.logPath.empty();
    std::fputs(renderHostSummary(result, record_, options_, notes, {}).c_str(), stderr);
  }
  return result;
}

} // namespace clsim
