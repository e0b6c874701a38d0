#pragma once

// Test-case reduction: shrinks a launch while it still reproduces a finding.

#include "simulator/run.hpp"

namespace clsim {

/// Returns a smaller launch that has the finding `target` and no finding that `originalLaunch` lacks: fewer
/// groups and work-items, smaller integers and shorter buffers. It is a local minimum, found in a bounded
/// number of runs. `originalLaunch` must not have run, must have no auto-sized argument, and must produce
/// `original`; it is not modified. After an interrupt, the smallest launch so far is returned.
Launch shrinkLaunch(const Launch& originalLaunch, const RunOptions& options, const RunResult& original,
                    const Finding& target, const RunControl& control);

/// Returns a text such as "64 work-items in 2 groups, and 512 bytes of buffers".
std::string describeSize(const Launch& launch);

} // namespace clsim
