#include "features/search/device_config.hpp"

#include "core/kernel_model.hpp"
#include "features/search/dependency_graph.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxGroupSize = 1024; ///< The limit of common devices.
constexpr std::size_t kMaxLocalSizeCount = 40;
constexpr std::uint64_t kMaxResidentItems = 1U << 16U;
constexpr std::uint64_t kGpuResidentItems = 1U << 18U;
/// Above this, a schedule of single work-items is too long to serialize.
constexpr std::uint64_t kMaxItemsWithoutWarps = 1U << 13U;

} // namespace

std::vector<Size3> getDividingLocalSizes(const Size3& global, std::uint64_t maxItemCount) {
  std::vector<Size3> sizes;
  for (std::uint64_t z = 1; z <= std::min(global[2], maxItemCount); ++z)
    for (std::uint64_t y = 1; y <= std::min(global[1], maxItemCount / z); ++y)
      for (std::uint64_t x = 1; x <= std::min(global[0], maxItemCount / z / y); ++x)
        if (global[0] % x == 0 && global[1] % y == 0 && global[2] % z == 0)
          sizes.push_back({x, y, z});
  return sizes;
}

unsigned DeviceConfig::getComplexity() const {
  return (local ? 1 : 0) + (warpSize ? 2 : 0) + (residentGroups ? 2 : 0) + (barriers ? 2 : 0) +
         (localInit ? (localInit == LocalInit::Zero ? 2 : 3) : 0) + (memory ? 4 : 0) + (fpContract ? 2 : 0);
}

void DeviceConfig::applyTo(LaunchRequest& request) const {
  if (local)
    request.local.assign(local->begin(), local->begin() + static_cast<std::ptrdiff_t>(request.global.size()));
  const auto setIfChosen = [](auto& option, const auto& choice) { option = choice ? choice : option; };
  setIfChosen(request.options.warp, warpSize);
  setIfChosen(request.options.residentGroups, residentGroups);
  setIfChosen(request.options.barriers, barriers);
  setIfChosen(request.options.localInit, localInit);
  setIfChosen(request.options.memory, memory);
  request.fpContract |= fpContract;
}

void ConflictSummary::addRun(const TracedRun& tracedRun) {
  const Trace& trace = tracedRun.trace;
  hangs |= tracedRun.searchRun.result.status == RunStatus::Deadlock;
  usesSubGroups |= trace.kernel->usesSubGroups;
  readsUninitializedLocal |= std::ranges::any_of(trace.accesses, [](const AccessEvent& access) {
    return access.isLocal && access.reads && !access.isDefined;
  });
  if (!trace.isComplete()) {
    groupsConflict = itemsConflict = true;
    return;
  }
  const DependencyGraph graph(trace, {});
  // For each step, the index of the first step after its warp's last barrier or start.
  std::vector<StepIndex> phaseStarts(trace.steps.size());
  for (StepIndex step = 0; step < trace.steps.size(); ++step) {
    const DependencyGraph::Node& node = graph.getNodes()[step];
    if (node.syncEdge != DependencyGraph::kNoSyncEdge && !graph.getSyncEdges()[node.syncEdge].empty())
      phaseStarts[step] = std::ranges::max(graph.getSyncEdges()[node.syncEdge]) + 1;
    else if (node.previous != kNoStep)
      phaseStarts[step] = phaseStarts[node.previous];
    for (const StepIndex other : graph.getConflicts(step))
      if (trace.steps[other].warp.group != trace.steps[step].warp.group)
        groupsConflict = true;
      else if (other >= phaseStarts[step])
        itemsConflict = true;
  }
}

