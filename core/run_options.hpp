#pragma once

// The options that configure a run: the schedule, the simulated device and the checks.

#include "core/finding.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace clsim {

enum class Schedule : std::uint8_t { Forward, Reverse, RoundRobin, Random, Pct, Adversarial };
enum class BarrierRule : std::uint8_t { Strict, Counting };
enum class LocalInit : std::uint8_t { Poison, Zero, Stale };
enum class MemoryRule : std::uint8_t { Coherent, Weak };
enum class DevicePreset : std::uint8_t { None, Nvidia, NvidiaPascal, AmdGcn, AmdRdna, Cpu, Intel };
enum class Engine : std::uint8_t { Auto, Interpreter, Jit };

/// The set of finding kinds that a run checks for.
class CheckSet {
public:
  /// Returns the set for `--checks all`, which excludes the kinds that correct kernels often trigger.
  static constexpr CheckSet makeAll() {
    CheckSet checks = makeNone();
    for (const FindingKindInfo& row : kFindingKinds)
      if (row.isInAll)
        checks.add(row.kind);
    return checks;
  }
  static constexpr CheckSet makeNone() { return CheckSet(0); }

  constexpr void add(FindingKind kind) { bits_ |= getBit(kind); }
  constexpr void remove(FindingKind kind) { bits_ &= ~getBit(kind); }
  [[nodiscard]] constexpr bool contains(FindingKind kind) const { return (bits_ & getBit(kind)) != 0; }
  friend constexpr bool operator==(CheckSet, CheckSet) = default;

private:
  constexpr explicit CheckSet(std::uint32_t bits) : bits_(bits) {}
  static constexpr std::uint32_t getBit(FindingKind kind) { return 1U << static_cast<unsigned>(kind); }

  std::uint32_t bits_;
};

/// A rule that hides matching findings, which are then only counted.
struct Suppression {
  FindingKind kind = FindingKind::DataRace;
  std::string file;       ///< The trailing components of the file's path; empty for any file.
  std::uint32_t line = 0; ///< 0 for any line.
  std::string kernel;     ///< Empty for any kernel.
};

/// The resource limits of the simulated device.
struct DeviceLimits {
  std::uint64_t groupSize = 4096;
  std::uint64_t localBytes = 1U << 20U;
  std::uint64_t constantBytes = 1U << 30U;
  std::uint64_t groupDepth = 4096; ///< The maximum group size in the third dimension.
};

inline constexpr std::uint64_t kDefaultMaxSteps = 200'000'000;

/// The options of a run. An unset option takes its value from the preset `like`, or else its default.
struct RunOptions {
  DevicePreset like = DevicePreset::None;
  std::optional<Schedule> schedule;
  std::optional<std::uint32_t> warp;
  std::optional<std::uint32_t> subGroupSize;
  std::optional<std::uint32_t> residentGroups;
  std::optional<BarrierRule> barriers;
  std::optional<LocalInit> localInit;
  std::optional<MemoryRule> memory;
  std::optional<DeviceLimits> limits;
  std::uint64_t seed = 0;
  std::uint32_t pctDepth = 3; ///< The number of priority changes under Schedule::Pct.
  std::string choices;        ///< A serialized SchedulePrefix, replayed before `schedule` applies.
  bool assumeLockstep = false;
  CheckSet checks = CheckSet::makeAll();
  std::vector<Suppression> suppressions;
  std::uint64_t maxSteps = kDefaultMaxSteps;
  Engine engine = Engine::Auto;
  std::uint32_t threads = 0; ///< The maximum thread count; 0 for all cores.
};

} // namespace clsim
