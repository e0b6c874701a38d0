#include "features/search/guided_search.hpp"

#include <utility>

namespace clsim {
namespace {

/// A mutation that adds one mismatch is accepted with probability 1/kUphillOdds.
constexpr std::uint64_t kUphillOdds = 16;
constexpr std::uint64_t kRestartInterval = 60;

/// Returns the objective that the annealing minimizes.
std::uint64_t computeEnergy(const TracedRun& tracedRun) {
  const Distance& distance = tracedRun.comparison.distance;
  return 2 * distance.mismatchCount + distance.uninitializedCount + (distance.isIncomplete ? 1 : 0);
}

/// Returns term `position`, from 1, of the Luby sequence 1, 1, 2, 1, 1, 2, 4...: a restart schedule within a
/// logarithmic factor of optimal (Luby et al., 1993).
std::uint64_t getLubyTerm(std::uint64_t position) {
  while (!std::has_single_bit(position + 1))
    position -= std::bit_floor(position) - 1;
  return (position + 1) / 2;
}

} // namespace

void GuidedSearch::scoreRun(TracedRun& tracedRun, const std::function<RunOptions()>& schedule) {
  tracedRun.comparison = compareWithObserved(tracedRun.searchRun, observed_);
  if (tracedRun.searchRun.isInterrupted())
    return;
  ++runCount_;
  if (tracedRun.searchRun.result.status == RunStatus::StepLimit)
    totalCost_ += std::min(runner_.getOptions().maxSteps, kDefaultMaxSteps);
  totalCost_ += runner_.computeCost(tracedRun.trace);
  if (tracedRun.comparison.distance < distance_) {
    distance_ = tracedRun.comparison.distance;
    closestSchedule_ = schedule();
  }
}

TracedRun GuidedSearch::evaluate(const RunOptions& schedule) {
  Trace trace;
  SearchRun searchRun = runner_.run(schedule, &trace);
  TracedRun tracedRun{std::move(searchRun), std::move(trace)};
  scoreRun(tracedRun, [&] { return schedule; });
  return tracedRun;
}

void GuidedSearch::recordExternalResult(const RunOptions& schedule, const Distance& distance,
                                        std::uint64_t runCount) {
  runCount_ += runCount;
  if (distance < distance_)
    std::tie(distance_, closestSchedule_) = std::tie(distance, schedule);
}

TracedRun GuidedSearch::runStepOrder(const StepOrder& order) {
  Trace trace;
  SearchRun searchRun = runner_.run(*makeStepOrderPolicy(order), &trace);
  TracedRun tracedRun{std::move(searchRun), std::move(trace)};
  // A truncated trace cannot be turned into a replay.
  if (tracedRun.trace.isComplete())
    scoreRun(tracedRun, [&] { return runner_.withSchedule(tracedRun.trace.getPrefix()); });
  else
    totalCost_ += runner_.computeCost(tracedRun.trace);
  return tracedRun;
}

void GuidedSearch::restartSearch() {
  const std::uint64_t restartIndex = restartCount_++;
  current_ = evaluate(runner_.withSampledSchedule(restartIndex));
  if (!current_->trace.isComplete() || current_->searchRun.isInterrupted()) {
    current_.reset();
    return;
  }
  // Rerun as a step order, so that each step is one access whatever the original policy was.
  const bool isStaggered = restartIndex > 2 && random_.drawBelow(2) == 0;
  current_ = runStepOrder(isStaggered ? staggerGroups(*current_, random_)
                                      : mutateStepOrder(*current_, false, random_));
  minEnergy_ = computeEnergy(*current_);
  restartCountdown_ = kRestartInterval * getLubyTerm(restartCount_);
}

void GuidedSearch::runIteration() {
  if (!current_ || !current_->trace.isComplete() || restartCountdown_-- == 0) {
    restartSearch();
    return;
  }
  TracedRun next = runStepOrder(mutateStepOrder(*current_, runner_.hasQueuedGroups(), random_));
  if (!next.trace.isComplete() || next.searchRun.isInterrupted())
    return;
  const std::uint64_t energy = computeEnergy(next);
  for (std::uint64_t level = computeEnergy(*current_); level < energy; level += 2)
    if (random_.drawBelow(kUphillOdds) != 0)
      return;
  if (energy < minEnergy_) {
    minEnergy_ = energy;
    restartCountdown_ = kRestartInterval * getLubyTerm(restartCount_);
  }
  current_ = std::move(next);
}

} // namespace clsim
