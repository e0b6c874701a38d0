#pragma once

// The parsed form of a kernel test: its launches and its expectations.

#include "core/finding.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace clsim {

/// A launch in a test file. All values use command-line syntax.
struct TestLaunch {
  std::string source;
  /// The path of a saved run that provides the launch. `source`, if set, replaces its program.
  std::string inputs;
  std::map<std::string, std::vector<std::string>> options;
  std::map<std::string, std::string> values; ///< The argument values, by parameter name.
  /// The test-level argument values, for a reference launch or one of several launches. They apply to this
  /// kernel's parameters for which no earlier launch created a buffer.
  std::map<std::string, std::string> sharedValues;
};

struct ExpectedBuffer {
  std::string name;
  std::vector<std::string> values; ///< "*" matches any value, and "?" matches poison.
  std::string value;               ///< An alternative to `values`, such as "@FILE" or "zeros:8".
};

struct ExpectedFinding {
  FindingKind kind = FindingKind::DataRace;
  Severity severity = Severity::Error;
  std::vector<std::uint32_t> lines;
};

struct Expectation {
  std::vector<ExpectedBuffer> buffers;
  double tolerance = 0; ///< Relative, or absolute for magnitudes below 1.
  std::optional<RunStatus> status;
  std::optional<std::string> printed;
  std::vector<ExpectedFinding> findings;
  std::vector<FindingKind> allowedKinds;
};

/// One `[[test]]`, or one cell of its matrix, with the file's defaults filled in.
struct TestCase {
  std::string file;
  std::uint32_t line = 0;
  std::string name;
  std::vector<TestLaunch> launches;
  std::optional<TestLaunch> reference;
  Expectation expected;
  bool usesInputSearch = false; ///< Set by `check`, which requests a search even without `any` or `require`.

  /// Returns "FILE-STEM: NAME", such as "shift: two groups".
  [[nodiscard]] std::string getLabel() const;
  /// Returns whether the test is checked by searching many inputs.
  [[nodiscard]] bool isProperty() const;
};

} // namespace clsim
