#pragma once

// Measures the line and branch coverage of kernels, for `--coverage`.

#include "simulator/run.hpp"

#include <map>

namespace clsim {

/// Execution counts for each line that has code, and for each edge of each branch.
struct Coverage {
  struct File {
    std::map<std::uint32_t, std::uint64_t> lines;
    /// Edge counts by line and column. Edge 0 is the true edge of a condition, or the default of a switch.
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::uint64_t>> branches;
  };

  std::map<std::string, File> files;

  void add(const Coverage& other);
  /// Returns the counts as an lcov trace file.
  [[nodiscard]] std::string toLcov() const;
};

/// Runs `launch`, adds its counts to `coverage` and rolls it back. A kernel's first launch also adds the
/// lines of the program's other kernels, with a count of 0.
void measureCoverage(const Launch& launch, const RunOptions& options, const RunControl& control,
                     Coverage& coverage);

} // namespace clsim
