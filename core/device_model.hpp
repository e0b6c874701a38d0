#pragma once

// Resolves a run's options and device preset into the properties of the simulated device.

#include "core/run_options.hpp"

#include <cstdint>

namespace clsim {

/// The behavior of the simulated device, with every option resolved.
struct DeviceModel {
  Schedule schedule = Schedule::Forward;
  std::uint32_t warpSize = 1;
  std::uint32_t subGroupSize = 32;
  std::uint32_t residentGroups = 16;
  BarrierRule barriers = BarrierRule::Strict;
  LocalInit localInit = LocalInit::Poison;
  MemoryRule memory = MemoryRule::Coherent;
  bool independentLanes = false; ///< Whether the rest of a warp continues while a lane polls.
  DeviceLimits limits;
};

/// Returns the device that `options` describe, with defaults for the unset ones. The default number of
/// resident groups depends on each group's `groupSize` and `localBytes`.
DeviceModel resolveDeviceModel(const RunOptions& options, std::uint64_t groupSize = 1,
                               std::uint64_t localBytes = 0);

} // namespace clsim
