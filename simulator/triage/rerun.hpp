#pragma once

// Helpers that effect measurement and the fix-it search use to rerun a launch.

#include "simulator/run.hpp"

namespace clsim {

/// Runs `launch`, which must not have run, rolls it back, and returns the result with digests. Its buffers
/// are not copied, so no other thread may use them meanwhile.
RunResult runAndRollBack(Launch launch, const RunOptions& options, RunRequest request);

/// Returns `options` with `schedule`, and without recorded choices.
RunOptions withSchedule(Schedule schedule, RunOptions options);

/// Returns the value of parameter `index`, if it is a non-negative integer scalar.
std::optional<std::uint64_t> getIntegerArgument(const Launch& launch, std::size_t index);

} // namespace clsim
