#include "simulator/triage/triage.hpp"

#include "frontend/spirv/translator.hpp"
#include "simulator/fixits/fixit_search.hpp"
#include "simulator/triage/effects.hpp"
#include "simulator/verdict/deduplication.hpp"

namespace clsim {
namespace {

/// Above this size, an error whose sub-range shows no effect keeps Effect::Unknown.
constexpr std::uint64_t kMaxFullRerunItemCount = 1U << 22U;

TriageLevel getLevel(const Finding& finding, const TriageOptions& options) {
  using enum FindingKind;
  if (finding.kind != DataRace && finding.kind != BarrierDivergence && finding.kind != OutOfBounds &&
      finding.kind != Uninitialized)
    return TriageLevel::None;
  const TriageLevel level = options.getLevel ? options.getLevel(finding) : TriageLevel::EffectAndFixIt;
  return level == TriageLevel::Effect && !isEffectMeasurable(finding) ? TriageLevel::None : level;
}

std::vector<Finding*> selectReproduced(std::vector<Finding*> findings, const ReducedLaunch& reduced) {
  std::erase_if(findings, [&](const Finding* finding) {
    return !containsFinding(reduced.original.findings, *finding);
  });
  return findings;
}

/// Measures the effects that are still unknown on the full range, since a sub-range without an effect does
/// not prove that the other groups have none.
void measureOnFullRange(const PreparedLaunch& prepared, std::vector<Finding*> findings,
                        const TriageOptions& options) {
  const std::uint64_t itemCount = getVolume(prepared.launch.range.global);
  std::erase_if(findings, [&](const Finding* finding) {
    return finding->effect != Effect::Unknown || !isEffectMeasurable(*finding) ||
           itemCount > (finding->severity == Severity::Error ? kMaxFullRerunItemCount : kMaxCheapItemCount);
  });
  if (findings.empty())
    return;
  if (std::optional<ReducedLaunch> fullLaunch =
          runSubRange(prepared.launch, prepared.launch.range, prepared.request.options, options.control,
                      options.ignoreLimits)) {
    fullLaunch->isExpensive |= itemCount > kMaxCheapItemCount;
    measureEffects(*fullLaunch, selectReproduced(findings, *fullLaunch));
  }
}

} // namespace

bool needsTriage(const Launch& launch, const RunResult& result, const TriageOptions& options) {
  return !result.isTruncated() && launch.sharedVirtualMemory.empty() &&
         std::ranges::any_of(result.findings, [&](const Finding& finding) {
           return getLevel(finding, options) != TriageLevel::None;
         });
}

void triageFindings(const PreparedLaunch& prepared, std::vector<Finding>& findings,
                    const TriageOptions& options) {
  std::vector<Finding*> selected;
  std::vector<Finding*> needingFixIt;
  for (Finding& finding : findings) {
    const TriageLevel level = getLevel(finding, options);
    finding.wasRerun = level != TriageLevel::None;
    if (finding.wasRerun)
      selected.push_back(&finding);
    if (level == TriageLevel::EffectAndFixIt)
      needingFixIt.push_back(&finding);
  }
  if (selected.empty())
    return;
  const Launch& launch = prepared.launch;
  const std::optional<ReducedLaunch> reduced =
      reduceLaunch(launch, prepared.request.options, options.control, selected, options.ignoreLimits);
  if (reduced) {
    const std::vector<BuildRequest> units =
        makeSelfContained(prepared.request.getBuildRequests(), launch.program.getSources());
    // Editing the source of a SPIR-V module would not change the module.
    if (std::ranges::none_of(units, spirv::isModule, &BuildRequest::text))
      findFixIts({*reduced, launch, prepared.request.options, units, findings, options},
                 selectReproduced(needingFixIt, *reduced));
    measureEffects(*reduced, selectReproduced(selected, *reduced));
  }
  if (reduced ? !reduced->isFullRange : getVolume(launch.range.global) > kMaxCheapItemCount)
    measureOnFullRange(prepared, selected, options);
}

} // namespace clsim