std::vector<DeviceConfig> getInitialConfigs(const PreparedLaunch& launch) {
  std::vector<DeviceConfig> configs(1);
  if (!launch.request.local.empty() || launch.launch.getSignature().requiredGroupSize)
    return configs;
  const std::uint64_t maxItemCount =
      std::min(kMaxGroupSize, resolveDeviceModel(launch.request.options).limits.groupSize);
  std::vector<Size3> sizes = getDividingLocalSizes(launch.launch.range.global, maxItemCount);
  std::erase(sizes, launch.launch.range.local);
  // Drivers prefer one work-item, the whole launch, and powers of two, so try those first.
  std::ranges::sort(sizes, {}, [&](const Size3& size) {
    return std::tuple(getVolume(size) != 1, size != launch.launch.range.global,
                      !std::has_single_bit(getVolume(size)), ~getVolume(size), ~size[0], size[1]);
  });
  sizes.resize(std::min(sizes.size(), kMaxLocalSizeCount));
  for (const Size3& size : sizes)
    configs.push_back({.local = size});
  return configs;
}

std::vector<DeviceConfig> getSynthesisConfigs(const NDRange& range, const RunOptions& userOptions,
                                              std::uint32_t likelyWarpSize) {
  if (userOptions.like != DevicePreset::None || userOptions.warp || likelyWarpSize == 1)
    return {{}};
  if (getVolume(range.global) > kMaxItemsWithoutWarps)
    return {{.warpSize = likelyWarpSize}};
  return {{.warpSize = likelyWarpSize}, {}};
}

std::optional<std::uint32_t> getGpuResidentGroups(const ScheduleRunner& runner,
                                                  const RunOptions& userOptions) {
  const NDRange& range = runner.getLaunch().range;
  if (userOptions.like != DevicePreset::None || userOptions.residentGroups || !runner.hasQueuedGroups())
    return std::nullopt;
  return std::min(range.getGroupCount(), kGpuResidentItems / getVolume(range.local));
}

std::vector<DeviceConfig> refineConfig(const DeviceConfig& config, const ConflictSummary& conflicts,
                                       const ScheduleRunner& runner, const RunOptions& userOptions) {
  std::vector<DeviceConfig> refined;
  if (userOptions.like != DevicePreset::None)
    return refined;
  const auto addRefinement = [&](auto DeviceConfig::* member, auto value, const auto& userValue) {
    if (!(config.*member) && !userValue)
      refined.emplace_back(config).*member = value;
  };
  const std::uint64_t groupSize = getVolume(runner.getLaunch().range.local);
  const std::uint64_t groupCount = runner.getLaunch().range.getGroupCount();

  // Lock-step is one of the schedules of independent work-items, but too rare for a random search to find.
  if (groupSize > 1 &&
      (conflicts.itemsConflict || conflicts.groupsConflict || conflicts.hangs || conflicts.usesSubGroups))
    for (const std::uint32_t warpSize : {32U, 64U, 16U, 8U})
      if (warpSize == 32 || groupSize > std::min(warpSize, 32U))
        addRefinement(&DeviceConfig::warpSize, warpSize, userOptions.warp);
  if (conflicts.hangs)
    addRefinement(&DeviceConfig::barriers, BarrierRule::Counting, userOptions.barriers);
  if (conflicts.groupsConflict)
    addRefinement(&DeviceConfig::memory, MemoryRule::Weak, userOptions.memory);
  if (conflicts.readsUninitializedLocal) {
    addRefinement(&DeviceConfig::localInit, LocalInit::Zero, userOptions.localInit);
    if (groupCount > 1)
      addRefinement(&DeviceConfig::localInit, LocalInit::Stale, userOptions.localInit);
  }
  if (runner.getDevice().localInit == LocalInit::Stale && conflicts.readsUninitializedLocal)
    for (const std::uint32_t slotCount : {1U, 2U, 4U, 8U})
      if (slotCount < groupCount)
        addRefinement(&DeviceConfig::residentGroups, slotCount, userOptions.residentGroups);
  if (runner.hasQueuedGroups() && (conflicts.groupsConflict || conflicts.hangs) &&
      groupCount * groupSize <= kMaxResidentItems)
    addRefinement(&DeviceConfig::residentGroups, static_cast<std::uint32_t>(groupCount),
                  userOptions.residentGroups);
  return refined;
}

} // namespace clsim
