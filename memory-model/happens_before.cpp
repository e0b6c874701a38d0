#include "memory-model/happens_before.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace clsim {
namespace {

/// The local id in the clock key of an entire work-group.
constexpr std::uint32_t kAllItems = 0x3FFF;

constexpr std::uint64_t makeClockKey(GroupId group, std::uint32_t local) {
  return static_cast<std::uint64_t>(group) << 32U | local;
}

/// Asynchronous copies finish in any order, so each has its own clock entry.
constexpr std::uint64_t makeCopyKey(GroupId group, std::uint64_t startTime) {
  return makeClockKey(group, static_cast<std::uint32_t>(startTime) | 1U << 31U);
}

/// Returns how many of the levels sub-group, work-group and device `scope` includes.
constexpr std::size_t countScopeLevels(MemoryScope scope) {
  return static_cast<std::size_t>(scope);
}

constexpr std::uint64_t makeSequenceKey(ObjectId object, std::uint64_t offset) {
  return std::uint64_t{object} << 32U | offset / 4;
}

} // namespace

void HappensBefore::markAccessed(GroupState& group, std::uint32_t local, FenceSpace space) {
  if (local == kAsyncCopyItem)
    return;
  if (group.accessedSpaces.size() <= local)
    group.accessedSpaces.resize(local + 1);
  group.accessedSpaces[local] |= 1U << space;
  group.groupAccessedSpaces |= 1U << space;
}

bool HappensBefore::happensBefore(const AccessEpoch& access, ItemId item, FenceSpace space) {
  const GroupState& group = groups_[item.group];
  // A group's access to its own copy before the wait is reported as `async-copy`, which is more specific than
  // a race.
  const bool isCopy = access.item.local == kAsyncCopyItem;
  if (access.item.group == item.group &&
      (access.item.local == item.local || access.time < group.lastBarrier[space] || isCopy))
    return true;
  const auto isCoveredBy = [&](const VectorClock& clock) {
    if (isCopy)
      return clock.at(makeCopyKey(access.item.group, access.time)) != 0;
    return !clock.empty() &&
           access.time < std::max(clock.at(makeClockKey(access.item.group, access.item.local)),
                                  clock.at(makeClockKey(access.item.group, kAllItems)));
  };
  const auto state = group.items.find(item.local);
  return isCoveredBy(group.groupClocks[space]) ||
         (state != group.items.end() && isCoveredBy(state->second.clocks[space]));
}

void HappensBefore::joinGroupClock(VectorClock& clock, GroupId id, std::size_t space) {
  const GroupState& group = groups_[id];
  clock.join(group.groupClocks[space]);
  if (hasFenceFlag(group.groupAccessedSpaces, space))
    clock.advanceEntry(makeClockKey(id, kAllItems), group.lastBarrier[space]);
  clock.join(group.finishedCopies);
}

VectorClock HappensBefore::snapshotClock(ItemId item, std::size_t space) {
  const GroupState& group = groups_[item.group];
  const auto state = group.items.find(item.local);
  VectorClock clock = state != group.items.end() ? state->second.clocks[space] : VectorClock();
  joinGroupClock(clock, item.group, space);
  if (group.hasAccessed(item.local, space))
    clock.recordRelease(makeClockKey(item.group, item.local), group.time);
  return clock;
}

HappensBefore::ReleaseClocks HappensBefore::makeReleaseClocks(ItemId item, std::size_t atomicSpace,
                                                              unsigned flags, MemoryOrder order) {
  assert(atomicSpace < kAtomicSpaceCount && "an atomic object is in local or global memory");
  ReleaseClocks clocks;
  for (std::size_t space = 0; space < kFenceSpaceCount; ++space)
    if (hasFenceFlag(flags, space))
      clocks.bySpace[space] = snapshotClock(item, space);
  if (order == MemoryOrder::SequentiallyConsistent)
    clocks.seqCstClock = snapshotClock(item, 1 - atomicSpace);
  return clocks;
}

void HappensBefore::joinAcquired(ItemId item, const ReleaseClocks& clocks, std::size_t atomicSpace,
                                 unsigned flags, MemoryOrder order) {
  ItemState& state = groups_[item.group].items[item.local];
  for (std::size_t space = 0; space < kFenceSpaceCount; ++space)
    if (hasFenceFlag(flags, space))
      state.clocks[space].join(clocks.bySpace[space]);
  if (order == MemoryOrder::SequentiallyConsistent)
    state.clocks[1 - atomicSpace].join(clocks.seqCstClock);
}

HappensBefore::SequenceMap& HappensBefore::getSequences(const Access& access) {
  return access.space == AddressSpace::Local ? groups_[access.item.group].localSequences : globalSequences_;
}

std::uint64_t HappensBefore::getScopeKey(ItemId item, std::size_t scope) const {
  if (scope == kScopeCount - 1)
    return ~std::uint64_t{0};
  return makeClockKey(item.group, scope == 0 ? item.local / subGroupSize_ : kAllItems);
}

void HappensBefore::applyAcquire(const Access& access) {
  if (!hasFineGrainedSync_ || !access.isAtomic || !access.isRead)
    return;
  const SequenceMap& sequences = getSequences(access);
  const auto sequence = sequences.find(makeSequenceKey(access.object, access.offset));
  const FenceSpace space = access.getFenceSpace();
  for (std::size_t scope = 0; sequence != sequences.end() && scope < countScopeLevels(access.scope);
       ++scope) {
    const auto entry = sequence->second.byScopeKey.find(getScopeKey(access.item, scope));
    if (entry == sequence->second.byScopeKey.end())
      continue;
    groups_[access.item.group].items[access.item.local].pendingAcquires[space][scope].join(entry->second);
    if (hasAcquireSemantics(access.order))
      joinAcquired(access.item, entry->second, space, 1U << space, access.order);
  }
}

