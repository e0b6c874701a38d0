#pragma once

// OpenCL 2.0's happens-before relations, one per FenceSpace, as vector clocks with scopes (after Lidbury and
// Donaldson, "Dynamic Race Detection for C++11", POPL 2017).
//
// Each work-group has one logical time, which every release and barrier in the group advances. A clock maps a
// work-item, or an entire group, to the time before which its accesses happen before the clock's owner.
// Kernels that use only barriers never allocate a clock, and a clock has no entry for a work-item without a
// recorded access.

#include "core/access.hpp"
#include "memory-model/vector_clock.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

namespace clsim {

/// The work-item that made an access, and its group's logical time at that access.
struct AccessEpoch {
  ItemId item;
  std::uint64_t time = 0;
};

/// Returns whether `other` is within the `scope` of an operation by `item`.
constexpr bool isInScope(MemoryScope scope, ItemId item, ItemId other, std::uint32_t subGroupSize) {
  if (item.group != other.group || scope >= MemoryScope::WorkGroup)
    return item.group == other.group || scope == MemoryScope::Device;
  return scope == MemoryScope::SubGroup ? item.local / subGroupSize == other.local / subGroupSize
                                        : item == other;
}

/// A map from work-groups to their state, which caches the most recent lookup.
template <class State>
class GroupMap {
public:
  State& operator[](GroupId group) {
    if (cached_.second == nullptr || cached_.first != group)
      cached_ = {group, &states_[group]};
    return *cached_.second;
  }
  void erase(GroupId group) {
    states_.erase(group);
    cached_ = {};
  }

private:
  std::map<GroupId, State> states_;
  std::pair<GroupId, State*> cached_{};
};

class HappensBefore {
public:
  /// If `hasFineGrainedSync` is false, atomics are ignored: they order nothing and cost nothing.
  HappensBefore(std::uint32_t subGroupSize, bool hasFineGrainedSync)
      : subGroupSize_(subGroupSize), hasFineGrainedSync_(hasFineGrainedSync) {}

  /// Returns the epoch of an access by `item`, for later queries with happensBefore().
  [[nodiscard]] AccessEpoch recordEpoch(ItemId item, FenceSpace space) {
    GroupState& group = groups_[item.group];
    if (hasFineGrainedSync_)
      markAccessed(group, item.local, space);
    return {item, group.time};
  }
  [[nodiscard]] std::uint64_t getGroupTime(GroupId group) { return groups_[group].time; }
  /// Returns whether `access` happens before the next operation of `item` in `space`.
  [[nodiscard]] bool happensBefore(const AccessEpoch& access, ItemId item, FenceSpace space);

  /// Apply an access's synchronization in two steps, because the access itself is ordered after the releases
  /// that it acquires, and before the acquires that read from it.
  void applyAcquire(const Access& access);
  void applyRelease(const Access& access);
  void applyFence(ItemId item, unsigned flags, MemoryOrder order, MemoryScope scope);
  /// Applies a barrier among all work-items of `group` that have not exited. `flags` may be 0.
  void applyGroupBarrier(GroupId group, unsigned flags);
  /// Applies a barrier among `items`, and also orders them after `exitedItems`.
  void applyPartialBarrier(GroupId group, std::span<const std::uint32_t> items,
                           std::span<const std::uint32_t> exitedItems, unsigned flags);
  /// Joins the clocks of the work-items of `group` into that of its asynchronous copies. Returns the logical
  /// time of the copy's accesses.
  std::uint64_t startAsyncCopy(GroupId group);
  /// Records that `group` has waited for the copy with `startTime`. Only later releases publish the copy's
  /// accesses.
  void finishAsyncCopy(GroupId group, std::uint64_t startTime);
  void onGroupEnd(GroupId group) { groups_.erase(group); }

private:
  static constexpr std::size_t kAtomicSpaceCount = 2; // Local and global: images have no atomics.
  static constexpr std::size_t kScopeCount = 3;       // Sub-group, work-group, device.

