#include "simulator/reordering/access_log.hpp"

#include "runtime/operations/reorderer.hpp"

#include <algorithm>

namespace clsim {
namespace {

void recordWrite(LoggedCell& cell, LogIndex write, std::uint32_t writeDelay) {
  if (writeDelay != 0) {
    cell.delayedWrite = write;
    cell.remainingDelay = writeDelay;
  } else {
    cell.lastWrite = cell.remainingDelay == 1 ? cell.delayedWrite : write;
    cell.remainingDelay -= std::min(cell.remainingDelay, 1U);
  }
}

} // namespace

AccessReordering AccessLog::makeForcedRead(const LoggedAccess& access, ShadowedValue value) const {
  return {
      .access = access.id, .forcedReadValue = value, .site = access.site, .offset = getCell(access).offset};
}

std::vector<AccessReordering> AccessLog::getReorderings() const {
  std::vector<AccessReordering> reorderings;
  for (const LoggedAccess& access : accesses)
    if (access.isReordered())
      reorderings.push_back({access.id,
                             access.readsOutOfOrder ? std::optional(access.readValue) : std::nullopt,
                             access.writeDelay});
  std::ranges::sort(reorderings, {}, &AccessReordering::access);
  return reorderings;
}

void AccessLog::onLaunchStarted(const KernelModel& model) {
  *this = {};
  kernel = &model;
}

bool AccessLog::checkCapacity() {
  isComplete = isComplete && accesses.size() + syncEvents.size() < kMaxLength;
  return isComplete;
}

AccessLog::ItemCounts& AccessLog::getItemCounts(ItemId item) {
  std::vector<ItemCounts>& items = groups_[item.group].items;
  // Index 0 is for the group's asynchronous copies, and its work-items start at 1.
  const std::size_t index = item.local == kAsyncCopyItem ? 0 : item.local + 1;
  items.resize(std::max(items.size(), index + 1));
  return items[index];
}

std::uint32_t AccessLog::getOrAddCell(const Access& access) {
  const std::uint64_t instance =
      access.space == AddressSpace::Local ? static_cast<std::uint64_t>(access.item.group) + 1 : 0;
  const std::uint64_t region = instance << 16U | access.object;
  const auto [entry, isNew] = cellIndices_.try_emplace({region, access.offset, access.size},
                                                       static_cast<std::uint32_t>(cells.size()));
  if (isNew)
    cells.push_back(
        {region, access.offset, access.size, access.object, access.getFenceSpace(), access.oldValue});
  return entry->second;
}

void AccessLog::onAccess(const Access& access) {
  if (!checkCapacity())
    return;
  const std::uint32_t cell = getOrAddCell(access);
  cells[cell].accesses.push_back(getLength());
  if (access.isWrite)
    recordWrite(cells[cell], getLength(), access.writeDelay);
  ItemCounts& counts = getItemCounts(access.item);
  const bool isKnown = access.isWrite && access.isDefined && access.data != nullptr;
  accesses.push_back({.site = access.site,
                      .id = {access.item, counts.accessCount++},
                      .cell = cell,
                      .phase = groups_[access.item.group].phases[access.getFenceSpace()],
                      .lastSync = counts.lastSync,
                      .writeDelay = access.writeDelay,
                      .readValue = access.readValue,
                      .writtenValue = isKnown ? readShadowedValue(access.data, nullptr, access.size)
                                              : ShadowedValue{0, false},
                      .operand = access.operand,
                      .expected = access.expected,
                      .order = access.order,
                      .scope = access.scope,
                      .reads = access.isRead,
                      .writes = access.isWrite,
                      .isAtomic = access.isAtomic,
                      .readsOutOfOrder = access.readsOutOfOrder});
  if (access.isAtomic)
    counts.lastSync = getLength();
}

void AccessLog::onFence(ItemId item, const Site& site, unsigned flags, MemoryOrder order, MemoryScope scope) {
  if (!checkCapacity())
    return;
  getItemCounts(item).lastSync = getLength();
  syncEvents.push_back({&site, getLength(), item.group, {item.local}, false, flags, order, scope});
}

void AccessLog::onRelease(GroupId group, std::span<const std::uint32_t> items, const Site& site,
                          unsigned flags) {
  if (!checkCapacity())
    return;
  for (const std::uint32_t local : items)
    getItemCounts({group, local}).lastSync = getLength();
  SyncEvent& event = syncEvents.emplace_back(SyncEvent{&site, getLength(), group, {}, true, flags});
  if (site.syncScope != SyncScope::WorkGroup)
    return event.items.assign(items.begin(), items.end());
  for (std::size_t space = 0; space < kFenceSpaceCount; ++space)
    groups_[group].phases[space] += hasFenceFlag(flags, space) ? 1 : 0;
}

} // namespace clsim
