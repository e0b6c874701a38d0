#include "features/html/html_report.hpp"

#include "core/text.hpp"
#include "simulator/report/text.hpp"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

// NOLINTBEGIN(modernize-avoid-c-arrays): the files of html/assets, embedded by the build.
extern "C" const char kAssetFrame[], kAssetStyle[], kAssetDom[], kAssetEvents[], kAssetSource[],
    kAssetFolding[], kAssetTimeline[], kAssetPicture[], kAssetMemory[], kAssetOutcomes[], kAssetMain[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace clsim {
namespace {

constexpr std::size_t kMaxReportBytes = 5'000'000;
constexpr std::size_t kMaxMessageBytes = 2000;
constexpr std::size_t kMaxTextBytes = 20'000;
constexpr std::size_t kMaxOutcomeRowCount = 64;

/// Escapes `<`, so that the data cannot close its script element or start an HTML comment.
std::string escapeForScriptElement(std::string_view json) {
  std::string text;
  for (const char c : json)
    text += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return text;
}

Json describeLabel(const Label& label) {
  Json json = toJson(label.range);
  json["text"] = truncateText(label.text, kMaxMessageBytes);
  return json;
}

Json describeFinding(const ReportFinding& entry) {
  const Finding& finding = entry.finding;
  Json json = {{"kind", getKindInfo(finding.kind).name},
               {"summary", getKindInfo(finding.kind).summary},
               {"severity", getName(finding.severity)},
               {"message", truncateText(finding.message, kMaxMessageBytes)},
               {"variable", finding.variable},
               {"key", getFindingKey(finding)},
               {"run", entry.runIndex ? Json(*entry.runIndex) : Json()}};
  for (const char* key : {"locations", "labels", "notes"})
    json[key] = Json::array();
  for (const SourceRange& location : finding.locations)
    if (location.line != 0)
      json["locations"].push_back(toJson(location));
  for (const Label& label : finding.labels)
    json["labels"].push_back(describeLabel(label));
  for (const Note& note : finding.notes) {
    // A note that ends in "here" refers to its line, so it becomes a label.
    if (note.source && note.source->text.empty() && note.text.ends_with(" here")) {
      json["labels"].push_back(describeLabel(Label{note.source->range, note.text}));
      continue;
    }
    json["notes"].push_back({{"help", note.kind == Note::Kind::Help},
                             {"text", truncateText(note.text, kMaxMessageBytes)},
                             {"place", note.source ? toJson(note.source->range) : Json()}});
    if (note.source)
      json["labels"].push_back(describeLabel(*note.source));
  }
  return json;
}

/// Produces one row for each value that differs between the outcomes.
Json describeOutcomes(std::span<const ReportOutcome> allOutcomes) {
  const std::span<const ReportOutcome> outcomes =
      allOutcomes.first(std::min(allOutcomes.size(), kMaxReportedOutcomeCount));
  Json json = {{"total", allOutcomes.size()}, {"columns", Json::array()}, {"rows", Json::array()}};
  for (const ReportOutcome& outcome : outcomes)
    json["columns"].push_back({{"count", outcome.scheduleCount},
                               {"status", getName(outcome.status)},
                               {"run", outcome.runIndex},
                               {"printed", truncateText(outcome.printed, kMaxMessageBytes)}});
  std::uint64_t differingCount = 0;
  for (std::size_t bufferIndex = 0; !outcomes.empty() && bufferIndex < outcomes.front().buffers.size();
       ++bufferIndex) {
    const BufferView& first = outcomes.front().buffers[bufferIndex];
    for (std::uint64_t index = 0; index < first.size(); ++index) {
      const auto hasSameValue = [&, firstValue = first[index]](const ReportOutcome& outcome) {
        return outcome.buffers.at(bufferIndex)[index] == firstValue;
      };
      if (std::ranges::all_of(outcomes, hasSameValue) || ++differingCount > kMaxOutcomeRowCount)
        continue;
      Json row = Json::array({first.getComponentName(index)});
      for (const ReportOutcome& outcome : outcomes)
        row.push_back(formatNumber(outcome.buffers[bufferIndex][index]));
      json["rows"].push_back(row);
    }
  }
  json["differing"] = differingCount;
  return json;
}

Json describeCoverage(const HtmlReport& report) {
  std::uint64_t lineCount = 0;
  std::uint64_t reachedCount = 0;
  for (const auto& [name, file] : report.coverage.files) {
    lineCount += file.lines.size();
    reachedCount += std::ranges::count_if(file.lines, [](const auto& line) { return line.second != 0; });
  }
  return lineCount == 0
             ? Json()
             : Json{{"lines", lineCount}, {"reached", reachedCount}, {"counts", report.hasLineCounts}};
}

Json describeReport(const HtmlReport& report) {
  const std::span findings =
      std::span(report.findings).first(std::min(report.findings.size(), kMaxReportedFindingCount));
  Json json = {{"subject", report.subject},
               {"summary", report.summary},
               {"conclusion", truncateText(trim(report.conclusion), kMaxTextBytes)},
               {"notes", report.notes},

               {"findingsLeftOut", report.findings.size() - findings.size()},
               {"outcomes", describeOutcomes(report.outcomes)},
               {"sources", describeSources(report, findings)},
               {"start", toJson(report.defaultLocation)},
               {"coverage", describeCoverage(report)}};
  for (const char* key : {"findings", "runs", "kernels"})
    json[key] = Json::array();
  for (const ReportFinding& entry : findings)
    json["findings"].push_back(describeFinding(entry));
  // Omit an overlong command, because a truncated one is useless.
  for (const ReportRun& run : report.runs)
    json["runs"].push_back({{"title", run.title},
                            {"command", run.command.size() <= kMaxTextBytes ? Json(run.command) : Json()},
                            {"outcome", run.outcomeIndex ? Json(*run.outcomeIndex) : Json()}});
  for (const ReportKernel& kernel : report.kernels)
    json["kernels"].push_back({kernel.name, kernel.launchCount});
  return json;
}

} // namespace

HtmlReport initializeHtmlReport(const CommandResult& result, std::string subject) {
  HtmlReport report{
      .subject = std::move(subject), .summary = renderSummary(result), .sources = result.sources};
  for (const Gap& gap : result.gaps)
    report.notes.push_back(truncateText(gap.message, kMaxMessageBytes));
  for (const Finding& finding : result.findings)
    report.findings.push_back({finding});
  return report;
}

std::string renderHtml(const HtmlReport& report) {
  const std::string data = escapeForScriptElement(renderJson(describeReport(report)));
  const std::string script = std::string(kAssetDom) + kAssetEvents + kAssetSource + kAssetFolding +
                             kAssetTimeline + kAssetPicture + kAssetMemory + kAssetOutcomes + kAssetMain;
  std::vector<std::string> runViews(report.runs.size(), "null");
  const auto renderDocument = [&] {
    return fmt::format(fmt::runtime(std::string_view(kAssetFrame)), std::string_view(kAssetStyle), data,
                       fmt::format("[{}]", fmt::join(runViews, ",")), script);
  };
  std::size_t size = renderDocument().size();
  for (std::size_t runIndex = 0, renderedCount = 0;
       runIndex < runViews.size() && renderedCount < kMaxRunViewCount; ++runIndex) {
    if (!report.runs[runIndex].renderView)
      continue;
    std::string runView = escapeForScriptElement(report.runs[runIndex].renderView());
    size += runView.size();
    if (size >= kMaxReportBytes)
      break;
    runViews[runIndex] = std::move(runView);
    ++renderedCount;
  }
  return renderDocument();
}

} // namespace clsim
