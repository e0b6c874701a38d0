#pragma once

// The device configurations that `explain` tries, and the heuristics that select them.

#include "features/search/step_order.hpp"
#include "simulator/request/prepared_launch.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace clsim {

/// The options that `explain` may choose, apart from the schedule. An unset member keeps the user's value.
struct DeviceConfig {
  std::optional<Size3> local;
  std::optional<std::uint32_t> warpSize;
  std::optional<std::uint32_t> residentGroups;
  std::optional<BarrierRule> barriers;
  std::optional<LocalInit> localInit;
  std::optional<MemoryRule> memory;
  bool fpContract = false;

  /// Returns a score for how hard an explanation with this configuration is to follow. Lower is preferred.
  [[nodiscard]] unsigned getComplexity() const;
  void applyTo(LaunchRequest& request) const;
  friend auto operator<=>(const DeviceConfig&, const DeviceConfig&) = default;
};

/// Properties of the runs under a configuration that indicate which other options could change the values.
struct ConflictSummary {
  bool groupsConflict = false;
  bool itemsConflict = false; ///< Within a group, with no barrier between the accesses.
  bool readsUninitializedLocal = false;
  bool hangs = false;
  bool usesSubGroups = false;

  void addRun(const TracedRun& tracedRun);
};

/// Returns every local size that divides `global` and has at most `maxItemCount` work-items.
std::vector<Size3> getDividingLocalSizes(const Size3& global, std::uint64_t maxItemCount);

/// Returns the user's configuration, followed by one for each other local size that `launch` allows.
std::vector<DeviceConfig> getInitialConfigs(const PreparedLaunch& launch);

/// Returns the warp sizes for which to synthesize a schedule of a wide launch, most likely first.
std::vector<DeviceConfig> getSynthesisConfigs(const NDRange& range, const RunOptions& userOptions,
                                              std::uint32_t likelyWarpSize);

/// Returns the resident group count of a large GPU, if groups are queued and the user has not set the count.
std::optional<std::uint32_t> getGpuResidentGroups(const ScheduleRunner& runner,
                                                  const RunOptions& userOptions);

/// Returns `config` with one more option set, for each option that `conflicts` makes relevant.
std::vector<DeviceConfig> refineConfig(const DeviceConfig& config, const ConflictSummary& conflicts,
                                       const ScheduleRunner& runner, const RunOptions& userOptions);

} // namespace clsim
