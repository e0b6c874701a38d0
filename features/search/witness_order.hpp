#pragma once

// Turns a witness of the memory model into a schedule that a run can follow.

#include "scheduler/schedule_policy.hpp"
#include "simulator/reordering/axioms.hpp"

#include <memory>

namespace clsim {

/// Returns an interleaving of the accesses of `graph` that needs few reorderings to produce `witness`.
std::vector<AccessId> linearizeWitness(const ExecutionGraph& graph, const ExecutionWitness& witness);

/// Returns a policy that follows `order` where possible. It reads the run's progress from `log`. Both must
/// outlive the policy.
std::unique_ptr<SchedulePolicy> makeAccessOrderPolicy(std::span<const AccessId> order, const AccessLog& log,
                                                      std::uint32_t warpSize);

} // namespace clsim
