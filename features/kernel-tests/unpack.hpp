#pragma once

#include "simulator/request/prepared_launch.hpp"

namespace clsim {

/// Writes `saved` into `directory` as editable files: its sources, its buffers, and a test that expects no
/// error. Returns their paths, with the test file last. Throws InputError if `directory` is not empty.
std::vector<std::string> unpackSavedRun(const PreparedLaunch& saved, const std::string& directory,
                                        const RunControl& control);

} // namespace clsim
