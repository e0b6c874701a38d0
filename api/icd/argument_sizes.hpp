#pragma once

// Attributes a kernel's out-of-bounds accesses to a wrong argument size in the host program.

#include "api/icd/host_call.hpp"
#include "core/finding.hpp"
#include "simulator/launch.hpp"

namespace clsim::icd {

/// Merges the out-of-bounds findings for each argument whose size the host probably miscalculated, and
/// restates them in terms of that size in bytes. `setArgCalls` has the clSetKernelArg call of each argument,
/// or null if it was not recorded.
void attributeOverrunsToArguments(std::vector<Finding>& findings, const Launch& launch,
                                  std::span<const CallRef> setArgCalls);

} // namespace clsim::icd
