#pragma once

// The scheduler decides which work-item runs when. It models residency, lock-step warps and sync points. It
// delegates every decision that OpenCL leaves unspecified to a SchedulePolicy, so that a run can be replayed
// or searched. It is independent of memory and of the kernel's code, which a Workload runs.

#include "core/device_model.hpp"
#include "core/kernel_model.hpp"
#include "scheduler/deferred_signals.hpp"
#include "scheduler/fiber.hpp"
#include "scheduler/group.hpp"
#include "scheduler/run_queue.hpp"
#include "scheduler/schedule_policy.hpp"
#include "scheduler/workload.hpp"

#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace clsim {

/// Runs the work-items of a launch on fibers, in the order that a policy selects.
///
/// There is no scheduler fiber: a work-item that stops selects its successor and switches directly to it. A
/// work-item that exits passes its fiber to a successor that has not started.
///
/// A policy that always selects the lowest or the highest warp would run a fully runnable group in order.
/// Such a *sequential run* bypasses the policy, and its lanes are not in the run queue until it ends.
///
/// In lock-step, lanes stop before each shared access and at each latch, and the lanes of a warp with the
/// lowest site position run together. Positions follow the source's nesting, so lanes that diverge at a
/// branch reconverge after it.
class Scheduler {
public:
  struct Config {
    NDRange range;
    DeviceModel device;
    std::span<const Loop> loops;
    /// See FiberPool for these two sizes.
    std::size_t scratchBytes = 0;
    std::size_t extraStackBytes = 0;
    /// If set, it supplies the groups to run instead of the policy.
    const std::function<std::optional<GroupId>()>* groupSource = nullptr;
    /// Whether to call Workload::onArrival().
    bool reportsArrivals = false;
    /// If set, the workload runs each group in one call. Groups then have no lanes, and all use slot 0.
    bool runsGroupLoops = false;
  };

  enum class Outcome : std::uint8_t {
    Finished, ///< Every group finished or was stopped.
    Deadlock, ///< Every resident lane sleeps, or waits for a sleeping lane.
    Aborted,
  };

  Scheduler(const Config& config, SchedulePolicy& policy, Workload& workload);

  /// Runs the launch. Must be called only once. Rethrows any exception that the workload threw.
  Outcome run();
  /// Runs pending signal handlers on the thread's own stack. Call it periodically, from any fiber.
  void pollSignals();

  // Called by the running work-item.

  /// Returns whether yieldBeforeAccess() must be called before each shared access.
  [[nodiscard]] bool needsAccessHook() const { return isPreemptive_ || isLockstep(); }
  [[nodiscard]] bool isLockstep() const { return warpShift_ != 0; }
  [[gnu::always_inline]] void yieldBeforeAccess(Lane& lane, const Site& site) {
    if (isLockstep() || hasAccessed_) {
      lane.setSite(site);
      resumeLane(selectNextLane());
    }
    hasAccessed_ = true;
  }
  /// Ends a loop iteration, and blocks `lane` unless `progress` is Advancing. In lock-step, must be called at
  /// the latch of every loop that has shared effects.
  void yieldAtLatch(Lane& lane, const Site& site, LoopProgress progress);
  /// Blocks `lane` at the sync point `site` until it is released. The caller must set `lane.instanceHash`
  /// first.
  [[gnu::always_inline]] void arriveAndWait(Lane& lane, const Site& site) {
    lane.setSite(site);
    // The fast path of a barrier: while a sequential run has lanes left, the barrier cannot be complete.
    if (isSequential_ && activeNext_ != activeEnd_ && site.syncScope == SyncScope::WorkGroup &&
        lane.group->subGroupWaiterCount == 0) [[likely]] {
      lane.state = Lane::State::Waiting;
      ++lane.group->waitingWarpCount;
      resumeLane(*activeNext_++);
    } else {
      resumeLane(arriveAndSelectNext(lane));
    }
  }
  /// Makes `lane` runnable if it is blocked in a loop. Called when a value that it read has changed.
  void wakeLane(Lane& lane);
  /// Ends the run immediately, without unwinding the fibers.
  [[noreturn]] void abortRun(std::exception_ptr failure = nullptr);

