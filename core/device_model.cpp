#include "core/device_model.hpp"

#include <algorithm>

namespace clsim {
namespace {

constexpr std::uint64_t kKiB = 1024;
constexpr DeviceLimits kNvidiaLimits{1024, 48 * kKiB, 64 * kKiB, 64};

/// The hardware limits that determine how many work-groups are resident at once.
struct OccupancyLimits {
  std::uint64_t computeUnits;
  std::uint64_t groupsPerUnit;
  std::uint64_t itemsPerUnit;
  std::uint64_t localBytesPerUnit;
};

struct Preset {
  DeviceModel model;
  OccupancyLimits occupancy;
};

constexpr DeviceModel makeGpuModel(std::uint32_t warpSize, bool independentLanes, DeviceLimits limits) {
  return {.schedule = Schedule::RoundRobin,
          .warpSize = warpSize,
          .barriers = BarrierRule::Counting,
          .localInit = LocalInit::Stale,
          .memory = MemoryRule::Weak,
          .independentLanes = independentLanes,
          .limits = limits};
}

// The manual's page on the execution model gives the source of each value.
Preset getPreset(DevicePreset preset) {
  constexpr std::uint64_t kUnbounded = std::uint64_t{1} << 32U;
  switch (preset) {
  case DevicePreset::Nvidia:
    return {makeGpuModel(32, true, kNvidiaLimits), {132, 32, 2048, 228 * kKiB}};
  case DevicePreset::NvidiaPascal:
    return {makeGpuModel(32, false, kNvidiaLimits), {20, 32, 2048, 96 * kKiB}};
  case DevicePreset::AmdGcn:
    return {makeGpuModel(64, false, {.groupSize = 256, .localBytes = 64 * kKiB}), {64, 16, 2560, 64 * kKiB}};
  case DevicePreset::AmdRdna:
    return {makeGpuModel(32, false, {.groupSize = 256, .localBytes = 64 * kKiB}), {40, 32, 2048, 128 * kKiB}};
  case DevicePreset::Intel:
    return {makeGpuModel(8, false, {.groupSize = 256, .localBytes = 64 * kKiB}), {3, 16, 448, 64 * kKiB}};
  case DevicePreset::Cpu:
    return {{.localInit = LocalInit::Stale}, {8, 1, kUnbounded, kUnbounded}};
  case DevicePreset::None:
    break;
  }
  return {{}, {16, 1, kUnbounded, kUnbounded}};
}

std::uint32_t computeResidentGroups(const OccupancyLimits& occupancy, std::uint64_t groupSize,
                                    std::uint64_t localBytes) {
  const std::uint64_t groupsPerUnit =
      std::min({occupancy.groupsPerUnit, occupancy.itemsPerUnit / groupSize,
                occupancy.localBytesPerUnit / std::max<std::uint64_t>(localBytes, 1)});
  return static_cast<std::uint32_t>(occupancy.computeUnits * std::max<std::uint64_t>(groupsPerUnit, 1));
}

} // namespace

DeviceModel resolveDeviceModel(const RunOptions& options, std::uint64_t groupSize, std::uint64_t localBytes) {
  auto [model, occupancy] = getPreset(options.like);
  const std::uint64_t paddedGroupSize = (groupSize + model.warpSize - 1) / model.warpSize * model.warpSize;
  model.residentGroups = options.residentGroups.value_or(
      computeResidentGroups(occupancy, std::max<std::uint64_t>(paddedGroupSize, 1), localBytes));
  model.schedule = options.schedule.value_or(model.schedule);
  model.warpSize = options.warp.value_or(model.warpSize);
  model.subGroupSize =
      options.subGroupSize.value_or(model.warpSize > 1 ? model.warpSize : model.subGroupSize);
  model.barriers = options.barriers.value_or(model.barriers);
  model.localInit = options.localInit.value_or(model.localInit);
  model.memory = options.memory.value_or(model.memory);
  // No option sets `groupDepth`, so the preset's value applies even if `options.limits` is set.
  const std::uint64_t presetDepth = model.limits.groupDepth;
  model.limits = options.limits.value_or(model.limits);
  model.limits.groupDepth = std::min(model.limits.groupDepth, presetDepth);
  return model;
}

} // namespace clsim
