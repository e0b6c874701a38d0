#pragma once

#include "core/random.hpp"
#include "features/search/step_order.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

namespace clsim {

/// Searches for a schedule that reproduces the observed values, for one launch on one device.
///
/// It uses simulated annealing: each run applies one mutation to the current step order (see
/// mutateStepOrder()), and replaces it if the distance does not grow, or with a small probability if it does.
/// When the distance stops improving, it restarts from another scheduling policy.
class GuidedSearch {
public:
  GuidedSearch(const ScheduleRunner& runner, std::span<const ObservedBuffer> observed, std::uint64_t seed)
      : runner_(runner), observed_(observed), random_(seed) {}

  /// Runs and scores `schedule`.
  TracedRun evaluate(const RunOptions& schedule);
  /// Records the result of a schedule that was run outside this search.
  void recordExternalResult(const RunOptions& schedule, const Distance& distance, std::uint64_t runCount);
  /// Runs one mutation, or restarts.
  void runIteration();

  [[nodiscard]] const Distance& getDistance() const { return distance_; }
  /// Returns the first schedule that reached getDistance().
  [[nodiscard]] const RunOptions& getClosestSchedule() const { return closestSchedule_; }
  [[nodiscard]] std::uint64_t getRunCount() const { return runCount_; }
  [[nodiscard]] std::uint64_t getTotalCost() const { return totalCost_; }

private:
  TracedRun runStepOrder(const StepOrder& order);
  /// Compares `tracedRun` with the observed values, counts its cost, and keeps `schedule()` if it is closest.
  void scoreRun(TracedRun& tracedRun, const std::function<RunOptions()>& schedule);
  void restartSearch();

  const ScheduleRunner& runner_;
  std::span<const ObservedBuffer> observed_;
  Random random_;
  Distance distance_ = kMaxDistance;
  RunOptions closestSchedule_;
  std::uint64_t runCount_ = 0;
  std::uint64_t totalCost_ = 0;

  std::optional<TracedRun> current_;
  std::uint64_t restartCount_ = 0;
  std::uint64_t minEnergy_ = 0;        ///< Since the last restart.
  std::uint64_t restartCountdown_ = 0; ///< Runs until the next restart; reset by a new minimum energy.
};

} // namespace clsim
