// The Scheduler's handling of sync points (barriers, collectives and asynchronous copies): it tracks the
// arrival of lanes, releases them, and detects divergence.

#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <cassert>

namespace clsim {
namespace {

bool isAtSameSyncPoint(const Lane& lane, const Lane& other) {
  return lane.state == Lane::State::Waiting && lane.site == other.site &&
         lane.instanceHash == other.instanceHash;
}

/// Returns the combined loop progress of the `lanes` at a sync point.
LoopProgress combineProgress(std::span<Lane* const> lanes) {
  const bool isWorkGroupScope = lanes.front()->site->syncScope == SyncScope::WorkGroup;
  LoopProgress progress = LoopProgress::Spinning;
  for (const Lane* lane : lanes) {
    if (lane->sharedProgress == LoopProgress::Advancing ||
        (lane->sharedScope == SyncScope::WorkGroup && !isWorkGroupScope))
      return LoopProgress::Advancing;
    progress = std::min(progress, lane->sharedProgress);
  }
  return progress;
}

} // namespace

Lane* Scheduler::arriveAndSelectNext(Lane& lane) {
  if (!isLockstep()) {
    markArrived(lane);
    tryRelease(*lane.group, lane.index, lane.index);
  }
  return selectNextLane();
}

void Scheduler::markArrived(Lane& lane) {
  Group& group = *lane.group;
  lane.state = Lane::State::Waiting;
  if (lane.site->syncScope != SyncScope::WorkGroup)
    ++group.subGroupWaiterCount;
  if (!isLockstep() || group.warps[getWarpIndex(lane)].waitingLaneCount++ == 0) {
    ++group.waitingWarpCount;
    runQueue_.erase(group.slot, getWarpIndex(lane));
  }
  if (config_.reportsArrivals)
    workload_.onArrival(lane);
}

void Scheduler::releaseSyncPoints(Group& group, std::uint32_t firstLane, std::uint32_t lastLane) {
  if (group.subGroupWaiterCount != 0) {
    // A waiting warp blocks all of its lanes, which may be in several sub-groups.
    const std::uint32_t subGroupSize = config_.device.subGroupSize;
    const std::uint32_t laneMask = config_.device.warpSize - 1;
    const GroupId id = group.id;
    const auto end = std::min<std::uint32_t>((lastLane | laneMask) + 1, group.lanes.size());
    for (std::uint32_t first = (firstLane & ~laneMask) / subGroupSize * subGroupSize; first < end;
         first += subGroupSize) {
      tryReleaseSubGroup(group, first, false);
      if (!group.isResident || group.id != id)
        return;
    }
  }
  if (group.waitingWarpCount == group.liveWarpCount)
    releaseWorkGroup(group);
}

void Scheduler::releaseWorkGroup(Group& group) {
  const Lane& first = *std::ranges::find(group.lanes, Lane::State::Waiting, &Lane::state);
  participants_.resize(group.lanes.size());
  Lane** end = participants_.data();
  bool isConvergent = true;
  for (Lane& lane : group.lanes) {
    isConvergent = isConvergent && isAtSameSyncPoint(lane, first);
    if (lane.state == Lane::State::Waiting)
      *end++ = &lane;
  }
  participants_.resize(end - participants_.data());
  if (isConvergent)
    releaseParticipants(group, false);
  else
    handleDivergence(group, group.lanes, first);
}

void Scheduler::tryReleaseSubGroup(Group& group, std::uint32_t firstLane, bool ignoreSleepingLanes) {
  const std::span participants =
      std::span(group.lanes)
          .subspan(firstLane,
                   std::min<std::size_t>(config_.device.subGroupSize, group.lanes.size() - firstLane));
  const auto mayStillArrive = [&](const Lane& lane) {
    return lane.state != Lane::State::Waiting && lane.state != Lane::State::Exited &&
           (!isLockstep() || group.warps[getWarpIndex(lane)].waitingLaneCount == 0);
  };
  if (!ignoreSleepingLanes &&
      (mayStillArrive(participants.back()) || std::ranges::any_of(participants, mayStillArrive)))
    return;
  const Lane* earliest = nullptr;
  for (const Lane& lane : participants)
    if (lane.state == Lane::State::Waiting && lane.site->syncScope != SyncScope::WorkGroup &&
        (earliest == nullptr || isBehind(lane, *earliest)))
      earliest = &lane;
  if (earliest == nullptr || (ignoreSleepingLanes && earliest->site->syncScope != SyncScope::ActiveLanes))
    return;
  participants_.clear();
  for (Lane& lane : participants)
    if (isAtSameSyncPoint(lane, *earliest))
      participants_.push_back(&lane);
  if (participants_.size() == participants.size() || earliest->site->syncScope == SyncScope::ActiveLanes)
    releaseParticipants(group, false);
  else
    handleDivergence(group, participants, *earliest);
}

/// Releases the collectives over active lanes, which need not wait for sleeping lanes. Returns whether any
/// lane can run.
bool Scheduler::releaseActiveLaneCollectives() {
  for (Group& group : groups_)
    for (std::uint32_t first = 0;
         group.isResident && group.subGroupWaiterCount != 0 && first < group.lanes.size();
         first += config_.device.subGroupSize)
      tryReleaseSubGroup(group, first, true);
  return !runQueue_.empty() || !yieldingGroups_.empty();
}

void Scheduler::handleDivergence(Group& group, std::span<Lane> participants, const Lane& waitingLane) {
  workload_.onDivergence(participants, waitingLane);
  if (config_.device.barriers == BarrierRule::Strict)
    endGroup(group, true);
  else
    releaseParticipants(group, true);
}

/// Makes the lanes in `participants_` runnable.
void Scheduler::releaseParticipants(Group& group, bool isDivergent) {
  assert(!participants_.empty() && "a sync point must have a participant");
  endSequentialRun();
  workload_.onRelease(group, participants_, isDivergent);
  const LoopProgress progress = combineProgress(participants_);
  if (progress == LoopProgress::Advancing && !isLockstep() && group.subGroupWaiterCount == 0 &&
      participants_.size() == group.lanes.size()) {
    for (Lane& lane : group.lanes) {
      lane.state = Lane::State::Runnable;
      lane.sharedProgress = LoopProgress::Advancing;
    }
    group.waitingWarpCount = 0;
    runQueue_.insertAll(group.slot, group.liveWarpCount);
    return;
  }
  for (Lane* lane : participants_) {
    if (lane->site->syncScope != SyncScope::WorkGroup)
      --group.subGroupWaiterCount;
    if (!isLockstep() || --group.warps[getWarpIndex(*lane)].waitingLaneCount == 0)
      --group.waitingWarpCount;
    lane->sitePosition = 0;
    makeRunnable(*lane);
    if (progress != LoopProgress::Advancing) {
      blockLane(*lane, progress);
      group.wakesTogether = true;
    }
    if (lane->site->syncScope == SyncScope::WorkGroup || lane->sharedScope != SyncScope::WorkGroup)
      lane->sharedProgress = LoopProgress::Advancing;
  }
}

/// Returns whether `lane` would run before `other` in lock-step.
bool Scheduler::isBehind(const Lane& lane, const Lane& other) const {
  LoopId laneLoop = lane.site->loop;
  LoopId otherLoop = other.site->loop;
  const auto getNestingLevel = [&](LoopId loop) {
    return loop == kNoLoop ? 0 : config_.loops[loop].depth + 1;
  };
  while (laneLoop != otherLoop) {
    LoopId& deeperLoop = getNestingLevel(laneLoop) >= getNestingLevel(otherLoop) ? laneLoop : otherLoop;
    deeperLoop = config_.loops[deeperLoop].parent;
  }
  for (std::uint32_t depth = 0; depth < getNestingLevel(laneLoop); ++depth)
    if (lane.iterations[depth] != other.iterations[depth])
      return lane.iterations[depth] < other.iterations[depth];
  return lane.sitePosition < other.sitePosition;
}

} // namespace clsim
