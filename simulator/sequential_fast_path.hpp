#pragma once

// Lock-step, preemption and weak memory are expensive to simulate. They cannot change the result of a launch
// that has no data race, no spin loop and no order-dependent atomic. So a launch first runs on the sequential
// device, and is rolled back at the first event whose outcome could depend on the device.

#include "runtime/execution.hpp"
#include "runtime/kernel_code.hpp"

namespace clsim {

/// Whether memory is coherent, and the work-items of a group run one after another from barrier to barrier.
bool isSequentialDevice(const LaunchContext& launch);

/// Whether the device of `launch` is not sequential, and its kernel has no operation that always depends on
/// the schedule.
bool canUseSequentialFastPath(const LaunchContext& launch);

/// Returns the options of `launch`, with the checks that isScheduleIndependent() relies on.
RunOptions makeSequentialOptions(const LaunchContext& launch);
/// Returns the sequential device that replaces `device` on the fast path.
DeviceModel makeSequentialDevice(DeviceModel device);

/// Whether `execution`, which finished on the sequential device, would have the same result under
/// `targetContext`.
bool isScheduleIndependent(const ExecutionResult& execution, const LaunchContext& targetContext,
                           CodeVariant variant);

} // namespace clsim
