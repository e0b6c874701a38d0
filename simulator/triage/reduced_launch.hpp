#pragma once

// Reduces a launch to a few work-groups that still reproduce its findings, so that triage is cheap.

#include "simulator/triage/rerun.hpp"

namespace clsim {

/// A launch that is cheap enough to rerun several times: a few groups of a large one, or all of a small one.
struct ReducedLaunch {
  Launch launch;
  RunOptions options; ///< With a step limit that the launch stays within.
  RunControl control;
  bool isFullRange = false;
  bool isExpensive = false; ///< Whether the budget allows only a few reruns.
  RunResult original;       ///< The result of `launch` under `options`.

  [[nodiscard]] RunResult run(const RunOptions& rerunOptions,
                              const FillPattern* fillPattern = nullptr) const {
    return runAndRollBack(launch, rerunOptions, {.control = control, .fillPattern = fillPattern});
  }
};

/// A launch of at most this many work-items is rerun at full size for any finding.
inline constexpr std::uint64_t kMaxCheapItemCount = 1U << 16U;

/// Runs `range` of `fullLaunch`. Returns nullopt if that exceeds the step budget, which `ignoreLimits` lifts.
std::optional<ReducedLaunch> runSubRange(const Launch& fullLaunch, const NDRange& range,
                                         const RunOptions& options, const RunControl& control,
                                         bool ignoreLimits);

/// Returns the first sub-range of `fullLaunch` that reproduces all of `findings`, or else the one that
/// reproduces the most.
std::optional<ReducedLaunch> reduceLaunch(const Launch& fullLaunch, const RunOptions& options,
                                          const RunControl& control, std::span<Finding* const> findings,
                                          bool ignoreLimits);

} // namespace clsim
