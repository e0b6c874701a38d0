#include "features/html/timeline.hpp"

#include <algorithm>
#include <ranges>

namespace clsim {
namespace {

constexpr std::size_t kMaxLaneCount = 256;
constexpr std::size_t kFirstEventCount = 40;
constexpr std::size_t kContextEventCount = 4;

/// Detects repeated events at one site, so that a tight loop does not fill the lane.
bool isRepetition(const Timeline::Lane& lane) {
  const std::deque<TraceEvent>& recent = lane.recent.events;
  return !lane.events.empty() && recent[0].kind != TraceEvent::Kind::Wait &&
         recent[0].site == lane.events.rbegin()->second.site && recent[0].site == recent[1].site &&
         recent[0].site == recent[2].site;
}

} // namespace

Timeline::Timeline(const NDRange& range, std::span<const ItemId> involvedItems) {
  for (const std::uint32_t radius : {0, 4})
    for (const ItemId item : involvedItems)
      trackItems(range, item, radius);
  const bool isSmall = getVolume(range.global) <= kMaxLaneCount;
  if (!isSmall && !lanes_.empty())
    return;
  for (std::uint32_t group = 0;
       group < range.getGroupCount() && lanes_.size() < (isSmall ? kMaxLaneCount : 32); ++group)
    trackItems(range, {GroupId{group}, 0}, isSmall ? kMaxLaneCount : 63);
}

void Timeline::trackItems(const NDRange& range, ItemId center, std::uint32_t radius) {
  const std::uint64_t end =
      std::min<std::uint64_t>(getVolume(range.getGroupSize(center.group)), center.local + radius + 1);
  for (std::uint32_t local = center.local - std::min(center.local, radius); local < end; ++local)
    if (lanes_.size() < kMaxLaneCount)
      lanes_.try_emplace({center.group, local});
}

bool Timeline::isTracked(ItemId item) const {
  if (item.local != kAsyncCopyItem)
    return lanes_.contains(item);
  const auto member = lanes_.lower_bound({item.group, 0});
  return member != lanes_.end() && member->first.group == item.group;
}

const Timeline::EventWindow& Timeline::addEvent(TraceEvent event) {
  Lane& lane = lanes_[event.item];
  auto& [recent, totalCount] = lane.recent;
  recent.push_back(std::move(event));
  ++totalCount;
  if (recent.size() > kContextEventCount) {
    const std::uint64_t oldest = totalCount - recent.size();
    if (oldest < lane.retainUntil || (lane.events.size() < kFirstEventCount && !isRepetition(lane)))
      lane.events.try_emplace(oldest, std::move(recent.front()));
    recent.pop_front();
  }
  return lane.recent;
}

void Timeline::retainEvents(const EventWindow& window) {
  Lane& lane = lanes_.at(window.events.back().item);
  std::uint64_t eventIndex = window.totalCount - window.events.size();
  for (const TraceEvent& event : window.events)
    lane.events.try_emplace(eventIndex++, event);
  lane.retainUntil = std::max(lane.retainUntil, window.totalCount + kContextEventCount);
}

void Timeline::setReleaseTime(ItemId item, std::uint64_t time) {
  const auto found = lanes_.find(item);
  if (found == lanes_.end())
    return;
  Lane& lane = found->second;
  std::uint64_t eventIndex = lane.recent.totalCount;
  for (TraceEvent& event : lane.recent.events | std::views::reverse) {
    --eventIndex;
    if (event.kind != TraceEvent::Kind::Wait)
      continue;
    event.releaseTime = time;
    if (const auto retained = lane.events.find(eventIndex); retained != lane.events.end())
      retained->second.releaseTime = time;
    return;
  }
}

void Timeline::finish() {
  for (const auto& [item, lane] : lanes_)
    if (lane.recent.totalCount != 0)
      retainEvents(lane.recent);
}

} // namespace clsim
