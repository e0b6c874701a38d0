#pragma once

// Entry points of the run-time checks whose violation types are private to their source files.

#include "memory-model/race.hpp"
#include "runtime/checks/violation_log.hpp"
#include "scheduler/group.hpp"

namespace clsim {

/// Reports an operation whose operands `left` and `right` satisfy isArithmeticViolation().
void reportArithmetic(ViolationReporter& reporter, ItemId item, const op::CheckArithmetic& site, Word left,
                      Word right);

/// Records the race that the race detector found between a pair of sites.
void recordRace(ViolationReporter& reporter, const Race& race);

/// Reports each of `lanes` that differs from the first in an argument that must be uniform.
void checkUniformArgument(ViolationReporter& reporter, const Site& site, std::span<Lane* const> lanes);

} // namespace clsim
