#pragma once

// Records the scheduler steps, memory accesses and barriers of a run, for the searches to analyze.

#include "core/access.hpp"
#include "scheduler/schedule_prefix.hpp"
#include "simulator/reordering/access_log.hpp"
#include "simulator/run.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace clsim {

/// The index of a scheduler step in its run.
using StepIndex = std::uint32_t;
inline constexpr StepIndex kNoStep = ~StepIndex{0};

/// An access to global or local memory.
struct AccessEvent {
  const MemorySite* site = nullptr;
  std::uint64_t offset = 0;
  Word value = 0; ///< The first bytes written or, for a pure read, read.
  ItemId item;
  StepIndex step = 0;
  std::uint32_t size = 0;
  ObjectId object = 0;
  bool isLocal = false;
  bool reads = false;
  bool writes = false;
  bool isAtomic = false;
  bool isDefined = true;
  bool readsUndefined = false;

  /// Returns an id that is unique per object, and per group for a local object.
  [[nodiscard]] std::uint64_t getRegion() const {
    return object | (isLocal ? (static_cast<std::uint64_t>(item.group) + 1) << 16U : 0);
  }
  [[nodiscard]] bool overlaps(const AccessEvent& other) const {
    return offset < other.offset + other.size && other.offset < offset + size &&
           getRegion() == other.getRegion();
  }
};

/// The execution of one warp between two scheduling decisions.
struct ScheduleStep {
  WarpId warp;
  std::uint32_t firstAccess = 0; ///< An index into Trace::accesses.
  bool staysReady = false;       ///< Whether the warp was still ready after the step.
  bool blocksOrExits = false;    ///< A lane exited or blocked, so the group may have finished.
  bool hasPrintf = false;
  bool hasAsyncCopy = false; ///< A lane reached an asynchronous copy or a wait for one.
};

/// A group that became resident in `slot` just before step `nextStep`.
struct GroupStart {
  GroupId group{};
  std::uint32_t slot = 0;
  StepIndex nextStep = 0;
};

/// Warps of a group that were released together from a barrier or a collective.
struct BarrierRelease {
  GroupId group{};
  std::uint32_t firstWarp = 0;
  std::uint32_t lastWarp = 0;
  StepIndex nextStep = 0;
};

/// The events of one run, in order.
struct Trace {
  const KernelModel* kernel = nullptr;
  std::vector<ScheduleStep> steps;
  std::vector<AccessEvent> accesses;
  std::vector<GroupStart> starts;
  std::vector<BarrierRelease> barrierReleases;
  std::uint64_t length = 0;     ///< The number of steps and accesses, including those not stored.
  bool hasSpinWait = false;     ///< Some warp slept until a value that it had read changed.
  bool hasYield = false;        ///< Some warp yielded without sleeping.
  std::optional<AccessLog> log; ///< Recorded only if it is engaged before the run.

  static constexpr std::uint64_t kMaxLength = 1U << 21U;
  /// If false, the vectors hold only the start of the run.
  [[nodiscard]] bool isComplete() const { return length <= kMaxLength; }

  [[nodiscard]] std::span<const AccessEvent> getAccesses(StepIndex step) const;
  [[nodiscard]] WarpId getWarp(const AccessEvent& access) const { return steps[access.step].warp; }
  /// Returns the prefix that replays this run, provided that its policy was preemptive.
  [[nodiscard]] SchedulePrefix getPrefix() const;
  /// Returns the last write before `accesses[end]` that overlaps `target`, or null.
  [[nodiscard]] const AccessEvent* findLastWrite(const AccessEvent& target, std::size_t end) const;
};

/// Runs `launch` under `request.policy`, which must be set, and records the run in `trace`.
RunResult runTraced(const Launch& launch, const RunOptions& options, RunRequest request,
                    std::uint32_t warpSize, Trace& trace);

} // namespace clsim
