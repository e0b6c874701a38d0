#include "tests/memory-model/race-oracle/oracle.hpp"

#include <algorithm>

namespace clsim::test {
namespace {

constexpr unsigned kBothSpaces = kLocalFence | kGlobalFence;

bool isRelease(MemoryOrder order) {
  return order != MemoryOrder::Relaxed && order != MemoryOrder::Acquire;
}

bool isAcquire(MemoryOrder order) {
  return order != MemoryOrder::Relaxed && order != MemoryOrder::Release;
}

} // namespace

void RaceOracle::onAccess(const Access& access) {
  events_.push_back({.item = access.item,
                     .spaces = access.space == AddressSpace::Local ? kLocalFence : kGlobalFence,
                     .hasRelease = access.isAtomic && access.isWrite && isRelease(access.order),
                     .hasAcquire = access.isAtomic && access.isRead && isAcquire(access.order),
                     .scope = access.scope,
                     .isSeqCst = access.order == MemoryOrder::SequentiallyConsistent,
                     .isAccess = true,
                     .access = access});
}

void RaceOracle::onFence(ItemId item, const Site& /*site*/, unsigned flags, MemoryOrder order,
                         MemoryScope scope) {
  events_.push_back(
      {item, flags, isRelease(order), isAcquire(order), scope, order == MemoryOrder::SequentiallyConsistent});
}

void RaceOracle::onRelease(GroupId group, std::span<const std::uint32_t> items, const Site& site,
                           unsigned flags) {
  const MemoryScope scope =
      site.syncScope == SyncScope::WorkGroup ? MemoryScope::WorkGroup : MemoryScope::SubGroup;
  for (const std::uint32_t item : items)
    events_.push_back({.item = {group, item},
                       .spaces = flags & kBothSpaces,
                       .hasRelease = true,
                       .scope = scope,
                       .arrivalBarrier = barrierCount_});
  for (const std::uint32_t item : items)
    events_.push_back({.item = {group, item},
                       .spaces = flags & kBothSpaces,
                       .hasAcquire = true,
                       .scope = scope,
                       .departureBarrier = barrierCount_});
  ++barrierCount_;
}

bool RaceOracle::isInEventScope(const Event& event, ItemId other) const {
  const bool sameGroup = event.item.group == other.group;
  switch (event.scope) {
  case MemoryScope::WorkItem:
    return event.item == other;
  case MemoryScope::SubGroup:
    return sameGroup && event.item.local / subGroupSize_ == other.local / subGroupSize_;
  case MemoryScope::WorkGroup:
    return sameGroup;
  case MemoryScope::Device:
    break;
  }
  return true;
}

bool RaceOracle::haveInclusiveScopes(const Event& a, const Event& b) const {
  return isInEventScope(a, b.item) && isInEventScope(b, a.item);
}

bool RaceOracle::doAccessesOverlap(const Event& a, const Event& b) {
  return a.isAccess && b.isAccess && a.access.object == b.access.object &&
         (a.spaces == kGlobalFence || a.item.group == b.item.group) &&
         a.access.offset < b.access.offset + b.access.size &&
         b.access.offset < a.access.offset + a.access.size;
}

/// Returns the heads of the release sequences that event `read` reads from. A release sequence is an atomic
/// write, continued by the same work-item's atomic writes and by any read-modify-write.
std::vector<std::size_t> RaceOracle::findReleaseSequenceHeads(std::size_t read) const {
  std::vector<std::size_t> heads;
  std::vector<const Event*> laterWrites;
  for (std::size_t index = read; index-- > 0;) {
    const Event& write = events_[index];
    if (!doAccessesOverlap(write, events_[read]) || !write.access.isWrite)
      continue;
    if (!write.access.isAtomic)
      break;
    if (std::ranges::all_of(
            laterWrites, [&](const Event* next) { return next->access.isRead || next->item == write.item; }))
      heads.push_back(index);
    laterWrites.push_back(&write);
  }
  return heads;
}

/// Adds synchronizes-with edges to `relation`: from `write` or a fence before it, to `read` or a fence after
/// it.
void RaceOracle::addSynchronization(std::size_t write, std::size_t read, unsigned space,
                                    Relation& relation) const {
  const unsigned atomicSpace = events_[write].spaces;
  const auto isAccessOrItsFence = [&](std::size_t candidate, std::size_t access) {
    const Event& event = events_[candidate];
    return candidate == access ||
           (!event.isAccess && event.item == events_[access].item && (event.spaces & atomicSpace) != 0);
  };
  const auto ordersBothSpaces = [](const Event& a, const Event& b) {
    return (a.isSeqCst && b.isSeqCst) || (a.spaces == kBothSpaces && b.spaces == kBothSpaces);
  };
  for (std::size_t release = 0; release <= write; ++release)
    for (std::size_t acquire = read; acquire < events_.size(); ++acquire) {
      const Event& a = events_[release];
      const Event& b = events_[acquire];
      if (a.hasRelease && b.hasAcquire && isAccessOrItsFence(release, write) &&
          isAccessOrItsFence(acquire, read) && haveInclusiveScopes(a, b) &&
          (atomicSpace == space || ordersBothSpaces(a, b)))
        relation[acquire][release] = true;
    }
}

RaceOracle::Relation RaceOracle::computeHappensBefore(unsigned space, bool includeAtomics) const {
  const std::size_t count = events_.size();
  Relation relation(count, std::vector<bool>(count));
  for (std::size_t later = 0; later < count; ++later) {
    const Event& b = events_[later];
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const Event& a = events_[earlier];
      if (a.item == b.item ||
          (b.departureBarrier >= 0 && a.arrivalBarrier == b.departureBarrier && (b.spaces & space) != 0))
        relation[later][earlier] = true;
    }
    if (includeAtomics && b.access.isAtomic && b.access.isRead)
      for (const std::size_t write : findReleaseSequenceHeads(later))
        if (haveInclusiveScopes(events_[write], b))
          addSynchronization(write, later, space, relation);
  }
  // Every edge points forward in time, so one pass computes the transitive closure.
  for (std::size_t later = 0; later < count; ++later)
    for (std::size_t middle = later; middle-- > 0;)
      if (relation[later][middle])
        for (std::size_t earlier = 0; earlier < middle; ++earlier)
          if (relation[middle][earlier])
            relation[later][earlier] = true;
  return relation;
}

std::set<RaceOracle::LinePair> RaceOracle::findRaces(bool includeAtomics) const {
  std::set<LinePair> races;
  for (const unsigned space : {kLocalFence, kGlobalFence}) {
    const Relation relation = computeHappensBefore(space, includeAtomics);
    for (std::size_t later = 0; later < events_.size(); ++later)
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        const Event& a = events_[earlier];
        const Event& b = events_[later];
        if (a.spaces == space && doAccessesOverlap(a, b) && (a.access.isWrite || b.access.isWrite) &&
            !relation[later][earlier] &&
            !(a.access.isAtomic && b.access.isAtomic && haveInclusiveScopes(a, b)))
          races.insert(std::minmax(a.access.site->getLocation().line, b.access.site->getLocation().line));
      }
  }
  return races;
}

std::set<RaceOracle::LinePair> RaceOracle::getRaces() const {
  return findRaces(true);
}

std::set<RaceOracle::LinePair> RaceOracle::getRacesWithBarriersOnly() const {
  return findRaces(false);
}

} // namespace clsim::test
