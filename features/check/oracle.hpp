#pragma once

// The test oracle for `wrong-value` findings: compares results with a reference kernel or an expectation.

#include "simulator/verdict/command_result.hpp"

namespace clsim {

/// A kernel that computes the expected values. It receives the arguments with matching names and, unless
/// `request` sets its own, the same sizes.
struct Reference {
  LaunchRequest request;
  Program program;
};

/// Defines which results are `wrong-value` findings. By default none are.
struct ResultOracle {
  std::optional<Reference> reference;
  double tolerance = 0; ///< Relative, and absolute below 1.
  /// Returns an error message for a launch, or an empty string. It must be thread-safe.
  std::function<std::string(const LaunchReport&)> expectation;
  const Baseline* baseline = nullptr; ///< Errors that it hides do not prevent a comparison.

  /// Returns the options that give `clsim run` the same reference.
  [[nodiscard]] std::vector<std::string> serializeOptions() const;
};

/// Returns `kernel` of `program` as a reference. Throws InputError.
Reference makeReference(const LaunchRequest& request, const Program& program, const std::string& kernel);

/// Returns a gap if the run of a reference kernel has an error or did not complete.
std::optional<Gap> findReferenceGap(const LaunchReport& reference);

/// Compares each buffer that `reference` wrote with the buffer of the same name in `actual`, the report of
/// `launch`. Adds a `wrong-value` finding to `result` for a mismatch, or a gap if no buffer could be
/// compared.
void compareWithReference(const LaunchReport& reference, const LaunchReport& actual, const Launch& launch,
                          double tolerance, CommandResult& result);

/// Runs the oracle on copies of `originalLaunch`, and adds its finding or gap to `result`. It does nothing if
/// `original`, a run of `originalLaunch`, has an error or did not complete. `original.inferredSizes` grows to
/// what the reference needs. Returns the worst status of its own runs.
RunStatus runOracle(const ResultOracle& oracle, const Launch& originalLaunch, const RunOptions& options,
                    const RunControl& control, RunResult& original, CommandResult& result);

} // namespace clsim
