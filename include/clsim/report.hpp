#pragma once

// The results of Kernel::run(), explore() and check(). In each, `gaps` lists what was not checked, and `text`
// is the command-line output, which `<<` writes.

#include "clsim/buffer.hpp"
#include "clsim/error.hpp"
#include "clsim/finding.hpp"

#include <ostream>

namespace clsim {

/// The result of one launch under one schedule.
struct Report {
  struct Result {
    RunStatus status = RunStatus::Completed;
    std::vector<Finding> findings; ///< Errors first, then in source order.
    std::uint64_t suppressed = 0;  ///< The number of findings that were allowed or ignored.
    std::string printed;           ///< The output of `printf`.

    [[nodiscard]] bool hasErrors() const { return containsError(findings); }
  };

  std::string kernel;
  Result result;
  std::vector<BufferView> buffers; ///< In the order of the parameters.
  std::vector<Gap> gaps;
  bool isClean = false; ///< Whether `clsim` would exit with 0: no error, and a valid verdict.
  std::string text;
};

/// A finding of a search.
struct SearchFinding {
  Finding finding;
  std::vector<std::string> replay; ///< The options with which `clsim run` reproduces the finding.
};

/// The members that ExploreResult and CheckResult share.
struct SearchReport {
  std::uint64_t runs = 0;
  std::vector<SearchFinding> findings; ///< Errors first, then in source order.
  std::uint64_t suppressed = 0;
  std::vector<Gap> gaps;
  bool isClean = false;
  std::string text;

  [[nodiscard]] bool hasErrors() const;
};

/// A distinct result that at least one schedule produces.
struct Outcome {
  std::uint64_t count = 0; ///< The number of runs that produced it.
  RunStatus status = RunStatus::Completed;
  std::vector<BufferView> buffers;
  std::string printed;
  std::vector<std::string> replay; ///< The options with which `clsim run` reproduces the outcome.
};

/// The result of one launch under many schedules.
struct ExploreResult : SearchReport {
  std::vector<Outcome> outcomes; ///< The first is the outcome of run().
  bool exhaustive = false;       ///< Whether no other schedule can add an outcome or finding.
};

/// The result of one kernel on many inputs.
struct CheckResult : SearchReport {};

inline std::ostream& operator<<(std::ostream& stream, const Report& report) {
  return stream << '\n' << report.text;
}

inline std::ostream& operator<<(std::ostream& stream, const SearchReport& report) {
  return stream << '\n' << report.text;
}

std::vector<Finding> getFindings(const Report& report);
std::vector<Finding> getFindings(const SearchReport& report);

} // namespace clsim
