// Builds the HTML report of a host program.

#include "api/host-report/host_summary.hpp"

#include "features/html/html_report.hpp"
#include "simulator/parsing/parse_utils.hpp"

#include <fmt/core.h>

namespace clsim {
namespace {

ReportRun makeHtmlRun(const HostRecord& record, const LaunchInfo& launch) {
  ReportRun run{.title = fmt::format("launch {} of the program", launch.number)};
  if (!launch.capturePath.empty())
    run.command = "clsim replay " + joinShellArgs(std::array{launch.capturePath});
  if (launch.runViewIndex)
    run.renderView = [&runView = record.runViews.at(*launch.runViewIndex)] { return runView; };
  return run;
}

} // namespace

std::string renderHostHtml(const CommandResult& result, const HostRecord& record, const HostOptions& options,
                           const std::string& program) {
  HtmlReport htmlReport = initializeHtmlReport(result, program);
  htmlReport.coverage = record.coverage;
  for (const auto& [name, counter] : record.launchCounters)
    if (options.isChecked(name))
      htmlReport.kernels.push_back({name, counter.finishedCount});

  std::map<std::size_t, std::size_t> runIndexByView;
  for (std::size_t index = 0; index < std::min(htmlReport.findings.size(), kMaxReportedFindingCount);
       ++index) {
    ReportFinding& htmlFinding = htmlReport.findings[index];
    const LaunchInfo& launch = record.groups[index].launch;
    if (launch.number == 0)
      continue;
    htmlFinding.runIndex = htmlReport.runs.size();
    if (launch.runViewIndex)
      htmlFinding.runIndex =
          runIndexByView.try_emplace(*launch.runViewIndex, *htmlFinding.runIndex).first->second;
    if (htmlFinding.runIndex == htmlReport.runs.size())
      htmlReport.runs.push_back(makeHtmlRun(record, launch));
  }
  return renderHtml(htmlReport);
}

} // namespace clsim
