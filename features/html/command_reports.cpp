#include "features/html/command_reports.hpp"

#include "core/text.hpp"
#include "simulator/report/text.hpp"
#include "simulator/request/launch_options.hpp"

#include <fmt/core.h>

#include <ranges>

namespace clsim {
namespace {

/// Each run view reruns the launch in the interpreter, so larger launches get views only for their findings.
constexpr std::uint64_t kMaxItemsForOutcomeViews = 16384;

ReportRun makeReportRun(const PreparedLaunch& inputs, std::vector<Finding> findings,
                        const std::optional<std::vector<std::string>>& replay,
                        const HtmlReportOptions& reportOptions) {
  RunViewInput input{inputs.launch, inputs.request.options, std::move(findings),
                     makeReport(inputs, inputs.launch, {}).buffers};
  input.deviceBuffers = reportOptions.deviceBuffers;
  // A schedule prefix is valid only for the sizes under which it was found.
  LaunchRequest request = replay ? inputs.makeExplicitRequest() : inputs.request;
  request.options = withDefaultPerformance(request.options);
  return {.command = reportOptions.extraArgs ? formatCommand("run", request, *reportOptions.extraArgs) : "",
          .renderView = [input] { return renderRunView(input); },
          .replay = replay.value_or(std::vector<std::string>())};
}

/// Returns the index of the outcome that `replay` produces. The witness of a finding is rarely the schedule
/// that represents its outcome, so this reruns the launch.
std::optional<std::size_t> findOutcome(const PreparedLaunch& inputs, std::span<const std::string> replay,
                                       std::span<const Outcome> outcomes) {
  const auto haveSameValues = [](const BufferView& first, const BufferView& other) {
    return std::ranges::all_of(std::views::iota(std::uint64_t{0}, first.size()),
                               [&](std::uint64_t index) { return first[index] == other[index]; });
  };
  const Launch finished = inputs.launch.clone();
  const LaunchReport report =
      makeReport(inputs, finished, run(finished, withOptions(inputs.request.options, replay)));
  for (std::size_t index = 0; index < outcomes.size(); ++index)
    if (outcomes[index].status == report.result.status &&
        outcomes[index].printed == report.result.printfOutput &&
        std::ranges::equal(outcomes[index].buffers, report.buffers, haveSameValues))
      return index;
  return std::nullopt;
}

} // namespace

HtmlReport makeHtmlReport(const CommandResult& result, const HtmlReportOptions& reportOptions) {
  HtmlReport htmlReport = initializeHtmlReport(result, result.kernel);
  htmlReport.conclusion = reportOptions.conclusion;
  htmlReport.coverage = reportOptions.coverage;
  std::vector<std::size_t> witnessIndices;
  for (ReportFinding& entry :
       std::span(htmlReport.findings).first(std::min(htmlReport.findings.size(), kMaxReportedFindingCount))) {
    entry.runIndex = std::ranges::find(witnessIndices, entry.finding.witnessIndex) - witnessIndices.begin();
    if (entry.runIndex == witnessIndices.size())
      witnessIndices.push_back(entry.finding.witnessIndex);
  }
  if (witnessIndices.empty() && !result.witnesses.empty())
    witnessIndices.push_back(0);
  for (const std::size_t index : witnessIndices) {
    std::vector<Finding> findings = result.findings;
    std::erase_if(findings, [&](const Finding& finding) { return finding.witnessIndex != index; });
    const Witness& witness = result.witnesses[index];
    htmlReport.runs.push_back(
        makeReportRun(witness.inputs.value(), std::move(findings), witness.replay, reportOptions));
  }
  if (!result.witnesses.empty()) {
    const PreparedLaunch& inputs = result.witnesses[0].inputs.value();
    htmlReport.defaultLocation = inputs.launch.getSignature().declaration;
    const std::string defaults = renderDefaults(makeReport(inputs, inputs.launch, {}).defaults);
    for (const std::string_view line : splitLines(defaults))
      if (!line.empty())
        htmlReport.notes.emplace_back(line.substr(line.find(' ') + 1));
  }
  return htmlReport;
}

void addOutcomes(HtmlReport& htmlReport, const PreparedLaunch& inputs, const Exploration& exploration,
                 const HtmlReportOptions& reportOptions) {
  htmlReport.conclusion =
      fmt::format("{} in {}; the search was {}", formatCount(exploration.outcomes.size(), "outcome"),
                  formatCount(exploration.runCount, "schedule"),
                  exploration.exhaustive ? "exhaustive" : "not exhaustive, so there may be more");
  for (const Outcome& outcome : exploration.outcomes) {
    const std::size_t index = htmlReport.outcomes.size();
    const std::size_t runIndex =
        std::ranges::find(htmlReport.runs, outcome.replay, &ReportRun::replay) - htmlReport.runs.begin();
    htmlReport.outcomes.push_back({outcome.count, outcome.status, outcome.buffers, outcome.printed,
                                   index < kMaxReportedOutcomeCount ? runIndex : 0});
    if (runIndex == htmlReport.runs.size() && index < kMaxReportedOutcomeCount) {
      PreparedLaunch replayed = inputs;
      replayed.request.options = withOptions(inputs.request.options, outcome.replay);
      htmlReport.runs.push_back(makeReportRun(replayed, {}, outcome.replay, reportOptions));
      if (getVolume(inputs.launch.range.global) > kMaxItemsForOutcomeViews)
        htmlReport.runs.back().renderView = nullptr;
    }
    if (runIndex < htmlReport.runs.size())
      htmlReport.runs[runIndex].outcomeIndex = index;
  }
  for (ReportRun& run : htmlReport.runs) {
    run.outcomeIndex =
        run.outcomeIndex ? run.outcomeIndex : findOutcome(inputs, run.replay, exploration.outcomes);
    run.title = run.outcomeIndex ? fmt::format("outcome {}", *run.outcomeIndex + 1) : "another schedule";
  }
}

void addCoverage(HtmlReport& htmlReport, std::span<const KernelCheckResult> kernels) {
  htmlReport.subject = kernels.size() == 1 ? kernels[0].kernel : formatCount(kernels.size(), "kernel");
  htmlReport.hasLineCounts = false;
  for (ReportRun& run : htmlReport.runs)
    run.title = "the smallest failing launch found";
  for (const KernelCheckResult& kernel : kernels) {
    for (const SourceRange& line : kernel.unreached)
      htmlReport.coverage.files[line.file].lines.try_emplace(line.line, 0);
    for (const SourceRange& line : kernel.reached)
      htmlReport.coverage.files[line.file].lines[line.line] = 1;
  }
}

} // namespace clsim
