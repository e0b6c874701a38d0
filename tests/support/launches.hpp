#pragma once

// Test helpers that prepare and run launches in-process.

#include "features/kernel-tests/test_case.hpp"
#include "features/search/schedule_runner.hpp"
#include "simulator/request/prepared_launch.hpp"
#include "simulator/verdict/finalize.hpp"
#include "tests/support/support.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// Prepares a launch of `source`. `options` has command-line syntax.
PreparedLaunch prepareSource(std::string source, std::string_view options);
/// Like prepareSource, for the file at `path` below tests/cases.
PreparedLaunch prepareCase(const std::string& path, std::string_view options);
/// Returns the request for the first launch of `test`.
LaunchRequest makeRequest(const TestCase& test);

/// Runs `launch` as `clsim run` would with `options` appended to its own.
SearchRun replayLaunch(const PreparedLaunch& launch, const std::vector<std::string>& options);

/// Returns the result that `clsim run` gives for `prepared`, whose buffers keep their outputs.
CommandResult runAndFinalize(const PreparedLaunch& prepared, const FinalizeOptions& options = {});

/// Renders the findings and buffers of `report`, before triage.
std::string renderJson(const LaunchReport& report);

/// Formats the buffer `name`, for example as "0,1,?".
std::string formatBufferValues(std::span<const BufferView> buffers, std::string_view name);

/// Every work-item increments `*count` without atomics.
inline constexpr const char* kLostUpdate = R"(__kernel void count(__global int *count) {
  *count = *count + 1;
})";

/// Has no race, but the order of `out` depends on the order of the atomics.
inline constexpr const char* kAtomicCounter =
    R"(__kernel void tickets(__global int *next, __global int *out) {
  out[atomic_inc(next)] = get_global_id(0);
})";

} // namespace clsim
