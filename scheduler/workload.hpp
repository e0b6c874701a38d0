#pragma once

// The interface between the scheduler and the runtime.

#include "scheduler/group.hpp"

#include <span>

namespace clsim {

/// The code that a Scheduler runs, and the receiver of its events. Any method may be called on a fiber.
class Workload {
public:
  virtual ~Workload() = default;

  /// Runs a work-item to completion, on `lane.fiber`.
  virtual void runItem(Lane& lane) = 0;
  /// Runs a work-group to completion. Called only if Scheduler::Config::runsGroupLoops is set.
  virtual void runGroup(const Group& /*group*/, Fiber& /*fiber*/) {}

  virtual void onGroupStart(const Group& /*group*/) {}
  /// Called when all work-items have exited, or when a divergent sync point has stopped the group.
  virtual void onGroupEnd(const Group& /*group*/, bool /*isStopped*/) {}
  /// Called only if Scheduler::Config::reportsArrivals is set.
  virtual void onArrival(const Lane& /*lane*/) {}
  /// Called before `lanes`, in ascending order, leave a sync point. With BarrierRule::Counting, they may be
  /// at different sites.
  virtual void onRelease(const Group& /*group*/, std::span<Lane* const> /*lanes*/, bool /*isDivergent*/) {}
  /// Called if `participants` cannot all reach the sync point at which `waitingLane` waits.
  virtual void onDivergence(std::span<const Lane> /*participants*/, const Lane& /*waitingLane*/) {}
};

} // namespace clsim
