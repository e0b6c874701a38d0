#pragma once

// Generates random kernels that each contain one known bug, or none.

#include "core/finding.hpp"

#include <cstdint>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

namespace clsim::test {

struct SeededBug {
  std::string_view name;
  std::optional<FindingKind> kind; ///< Unset for the bug-free entry.
  std::string_view code;           ///< `BAD` is true in the work-items that have the bug.
};

void PrintTo(const SeededBug& bug, std::ostream* stream);

/// Returns a bug-free entry, followed by one entry for each type of bug.
std::span<const SeededBug> getSeededBugs();

struct GeneratedLaunch {
  std::string source;
  std::string range;   ///< `--global` and `--local`.
  std::string device;  ///< The options that `clsim exec` also accepts.
  std::string options; ///< All options: `range`, `device` and the kernel arguments.
};

/// Generates a random kernel whose only bug is `bug`, and a launch of it with several groups.
GeneratedLaunch generateLaunch(std::uint64_t seed, const SeededBug& bug);

} // namespace clsim::test
