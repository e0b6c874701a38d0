#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <cassert>
#include <cstdlib>

namespace clsim {
namespace {

std::uint32_t countWarps(std::uint64_t itemCount, std::uint32_t warpSize) {
  return static_cast<std::uint32_t>((itemCount + warpSize - 1) / warpSize);
}

} // namespace

Scheduler::Scheduler(const Config& config, SchedulePolicy& policy, Workload& workload)
    : config_(config), policy_(policy), workload_(workload), isPreemptive_(policy.isPreemptive()),
      preference_(config.reportsArrivals ? SchedulePolicy::Preference::None : policy.getPreference()),
      warpShift_(std::countr_zero(config.device.warpSize)),
      groupCount_(policy.getGroupsToRun(static_cast<std::uint32_t>(config.range.getGroupCount()))),
      groups_(std::min(config.device.residentGroups, groupCount_)),
      runQueue_(groups_.size(), countWarps(getVolume(config.range.local), config.device.warpSize)),
      fibers_(runFiber, this, config.scratchBytes, config.extraStackBytes, isPreemptive_),
      activeLanes_(std::min<std::uint64_t>(isLockstep() ? config.device.warpSize : ~0U,
                                           getVolume(config.range.local))) {
  assert(std::has_single_bit(config.device.warpSize) && "a lane's warp index is computed with a shift");
  for (std::uint32_t slot = 0; slot < groups_.size(); ++slot)
    groups_[slot].slot = slot;
}

Scheduler::Outcome Scheduler::run() {
  assert(!hasStarted_ && "a Scheduler runs only once");
  // The first groups also start on a fiber, so that the workload can abort the run from any callback.
  fibers_.switchTo(fibers_.acquire());
  while (interruptedFiber_ != nullptr) {
    signals_.deliverPending();
    fibers_.switchTo(*std::exchange(interruptedFiber_, nullptr));
  }
  if (failure_)
    std::rethrow_exception(failure_);
  if (isAborted_)
    return Outcome::Aborted;
  return std::ranges::any_of(groups_, &Group::isResident) ? Outcome::Deadlock : Outcome::Finished;
}

void Scheduler::pollSignals() {
  if (!signals_.isDeliveryDue())
    return;
  interruptedFiber_ = &fibers_.getCurrentFiber();
  fibers_.switchTo(fibers_.getThreadFiber());
}

void Scheduler::runFiber(void* scheduler) {
  auto& self = *static_cast<Scheduler*>(scheduler);
  try {
    if (self.config_.runsGroupLoops)
      self.runGroups();
    else
      self.runItems();
  } catch (...) {
    self.failure_ = std::current_exception();
  }
  self.abortRun();
}

void Scheduler::runItems() {
  Fiber& fiber = fibers_.getCurrentFiber();
  Lane* lane = startingLane_;
  if (!std::exchange(hasStarted_, true)) {
    for (Group& group : groups_)
      startGroup(group);
    lane = selectNextLane();
  }
  while (lane != nullptr && (lane->fiber == nullptr || lane->fiber == &fiber)) {
    lane->fiber = &fiber;
    workload_.runItem(*lane);
    exitLane(*lane);
    lane = selectNextLane();
  }
  fibers_.release(fiber);
  resumeLane(lane);
}

void Scheduler::runGroups() {
  Group& group = groups_.front();
  while (const std::optional<GroupId> id = selectNextGroup()) {
    group.id = *id;
    group.isResident = true;
    workload_.onGroupStart(group);
    workload_.runGroup(group, fibers_.getCurrentFiber());
    workload_.onGroupEnd(group, false);
    group.isResident = false;
  }
  fibers_.switchTo(fibers_.getThreadFiber());
}

void Scheduler::abortRun(std::exception_ptr failure) {
  isAborted_ = true;
  if (failure)
    failure_ = std::exchange(failure, nullptr);
  fibers_.switchTo(fibers_.getThreadFiber());
  std::abort();
}

/// Returns a new fiber for `lane`, or the thread's own fiber if `lane` is null.
Fiber& Scheduler::assignFiber(Lane* lane) {
  if (lane == nullptr)
    return fibers_.getThreadFiber();
  startingLane_ = lane;
  lane->fiber = &fibers_.acquire();
  return *lane->fiber;
}

void Scheduler::yieldAtLatch(Lane& lane, const Site& site, LoopProgress progress) {
  lane.setSite(site);
  if (progress != LoopProgress::Advancing)
    blockLane(lane, progress);
  resumeLane(selectNextLane());
}

Lane* Scheduler::startNextStep() {
  isSequential_ = false;
  for (;;) {
    if (isWarpRunning_)
      if (Lane* lane = advanceWarp())
        return lane;
    if (runQueue_.empty() && !wakeYieldingLanes() && !releaseActiveLaneCollectives())
      return nullptr;
    if (runQueue_.empty())
      continue;
    const WarpId warp = policy_.selectNextWarp(runQueue_);
    currentGroup_ = &groups_[runQueue_.getSlot(warp.group)];
    hasAccessed_ = false;
    if (!isLockstep()) {
      const bool isSequential = preference_ != SchedulePolicy::Preference::None &&
                                runQueue_.getWarpCount(currentGroup_->slot) == currentGroup_->lanes.size();
      return isSequential ? startSequentialRun(*currentGroup_) : &currentGroup_->lanes[warp.index];
    }
    currentWarp_ = warp.index;
    isWarpRunning_ = true;
  }
}

Lane* Scheduler::startSequentialRun(Group& group) {
  assert(!isLockstep() && group.lanes.size() <= activeLanes_.size() &&
         "the buffer must hold every lane of the group");
  activeEnd_ = std::ranges::transform(group.lanes, activeLanes_.data(), [](Lane& lane) { return &lane; }).out;
  if (preference_ == SchedulePolicy::Preference::Highest)
    std::reverse(activeLanes_.data(), activeEnd_);
  activeNext_ = activeLanes_.data() + 1;
  runQueue_.eraseAll(group.slot);
  isSequential_ = true;
  return activeLanes_.front();
}

/// Returns the unfinished lanes of a sequential run to the run queue. Must be called before any warp becomes
/// runnable, because the policy may prefer it to those lanes.
void Scheduler::endSequentialRun() {
  if (!std::exchange(isSequential_, false))
    return;
  for (const Lane* lane : std::span(std::prev(activeNext_), activeEnd_))
    if (lane->state == Lane::State::Runnable)
      runQueue_.insert(lane->group->slot, lane->index);
  activeEnd_ = activeNext_;
}

void Scheduler::blockLane(Lane& lane, LoopProgress progress) {
  Group& group = *lane.group;
  lane.state = progress == LoopProgress::Spinning ? Lane::State::Sleeping : Lane::State::Yielding;
  if (progress == LoopProgress::Polling && !std::exchange(group.hasYieldingLanes, true))
    yieldingGroups_.push_back(&group);
  // In lock-step, advanceWarp() removes the warp from the run queue when none of its lanes can run.
  if (!isLockstep())
    runQueue_.erase(group.slot, lane.index);
}

void Scheduler::makeRunnable(Lane& lane) {
  endSequentialRun();
  lane.state = Lane::State::Runnable;
  if (!isLockstep() || lane.group->warps[getWarpIndex(lane)].waitingLaneCount == 0)
    runQueue_.insert(lane.group->slot, getWarpIndex(lane));
}

void Scheduler::wakeLane(Lane& lane) {
  lane.sharedProgress = LoopProgress::Advancing;
  if (std::exchange(lane.group->wakesTogether, false)) {
    for (Lane& other : lane.group->lanes)
      if (other.isBlockedInLoop())
        makeRunnable(other);
  } else if (lane.isBlockedInLoop()) {
    makeRunnable(lane);
  }
}

bool Scheduler::wakeYieldingLanes() {
  for (Group* group : yieldingGroups_) {
    group->hasYieldingLanes = false;
    for (Lane& lane : group->lanes)
      if (lane.state == Lane::State::Yielding)
        makeRunnable(lane);
  }
  yieldingGroups_.clear();
  return !runQueue_.empty();
}

std::optional<GroupId> Scheduler::selectNextGroup() {
  if (startedCount_ == groupCount_)
    return std::nullopt;
  const std::optional<GroupId> id = config_.groupSource != nullptr
                                        ? (*config_.groupSource)()
                                        : policy_.selectNextGroup(startedCount_, groupCount_);
  startedCount_ += id ? 1 : 0;
  return id;
}

void Scheduler::startGroup(Group& group) {
  assert(!group.isResident && "the slot must be free");
  const std::optional<GroupId> id = selectNextGroup();
  if (!id)
    return;
  group.id = *id;
  const auto size = static_cast<std::uint32_t>(getVolume(config_.range.getGroupSize(group.id)));
  group.lanes.resize(size);
  for (std::uint32_t index = 0; index < size; ++index)
    group.lanes[index] = {.group = &group, .index = index};
  const std::uint32_t warpSize = config_.device.warpSize;
  group.liveWarpCount = countWarps(size, warpSize);
  group.warps.resize(isLockstep() ? group.liveWarpCount : 0);
  for (std::uint32_t warpIndex = 0; warpIndex < group.warps.size(); ++warpIndex)
    group.warps[warpIndex] = {.liveLaneCount = std::min(warpSize, size - warpIndex * warpSize)};
  group.waitingWarpCount = group.subGroupWaiterCount = 0;
  group.isResident = true;
  group.wakesTogether = false;
  runQueue_.addGroup(group.id, group.slot);
  runQueue_.insertAll(group.slot, group.liveWarpCount);
  workload_.onGroupStart(group);
}

void Scheduler::endGroup(Group& group, bool isStopped) {
  endSequentialRun();
  workload_.onGroupEnd(group, isStopped);
  if (isStopped)
    for (Lane& lane : group.lanes) {
      if (lane.fiber != nullptr)
        fibers_.release(*std::exchange(lane.fiber, nullptr));
      lane.state = Lane::State::Exited;
    }
  runQueue_.removeGroup(group.id);
  group.isResident = false;
  if (&group == currentGroup_) {
    isWarpRunning_ = false;
    activeNext_ = activeEnd_;
  }
  startGroup(group);
}

[[gnu::always_inline]] inline void Scheduler::exitLane(Lane& lane) {
  Group& group = *lane.group;
  lane.state = Lane::State::Exited;
  lane.fiber = nullptr;
  if (isSequential_) {
    --group.liveWarpCount;
  } else if (!isLockstep() || --group.warps[getWarpIndex(lane)].liveLaneCount == 0) {
    runQueue_.erase(group.slot, getWarpIndex(lane));
    isWarpRunning_ = false;
    --group.liveWarpCount;
  }
  if (group.liveWarpCount == 0)
    endGroup(group, false);
  else if (group.waitingWarpCount != 0)
    tryRelease(group, lane.index, lane.index);
}

} // namespace clsim
