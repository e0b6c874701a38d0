#pragma once

// Searches the executions of a launch under weak memory that no interleaving produces.

#include "features/search/synthesis/synthesize.hpp"
#include "simulator/reordering/witnesses.hpp"

#include <deque>
#include <functional>
#include <optional>
#include <set>

namespace clsim {

/// Finds the runs that the memory model allows beyond the interleavings.
///
/// It enumerates the reads-from assignments of a run's execution graph, and reruns the launch with the read
/// values of each forced. Such a run may take other branches and store other values, so its actual graph is
/// validated and, if it is new, enumerated in turn.
class ReorderingSearch {
public:
  /// Called for each allowed run with the prefix that replays it; returns whether to continue.
  using Visitor = std::function<bool(const SearchRun&, const SchedulePrefix&)>;

  explicit ReorderingSearch(const ScheduleRunner& runner) : runner_(runner) {}

  /// Adds a completed run as a starting point.
  void addSeed(const AccessLog& log);
  /// Makes at most `maxRunCount` runs, and calls `visitor` for the allowed ones. Returns whether every
  /// allowed run was made, provided that every interleaving was added as a seed.
  bool run(std::uint64_t maxRunCount, const Visitor& visitor);

private:
  void enqueueGraph(ExecutionGraph graph);
  bool runWitness(const ExecutionGraph& graph, const ExecutionWitness& witness, const Visitor& visitor);

  const ScheduleRunner& runner_;
  std::deque<ExecutionGraph> worklist_;
  std::set<Fingerprint> visitedShapes_;
  std::set<Fingerprint> visitedValues_; ///< Hashes of the read values and the final writes.
  bool isComplete_ = true;
};

/// Returns the sets of hoisted loads that could change the run of `log`, simplest first.
std::vector<std::vector<Hoist>> findCandidateHoists(const AccessLog& log);

/// Searches the reorderings of the runs under `schedule` and the baseline schedules for one that reproduces
/// `observed`: first hoists, then all that the memory model allows. `budget` is in the unit of
/// ScheduleRunner::computeCost(). Returns only a full match, since a partial one with reorderings misleads.
std::optional<SynthesisResult> findMatchingReordering(const ScheduleRunner& runner,
                                                      const RunOptions& schedule,
                                                      std::span<const ObservedBuffer> observed,
                                                      std::uint64_t budget, std::uint64_t maxRunCount);

} // namespace clsim
