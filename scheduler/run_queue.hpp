#pragma once

// The warps that a SchedulePolicy selects from.

#include "core/nd_range.hpp"
#include "core/random.hpp"

#include <bit>
#include <cstdint>
#include <vector>

namespace clsim {

/// Identifies a warp, the unit of scheduling. If the warp size is 1, `index` is a linear local id.
struct WarpId {
  GroupId group{};
  std::uint32_t index = 0;

  friend constexpr auto operator<=>(const WarpId&, const WarpId&) = default;
};

/// The set of runnable warps, ordered by id, and stored as one bit vector per resident group.
class RunQueue {
public:
  RunQueue(std::uint32_t slotCount, std::uint32_t warpsPerGroup);

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool contains(WarpId id) const;
  [[nodiscard]] WarpId getLowest() const;
  [[nodiscard]] WarpId getHighest() const;
  /// Returns the lowest warp above `id`, which need not be a member. Wraps around to the lowest warp.
  [[nodiscard]] WarpId getNextAfter(WarpId id) const;
  /// Returns the warp that has `rank` lower warps in the queue.
  [[nodiscard]] WarpId getByRank(std::uint32_t rank) const;
  [[nodiscard]] WarpId sampleUniformly(Random& random) const;
  [[nodiscard]] std::vector<WarpId> toVector() const;

  // Used only by the scheduler. Each resident group occupies one slot.
  void addGroup(GroupId group, std::uint32_t slot);
  /// Removes `group` and any of its warps that are still in the queue.
  void removeGroup(GroupId group);
  [[nodiscard]] std::uint32_t getSlot(GroupId group) const {
    return (cachedGroup_.group == group ? cachedGroup_ : *findLowerBound(group)).slot;
  }

  [[nodiscard]] std::uint32_t getWarpCount(std::uint32_t slot) const { return warpCounts_[slot]; }

  void insert(std::uint32_t slot, std::uint32_t warpIndex) { setRunnable(slot, warpIndex, true); }
  void erase(std::uint32_t slot, std::uint32_t warpIndex) { setRunnable(slot, warpIndex, false); }
  /// Inserts the first `warpCount` warps of the group in `slot`, which must have none in the queue.
  void insertAll(std::uint32_t slot, std::uint32_t warpCount);
  void eraseAll(std::uint32_t slot);

private:
  struct ResidentGroup {
    GroupId group;
    std::uint32_t slot;
  };

  void setRunnable(std::uint32_t slot, std::uint32_t warpIndex, bool isRunnable) {
    std::uint64_t& word = bits_[std::size_t{slot} * wordsPerSlot_ + warpIndex / 64];
    const std::uint64_t bit = std::uint64_t{1} << (warpIndex % 64);
    if (((word & bit) != 0) == isRunnable)
      return;
    word ^= bit;
    const std::uint32_t delta = isRunnable ? 1U : ~0U;
    warpCounts_[slot] += delta;
    size_ += delta;
  }
  [[nodiscard]] const std::uint64_t* getBits(std::uint32_t slot) const {
    return &bits_[std::size_t{slot} * wordsPerSlot_];
  }
  [[nodiscard]] std::vector<ResidentGroup>::const_iterator findLowerBound(GroupId group) const;
  [[nodiscard]] WarpId getLowestInGroup(const ResidentGroup& resident) const;

  std::uint32_t warpsPerGroup_;
  std::uint32_t wordsPerSlot_;
  std::uint32_t size_ = 0;
  mutable ResidentGroup cachedGroup_{GroupId{~0U}, 0}; ///< The group of the last warp returned.
  std::vector<ResidentGroup> residents_;               ///< Sorted by group.
  std::vector<std::uint32_t> warpCounts_;
  std::vector<std::uint64_t> bits_;
};

} // namespace clsim
