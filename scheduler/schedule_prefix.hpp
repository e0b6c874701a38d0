#pragma once

// Recorded scheduling decisions: their text form, and their replay.

#include "core/reordering.hpp"
#include "scheduler/schedule_policy.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clsim {

/// `stepCount` consecutive scheduler steps of one warp. kUntilBlocked runs the warp until it blocks or exits.
struct ScheduleSegment {
  static constexpr std::uint32_t kUntilBlocked = 0;

  WarpId warp;
  std::uint32_t stepCount = kUntilBlocked;

  friend bool operator==(const ScheduleSegment&, const ScheduleSegment&) = default;
};

/// The recorded beginning of a schedule: the value of `--choices`.
///
/// The text form is `v1:STARTS:SEGMENTS`. Both are comma-separated lists, and a segment is
/// `GROUP[.WARP][xSTEPS]`. In `v1:2,0:2x3,0.1`, groups 2 and 0 start first; warp 0 of group 2 takes three
/// steps; then warp 1 of group 0 runs until it blocks.
///
/// Version 2, `v2:STARTS:SEGMENTS[:REORDERINGS]`, is written only if needed. It adds patterns: `0-3+7/1x2/0`
/// gives each of the groups 0 to 3 and 7 the segments `.1x2` and `.0`. A reordering is a Hoist,
/// `LLINE.COLUMN[xSTORES]`, or an AccessReordering, `GROUP.ITEM@ORDINAL[=BITS][+DELAY]`, where BITS is
/// hexadecimal, or `u` for uninitialized memory.
struct SchedulePrefix {
  std::vector<GroupId> groupOrder; ///< The groups that start first, without duplicates.
  std::vector<ScheduleSegment> segments;
  /// If set, even if empty, these are the only stale reads: the weak memory caches are disabled.
  std::optional<Reorderings> reorderings;

  [[nodiscard]] bool empty() const { return groupOrder.empty() && segments.empty() && !reorderings; }
  friend bool operator==(const SchedulePrefix&, const SchedulePrefix&) = default;
};

std::string formatSchedulePrefix(const SchedulePrefix& prefix);
/// Parses the text form. Throws InputError.
SchedulePrefix parseSchedulePrefix(std::string_view text);

/// Returns a policy that replays `prefix` and then delegates to `fallback`. A segment ends early if its warp
/// cannot run, so that a prefix stays usable after the kernel is edited.
std::unique_ptr<SchedulePolicy> makeReplayPolicy(SchedulePrefix prefix,
                                                 std::unique_ptr<SchedulePolicy> fallback);

} // namespace clsim
