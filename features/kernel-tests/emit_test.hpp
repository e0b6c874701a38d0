#pragma once

// Generates a TOML kernel test from a launch and its result.

#include "features/check/oracle.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <string>

namespace clsim {

enum class TestPurpose : std::uint8_t {
  Record,     ///< The test expects the current findings, so it passes now.
  Regression, ///< The test expects no error, so it fails until the kernel is fixed.
};

/// Writes a test file to `path`, and beside it the files that it needs: long buffers and the inputs of a
/// saved run. If `report` has findings, the test expects values only for the buffers that they affect.
/// `inputs` must not have run, and must have no auto-sized buffer. The reference of `oracle` must be a kernel
/// of the same program.
void emitTest(const std::string& path, const PreparedLaunch& inputs, const LaunchReport& report,
              const ResultOracle& oracle = {}, TestPurpose purpose = TestPurpose::Record);

} // namespace clsim
