#pragma once

#include "features/kernel-tests/test_case.hpp"
#include "simulator/report/launch_report.hpp"
#include "simulator/report/text.hpp"
#include "simulator/verdict/command_result.hpp"

#include <string>

// Checks a run against the expectations of a kernel test. These functions return complete lines that describe
// each failed expectation, or an empty string if all are met.
namespace clsim {

/// Checks the findings and the status of `result`.
std::string checkExpectedFindings(const Expectation& expected, const CommandResult& result,
                                  TextStyle style = {});
/// Checks the buffers and the `printf` output of `report`. `@FILE` paths are relative to `directory`. Throws
/// InputError.
std::string checkExpectedValues(const Expectation& expected, const LaunchReport& report,
                                const std::string& directory);

} // namespace clsim
