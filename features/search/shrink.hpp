#pragma once

// Shrinks a schedule to a short replay that has the same outcome or finding.

#include "features/search/schedule_runner.hpp"

#include <cstdint>
#include <functional>

namespace clsim {

/// Returns whether a run still has the outcome or finding that its schedule is reported for.
using RunPredicate = std::function<bool(const SearchRun&)>;

/// Returns a schedule with as few warp switches as can be found within `budget`, in the unit of
/// ScheduleRunner::computeCost(). The run under `schedule` must satisfy `predicate`, and the run under the
/// result does too. A schedule with reorderings is already short, and is returned unchanged.
RunOptions shrinkSchedule(const ScheduleRunner& runner, const RunOptions& schedule,
                          const RunPredicate& predicate, std::uint64_t budget);

} // namespace clsim
