#include "simulator/reordering/conflicts.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

namespace clsim {
namespace {

/// Whether all `accesses` are the same commutative relaxed atomic, and their return values are unused.
bool areCommutative(const AccessLog& log, std::span<const LogIndex> accesses) {
  return std::ranges::all_of(accesses, [&](LogIndex index) {
    const LoggedAccess& access = log.accesses[index];
    if (!access.isAtomic || access.order != MemoryOrder::Relaxed)
      return false;
    const auto& site = access.site->as<op::Atomic>();
    return !site.isResultUsed && site.kind >= AtomicKind::Add && !getScalarInfo(site.type).isFloat &&
           site.kind == log.accesses[accesses.front()].site->as<op::Atomic>().kind;
  });
}

bool hasConflict(const AccessLog& log, std::span<const LogIndex> accesses) {
  std::optional<ItemId> previousItem;
  bool hasSeveralItems = false;
  bool hasWrite = false;
  for (const LogIndex index : accesses)
    if (const LoggedAccess& access = log.accesses[index]; access.id.item.local != kAsyncCopyItem) {
      hasSeveralItems = hasSeveralItems || (previousItem && previousItem != access.id.item);
      hasWrite = hasWrite || access.writes;
      previousItem = access.id.item;
    }
  return hasSeveralItems && hasWrite && !areCommutative(log, accesses);
}

bool isConflicting(const AccessLog& log, std::span<const LogIndex> accesses) {
  const auto getGroup = [&](LogIndex index) { return log.accesses[index].id.item.group; };
  if (std::ranges::any_of(accesses, [&](LogIndex index) { return log.accesses[index].isReordered(); }))
    return true;
  if (std::ranges::adjacent_find(accesses, std::not_equal_to(), getGroup) != accesses.end())
    return hasConflict(log, accesses);
  while (!accesses.empty()) {
    const std::span phase(accesses.begin(), std::ranges::find_if(accesses, [&](LogIndex index) {
                            return log.accesses[index].phase != log.accesses[accesses.front()].phase;
                          }));
    if (hasConflict(log, phase))
      return true;
    accesses = accesses.subspan(phase.size());
  }
  return false;
}

bool isRepresentable(const AccessLog& log, const LoggedCell& cell) {
  return cell.size <= sizeof(Word) && cell.space != ImageMemory &&
         std::ranges::none_of(cell.accesses, [&](LogIndex index) {
           return log.accesses[index].id.item.local == kAsyncCopyItem;
         });
}

} // namespace

std::optional<std::vector<bool>> findConflictingCells(const AccessLog& log) {
  std::vector<std::uint32_t> byAddress(log.cells.size());
  std::iota(byAddress.begin(), byAddress.end(), 0);
  std::ranges::sort(byAddress, {}, [&](std::uint32_t cell) {
    return std::tie(log.cells[cell].region, log.cells[cell].offset);
  });
  std::vector<bool> conflicting(log.cells.size());
  for (std::size_t first = 0, end = 0; first < byAddress.size(); first = end) {
    const LoggedCell& cell = log.cells[byAddress[first]];
    std::vector<LogIndex> overlapping;
    for (std::uint64_t endOffset = cell.offset + 1; end < byAddress.size(); ++end) {
      const LoggedCell& next = log.cells[byAddress[end]];
      if (next.region != cell.region || next.offset >= endOffset)
        break;
      endOffset = std::max(endOffset, next.offset + next.size);
      std::ranges::copy(next.accesses, std::back_inserter(overlapping));
    }
    std::ranges::sort(overlapping);
    conflicting[byAddress[first]] = isConflicting(log, overlapping);
    if (conflicting[byAddress[first]] && (end > first + 1 || !isRepresentable(log, cell)))
      return std::nullopt;
  }
  return conflicting;
}

bool mayExposeReordering(const AccessLog& log, const std::vector<bool>& conflicting) {
  std::map<ItemId, std::uint32_t> cellByItem;
  std::map<GroupId, std::pair<LogIndex, LogIndex>> indexRangeByGroup;
  std::set<std::pair<GroupId, std::uint32_t>> cachedReads;
  for (LogIndex index = 0; index < log.accesses.size(); ++index) {
    const LoggedAccess& access = log.accesses[index];
    if (!conflicting[access.cell])
      continue;
    const GroupId group = access.id.item.group;
    indexRangeByGroup.try_emplace(group, index, index).first->second.second = index;
    // The caches of the weak memory model make a group's second read stale in every schedule, though it need
    // not be.
    const bool isCached = access.reads && access.isOrdinary() && log.getCell(access).space == GlobalMemory;
    if (cellByItem.try_emplace(access.id.item, access.cell).first->second != access.cell ||
        (isCached && !cachedReads.emplace(group, access.cell).second))
      return true;
  }
  return std::ranges::any_of(log.syncEvents, [&](const SyncEvent& sync) {
    const auto span = indexRangeByGroup.find(sync.group);
    return sync.isSyncPoint && span != indexRangeByGroup.end() && span->second.first < sync.nextAccess &&
           sync.nextAccess <= span->second.second;
  });
}

} // namespace clsim
