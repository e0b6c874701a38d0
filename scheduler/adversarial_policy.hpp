#pragma once

// The `adversarial` schedule, which reverses the order of the conflicting accesses of an earlier profiling
// run.

#include "scheduler/schedule_policy.hpp"

#include <cstdint>
#include <memory>
#include <vector>

namespace clsim {

/// A step of the profiling run that preceded a conflicting step, with no barrier between them.
struct DelayPoint {
  WarpId warp;
  std::uint64_t step = 0; ///< The number of steps that the warp had taken before it.

  friend constexpr auto operator<=>(const DelayPoint&, const DelayPoint&) = default;
};

/// Returns a policy that delays each warp at its `delayPoints`, which must be sorted, until no other warp can
/// run, and resumes the warps in LIFO order. This reverses the conflicts of the profiling run. `seed` 0 uses
/// every delay point; any other uses a random subset, and resumes the warps in random order.
std::unique_ptr<SchedulePolicy>
makeAdversarialPolicy(std::shared_ptr<const std::vector<DelayPoint>> delayPoints, std::uint64_t seed);

} // namespace clsim
