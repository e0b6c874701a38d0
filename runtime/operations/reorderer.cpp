#include "runtime/operations/reorderer.hpp"

#include "runtime/checks/address_checks.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

namespace clsim {
namespace {

/// The maximum number of stores that a load is hoisted above. It bounds the cost of each load in a long loop.
constexpr std::size_t kMaxHoistDistance = 64;

bool overlaps(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::less()(a.data(), b.data() + b.size()) && std::less()(b.data(), a.data() + a.size());
}

bool isByWorkItem(const Access& access) {
  return access.item.local != kAsyncCopyItem;
}

} // namespace

ByteSnapshot::ByteSnapshot(const ResolvedAccess& target)
    : data(target.data, target.data + target.access.size), initShadow(target.access.size, 0xFF) {
  if (target.initShadow != nullptr)
    std::copy_n(target.initShadow, initShadow.size(), initShadow.begin());
}

void ByteSnapshot::restore(const ResolvedAccess& target) const {
  std::ranges::copy(data, target.data);
  if (target.initShadow != nullptr)
    std::ranges::copy(initShadow, target.initShadow);
}

ShadowedValue readShadowedValue(const std::byte* data, const std::uint8_t* initShadow, std::size_t size) {
  size = std::min(size, sizeof(Word));
  if (initShadow != nullptr &&
      !std::all_of(initShadow, initShadow + size, [](auto bits) { return bits == 0xFF; }))
    return {.isDefined = false};
  ShadowedValue value;
  std::memcpy(&value.bits, data, size);
  return value;
}

Reorderer::ItemState& Reorderer::getState(ItemId item) {
  std::vector<ItemState>& group = items_[item.group];
  while (group.size() <= item.local) {
    const ItemId next{item.group, static_cast<std::uint32_t>(group.size())};
    group.push_back({.reorderings = std::ranges::equal_range(
                         reorderings_.accesses, next, {},
                         [](const AccessReordering& reordering) { return reordering.access.item; })});
  }
  return group[item.local];
}

void Reorderer::onFence(ItemId item) {
  getState(item).earliestLoadTime.reset();
}

Reorderer::ItemState& Reorderer::beginAccess(const WorkItem& item, const Access& access) {
  ItemState& state = getState(access.item);
  if (std::exchange(state.syncCounts, item.syncCounts) != item.syncCounts || !state.earliestLoadTime) {
    state.earliestLoadTime = now_;
    state.stores.clear();
  }
  return state;
}

const AccessReordering* Reorderer::findReordering(const ItemState& state, const Access& access) {
  if (state.reorderings.empty() || access.size > sizeof(Word))
    return nullptr;
  const AccessReordering& next = state.reorderings.front();
  const bool isOtherAccess =
      next.site != nullptr && (next.site != access.site || next.offset != access.offset);
  return next.access.ordinal == state.ordinal && !isOtherAccess ? &next : nullptr;
}

Reorderer::Time Reorderer::computeLoadTime(const ItemState& state, const ResolvedAccess& target) const {
  const Access& access = target.access;
  const auto hoist = std::ranges::find_if(
      reorderings_.hoists, [&](const Hoist& candidate) { return candidate.matchesSite(*access.site); });
  if (hoist == reorderings_.hoists.end() || access.isAtomic || access.site->isVolatile || access.isImage)
    return now_;
  Time time = hoist->storeCount > state.stores.size() && state.stores.size() < kMaxHoistDistance ? 0 : now_;
  for (std::size_t distance = 0; distance < std::min<std::size_t>(hoist->storeCount, state.stores.size());
       ++distance) {
    const RecentStore& store = state.stores[state.stores.size() - 1 - distance];
    // A load is not hoisted above the work-item's own store to the same address.
    if (overlaps(store.bytes, {target.data, access.size}))
      return std::max(store.time + 1, state.earliestLoadTime.value_or(now_));
    time = std::min(time, store.stepStart);
  }
  return std::max(time, state.earliestLoadTime.value_or(now_));
}

void Reorderer::readAtTime(Time time, ItemState& state, const ResolvedAccess& target,
                           ByteSnapshot& bytes) const {
  const auto entry = history_.find(target.data);
  if (entry == history_.end())
    return;
  const std::vector<PastWrite>& writes = entry->second;
  const auto firstLaterWrite = std::ranges::lower_bound(writes, time, {}, &PastWrite::time);
  if (firstLaterWrite != writes.end() && firstLaterWrite->previousBytes.data.size() == bytes.data.size())
    bytes = firstLaterWrite->previousBytes;
  // A later load may depend on this one, so it cannot be hoisted above the write that this one read.
  if (firstLaterWrite != writes.begin() && std::prev(firstLaterWrite)->item != target.access.item)
    state.earliestLoadTime =
        std::max(state.earliestLoadTime.value_or(0), std::prev(firstLaterWrite)->time + 1);
}

void Reorderer::reorderRead(const WorkItem& item, ResolvedAccess& target, ByteSnapshot& bytes) {
  Access& access = target.access;
  if (!isByWorkItem(access))
    return;
  ItemState& state = beginAccess(item, access);
  if (!reorderings_.hoists.empty())
    readAtTime(computeLoadTime(state, target), state, target, bytes);
  const auto getReadValue = [&] {
    return readShadowedValue(bytes.data.data(), bytes.initShadow.data(), access.size);
  };
  if (const AccessReordering* reordering = findReordering(state, access);
      reordering != nullptr && reordering->forcedReadValue &&
      *reordering->forcedReadValue != getReadValue()) {
    std::memcpy(bytes.data.data(), &reordering->forcedReadValue->bits, access.size);
    std::ranges::fill(bytes.initShadow, reordering->forcedReadValue->isDefined ? 0xFF : 0);
  }
  access.readsOutOfOrder = getReadValue() != access.oldValue;
}

void Reorderer::beforeWrite(const WorkItem& item, ResolvedAccess& target, std::uint64_t warpStep) {
  Access& access = target.access;
  if (warpStep == 0 || std::exchange(warpStep_, warpStep) != warpStep)
    stepStart_ = now_;
  if (!reorderings_.hoists.empty())
    history_[target.data].push_back({now_, access.item, ByteSnapshot(target)});
  if (isByWorkItem(access)) {
    ItemState& state = beginAccess(item, access);
    if (state.stores.size() == kMaxHoistDistance)
      state.stores.erase(state.stores.begin());
    if (!reorderings_.hoists.empty())
      state.stores.push_back({stepStart_, now_, {target.data, access.size}});
    if (const AccessReordering* reordering = findReordering(state, access);
        reordering != nullptr && reordering->writeDelay != 0 && !delayedWrites_.contains(target.data)) {
      access.writeDelay = reordering->writeDelay;
      overwrittenBytes_.emplace(target);
    }
  }
  ++now_;
}

bool Reorderer::afterAccess(const ResolvedAccess& target) {
  const Access& access = target.access;
  bool committedDelayedWrite = false;
  if (overwrittenBytes_) {
    delayedWrites_.emplace(target.data, DelayedWrite{ByteSnapshot(target), access.writeDelay});
    overwrittenBytes_->restore(target);
    overwrittenBytes_.reset();
  } else if (const auto delayed = access.isWrite ? delayedWrites_.find(target.data) : delayedWrites_.end();
             delayed != delayedWrites_.end() && delayed->second.bytes.data.size() == access.size &&
             --delayed->second.remainingDelay == 0) {
    delayed->second.bytes.restore(target);
    delayedWrites_.erase(delayed);
    committedDelayedWrite = true;
  }
  if (!isByWorkItem(access))
    return committedDelayedWrite;
  ItemState& state = getState(access.item);
  if (!state.reorderings.empty() && state.reorderings.front().access.ordinal == state.ordinal)
    state.reorderings = state.reorderings.subspan(1);
  ++state.ordinal;
  if (access.isAtomic || access.site->isVolatile)
    state.earliestLoadTime.reset();
  return committedDelayedWrite;
}

} // namespace clsim
