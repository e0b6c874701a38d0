#pragma once

// The basic schedule policies. Forward and reverse run the lowest or highest warp until it blocks;
// round-robin and random may switch warps at each shared access.

#include "scheduler/schedule_policy.hpp"

#include <memory>

namespace clsim {

std::unique_ptr<SchedulePolicy> makeForwardPolicy();
std::unique_ptr<SchedulePolicy> makeReversePolicy();
std::unique_ptr<SchedulePolicy> makeRoundRobinPolicy();
std::unique_ptr<SchedulePolicy> makeRandomPolicy(std::uint64_t seed);

} // namespace clsim
