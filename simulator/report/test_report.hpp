#pragma once

// Renders the results of `clsim test` as text and as JUnit XML.

#include "simulator/report/text.hpp"
#include "simulator/verdict/command_result.hpp"

#include <cstdint>
#include <span>
#include <string>

namespace clsim {

struct TestVerdict {
  std::string file;
  std::uint32_t line = 0;
  std::string label;
  bool isSkipped = false;
  /// `result.failure` lists the unmet expectations. It has no findings, since a test may expect them.
  CommandResult result;
  std::string note; ///< Why the test was skipped, or the command that reproduces its failure.

  [[nodiscard]] bool hasFailed() const { return getExitStatus(result) != ExitStatus::Clean; }
  /// Returns the failure, the gaps and the note, as complete lines with control characters escaped.
  [[nodiscard]] std::string getDetails() const;
};

/// Returns the failures and gaps of all `verdicts`.
CommandResult combineVerdicts(std::span<const TestVerdict> verdicts);

std::string renderVerdict(const TestVerdict& verdict, TextStyle style = {});
/// Returns the counts of `verdicts`, ending with the line "N passed, N failed".
std::string renderTestSummary(std::span<const TestVerdict> verdicts);
/// Returns JUnit XML with one suite per file. It omits durations, so the same results give the same bytes.
std::string renderJUnit(std::span<const TestVerdict> verdicts);

} // namespace clsim
