#pragma once

// Converts an execution's violations to findings: groups them by cause, drops the suppressed ones, and has
// each check format its own diagnostic.

#include "runtime/execution.hpp"
#include "simulator/run_result.hpp"

namespace clsim {

/// Returns the writes that a second execution must log to explain the violations in `violationLog`.
WriteLogRequest findWritesOfInterest(const ViolationLog& violationLog, const LaunchContext& launch);

/// Appends one finding per cause in `violationLog` to `result.findings`, and counts the suppressed ones.
void diagnoseViolations(const ViolationLog& violationLog, const LaunchContext& launch,
                        std::span<const Suppression> inlineSuppressions, RunResult& result);

/// The order of findings in a report: errors first, then by source location.
bool precedesInReport(const Finding& a, const Finding& b);

} // namespace clsim
