// Lock-step execution: selects the lanes of a warp that run together.

#include "scheduler/scheduler.hpp"

#include <algorithm>

namespace clsim {
namespace {

bool isAtSyncPoint(const Lane& lane) {
  return lane.sitePosition != 0 && lane.site->isSyncPoint();
}

/// Writes the eligible `lanes` with the lowest site position to `activeLanes`, and returns the end of the
/// output.
template <class Predicate>
Lane** collectEarliestLanes(std::span<Lane> lanes, Lane** activeLanes, Predicate isEligible) {
  std::uint32_t minPosition = ~0U;
  Lane** end = activeLanes;
  for (Lane& lane : lanes) {
    if (lane.sitePosition > minPosition || !isEligible(lane))
      continue;
    if (lane.sitePosition < minPosition)
      end = activeLanes;
    minPosition = lane.sitePosition;
    *end++ = &lane;
  }
  return end;
}

} // namespace

/// Selects the earliest `lanes` that have not exited. Returns false if all of them are blocked: the later
/// lanes cannot run, even if one holds the lock that the earliest lanes wait for.
bool Scheduler::selectActiveLanes(std::span<Lane> lanes) {
  activeEnd_ = collectEarliestLanes(lanes, activeLanes_.data(),
                                    [](const Lane& lane) { return lane.state != Lane::State::Exited; });
  return !std::all_of(activeLanes_.data(), activeEnd_,
                      [](const Lane* lane) { return lane->isBlockedInLoop(); });
}

/// Like selectActiveLanes(), but skips blocked lanes, which splits `warp` until it reconverges at its next
/// sync point.
bool Scheduler::selectIndependentLanes(Warp& warp, std::span<Lane> lanes) {
  const bool anyBlocked = std::ranges::any_of(lanes, &Lane::isBlockedInLoop);
  warp.isSplit = warp.isSplit || anyBlocked;
  activeEnd_ = collectEarliestLanes(lanes, activeLanes_.data(), [&](const Lane& lane) {
    return lane.state == Lane::State::Runnable && !(warp.isSplit && isAtSyncPoint(lane));
  });
  if (activeEnd_ != activeLanes_.data() || anyBlocked)
    return activeEnd_ != activeLanes_.data();
  warp.isSplit = false;
  return selectActiveLanes(lanes);
}

/// Returns the next lane of the current warp, or null if the warp's step is over.
Lane* Scheduler::advanceWarp() {
  Group& group = *currentGroup_;
  Warp& warp = group.warps[currentWarp_];
  const std::size_t firstLane = std::size_t{currentWarp_} << warpShift_;
  const std::span lanes =
      std::span(group.lanes)
          .subspan(firstLane, std::min(activeLanes_.size(), group.lanes.size() - firstLane));
  const bool canRun =
      config_.device.independentLanes ? selectIndependentLanes(warp, lanes) : selectActiveLanes(lanes);
  const std::span<Lane*> activeLanes(activeLanes_.data(), activeEnd_);
  activeNext_ = activeEnd_;
  isWarpRunning_ = false;
  if (!canRun) {
    runQueue_.erase(group.slot, currentWarp_);
    return nullptr;
  }

  const Lane& leader = *activeLanes.front();
  if (isAtSyncPoint(leader)) {
    for (Lane* lane : activeLanes)
      markArrived(*lane);
    tryRelease(group, leader.index, activeLanes.back()->index);
    return nullptr;
  }
  const Operation operation = leader.sitePosition != 0 ? leader.site->operation : Operation::LoopLatch;
  if (operation != Operation::LoopLatch && isPreemptive_ && std::exchange(hasAccessed_, true))
    return nullptr;
  // If several lanes make non-atomic stores to one address, the lowest lane's value must remain.
  if (operation != Operation::LoopLatch && operation != Operation::Load && operation != Operation::Atomic &&
      operation != Operation::ImageRead && operation != Operation::Printf)
    std::ranges::reverse(activeLanes);
  for (Lane* lane : activeLanes)
    lane->state = Lane::State::Runnable;
  ++warpStep_;
  isWarpRunning_ = true;
  activeNext_ = activeLanes_.data() + 1;
  return activeLanes.front();
}

} // namespace clsim
