#pragma once

// The interface through which other components receive the events of an execution.

#include "core/access.hpp"
#include "core/finding.hpp"
#include "core/value.hpp"

#include <span>

namespace clsim {

struct KernelModel;

/// Receives the events of one execution of a launch, in execution order.
///
/// Callbacks run on a work-item's small fiber stack, so they must not throw or recurse deeply.
class Observer {
public:
  virtual ~Observer() = default;

  virtual void onLaunchStarted(const KernelModel& /*kernel*/) {}
  /// The group has become resident. Under LocalInit::Stale it inherits the local memory of `slot`.
  virtual void onGroupStarted(GroupId /*group*/, std::uint32_t /*slot*/) {}
  /// All work-items of the group have ended, or a divergent barrier has stopped it.
  virtual void onGroupEnded(GroupId /*group*/) {}
  virtual void onItemEnded(ItemId /*item*/) {}
  /// Called after the access has been performed.
  virtual void onAccess(const Access& /*access*/) {}
  virtual void onFence(ItemId /*item*/, const Site& /*site*/, unsigned /*flags*/, MemoryOrder /*order*/,
                       MemoryScope /*scope*/) {}
  /// `item` starts to wait at a barrier, a collective, an asynchronous copy or `wait_group_events`.
  virtual void onArrival(ItemId /*item*/, const Site& /*site*/) {}
  /// `items`, given as linear local ids, leave a sync point together. `flags` are the address spaces that it
  /// orders.
  virtual void onRelease(GroupId /*group*/, std::span<const std::uint32_t> /*items*/, const Site& /*site*/,
                         unsigned /*flags*/) {}
  /// `item` yields in a spin loop. If `sleeps` is true, only a write to an address that it read can wake it.
  virtual void onSpin(ItemId /*item*/, const Site& /*latch*/, bool /*sleeps*/) {}
  virtual void onPrintf(ItemId /*item*/, const Site& /*site*/) {}
  /// Reports the values that an access reads or writes, in any address space. Called before onAccess, when
  /// only the work-item, site and byte range of `access` are set.
  virtual void onValueTransfer(const Access& /*access*/, bool /*writes*/, std::span<const Value> /*lanes*/) {}
  /// Reports an occurrence that becomes a finding unless it is suppressed. Not called for infinite loops.
  virtual void onViolation(ItemId /*item*/, const Site& /*site*/, FindingKind /*kind*/) {}
  /// The following are called only by instrumented code.
  virtual void onTrace(ItemId /*item*/, const op::Trace& /*site*/, std::span<const Value> /*lanes*/,
                       std::uint64_t /*warpStep*/) {}
  virtual void onCount(ItemId /*item*/, const op::Count& /*site*/, Word /*amount*/,
                       std::uint64_t /*warpStep*/) {}
};

/// Forwards each event to all observers of an execution.
class Observers {
public:
  explicit Observers(std::span<Observer* const> observers) : observers_(observers) {}

  [[nodiscard]] bool empty() const { return observers_.empty(); }
  template <class Event, class... Argument>
  void notify(Event event, const Argument&... arguments) const {
    for (Observer* observer : observers_)
      (observer->*event)(arguments...);
  }

private:
  std::span<Observer* const> observers_;
};

} // namespace clsim
