#pragma once

// Finds fix-its by generate-and-validate: each candidate edit is compiled, and the launch is rerun with it.

#include "simulator/triage/reduced_launch.hpp"
#include "simulator/triage/triage.hpp"

namespace clsim {

/// A launch with findings, in its reduced and its full size.
struct FixItSearchInput {
  const ReducedLaunch& reduced;
  const Launch& fullLaunch;
  const RunOptions& options;
  std::span<const BuildRequest> units;
  std::span<const Finding> findings; ///< All the findings of the full launch.
  const TriageOptions& triageOptions;
};

/// Tries the candidates for each error on the reduced launch, on top of the fix-its accepted so far. The
/// accepted ones are then verified under three schedules, on the full launch if that is cheap enough, and
/// become each finding's fix-it and help note. A finding that another's fix-it eliminates gets that fix-it
/// too.
void findFixIts(const FixItSearchInput& input, std::span<Finding* const> findings);

} // namespace clsim
