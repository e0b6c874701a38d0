#pragma once

// The interface between the scheduler and its scheduling algorithms.

#include "scheduler/run_queue.hpp"

#include <cstdint>

namespace clsim {

/// Makes every scheduling decision of a run. Deterministic for a given seed and call sequence.
///
/// A policy runs on a work-item's small stack, so it must not throw or recurse deeply.
class SchedulePolicy {
public:
  enum class Preference : std::uint8_t { None, Lowest, Highest };

  virtual ~SchedulePolicy() = default;

  /// If true, a step contains at most one shared access: the warp runs until it is about to make a second
  /// one. If false, a step lasts until the warp exits, waits or polls.
  [[nodiscard]] virtual bool isPreemptive() const = 0;

  /// Returns which warp a non-preemptive policy always selects. The scheduler then skips most calls of
  /// selectNextWarp().
  [[nodiscard]] virtual Preference getPreference() const { return Preference::None; }

  /// Returns how many of the launch's `groupCount` groups run. A search may run only a subset.
  [[nodiscard]] virtual std::uint32_t getGroupsToRun(std::uint32_t groupCount) const { return groupCount; }

  /// Returns the group that becomes resident after `startedCount` others. Must return each group exactly
  /// once.
  virtual GroupId selectNextGroup(std::uint32_t startedCount, std::uint32_t /*count*/) {
    return GroupId{startedCount};
  }

  /// Returns the warp that takes the next step: a member of `ready`, which is never empty.
  virtual WarpId selectNextWarp(const RunQueue& ready) = 0;
};

} // namespace clsim
