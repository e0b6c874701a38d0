#include "simulator/verdict/finalize.hpp"

#include "simulator/diagnosis/diagnosis.hpp"
#include "simulator/diagnosis/suppressions.hpp"
#include "simulator/verdict/deduplication.hpp"

namespace clsim {
namespace {

/// Removes the suppressed `findings`, and counts them in `result`. Skips the findings of executions, whose
/// violations diagnoseViolations() has already suppressed.
void suppressFindings(std::vector<Finding>& findings, CommandResult& result, const FinalizeOptions& options,
                      std::vector<std::size_t>& usedIndices) {
  result.suppressedCount += std::erase_if(findings, [&](const Finding& finding) {
    return !isFoundByExecution(finding.kind) &&
           isSuppressed(options.suppressions, parseInlineSuppressions(result.sources), finding.kind,
                        finding.identities.at(0).kernel, finding.locations, usedIndices);
  });
}

/// Merges the `findings` of different witnesses that have the same cause. The witnesses of a search are
/// alternatives to each other, so their counts do not add up. Errors are merged first, so that a warning
/// never replaces an error.
void mergeAcrossWitnesses(std::vector<Finding>& findings) {
  std::vector<Finding> merged;
  for (const Severity severity : {Severity::Error, Severity::Warning})
    for (Finding& finding : findings) {
      if (finding.severity != severity)
        continue;
      const auto findMatch = [&](MatchScope scope) {
        return std::ranges::find_if(merged, [&](const Finding& existing) {
          return existing.witnessIndex != finding.witnessIndex &&
                 existing.identities[0].kernel == finding.identities[0].kernel &&
                 existing.locations.at(0).file == finding.locations.at(0).file &&
                 haveSameCause(existing, finding, scope);
        });
      };
      if (const auto variant = findMatch(MatchScope::Search);
          variant != merged.end() && !haveSameCause(*variant, finding, MatchScope::Fingerprint)) {
        addVariantLocations(*variant, finding);
      } else if (const auto copy = variant != merged.end() ? variant : findMatch(MatchScope::Launch);
                 copy != merged.end()) {
        finding.count = 0;
        mergeInto(*copy, finding);
      } else {
        merged.push_back(std::move(finding));
      }
    }
  findings = std::move(merged);
  std::ranges::sort(findings, precedesInReport);
}

} // namespace

std::vector<std::size_t> finalizeFindings(CommandResult& result, const FinalizeOptions& options) {
  std::vector<std::vector<Finding>> findingsByWitness(std::max<std::size_t>(result.witnesses.size(), 1));
  for (Finding& finding : std::exchange(result.findings, {}))
    findingsByWitness.at(finding.witnessIndex).push_back(std::move(finding));
  std::vector<std::size_t> usedIndices;
  for (std::size_t index = 0; index < findingsByWitness.size(); ++index) {
    std::vector<Finding>& findings = findingsByWitness[index];
    if (Witness* witness = result.witnesses.empty() ? nullptr : &result.witnesses[index];
        witness != nullptr && witness->inputs) {
      if (witness->status < RunStatus::StepLimit)
        triageFindings(*witness->inputs, findings, options.triage);
      setInferredSizes(witness->inputs->launch, witness->inferredSizes);
    }
    deduplicateFindings(findings);
    if (options.refine)
      options.refine(findings);
    suppressFindings(findings, result, options, usedIndices);
    std::ranges::move(findings, std::back_inserter(result.findings));
  }
  if (findingsByWitness.size() > 1)
    mergeAcrossWitnesses(result.findings);

  for (Finding& finding : result.findings)
    if (!result.witnesses.empty() && !result.witnesses[finding.witnessIndex].replayNote.empty())
      finding.notes.push_back({.text = result.witnesses[finding.witnessIndex].replayNote});

  if (options.baseline != nullptr) {
    result.baseline = BaselineMatch{.entries = options.baseline};
    for (Finding& finding : std::exchange(result.findings, {}))
      (options.baseline->contains(finding) ? result.baseline->knownFindings : result.findings)
          .push_back(std::move(finding));
  }
  return usedIndices;
}

LaunchReport runAndReport(const PreparedLaunch& prepared, const RunControl& control, bool shouldKeepInputs) {
  const auto needsInputs = [&](const RunResult& result) {
    return shouldKeepInputs || needsTriage(prepared.launch, result);
  };
  return makeReport(
      prepared, prepared.launch,
      run(prepared.launch, prepared.request.options, {.control = control, .shouldKeepInputs = needsInputs}));
}

} // namespace clsim
