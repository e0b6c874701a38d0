#pragma once

// Converts the raw findings of a command's launches to those that it reports.

#include "simulator/triage/triage.hpp"
#include "simulator/verdict/baseline.hpp"
#include "simulator/verdict/command_result.hpp"

namespace clsim {

struct FinalizeOptions {
  TriageOptions triage;
  std::span<const Suppression> suppressions; ///< From the options of the launches.
  const Baseline* baseline = nullptr;
  /// Called with each witness's findings after deduplication. It may modify and remove them.
  std::function<void(std::vector<Finding>&)> refine;
};

/// Triages, deduplicates and suppresses the findings of `result`, and applies the baseline. Every command
/// calls this once; a host program, once for each launch or call with findings. Afterwards no witness has an
/// auto-sized argument. Returns the indices of the suppressions that matched.
std::vector<std::size_t> finalizeFindings(CommandResult& result, const FinalizeOptions& options = {});

/// Runs `prepared`, and leaves the results in its buffers. The report has the inputs if triage needs them, or
/// if `shouldKeepInputs` is set.
LaunchReport runAndReport(const PreparedLaunch& prepared, const RunControl& control = {},
                          bool shouldKeepInputs = false);

} // namespace clsim
