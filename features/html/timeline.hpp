#pragma once

#include "features/html/event.hpp"

#include <deque>
#include <map>
#include <span>

namespace clsim {

/// The events of selected work-items: all of a small launch, or those near each finding in a large one. For
/// each work-item it keeps the first events, the last events, and those passed to retainEvents().
class Timeline {
public:
  /// The most recent events of one work-item, which has had `totalCount` events so far.
  struct EventWindow {
    std::deque<TraceEvent> events;
    std::uint64_t totalCount = 0;
  };

  /// The row of one work-item in the timeline. It is unrelated to the lanes of a warp or a vector.
  struct Lane {
    std::map<std::uint64_t, TraceEvent> events; ///< By event index. Complete after finish().
    EventWindow recent;
    std::uint64_t retainUntil = 0; ///< Events with a lower index are retained.
  };

  /// `involvedItems` are the work-items that findings name.
  Timeline(const NDRange& range, std::span<const ItemId> involvedItems);

  /// A group's asynchronous copies are tracked if any of its work-items is.
  [[nodiscard]] bool isTracked(ItemId item) const;
  /// Adds an event of a tracked work-item, and returns the window that ends with it.
  const EventWindow& addEvent(TraceEvent event);
  /// Retains the events of `window`, and the next few events of the same work-item.
  void retainEvents(const EventWindow& window);
  /// Sets the release time of the last Wait event of `item`.
  void setReleaseTime(ItemId item, std::uint64_t time);
  /// Retains the last events of every lane. Must be called after the run.
  void finish();

  [[nodiscard]] const std::map<ItemId, Lane>& getLanes() const { return lanes_; }

private:
  void trackItems(const NDRange& range, ItemId center, std::uint32_t radius);

  std::map<ItemId, Lane> lanes_;
};

} // namespace clsim
