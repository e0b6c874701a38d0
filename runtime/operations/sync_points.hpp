#pragma once

#include "runtime/checks/item_position.hpp"
#include "runtime/operations/async_copies.hpp"

namespace clsim {

/// Implements barriers, fences, collectives and the other operations at which work-items wait for each other.
/// The scheduler decides when all participants have arrived; this class applies the effects.
class SyncPoints {
public:
  SyncPoints(const LaunchContext& launch, Scheduler& scheduler, Ordering& ordering, AsyncCopies& copies,
             const Observers& observers, ViolationReporter& reporter)
      : launch_(launch), scheduler_(scheduler), ordering_(ordering), copies_(copies), observers_(observers),
        reporter_(reporter) {}

  // Called by a work-item.

  void performBarrier(WorkItem& item, const op::Barrier& site, Word flags, Word scope);
  /// Waits at a collective, an asynchronous copy or `wait_group_events`. Fills `results` before it returns.
  void arriveAndWait(WorkItem& item, const Site& site, std::span<const Value> operands,
                     std::span<Value> results);
  void performFence(const WorkItem& item, const Site& site, unsigned flags, MemoryOrder order,
                    MemoryScope scope);

  // Called by the scheduler; see Workload.

  void onReleased(const Group& group, std::span<Lane* const> lanes, bool diverged);
  void onDiverged(const GroupState& group, std::span<const Lane> participants, const Lane& waitingLane);

  [[nodiscard]] ItemPosition getPosition(const GroupState& group, const Lane& lane) const;

private:
  inline void waitForParticipants(WorkItem& item, const Site& site, std::span<const Value> operands,
                                  Word commonOperands);
  void orderAccesses(const Group& group, std::span<Lane* const> lanes, bool diverged);
  void completeOperation(std::span<Lane* const> lanes);
  /// Stores the results of the collective for each of `lanes`. Floats are combined in ascending id order.
  void computeCollective(const op::Collective& site, std::span<Lane* const> lanes) const;

  const LaunchContext& launch_;
  Scheduler& scheduler_;
  Ordering& ordering_;
  AsyncCopies& copies_;
  const Observers& observers_;
  ViolationReporter& reporter_;
  std::uint64_t divergenceCount_ = 0;
};

} // namespace clsim
