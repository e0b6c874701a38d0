#pragma once

// This directory decides, after a run, which orders of its accesses OpenCL allows. The run is recorded in an
// AccessLog, its conflicting accesses become a graph (execution_graph.hpp), and the specification's axioms
// (axioms.hpp) are checked on each choice of reads-from and coherence order (witnesses.hpp). validation.hpp
// applies that to a run's reorderings, and features/search/reordering_search.hpp looks for new ones.

#include "runtime/observer.hpp"

#include <map>
#include <unordered_map>
#include <vector>

namespace clsim {

/// An index into AccessLog::accesses.
using LogIndex = std::uint32_t;

/// One load, store or atomic of a run.
struct LoggedAccess {
  const MemorySite* site = nullptr;
  AccessId id;
  std::uint32_t cell = 0;
  std::uint32_t phase = 0; ///< The number of barriers on its address space that its group has passed.
  LogIndex lastSync = 0;   ///< The length of the log at its work-item's last atomic, fence or sync point.
  std::uint32_t writeDelay = 0;
  ShadowedValue readValue;
  ShadowedValue writtenValue;
  Word operand = 0;  ///< Of an atomic.
  Word expected = 0; ///< Of a compare-exchange.
  MemoryOrder order = MemoryOrder::Relaxed;
  MemoryScope scope = MemoryScope::WorkItem;
  bool reads = false;
  bool writes = false;
  bool isAtomic = false;
  bool readsOutOfOrder = false;

  /// Whether the access is neither atomic nor volatile.
  [[nodiscard]] bool isOrdinary() const { return !isAtomic && !site->isVolatile; }
  [[nodiscard]] bool isReordered() const { return readsOutOfOrder || writeDelay != 0; }
  /// Whether program order or a barrier orders this access and `other`.
  [[nodiscard]] bool isOrderedWith(const LoggedAccess& other) const {
    return id.item == other.id.item || (id.item.group == other.id.item.group && phase != other.phase);
  }
  [[nodiscard]] bool isInSameWarp(const LoggedAccess& other, std::uint32_t warpSize) const {
    return id.item.group == other.id.item.group && id.item.local / warpSize == other.id.item.local / warpSize;
  }
};

/// A byte range with its accesses. An access with another offset or size has another cell.
struct LoggedCell {
  std::uint64_t region = 0; ///< Identifies the object and, for local memory, the group.
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  ObjectId object = 0;
  FenceSpace space = GlobalMemory;
  ShadowedValue initialValue;
  std::vector<LogIndex> accesses;
  std::optional<LogIndex> lastWrite; ///< The write that gives the final value.
  LogIndex delayedWrite = 0;
  std::uint32_t remainingDelay = 0; ///< The number of further writes before `delayedWrite` takes effect.
};

/// A fence of one work-item, or a sync point of several.
struct SyncEvent {
  const Site* site = nullptr;
  LogIndex nextAccess = 0; ///< The index of the first access after it.
  GroupId group{};
  std::vector<std::uint32_t> items; ///< Local ids; empty for the entire group.
  bool isSyncPoint = false;
  unsigned flags = 0;
  MemoryOrder order = MemoryOrder::AcquireRelease;
  MemoryScope scope = MemoryScope::WorkGroup;
};

/// Records all of a run's accesses to shared memory, in order and by cell.
class AccessLog final : public Observer {
public:
  static constexpr std::size_t kMaxLength = 1U << 21U;

  const KernelModel* kernel = nullptr;
  std::vector<LoggedAccess> accesses;
  std::vector<LoggedCell> cells;
  std::vector<SyncEvent> syncEvents;
  bool isComplete = true; ///< False if the log was truncated at kMaxLength.

  [[nodiscard]] const LoggedCell& getCell(const LoggedAccess& access) const { return cells[access.cell]; }
  /// Returns a reordering that makes `access` read `value` in another run, if it has the same site and offset
  /// there.
  [[nodiscard]] AccessReordering makeForcedRead(const LoggedAccess& access, ShadowedValue value) const;
  /// Returns the reorderings that had an effect in this run, sorted by access.
  [[nodiscard]] std::vector<AccessReordering> getReorderings() const;

  void onLaunchStarted(const KernelModel& model) override;
  void onAccess(const Access& access) override;
  void onFence(ItemId item, const Site& site, unsigned flags, MemoryOrder order, MemoryScope scope) override;
  void onRelease(GroupId group, std::span<const std::uint32_t> items, const Site& site,
                 unsigned flags) override;

private:
  struct ItemCounts {
    std::uint32_t accessCount = 0;
    LogIndex lastSync = 0;
  };
  struct GroupCounts {
    std::array<std::uint32_t, kFenceSpaceCount> phases{};
    std::vector<ItemCounts> items;
  };
  using CellKey = std::array<std::uint64_t, 3>; ///< Region, offset and size.
  struct CellHash {
    std::size_t operator()(const CellKey& key) const { return (key[0] * 0x9E3779B97F4A7C15) + key[1]; }
  };

  [[nodiscard]] LogIndex getLength() const { return static_cast<LogIndex>(accesses.size()); }
  bool checkCapacity();
  ItemCounts& getItemCounts(ItemId item);
  std::uint32_t getOrAddCell(const Access& access);

  std::unordered_map<GroupId, GroupCounts> groups_;
  std::unordered_map<CellKey, std::uint32_t, CellHash> cellIndices_;
};

} // namespace clsim