void HappensBefore::applyRelease(const Access& access) {
  if (!hasFineGrainedSync_ || !access.isWrite)
    return;
  SequenceMap& sequences = getSequences(access);
  if (!access.isAtomic) {
    for (std::uint64_t offset = access.offset; !sequences.empty() && offset < access.offset + access.size;
         offset += 4)
      sequences.erase(makeSequenceKey(access.object, offset));
    return;
  }

  GroupState& group = groups_[access.item.group];
  const FenceSpace space = access.getFenceSpace();
  const auto state = group.items.find(access.item.local);
  ScopedClocks released = state != group.items.end() ? state->second.fenceReleased[space] : ScopedClocks{};
  if (hasReleaseSemantics(access.order)) {
    ++group.time;
    const ReleaseClocks clocks = makeReleaseClocks(access.item, space, 1U << space, access.order);
    for (ReleaseClocks& target : released)
      target.join(clocks);
  }
  std::fill(released.begin() + static_cast<std::ptrdiff_t>(countScopeLevels(access.scope)), released.end(),
            ReleaseClocks{});
  const std::uint64_t key = makeSequenceKey(access.object, access.offset);
  if (released.front().empty() && (access.isRead || !sequences.contains(key)))
    return;

  ReleaseSequence& sequence = sequences[key];
  SequenceHead& head = group.items[access.item.local].heads[key];
  if (sequence.id == 0 || head.sequenceId != sequence.id)
    head = {};
  // A read-modify-write continues every release sequence; a store continues only those that its own work-item
  // heads.
  if (sequence.id == 0 || !access.isRead)
    sequence = {++lastSequenceId_};
  head.sequenceId = sequence.id;
  for (std::size_t scope = 0; scope < kScopeCount; ++scope) {
    head.released[scope].join(released[scope]);
    if (!head.released[scope].empty())
      sequence.byScopeKey[getScopeKey(access.item, scope)].join(head.released[scope]);
  }
}

void HappensBefore::applyFence(ItemId item, unsigned flags, MemoryOrder order, MemoryScope scope) {
  GroupState& group = groups_[item.group];
  ItemState& state = group.items[item.local];
  ++group.time;
  for (std::size_t atomicSpace = 0; atomicSpace < kAtomicSpaceCount; ++atomicSpace)
    if (hasFenceFlag(flags, atomicSpace) && hasAcquireSemantics(order))
      for (std::size_t level = 0; level < countScopeLevels(scope); ++level)
        joinAcquired(item, state.pendingAcquires[atomicSpace][level], atomicSpace, flags, order);
  for (std::size_t atomicSpace = 0; atomicSpace < kAtomicSpaceCount; ++atomicSpace)
    if (hasFenceFlag(flags, atomicSpace) && hasReleaseSemantics(order)) {
      const ReleaseClocks clocks = makeReleaseClocks(item, atomicSpace, flags, order);
      for (std::size_t level = 0; level < countScopeLevels(scope); ++level)
        state.fenceReleased[atomicSpace][level].join(clocks);
    }
}

void HappensBefore::applyGroupBarrier(GroupId id, unsigned flags) {
  GroupState& group = groups_[id];
  ++group.time;
  for (std::size_t space = 0; space < kFenceSpaceCount; ++space)
    if (hasFenceFlag(flags, space)) {
      group.lastBarrier[space] = group.time;
      for (auto& [local, state] : group.items)
        group.groupClocks[space].join(std::exchange(state.clocks[space], {}));
    }
}

void HappensBefore::applyPartialBarrier(GroupId id, std::span<const std::uint32_t> items,
                                        std::span<const std::uint32_t> exitedItems, unsigned flags) {
  GroupState& group = groups_[id];
  ++group.time;
  for (std::size_t space = 0; space < kFenceSpaceCount; ++space) {
    if (!hasFenceFlag(flags, space))
      continue;
    VectorClock joined;
    joinGroupClock(joined, id, space);
    for (const auto& members : {items, exitedItems})
      for (const std::uint32_t local : members)
        joined.join(group.items[local].clocks[space]);
    for (const auto& members : {items, exitedItems})
      for (const std::uint32_t local : members)
        if (group.hasAccessed(local, space))
          joined.advanceEntry(makeClockKey(id, local), group.time);
    for (const std::uint32_t local : items)
      group.items[local].clocks[space] = joined;
  }
}

std::uint64_t HappensBefore::startAsyncCopy(GroupId id) {
  GroupState& group = groups_[id];
  if (!group.items.empty()) {
    ItemState& copyState = group.items[kAsyncCopyItem];
    for (const auto& [local, state] : group.items)
      for (std::size_t space = 0; space < kFenceSpaceCount; ++space)
        copyState.clocks[space].join(state.clocks[space]);
  }
  return ++group.time;
}

void HappensBefore::finishAsyncCopy(GroupId id, std::uint64_t startTime) {
  if (hasFineGrainedSync_)
    groups_[id].finishedCopies.advanceEntry(makeCopyKey(id, startTime), 1);
}

} // namespace clsim
