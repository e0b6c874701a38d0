#pragma once

// Converts between a simulated launch and a job for a real device.

#include "features/gpu-diff/devices/device_info.hpp"
#include "features/gpu-diff/devices/device_job.hpp"
#include "simulator/run.hpp"
#include "simulator/run_result.hpp"

#include <optional>
#include <string>

namespace clsim {

DeviceJob makeJobWithoutArguments(const Launch& launch, const BuildRequest& build);

/// Returns `launch` as a job with the current contents of its buffers. `build` is the request that its
/// program was compiled from. No buffer may be auto-sized. Throws Unsupported for sub-buffers and shared
/// virtual memory.
DeviceJob makeDeviceJob(const Launch& launch, const BuildRequest& build);

/// Copies `outputs` into the buffers of `launch`.
void storeOutputs(const DeviceOutputs& outputs, const Launch& launch);

/// Returns `options` with its unset limits, warp size and residency taken from `device`.
RunOptions applyDeviceDefaults(RunOptions options, const DeviceInfo& device, const Launch& launch);

/// Returns a bug that could hang a real device or corrupt its memory, such as "a deadlock". `launch` has not
/// run, and `result` is its result under `options`. Ignores `--checks` and suppressions, which only hide
/// findings.
std::optional<std::string> findDeviceHazard(const Launch& launch, RunOptions options, const RunResult& result,
                                            const RunControl& control = {});

} // namespace clsim