  /// The clocks that a release passes to an acquire. Besides the atomic's own space, two fences order the
  /// spaces in both of their flags, and two seq_cst operations order both local and global memory.
  struct ReleaseClocks {
    std::array<VectorClock, kFenceSpaceCount> bySpace;
    VectorClock seqCstClock; ///< For local memory if the atomic is in global memory, and vice versa.

    [[nodiscard]] bool empty() const {
      return seqCstClock.empty() && std::ranges::all_of(bySpace, &VectorClock::empty);
    }
    void join(const ReleaseClocks& other) {
      for (std::size_t space = 0; space < kFenceSpaceCount; ++space)
        bySpace[space].join(other.bySpace[space]);
      seqCstClock.join(other.seqCstClock);
    }
  };
  /// Indexed by the minimum scope that both the release and the acquire must have.
  using ScopedClocks = std::array<ReleaseClocks, kScopeCount>;

  /// The clocks that a work-item has released to one atomic object. Its later stores to the object release
  /// them again.
  struct SequenceHead {
    std::uint64_t sequenceId = 0; ///< The head is valid only while the object's sequence has this `id`.
    ScopedClocks released;
  };

  struct ItemState {
    std::array<VectorClock, kFenceSpaceCount> clocks;
    std::array<ScopedClocks, kAtomicSpaceCount>
        fenceReleased; ///< Released by fences, for later atomic writes.
    std::array<ScopedClocks, kAtomicSpaceCount>
        pendingAcquires; ///< Read by atomics, for later acquire fences.
    std::unordered_map<std::uint64_t, SequenceHead> heads;
  };

  /// The merged release sequences that an atomic object's current value belongs to.
  struct ReleaseSequence {
    std::uint64_t id = 0;
    std::map<std::uint64_t, ReleaseClocks> byScopeKey;
  };
  using SequenceMap = std::unordered_map<std::uint64_t, ReleaseSequence>;

  struct GroupState {
    std::uint64_t time = 0;
    /// For each space, the `time` of the last work-group barrier that fenced it.
    std::array<std::uint64_t, kFenceSpaceCount> lastBarrier{};
    VectorClock finishedCopies;
    std::array<VectorClock, kFenceSpaceCount> groupClocks;
    std::unordered_map<std::uint32_t, ItemState> items;
    SequenceMap localSequences;
    /// The spaces with a recorded access, as fence flags: for each work-item, and for the group.
    std::vector<std::uint8_t> accessedSpaces;
    unsigned groupAccessedSpaces = 0;

    [[nodiscard]] bool hasAccessed(std::uint32_t local, std::size_t space) const {
      return local < accessedSpaces.size() && hasFenceFlag(accessedSpaces[local], space);
    }
  };

  static void markAccessed(GroupState& group, std::uint32_t local, FenceSpace space);
  /// Joins into `clock` everything that happens before all work-items of group `id`.
  void joinGroupClock(VectorClock& clock, GroupId id, std::size_t space);
  SequenceMap& getSequences(const Access& access);
  /// Identifies the sub-group, work-group or device that contains `item`, for `scope` 0, 1 or 2.
  [[nodiscard]] std::uint64_t getScopeKey(ItemId item, std::size_t scope) const;
  VectorClock snapshotClock(ItemId item, std::size_t space);
  /// Returns the clocks that a release by `item` publishes. `flags` selects the spaces that it orders, and
  /// `atomicSpace` is the space of its atomic object.
  ReleaseClocks makeReleaseClocks(ItemId item, std::size_t atomicSpace, unsigned flags, MemoryOrder order);
  /// Joins `clocks` into those of the acquiring `item`. The other parameters are as for makeReleaseClocks().
  void joinAcquired(ItemId item, const ReleaseClocks& clocks, std::size_t atomicSpace, unsigned flags,
                    MemoryOrder order);

  std::uint32_t subGroupSize_;
  bool hasFineGrainedSync_;
  GroupMap<GroupState> groups_;
  SequenceMap globalSequences_;
  std::uint64_t lastSequenceId_ = 0;
};

} // namespace clsim
