#pragma once

// Exhaustive schedule search by dynamic partial-order reduction (DPOR).

#include "features/search/schedule_runner.hpp"

#include <cstdint>
#include <functional>

namespace clsim {

/// Called for each run; returns whether to continue. Under weak memory, the trace includes its access log.
using RunVisitor = std::function<bool(const SearchRun&, const Trace&)>;

/// Runs at least one schedule of each class of schedules that differ only in the order of independent steps,
/// by dynamic partial-order reduction with source sets and sleep sets (Abdulla et al., POPL 2014).
///
/// Returns whether the runs cover every outcome and finding of every schedule. It returns false as soon as
/// that is known to need more than `maxRunCount` runs, for a loop that counts while it polls, which has
/// infinitely many outcomes, and at the step limit, which stops the other warps at an arbitrary point.
bool exploreExhaustively(const ScheduleRunner& runner, std::uint64_t maxRunCount, const RunVisitor& visitor);

} // namespace clsim
