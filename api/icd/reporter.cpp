#include "api/icd/reporter.hpp"

#include "api/host-report/host_locations.hpp"
#include "api/icd/api_lock.hpp"
#include "api/icd/process.hpp"
#include "clsim/error.hpp"
#include "core/hasher.hpp"
#include "simulator/diagnosis/fingerprints.hpp"
#include "simulator/parsing/parse_utils.hpp"
#include "simulator/report/text.hpp"
#include "simulator/verdict/finalize.hpp"

#include <fmt/ranges.h>

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <unistd.h>
#include <utility>

namespace clsim::icd {
namespace {

[[noreturn]] void exitProcess(ExitStatus status) {
  std::fflush(nullptr);
  std::_Exit(static_cast<int>(status));
}

HostOptions readHostOptions() {
  const std::vector<std::string> args = getHostArgsFromEnvironment();
  return withErrorContext(kHostOptionsVariable, [&] { return parseHostOptions(args); });
}

/// Returns an empty string unless the process runs under `clsim exec`.
std::string getJournalPathFromEnvironment() {
  const char* path = std::getenv(kJournalVariable);
  return path != nullptr ? path : "";
}

struct Reporter {
  Reporter() try : options(readHostOptions()), report(options, getJournalPathFromEnvironment()) {
    if (!report.isShared())
      prepareOutputs(options);
    report.registerProcess();
    installProcessHooks();
  } catch (const Error& error) {
    // Continuing without the requested checks would look like a clean verdict.
    fmt::print(stderr, "clsim: error: {}\n", escapeControlCharacters(error.what()));
    exitProcess(getExitStatus(makeCommandResult(error)));
  }

