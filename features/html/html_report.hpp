#pragma once

// An HTML report is one self-contained file. It embeds the findings, their source, and run views
// (run_view.hpp) as JSON, which the scripts in assets/ render. command_reports.hpp builds a report for each
// kind of command.

#include "features/html/run_view.hpp"
#include "simulator/coverage.hpp"
#include "simulator/report/json.hpp"
#include "simulator/verdict/command_result.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace clsim {

inline constexpr std::size_t kMaxReportedOutcomeCount = 8;

struct ReportRun {
  std::string title;   ///< "outcome 2", "launch 3 of the program". Empty if there is only one run.
  std::string command; ///< The shell command that reproduces the run; empty if there is none.
  /// Called only while the report is below its size limit. Empty if the run has no view.
  std::function<std::string()> renderView;
  std::optional<std::size_t> outcomeIndex;
  std::vector<std::string> replay; ///< Copied from the run's Witness.
};

struct ReportFinding {
  Finding finding;
  std::optional<std::size_t> runIndex; ///< Unset for a finding in host code.
};

/// One of several distinct results of a launch.
struct ReportOutcome {
  std::uint64_t scheduleCount = 0; ///< The number of schedules that produced it.
  RunStatus status = RunStatus::Completed;
  std::vector<BufferView> buffers;
  std::string printed;
  std::size_t runIndex = 0;
};

/// The number of launches of a kernel by a search or a host program.
struct ReportKernel {
  std::string name;
  std::uint64_t launchCount = 0;
};

struct HtmlReport {
  std::string subject;    ///< A kernel, a file or a program.
  std::string conclusion; ///< Unformatted text for the top of the report.
  std::string summary;
  std::vector<std::string> notes; ///< The gaps, and the defaults that clsim chose.
  std::vector<ReportFinding> findings;
  std::vector<ReportRun> runs; ///< In order of priority. The first is displayed if there is no finding.
  std::vector<ReportOutcome> outcomes;
  std::vector<ReportKernel> kernels;
  SourceFiles sources;
  SourceRange defaultLocation; ///< The source location to display if there is no finding.
  Coverage coverage;
  bool hasLineCounts = true; ///< If false, `coverage` records only whether each line was reached.
};

/// Returns a report with the summary, gaps, findings and sources of `result`, and no runs.
HtmlReport initializeHtmlReport(const CommandResult& result, std::string subject);

/// Returns the source lines with their numbers and coverage. For long sources, selects only relevant lines.
Json describeSources(const HtmlReport& report, std::span<const ReportFinding> findings);

/// Returns the HTML document, which is under 5 MB.
std::string renderHtml(const HtmlReport& report);

} // namespace clsim
