#pragma once

// The properties of a real OpenCL device.

#include "core/run_options.hpp"

#include <cstdint>
#include <string>

namespace clsim {

/// In the order in which selectDevice() prefers them.
enum class DeviceType : std::uint8_t { Gpu, Accelerator, Cpu, Other };

/// A real device, as its driver describes it.
struct DeviceInfo {
  std::uint32_t index = 0; ///< Among all devices of the ICD loader.
  std::string name;
  std::string platform;
  std::string driver;
  std::string version; ///< "OpenCL 3.0 CUDA"
  DeviceType type = DeviceType::Other;
  std::uint32_t computeUnitCount = 1;
  std::uint32_t warpSize = 1;               ///< 1 if the driver reports none.
  DevicePreset preset = DevicePreset::None; ///< The device family.
  DeviceLimits limits;
  std::uint32_t addressBits = 64;
  /// The driver's `.icd` file, if the driver had to be loaded alone. `index` then counts only its devices.
  std::string driverFile;
  // These are 0 until a kernel has been built for the device.
  std::uint32_t subGroupSize = 0;
  std::uint64_t maxKernelGroupSize = 0; ///< The kernel's work-group size limit.
};

} // namespace clsim