  HostOptions options;
  HostReport report;
  pid_t summaryPid = report.isShared() ? 0 : getpid(); ///< The process that writes the summary, or 0.
  std::optional<ExitStatus> stopStatus;                ///< Set by the first error under `--stop-on-error`.
};

HostLocationResolver& getLocationResolver() {
  return getSingleton<HostLocationResolver>();
}

Note makeHostNote(const HostStack& stack, const std::string& text) {
  const auto [range, context] = getLocationResolver().resolveStack(stack.getFrames());
  return {.text = context.empty() ? text : fmt::format("{} ({})", text, context),
          .source = range.line != 0 ? std::optional(Label{range}) : std::nullopt};
}

void addResult(const std::string& subject, const CommandResult& result,
               std::span<const std::size_t> usedSuppressions, const LaunchInfo& launch) {
  std::vector<std::string> hostFiles;
  for (const auto& [name, text] : result.sources)
    if (getLocationResolver().getSources().contains(name))
      hostFiles.push_back(name);
  getReport().addResult(subject, result, usedSuppressions, launch, hostFiles);
  if (getHostOptions().stopsOnError && containsError(result.findings))
    getSingleton<Reporter>().stopStatus = getExitStatus(result);
}

/// Removes the digits outside quoted names, so that failures that differ only in their numbers have the same
/// cause.
std::string removeNumbers(std::string_view message) {
  std::string text;
  for (bool isQuoted = false; const char c : message) {
    isQuoted ^= c == '\'';
    if (isQuoted || std::isdigit(static_cast<unsigned char>(c)) == 0)
      text += c;
  }
  return text;
}

/// Returns the errors in a compiler `log` without their file names and line numbers, which depend on the
/// build order.
std::string extractErrors(std::string_view log) {
  std::string errors;
  for (const std::string_view line : splitLines(log))
    if (const std::size_t start = line.find("error: "); start != std::string_view::npos)
      errors += line.substr(start);
  return errors.empty() ? std::string(log) : errors;
}

} // namespace

const HostOptions& getHostOptions() {
  return getSingleton<Reporter>().options;
}

std::string formatUniqueNumber(std::uint64_t number) {
  const std::uint64_t processNumber = getReport().getProcessNumber();
  return processNumber == 1 ? std::to_string(number) : fmt::format("{}.{}", processNumber, number);
}

void setPrimaryLocation(Finding& finding, const HostStack& stack, std::string label) {
  const auto [range, context] = getLocationResolver().resolveStack(stack.getFrames());
  if (range.line != 0) {
    finding.locations.push_back(range);
    finding.labels.push_back({range, std::move(label)});
  }
  if (!context.empty())
    finding.notes.push_back({.text = "this is " + context});
}

void addHostNote(Finding& finding, const HostStack& stack, const std::string& text) {
  const Note& note = finding.notes.emplace_back(makeHostNote(stack, text));
  if (note.source && std::ranges::count(finding.locations, note.source->range) == 0)
    finding.locations.push_back(note.source->range);
}

HostReport& getReport() {
  return getSingleton<Reporter>().report;
}

void addHostSources(std::span<const Finding> findings, SourceFiles& sources) {
  for (const Finding& finding : findings)
    for (const SourceRange& location : finding.locations)
      if (const auto file = getLocationResolver().getSources().find(location.file);
          file != getLocationResolver().getSources().end())
        sources.insert(*file);
}

void stopIfRequested() {
  if (const std::optional<ExitStatus> status = getSingleton<Reporter>().stopStatus) {
    finishReport();
    exitProcess(*status);
  }
}

void reportLaunch(const LaunchInfo& launch, CommandResult result,
                  std::span<const std::size_t> usedSuppressions) {
  for (Finding& finding : result.findings) {
    getReport().addContextKeys(finding, result.sources);
    const CallRef call = CurrentCall::getCall();
    const Note enqueueNote = makeHostNote(call->stack, fmt::format("{} enqueued it", call->function));
    finding.notes.insert(finding.notes.begin(),
                         {{.text = "first seen in " + describeLaunch(launch)}, enqueueNote});
    if (enqueueNote.source)
      finding.locations.push_back(enqueueNote.source->range);
    if (launch.capturePath.empty())
      continue;
    const std::string capture = joinShellArgs(std::array{launch.capturePath});
    finding.notes.push_back({Note::Kind::Help, "run this launch alone with: clsim replay " + capture});
    finding.notes.push_back(
        {Note::Kind::Help,
         fmt::format("minimize it with: clsim shrink {} --fingerprint {} --save small.clrun", capture,
                     finding.fingerprint())});
  }
  addHostSources(result.findings, result.sources);
  addResult(launch.kernel, result, usedSuppressions, launch);
}

void reportHostFinding(const Finding& finding, const std::string& cause, const HostStack* origin,
                       const std::string& previousCause) {
  if (!getHostOptions().isChecked(finding.kind))
    return;
  CommandResult result{.findings = {finding}};
  addHostSources(result.findings, result.sources);
  Finding& resultFinding = result.findings[0];
  if (origin != nullptr)
    resultFinding.anchor = getLocationResolver().resolveStack(origin->getFrames()).range;
  std::set<std::string> lines;
  for (const SourceRange& location :
       origin != nullptr ? std::vector{*resultFinding.anchor} : finding.locations)
    lines.insert(fmt::format("{}:{}", location.file, location.line));
  const std::string subject = fmt::format("{} {}", cause, fmt::join(lines, " "));
  Hasher hasher;
  hasher.add(subject);
  resultFinding.contextKeys = {hasher.getHash()};
  resultFinding.identities = {computeHostIdentity(resultFinding, cause, result.sources)};
  if (!previousCause.empty() && previousCause != cause)
    resultFinding.identities[0].previousFingerprint =
        computeHostIdentity(resultFinding, previousCause, result.sources).fingerprint;
  const std::vector<std::size_t> usedSuppressions =
      finalizeFindings(result, {.suppressions = getHostOptions().launch.options.suppressions,
                                .baseline = &*getHostOptions().report.baseline});
  addResult(subject, result, usedSuppressions, {});
  stopIfRequested();
}

void reportApiFinding(Severity severity, const std::string& message, const std::string& detail) {
  if (!getHostOptions().isChecked(FindingKind::Api))
    return;
  Finding finding{.kind = FindingKind::Api, .severity = severity, .message = message};
  setPrimaryLocation(finding, CurrentCall::getCall()->stack);
  if (!detail.empty())
    finding.notes.push_back({.text = detail.substr(0, detail.find_last_not_of('\n') + 1)});
  reportHostFinding(finding, extractErrors(detail) + removeNumbers(message), nullptr,
                    detail + removeNumbers(message));
}

void reportUnmonitored(const std::string& description) {
  getReport().addGap({GapKind::Unmonitored, std::string(kUnmonitoredPrefix) + description});
}

void reportNoVerdict(const std::string& reason) {
  getReport().addGap({GapKind::Unsupported, reason});
}

void finishReport() {
  getReport().markCleanExit();
  if (std::exchange(getSingleton<Reporter>().summaryPid, 0) != getpid())
    return;
  // Findings do not change the host's exit status, but a failure to write the report must not look like
  // success.
  if (const ExitStatus status = getExitStatus(getReport().finishReport(program_invocation_name));
      status == ExitStatus::InvalidInput)
    exitProcess(status);
}

} // namespace clsim::icd
