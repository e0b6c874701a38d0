#pragma once

// Reads the TOML files that define kernel tests.

#include "features/kernel-tests/test_case.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// Parses `text`, the contents of the test file at `path`. Throws InputError, with the line number, for
/// invalid TOML, an unknown key, an invalid value, or a file without tests.
std::vector<TestCase> parseTestFile(std::string_view text, const std::string& path);

/// Loads the tests of the files in `paths`. Directories are searched recursively, in order of file name.
std::vector<TestCase> loadTests(std::span<const std::string> paths);

/// Returns `text` as a quoted TOML string.
std::string toTomlString(std::string_view text);

} // namespace clsim
