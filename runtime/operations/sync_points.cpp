#include "runtime/operations/sync_points.hpp"

#include "core/random.hpp"
#include "runtime/checks/divergence.hpp"
#include "runtime/checks/runtime_checks.hpp"
#include "runtime/fast_path.hpp"

#include <algorithm>
#include <map>

namespace clsim {
namespace {

/// Returns the one of a work-item's `operands` that must be equal in all participants, or 0 if there is none.
Word getCommonArgument(const Site& site, const Value* operands) {
  if (site.is<op::Barrier>())
    return unpackOperands<op::Barrier>(operands).flags.bits;
  const bool broadcasts =
      site.is<op::Collective>() && site.as<op::Collective>().kind == CollectiveKind::Broadcast;
  return broadcasts ? unpackOperands<op::Collective>(operands).control.bits : 0;
}

/// Returns the intersection of the fence flags of the barriers at which `lanes` wait.
unsigned getCommonFenceFlags(std::span<Lane* const> lanes, bool diverged) {
  unsigned flags = kAllFences;
  for (const Lane* lane : diverged ? lanes : lanes.first(1))
    flags &=
        lane->site->is<op::Barrier>() ? getCommonArgument(*lane->site, getWorkItem(*lane).syncOperands) : 0;
  return flags;
}

} // namespace

/// Blocks `item` at `site` until the scheduler releases it. `commonOperands` encodes the operands that must
/// be equal in all participants.
[[gnu::always_inline]] inline void SyncPoints::waitForParticipants(WorkItem& item, const Site& site,
                                                                   std::span<const Value> operands,
                                                                   Word commonOperands) {
  Word instance = commonOperands;
  if (site.loop != kNoLoop) {
#pragma GCC unroll 1
    for (const std::uint64_t iteration :
         std::span(item.iterations, std::size_t{launch_.kernel.loops[site.loop].depth} + 1))
      instance = instance * 0x9E3779B97F4A7C15 + iteration;
  }
  item.syncOperands = operands.data();
  item.lane->instanceHash = instance;
  ++item.syncCounts[site.syncScope == SyncScope::WorkGroup ? 0 : 1];
  scheduler_.arriveAndWait(*item.lane, site);
  item.refreshPhases();
}

void SyncPoints::performFence(const WorkItem& item, const Site& site, unsigned flags, MemoryOrder order,
                              MemoryScope scope) {
  ordering_.onFence(item.id, flags, order, scope, site.is<op::Fence>() && site.as<op::Fence>().isLegacy);
  observers_.notify(&Observer::onFence, item.id, site, flags, order, scope);
}

void SyncPoints::performBarrier(WorkItem& item, const op::Barrier& site, Word flags, Word scope) {
  const auto operands = packOperands<op::Barrier, Value>({.flags = {flags}, .scope = {scope}});
  // If the scope is wider than the participants, the barrier is also a fence.
  const MemoryScope memoryScope = toMemoryScope(scope);
  const bool isAlsoFence =
      memoryScope > (site.syncScope == SyncScope::WorkGroup ? MemoryScope::WorkGroup : MemoryScope::SubGroup);
  if (isAlsoFence) [[unlikely]]
    performFence(item, site, static_cast<unsigned>(flags), MemoryOrder::AcquireRelease, memoryScope);
  waitForParticipants(item, site, operands, flags << 8U | scope);
  if (isAlsoFence) [[unlikely]]
    performFence(item, site, static_cast<unsigned>(flags), MemoryOrder::AcquireRelease, memoryScope);
}

void SyncPoints::arriveAndWait(WorkItem& item, const Site& site, std::span<const Value> operands,
                               std::span<Value> results) {
  item.syncResults = results.data();
  waitForParticipants(item, site, operands, getCommonArgument(site, operands.data()));
  // A spin loop may depend on the values that other work-items contribute.
  if (site.is<op::Collective>())
    for (const Value& result : results)
      fast::hashRead(item, site.id, result.bits);
}

void SyncPoints::orderAccesses(const Group& group, std::span<Lane* const> lanes, bool diverged) {
  const Site& site = *lanes.front()->site;
  GroupState& state = *getWorkItem(*lanes.front()).group;
  const unsigned flags = launch_.kernel.getOrderedSpaces(getCommonFenceFlags(lanes, diverged));
  std::vector<std::uint32_t> ended;
  if (diverged && site.syncScope == SyncScope::WorkGroup)
    for (const Lane& lane : group.lanes)
      if (lane.state == Lane::State::Exited)
        ended.push_back(lane.index);
  const bool isFullGroup = lanes.size() + ended.size() == group.lanes.size();
  if (isFullGroup)
    ordering_.onGroupBarrier(state, site, flags);
  if (observers_.empty() && (isFullGroup || !ordering_.tracksHappensBefore()))
    return;

  std::vector<std::uint32_t> items;
  for (const Lane* lane : lanes)
    items.push_back(lane->index);
  if (!isFullGroup)
    ordering_.onPartialBarrier(state, site, flags, items, ended);
  observers_.notify(&Observer::onRelease, group.id, items, site, flags);
}

/// Performs the collective, copy or wait at which all of `lanes` are. Does nothing for a barrier.
void SyncPoints::completeOperation(std::span<Lane* const> lanes) {
  const Site& site = *lanes.front()->site;
  if (site.is<op::Collective>()) {
    checkUniformArgument(reporter_, site, lanes);
    computeCollective(site.as<op::Collective>(), lanes);
  } else if (site.is<op::AsyncCopy>()) {
    copies_.startCopy(site.as<op::AsyncCopy>(), lanes);
  } else if (site.is<op::WaitEvents>()) {
    copies_.waitForEvents(site.as<op::WaitEvents>(), lanes);
  }
}

void SyncPoints::onReleased(const Group& group, std::span<Lane* const> lanes, bool diverged) {
  orderAccesses(group, lanes, diverged);
  if (!diverged)
    return completeOperation(lanes);
  std::map<SiteId, std::vector<Lane*>> bySite;
  for (Lane* lane : lanes)
    if (!lane->site->is<op::Barrier>())
      bySite[lane->site->id].push_back(lane);
  for (const auto& [site, siteLanes] : bySite)
    completeOperation(siteLanes);
}

void SyncPoints::onDiverged(const GroupState& group, std::span<const Lane> participants,
                            const Lane& waitingLane) {
  reporter_.notifyObservers({group.id, waitingLane.index}, *waitingLane.site, FindingKind::BarrierDivergence);
  // Record one violation for each set of sync points.
  std::map<SiteId, const Site*> sites;
  for (const Lane& lane : participants)
    if (lane.state != Lane::State::Exited && lane.site != nullptr && lane.site->isSyncPoint())
      sites.try_emplace(lane.site->id, lane.site);
  ViolationKey key{};
  std::size_t keyIndex = 0;
  for (const auto& [id, site] : sites) {
    std::uint64_t& part = key[std::min(keyIndex++, key.size() - 1)];
    part = mixBits(part) + id + 1;
  }
  if (Divergence* example = reporter_.recordOccurrence(
          {group.id, 0},
          Divergence{{FindingKind::BarrierDivergence, sites.begin()->second}, divergenceCount_++}, key))
    for (const Lane& lane : participants)
      example->participants.push_back(getPosition(group, lane));
}

ItemPosition SyncPoints::getPosition(const GroupState& group, const Lane& lane) const {
  ItemPosition position{.item = {group.id, lane.index}, .site = lane.site};
  if (lane.state == Lane::State::Exited) {
    position.site = group.returns.empty() ? nullptr : group.returns[lane.index];
    return position;
  }
  position.kind = lane.state == Lane::State::Waiting ? ItemPosition::Kind::Waiting
                  : lane.isBlockedInLoop()           ? ItemPosition::Kind::Spinning
                                                     : ItemPosition::Kind::Masked;
  if (position.isAtSyncPoint()) {
    position.instanceHash = lane.instanceHash;
    position.commonArgument = getCommonArgument(*lane.site, getWorkItem(lane).syncOperands);
    if (lane.site->loop != kNoLoop)
      position.iterations.assign(lane.iterations,
                                 lane.iterations + launch_.kernel.loops[lane.site->loop].depth + 1);
  }
  return position;
}

} // namespace clsim
