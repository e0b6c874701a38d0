#include "simulator/triage/reduced_launch.hpp"

#include "simulator/verdict/deduplication.hpp"

namespace clsim {
namespace {

constexpr std::uint64_t kMaxSmallItemCount = 512;
/// The budgets count the loop iterations of all work-items together.
constexpr std::uint64_t kCheapStepBudget = 1U << 22U;
constexpr std::uint64_t kExpensiveStepBudget = 1U << 26U;

/// Returns the first or last two groups in each dimension, so that each group still has neighbors. An offset
/// preserves the global ids of the last groups.
NDRange getSubRange(NDRange range, bool isLast) {
  for (unsigned d = 0; d < 3; ++d) {
    const std::uint64_t omittedGroupCount = std::max<std::uint64_t>(range.getGroupCounts()[d], 2) - 2;
    if (isLast)
      range.offset[d] += omittedGroupCount * range.local[d];
    range.global[d] = isLast ? range.global[d] - omittedGroupCount * range.local[d]
                             : std::min(range.global[d], 2 * range.local[d]);
  }
  return range;
}

std::vector<NDRange> getCandidateRanges(const NDRange& fullRange, const RunOptions& options,
                                        bool ignoreLimits) {
  std::vector<NDRange> ranges;
  // `options.choices` refers to group ids, which a sub-range would invalidate.
  if (getVolume(fullRange.global) > kMaxSmallItemCount && options.choices.empty() &&
      getSubRange(fullRange, false) != fullRange)
    ranges = {getSubRange(fullRange, false), getSubRange(fullRange, true)};
  if (ignoreLimits || getVolume(fullRange.global) <= kMaxCheapItemCount)
    ranges.push_back(fullRange);
  return ranges;
}

} // namespace

std::optional<ReducedLaunch> runSubRange(const Launch& fullLaunch, const NDRange& range,
                                         const RunOptions& options, const RunControl& control,
                                         bool ignoreLimits) {
  ReducedLaunch reduced{fullLaunch, options, {control.interrupt}, range == fullLaunch.range};
  reduced.launch.range = range;
  for (const std::uint64_t stepBudget : {kCheapStepBudget, kExpensiveStepBudget}) {
    const std::uint64_t stepsPerItem = std::max<std::uint64_t>(stepBudget / getVolume(range.global), 1);
    reduced.options.maxSteps = ignoreLimits ? options.maxSteps : std::min(options.maxSteps, stepsPerItem);
    reduced.original = reduced.run(reduced.options);
    if (!reduced.original.isTruncated())
      return reduced;
    if (reduced.options.maxSteps == options.maxSteps || reduced.original.status == RunStatus::Interrupted)
      break;
    reduced.isExpensive = true;
  }
  return std::nullopt;
}

std::optional<ReducedLaunch> reduceLaunch(const Launch& fullLaunch, const RunOptions& options,
                                          const RunControl& control, std::span<Finding* const> findings,
                                          bool ignoreLimits) {
  std::optional<ReducedLaunch> best;
  std::ptrdiff_t bestCount = 0;
  for (const NDRange& range : getCandidateRanges(fullLaunch.range, options, ignoreLimits)) {
    std::optional<ReducedLaunch> reduced = runSubRange(fullLaunch, range, options, control, ignoreLimits);
    if (!reduced)
      break;
    const std::ptrdiff_t reproducedCount = std::ranges::count_if(findings, [&](const Finding* finding) {
      return containsFinding(reduced->original.findings, *finding);
    });
    if (reproducedCount > bestCount) {
      bestCount = reproducedCount;
      best = std::move(reduced);
    }
    if (bestCount == std::ssize(findings))
      break;
  }
  return best;
}

} // namespace clsim
