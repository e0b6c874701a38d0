// A list scheduler that orders the steps of a trace under barriers and ordering constraints.

#include "features/search/synthesis/steps.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace clsim {
namespace {

class ListScheduler {
public:
  explicit ListScheduler(const Trace& trace) : steps_(trace.steps.size()) {
    std::map<WarpId, StepIndex> latestSteps;
    auto release = trace.barrierReleases.begin();
    std::map<GroupId, std::uint32_t> barrierStepCounts;
    for (StepIndex index = 0; index < steps_.size(); ++index) {
      for (; release != trace.barrierReleases.end() && release->nextStep <= index; ++release)
        barrierStepCounts[release->group] = groups_[release->group].stepCount;
      const WarpId warp = trace.steps[index].warp;
      steps_[index].warp = warp;
      steps_[index].barrierStepCount = barrierStepCounts[warp.group];
      ++groups_[warp.group].stepCount;
      if (const auto [previous, isFirst] = latestSteps.try_emplace(warp, index); isFirst)
        firstSteps_.push_back(index);
      else
        steps_[std::exchange(previous->second, index)].next = index;
    }
  }

  void addConstraint(StepIndex first, StepIndex second, bool isHard) {
    std::vector<std::pair<StepIndex, bool>>& successors = steps_[first].successors;
    if (steps_[first].warp == steps_[second].warp)
      return;
    successors.emplace_back(second, isHard);
    ++steps_[second].pendingCounts[isHard ? 0 : 1];
  }

  std::vector<ScheduleSegment> computeSegments() {
    for (const StepIndex step : firstSteps_)
      enqueueStep(step);
    std::vector<ScheduleSegment> segments;
    while (!readySteps_.empty()) {
      StepIndex step = std::get<StepIndex>(*readySteps_.begin());
      ScheduleSegment& segment = segments.emplace_back(ScheduleSegment{steps_[step].warp, 0});
      for (bool shouldContinue = true; shouldContinue; step = steps_[step].next) {
        const bool isNextBlocked = scheduleStep(step);
        const StepIndex next = steps_[step].next;
        segment.stepCount =
            next == kNoStep || isNextBlocked ? ScheduleSegment::kUntilBlocked : segment.stepCount + 1;
        shouldContinue = segment.stepCount != ScheduleSegment::kUntilBlocked &&
                         steps_[next].pendingCounts == PendingCounts{};
      }
    }
    return segments;
  }

private:
  using PendingCounts = std::array<std::uint32_t, 2>; ///< Unscheduled predecessors: hard, then soft.

  struct StepNode {
    WarpId warp;
    StepIndex next = kNoStep;           ///< The next step of the same warp.
    std::uint32_t barrierStepCount = 0; ///< The number of its group's steps before the preceding barrier.
    PendingCounts pendingCounts{};
    std::vector<std::pair<StepIndex, bool>> successors;
  };

  struct GroupProgress {
    std::uint32_t stepCount = 0;
    std::uint32_t scheduledCount = 0;
    std::multimap<std::uint32_t, StepIndex> blockedSteps;
  };

  [[nodiscard]] std::tuple<PendingCounts, StepIndex> getPriority(StepIndex step) const {
    return {steps_[step].pendingCounts, step};
  }

  /// Returns whether `step` is blocked at a barrier.
  bool enqueueStep(StepIndex step) {
    GroupProgress& group = groups_[steps_[step].warp.group];
    if (steps_[step].barrierStepCount > group.scheduledCount)
      group.blockedSteps.emplace(steps_[step].barrierStepCount, step);
    else
      readySteps_.insert(getPriority(step));
    return steps_[step].barrierStepCount > group.scheduledCount;
  }

  /// Returns whether the next step of the same warp is blocked at a barrier.
  bool scheduleStep(StepIndex step) {
    readySteps_.erase(getPriority(step));
    for (const auto& [successor, isHard] : steps_[step].successors) {
      const bool wasReady = readySteps_.erase(getPriority(successor)) != 0;
      --steps_[successor].pendingCounts[isHard ? 0 : 1];
      if (wasReady)
        readySteps_.insert(getPriority(successor));
    }
    GroupProgress& group = groups_[steps_[step].warp.group];
    ++group.scheduledCount;
    while (!group.blockedSteps.empty() && group.blockedSteps.begin()->first <= group.scheduledCount)
      enqueueStep(group.blockedSteps.extract(group.blockedSteps.begin()).mapped());
    return steps_[step].next != kNoStep && enqueueStep(steps_[step].next);
  }

  std::vector<StepNode> steps_;
  std::vector<StepIndex> firstSteps_;
  std::map<GroupId, GroupProgress> groups_;
  std::set<std::tuple<PendingCounts, StepIndex>> readySteps_; ///< The next step of each runnable warp.
};

} // namespace

SchedulePrefix solveSchedule(const CandidateExecution& execution,
                             std::span<const OrderingConstraint> constraints, bool hasQueuedGroups) {
  // The lanes of a warp mostly give the same constraint, so remove duplicates.
  std::vector<std::tuple<StepIndex, StepIndex, bool>> stepConstraints;
  for (const OrderingConstraint& constraint : constraints)
    stepConstraints.emplace_back(execution.getStep(constraint.first), execution.getStep(constraint.second),
                                 constraint.isHard);
  std::ranges::sort(stepConstraints);
  stepConstraints.erase(std::ranges::unique(stepConstraints).begin(), stepConstraints.end());
  ListScheduler scheduler(execution.trace);
  for (const auto& [first, second, isHard] : stepConstraints)
    scheduler.addConstraint(first, second, isHard);

  SchedulePrefix prefix{.segments = scheduler.computeSegments()};
  if (hasQueuedGroups)
    prefix.groupOrder = getGroupStartOrder(prefix.segments);
  return prefix;
}

} // namespace clsim
