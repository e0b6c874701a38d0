#pragma once

// Renders the run counts and the line coverage of `check` as text, gaps and JSON.

#include "features/check/check.hpp"
#include "simulator/report/json.hpp"

namespace clsim {

/// Returns one line for each of `kernels`, with its launch count and line coverage.
std::string renderSearchSummary(std::span<const KernelCheckResult> kernels);

/// Adds a gap for each file with lines that none of `kernels` reached.
void addUnreachedLines(CommandResult& result, std::span<const KernelCheckResult> kernels);

/// Adds `runs`, `cut-short`, `coverage` and `kernels` to the JSON of `result`, and `kernel` and `file` to
/// each finding.
void addToJson(Json& json, const CommandResult& result, std::span<const KernelCheckResult> kernels);

} // namespace clsim
