#pragma once

// Describes a run in sentences, for the output of `explain`.

#include "features/search/schedule_runner.hpp"

#include <string>
#include <vector>

namespace clsim {

/// Describes the run under `schedule` in a few sentences: the device, the order of the warps, and the notable
/// reads.
std::vector<std::string> summarizeSchedule(const ScheduleRunner& runner, const RunOptions& schedule,
                                           bool fpContract);

/// Summarizes a run with too many races to list: how often each pair of lines ran in each order, the orders
/// that groups have in common, and the first warps to reach each atomic.
std::vector<std::string> summarizeRaces(const ScheduleRunner& runner, const AccessLog& log);

} // namespace clsim
