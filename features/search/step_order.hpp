#pragma once

// The mutations of the guided search.

#include "core/random.hpp"
#include "features/search/observed_values.hpp"
#include "features/search/schedule_runner.hpp"

#include <memory>
#include <vector>

namespace clsim {

/// A priority list that any run can follow: of the ready warps, the one whose next step comes first in
/// `steps` runs. Steps can therefore be moved without regard to barriers.
struct StepOrder {
  std::vector<GroupId> groupOrder; ///< The start order of all groups.
  std::vector<WarpId> steps;
};

/// `order` must outlive the policy.
std::unique_ptr<SchedulePolicy> makeStepOrderPolicy(const StepOrder& order);

/// A run with its trace and its comparison with the observed values.
struct TracedRun {
  SearchRun searchRun;
  Trace trace;
  Comparison comparison;
};

/// Returns the step order of `tracedRun` with one mutation. Most target a mismatch: they move an access that
/// the value depends on across a conflicting access.
StepOrder mutateStepOrder(const TracedRun& tracedRun, bool hasQueuedGroups, Random& random);

/// Returns a step order that runs the groups concurrently as a GPU does, with random start times and jitter.
StepOrder staggerGroups(const TracedRun& tracedRun, Random& random);

} // namespace clsim
