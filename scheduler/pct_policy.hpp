#pragma once

// The `pct` schedule: probabilistic concurrency testing (PCT; Burckhardt et al., ASPLOS 2010).

#include "scheduler/schedule_policy.hpp"

#include <cstdint>
#include <memory>

namespace clsim {

/// Returns a policy that gives each warp a random priority, and runs the runnable warp with the highest
/// priority. At `changeCount` random steps among the run's `stepCount`, that warp's priority becomes the
/// lowest.
std::unique_ptr<SchedulePolicy> makePctPolicy(std::uint64_t seed, std::uint32_t changeCount,
                                              std::uint64_t stepCount);

} // namespace clsim
