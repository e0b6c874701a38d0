#pragma once

// Builds the HTML report for each kind of command. Run views are computed only when the report is rendered.

#include "features/check/check.hpp"
#include "features/html/html_report.hpp"
#include "features/search/explore.hpp"
#include "simulator/request/prepared_launch.hpp"

namespace clsim {

/// Command-specific content of an HTML report.
struct HtmlReportOptions {
  std::string conclusion;
  /// Arguments appended to each `clsim run` command. Unset if no command can reproduce the runs.
  std::optional<std::vector<std::string>> extraArgs = std::vector<std::string>();
  std::vector<DeviceBuffer> deviceBuffers;
  Coverage coverage;
};

/// Returns a report with a run for the witness of each finding, or else for the first witness. `result` must
/// be finalized, and its witnesses must have their inputs.
HtmlReport makeHtmlReport(const CommandResult& result, const HtmlReportOptions& reportOptions);

/// Adds the outcomes of `exploration`. `inputs` is the explored launch, which must not have run.
void addOutcomes(HtmlReport& htmlReport, const PreparedLaunch& inputs, const Exploration& exploration,
                 const HtmlReportOptions& reportOptions);

/// Adds the line coverage of the input searches in `kernels`.
void addCoverage(HtmlReport& htmlReport, std::span<const KernelCheckResult> kernels);

} // namespace clsim
