#include "api/host-report/host_summary.hpp"

#include "simulator/diagnosis/suppressions.hpp"
#include "simulator/report/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace clsim {
namespace {

using NamedKernel = std::pair<std::string, ProgressCounter>;

std::vector<NamedKernel> getCheckedKernels(const HostRecord& record, const HostOptions& options) {
  std::vector<NamedKernel> kernels(record.launchCounters.begin(), record.launchCounters.end());
  std::erase_if(kernels, [&](const NamedKernel& entry) { return !options.isChecked(entry.first); });
  return kernels;
}

std::string formatLaunchCount(std::uint64_t count) {
  return fmt::format("{} {}", count, count == 1 ? "launch" : "launches");
}

std::string renderKernelTable(std::vector<NamedKernel> kernels) {
  constexpr std::size_t kMaxRowCount = 30;
  const std::size_t omittedCount = kernels.size() - std::min(kernels.size(), kMaxRowCount);
  std::ranges::sort(kernels, std::greater(),
                    [](const NamedKernel& entry) { return entry.second.nanoseconds; });
  kernels.resize(kernels.size() - omittedCount);
  std::ranges::sort(kernels, {}, &NamedKernel::first);
  std::size_t width = 0;
  for (const auto& [name, counter] : kernels)
    width = std::max(width, name.size());
  std::string text;
  for (const auto& [name, counter] : kernels)
    text +=
        fmt::format("clsim:   {:<{}}  {:>14}  {:6.1f} s\n", escapeControlCharacters(name), width,
                    formatLaunchCount(counter.finishedCount), static_cast<double>(counter.nanoseconds) / 1e9);
  return text + (omittedCount == 0
                     ? ""
                     : fmt::format("clsim:   and {}\n", formatCount(omittedCount, "faster kernel")));
}

std::string describeOccurrences(const HostRecord::FindingGroup& group) {
  const Finding& finding = group.finding;
  if (group.launchCount == 1 || finding.locations.empty())
    return {};
  std::vector<std::string> kernels;
  for (const Identity& identity : finding.identities)
    if (std::ranges::count(kernels, identity.kernel) == 0)
      kernels.push_back(identity.kernel);
  return escapeControlCharacters(
      fmt::format("clsim: the {} finding at {}:{} happened {} times{}{}{}\n", getKindInfo(finding.kind).name,
                  finding.locations[0].file, finding.locations[0].line, finding.count,
                  group.launch.number != 0 ? ", in " + formatLaunchCount(group.launchCount) : "",
                  kernels.size() > 1 ? " of " + formatQuotedList(kernels) : "",
                  finding.effect == Effect::ChangesResults ? ", and changes results" : ""));
}

std::vector<std::string> getUnusedSuppressions(const HostRecord& record, const HostOptions& options) {
  std::vector<std::string> unusedTexts;
  for (const Suppression& suppression : options.launch.options.suppressions)
    if (!record.usedSuppressions.contains(formatSuppression(suppression)))
      unusedTexts.push_back(formatSuppression(suppression));
  return unusedTexts;
}

std::string renderSuppressionNotes(const HostRecord& record, const HostOptions& options) {
  std::string text;
  for (const std::string& unusedText : getUnusedSuppressions(record, options))
    text += fmt::format("clsim: note: the suppression '{}' matched nothing\n",
                        escapeControlCharacters(unusedText));
  for (const Suppression& suppression : options.launch.options.suppressions)
    if (suppression.file.starts_with("program-") && suppression.file.ends_with(".cl"))
      text += fmt::format("clsim: note: '{}' names a program by its build order, so it can hide a new "
                          "finding: suppress by kernel, as in '{}:@KERNEL', or use --baseline\n",
                          escapeControlCharacters(suppression.file), getKindInfo(suppression.kind).name);
  return text;
}

Json toJson(const LaunchInfo& launch) {
  Json json{{"kernel", launch.kernel},
            {"number", launch.number},
            {"global", launch.range.trimToDimensions(launch.range.global)},
            {"local", launch.range.trimToDimensions(launch.range.local)},
            {"offset", launch.range.trimToDimensions(launch.range.offset)}};
  if (!launch.capturePath.empty())
    json["capture"] = launch.capturePath;
  return json;
}

} // namespace

std::string renderHostSummary(const CommandResult& result, const HostRecord& record,
                              const HostOptions& options, std::span<const std::string> notes,
                              TextStyle style) {
  std::string text;
  for (const Effect effect : {Effect::ChangesResults, Effect::Unknown, Effect::NoneSeen})
    for (std::size_t index = 0; index < result.findings.size(); ++index)
      if (!record.groups[index].isPrinted && result.findings[index].effect == effect)
        text += renderFinding(result.findings[index], result.sources, style) + "\n";
  for (const HostRecord::FindingGroup& group : record.groups)
    text += describeOccurrences(group);
  text += renderSuppressionNotes(record, options);
  for (const std::string& note : notes)
    text += fmt::format("clsim: {}\n", escapeControlCharacters(note));
  const std::vector<NamedKernel> kernels = getCheckedKernels(record, options);
  return text + renderKernelTable(kernels) + renderGaps(result, style, "clsim: ") +
         fmt::format("clsim: checked {}: {}\n", formatCount(kernels.size(), "kernel"), renderSummary(result));
}

std::string renderHostJson(const CommandResult& result, const HostRecord& record,
                           const HostOptions& options) {
  Json json = toJson(result);
  for (std::size_t index = 0; const HostRecord::FindingGroup& group : record.groups)
    if (Json& finding = json["findings"][index++]; group.launch.number != 0) {
      finding["launch"] = toJson(group.launch);
      finding["launches"] = group.launchCount;
    }
  json["unused-suppressions"] = getUnusedSuppressions(record, options);
  json["kernels"] = json["refusals"] = json["unwatched"] = Json::array();
  json["launches"] = Json::object();
  for (const auto& [name, counter] : getCheckedKernels(record, options)) {
    json["kernels"].push_back(name);
    json["launches"][name] = counter.finishedCount;
  }
  for (const Gap& gap : result.gaps)
    if (gap.kind == GapKind::Unmonitored)
      json["unwatched"].push_back(gap.message.substr(kUnmonitoredPrefix.size()));
    else if (gap.losesVerdict() && gap.kind != GapKind::UnfinishedLaunch &&
             gap.kind != GapKind::ProgramFailure)
      json["refusals"].push_back(gap.message);
  json["sources"] = result.sources;
  return renderJson(json);
}

} // namespace clsim