  /// Returns every group slot, including those that have no resident group.
  [[nodiscard]] std::span<const Group> getGroupSlots() const { return groups_; }
  [[nodiscard]] std::uint32_t getStartedGroupCount() const { return startedCount_; }
  /// Returns a counter that is equal for the lanes of a warp that execute together.
  [[nodiscard]] std::uint64_t getWarpStep() const { return warpStep_; }

private:
  // scheduler.cpp: steps, and the start and end of groups.
  static void runFiber(void* scheduler);
  void runItems();
  void runGroups();
  std::optional<GroupId> selectNextGroup();

  [[gnu::always_inline]] void resumeLane(Lane* lane) {
    Fiber& fiber = lane != nullptr && lane->fiber != nullptr ? *lane->fiber : assignFiber(lane);
    if (isSequential_ && activeNext_ != activeEnd_ && (*activeNext_)->fiber != nullptr)
      FiberPool::prefetch(*(*activeNext_)->fiber);
    else if (isPreemptive_ && lane != nullptr)
      FiberPool::prefetch(fiber);
    if (&fiber != &fibers_.getCurrentFiber())
      fibers_.switchTo(fiber);
  }
  Fiber& assignFiber(Lane* lane);
  Lane* selectNextLane() { return activeNext_ != activeEnd_ ? *activeNext_++ : startNextStep(); }
  Lane* startNextStep();
  Lane* startSequentialRun(Group& group);
  void endSequentialRun();
  bool wakeYieldingLanes();
  void startGroup(Group& group);
  void endGroup(Group& group, bool isStopped);
  inline void exitLane(Lane& lane);
  void makeRunnable(Lane& lane);
  void blockLane(Lane& lane, LoopProgress progress);

  // lockstep.cpp
  Lane* advanceWarp();
  bool selectActiveLanes(std::span<Lane> lanes);
  bool selectIndependentLanes(Warp& warp, std::span<Lane> lanes);

  // barriers.cpp
  Lane* arriveAndSelectNext(Lane& lane);
  void markArrived(Lane& lane);
  /// Releases any sync point that is complete now that lanes `firstLane` to `lastLane` have arrived or
  /// exited.
  void tryRelease(Group& group, std::uint32_t firstLane, std::uint32_t lastLane) {
    if (group.subGroupWaiterCount != 0 || group.waitingWarpCount == group.liveWarpCount) [[unlikely]]
      releaseSyncPoints(group, firstLane, lastLane);
  }
  void releaseSyncPoints(Group& group, std::uint32_t firstLane, std::uint32_t lastLane);
  void releaseWorkGroup(Group& group);
  void tryReleaseSubGroup(Group& group, std::uint32_t firstLane, bool ignoreSleepingLanes);
  bool releaseActiveLaneCollectives();
  void handleDivergence(Group& group, std::span<Lane> participants, const Lane& waitingLane);
  void releaseParticipants(Group& group, bool isDivergent);
  [[nodiscard]] bool isBehind(const Lane& lane, const Lane& other) const;

  [[nodiscard]] std::uint32_t getWarpIndex(const Lane& lane) const { return lane.index >> warpShift_; }

  Config config_;
  SchedulePolicy& policy_;
  Workload& workload_;
  const bool isPreemptive_;
  const SchedulePolicy::Preference preference_;
  /// The base-2 logarithm of the warp size.
  const unsigned warpShift_;
  const std::uint32_t groupCount_;
  std::uint32_t startedCount_ = 0;
  std::vector<Group> groups_;
  RunQueue runQueue_;
  FiberPool fibers_;
  std::vector<Group*> yieldingGroups_;
  std::vector<Lane*> participants_;

  /// The first lane of the most recently acquired fiber.
  Lane* startingLane_ = nullptr;
  Group* currentGroup_ = nullptr;
  std::uint32_t currentWarp_ = 0;
  bool isWarpRunning_ = false;
  /// Whether the current step has already made a shared access.
  bool hasAccessed_ = false;
  bool isSequential_ = false;
  /// The lanes that run next without consulting the policy: those of a warp step or of a sequential run.
  std::vector<Lane*> activeLanes_;
  Lane** activeNext_ = nullptr;
  Lane** activeEnd_ = nullptr;
  std::uint64_t warpStep_ = 0;

  bool hasStarted_ = false;
  bool isAborted_ = false;
  std::exception_ptr failure_;
  DeferredSignals signals_;
  Fiber* interruptedFiber_ = nullptr; ///< The fiber that is suspended while signals are delivered.
};

} // namespace clsim
