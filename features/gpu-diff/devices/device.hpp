#pragma once

// Access to real devices. Drivers are loaded only in a child process, because a driver can hang, crash, or
// contain a Clang that conflicts with clsim's.

#include "clsim/error.hpp"
#include "features/gpu-diff/devices/device_info.hpp"
#include "features/gpu-diff/devices/device_job.hpp"

#include <chrono>
#include <span>
#include <string_view>
#include <vector>

namespace clsim {

/// No device is available, or its driver rejected the launch.
class DeviceError : public Error {
public:
  explicit DeviceError(const std::string& message) : Error(GapKind::DeviceFailure, message) {}
};

/// Help text for a user who has no device.
inline constexpr std::string_view kDeviceInstallHint =
    "install your GPU's OpenCL driver, or PoCL to use the CPU (on Debian and Ubuntu: "
    "apt install pocl-opencl-icd)";

/// Returns every device of the ICD loader. If a driver hangs or crashes, returns the devices of the other
/// drivers, and throws DeviceError only if there are none.
std::vector<DeviceInfo> listDevices();

/// Returns the device whose name, platform or version contains `nameSubstring`, ignoring case. The first GPU
/// is preferred, and clsim's own platform is skipped unless `nameSubstring` contains "clsim".
/// Throws DeviceError if there is no device, and InputError if none matches.
DeviceInfo selectDevice(std::span<const DeviceInfo> devices, std::string_view nameSubstring = {});

/// Returns `device` with the limits that its driver reports for the kernel of `job`, which needs no
/// arguments. Throws DeviceError.
DeviceInfo inspectKernel(DeviceInfo device, const DeviceJob& job);

struct DeviceRunOptions {
  std::uint32_t repeatCount = 1;                                ///< Every launch starts from the same inputs.
  std::chrono::milliseconds timeout = std::chrono::seconds(30); ///< Per launch.
};

/// Builds and runs `job` on `device` in a worker process. A hang or a crash is reported in the result. Throws
/// DeviceError if the driver cannot build the program or rejects the launch.
DeviceRun runOnDevice(const DeviceInfo& device, const DeviceJob& job, const DeviceRunOptions& options = {});

} // namespace clsim
