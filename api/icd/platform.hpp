#pragma once

// There is one platform with one device. Neither is ever created or destroyed.

#include "api/icd/api_error.hpp"
#include "core/device_model.hpp"

namespace clsim::icd {

inline constexpr cl_version kOpenClVersion = CL_MAKE_VERSION(3, 0, 0);
inline constexpr const char* kVersionText = "OpenCL 3.0 clsim " CLSIM_VERSION;

inline constexpr std::size_t kBufferAlignment = 128;
inline constexpr std::size_t kMaxImageExtent = 16384;
inline constexpr std::size_t kMaxImage3DExtent = 2048;
inline constexpr std::size_t kMaxImageLayers = 2048;
inline constexpr std::size_t kMaxImageBufferPixels = std::size_t{1} << 27U;
inline constexpr std::size_t kMaxAllocationBytes = std::size_t{1} << 31U;
inline constexpr std::size_t kGlobalMemoryBytes = 4 * kMaxAllocationBytes;

cl_platform_id getPlatform();
cl_device_id getDevice();

void requirePlatform(cl_platform_id platform);
void requireDevice(cl_device_id device);
/// Throws unless every entry of `devices`, which may be empty, is the simulated device.
void requireDevices(cl_uint count, const cl_device_id* devices);
/// Throws unless `type` includes the simulated device.
void requireDeviceOfType(cl_device_type type);

/// Returns the device model that the user's options select.
const DeviceModel& getSimulatedDevice();

inline std::size_t getSubGroupCount(std::size_t groupSize,
                                    std::size_t subGroupSize = getSimulatedDevice().subGroupSize) {
  return (groupSize + subGroupSize - 1) / subGroupSize;
}

} // namespace clsim::icd
