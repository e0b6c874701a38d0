#pragma once

// Runs a launch once in advance, to count its scheduler steps and find its conflicting accesses.

#include "core/run_options.hpp"
#include "scheduler/adversarial_policy.hpp"
#include "simulator/launch.hpp"

#include <cstdint>
#include <vector>

namespace clsim {

/// The profile of a forward run, which the `pct` and `adversarial` schedules need.
struct ProfilingRun {
  std::uint64_t stepCount = 0;
  std::vector<DelayPoint> delayPoints; ///< Sorted.
};

/// Returns a clone of `launch` in which every auto-sized argument has a fixed size, as an observed run
/// requires.
Launch cloneWithInferredSizes(const Launch& launch, const RunOptions& options);

/// Profiles a clone of `launch` under the forward schedule.
ProfilingRun makeProfilingRun(const Launch& launch, const RunOptions& options);

} // namespace clsim
