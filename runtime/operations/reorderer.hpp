#pragma once

// Makes memory accesses take effect out of program order, as a run's Reorderings specify.

#include "core/reordering.hpp"
#include "runtime/work_item.hpp"

#include <boost/container/small_vector.hpp>

#include <span>
#include <unordered_map>
#include <vector>

namespace clsim {

struct Access;
struct ResolvedAccess;

/// A copy of the bytes of one access, and of their init shadow.
struct ByteSnapshot {
  boost::container::small_vector<std::byte, 16> data;
  boost::container::small_vector<std::uint8_t, 16> initShadow;

  explicit ByteSnapshot(const ResolvedAccess& target);
  void restore(const ResolvedAccess& target) const;
};

/// Returns the value of at most the first 8 bytes of `data`. `initShadow` is null if all bytes are
/// initialized.
ShadowedValue readShadowedValue(const std::byte* data, const std::uint8_t* initShadow, std::size_t size);

/// Applies a run's reorderings. Work-items still execute in program order: a hoisted load returns the value
/// that its address had earlier, and a delayed store is undone and reapplied later.
///
/// It must be called for each access to shared memory: before a read or a write, and after either.
class Reorderer {
public:
  explicit Reorderer(const Reorderings& reorderings) : reorderings_(reorderings) {}

  /// Changes `bytes` from the contents of memory to the value that the read returns.
  void reorderRead(const WorkItem& item, ResolvedAccess& target, ByteSnapshot& bytes);
  /// Records a write to `target` that is about to happen. Lanes of a warp that store together have the same
  /// `warpStep`, which is 0 without lock-step.
  void beforeWrite(const WorkItem& item, ResolvedAccess& target, std::uint64_t warpStep);
  /// Undoes a write that must be delayed, or commits a delayed write that is due. Returns whether it
  /// committed one. Call after all other components have seen the access.
  bool afterAccess(const ResolvedAccess& target);
  void onFence(ItemId item);

private:
  /// The number of writes so far, by all work-items.
  using Time = std::uint64_t;

  struct PastWrite {
    Time time;
    ItemId item;
    ByteSnapshot previousBytes;
  };

  struct RecentStore {
    Time stepStart; ///< The time before any lane of the warp made this store.
    Time time;
    std::span<const std::byte> bytes;
  };

  struct ItemState {
    std::uint32_t ordinal = 0;                     ///< The number of its shared accesses so far.
    std::span<const AccessReordering> reorderings; ///< Those that have not been applied yet.
    std::array<std::uint32_t, 2> syncCounts{};
    std::optional<Time> earliestLoadTime; ///< The limit for hoisting loads. Unset until the next access.
    std::vector<RecentStore> stores;      ///< The stores since the last barrier or fence.
  };

  struct DelayedWrite {
    ByteSnapshot bytes;
    std::uint32_t remainingDelay;
  };

  ItemState& getState(ItemId item);
  /// Returns the state of `item`. If it has passed a sync point or fence since its last access, loads cannot
  /// be hoisted above this one.
  ItemState& beginAccess(const WorkItem& item, const Access& access);
  static const AccessReordering* findReordering(const ItemState& state, const Access& access);
  [[nodiscard]] Time computeLoadTime(const ItemState& state, const ResolvedAccess& target) const;
  void readAtTime(Time time, ItemState& state, const ResolvedAccess& target, ByteSnapshot& bytes) const;

  const Reorderings& reorderings_;
  std::unordered_map<GroupId, std::vector<ItemState>> items_;
  std::unordered_map<const std::byte*, std::vector<PastWrite>> history_; ///< Empty unless loads are hoisted.
  std::unordered_map<const std::byte*, DelayedWrite> delayedWrites_;
  std::optional<ByteSnapshot> overwrittenBytes_; ///< Set during a write that will be delayed.
  Time now_ = 0;
  std::uint64_t warpStep_ = 0;
  Time stepStart_ = 0;
};

} // namespace clsim
