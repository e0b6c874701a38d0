#pragma once

// A launch with thousands of work-items has too many schedules for a random search, so this directory
// synthesizes a schedule from the observed values:
//
// - racing_reads.cpp determines, for all work-items at once, which racing reads returned the new value;
// - atomic_counters.cpp infers the order of atomics from the indices that they returned;
// - schedule_solver.cpp turns both sets of constraints into a schedule;
// - corrections.cpp reorders a few accesses for values that no schedule of whole warps produces;
// - group_solver.cpp solves independent groups one at a time, and reuses each solution for the others.
//
// Each step is a heuristic whose result is verified by a run, so synthesis can fail but never reports a wrong
// schedule.

#include "features/search/observed_values.hpp"
#include "features/search/schedule_runner.hpp"

namespace clsim {

/// From this work-item count on, `explain` synthesizes the schedule and summarizes its races statistically.
inline constexpr std::uint64_t kWideLaunchItemCount = 512;

struct SynthesisResult {
  RunOptions schedule;
  Distance distance = kMaxDistance;
  std::uint64_t runCount = 0;
  bool needsMoreResidentGroups =
      false; ///< Groups share memory, so the caller should retry with all groups resident.
};

/// What synthesis may use besides the schedule.
struct SynthesisOptions {
  bool mayReorder = false;
  /// More resident groups slow every run, so they are requested only if groups share memory.
  bool mayAddResidentGroups = false;
};

/// Returns the schedule on `runner`'s device that comes closest to `observed`, with the fewest reorderings.
SynthesisResult synthesizeSchedule(const ScheduleRunner& runner, std::span<const ObservedBuffer> observed,
                                   SynthesisOptions options);

} // namespace clsim
