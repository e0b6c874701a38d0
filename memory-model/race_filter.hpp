#pragma once

// The fast stage of race detection. It models only work-group barriers, so it misses no race but has false
// positives. RaceDetector checks its candidates in a second execution.
//
// If only barriers order accesses, two accesses are ordered exactly when one work-item made both, or one
// group made them in different epochs. So each granule of memory needs only one shadow word:
//
//   63..35: group | 34: many groups | 33..22: epoch | 21: many items | 20..8: item
//   7..4: launch modes | 3..0: epoch modes
//
// The mode fields have a RaceMode bit for each kind of access in the launch, and in the latest epoch. Group
// numbers keep increasing across launches, so old words expire without being cleared. An epoch that wraps
// around can only cause a false positive.

#include "core/access.hpp"

#include <cstdint>

namespace clsim {

using ShadowWord = std::uint64_t;

/// The kind of an access, as a bit of a shadow word's mode fields.
enum class RaceMode : std::uint8_t {
  Read = 1,
  Write = 2,
  Atomic = 4,      ///< With a scope that includes every work-item that can access the memory.
  GroupAtomic = 8, ///< On global memory, with work-group scope.
};

namespace shadow_word {
inline constexpr unsigned kItemShift = 8;
inline constexpr unsigned kEpochShift = 22;
inline constexpr unsigned kGroupShift = 35;
inline constexpr ShadowWord kEpochModes = 0x0F;
inline constexpr ShadowWord kLaunchModes = 0xF0;
inline constexpr ShadowWord kManyItems = ShadowWord{1} << (kEpochShift - 1);
inline constexpr ShadowWord kManyGroups = ShadowWord{1} << (kGroupShift - 1);
inline constexpr ShadowWord kEpochMask = kManyGroups - (ShadowWord{1} << kEpochShift);
/// The highest group number is reserved for kWatched.
inline constexpr std::uint64_t kGroupNumberLimit = (std::uint64_t{1} << (64 - kGroupShift)) - 1;

static_assert(ShadowWord{kAsyncCopyItem} << kItemShift < kManyItems,
              "every local id must fit in the item field");

/// Returns the group and epoch fields of a shadow word. `groupNumber` is never 0.
constexpr ShadowWord makePhase(std::uint64_t groupNumber, std::uint64_t epoch) {
  return groupNumber << kGroupShift | (epoch << kEpochShift & kEpochMask);
}

/// Returns the group, epoch and item fields of a shadow word.
constexpr ShadowWord makeTag(ShadowWord phase, std::uint32_t item) {
  return phase | ShadowWord{item} << kItemShift;
}

/// The `expiryThreshold` for local memory, where the words of all other groups have expired.
inline constexpr ShadowWord kOwnGroupOnly = ~ShadowWord{0};
/// Every access to a word with this value fails the filter, and leaves it unchanged. This sends the accesses
/// that the race detector needs to the slow path, at no cost to other accesses.
inline constexpr ShadowWord kWatched = ~ShadowWord{0};
/// A reserved value of the item field, above every real local id.
inline constexpr std::uint32_t kWatchItem = kAsyncCopyItem - 1;
/// Returns a word that acts like kWatched for all accesses except reads, until `phase` ends.
constexpr ShadowWord makeWriteWatch(ShadowWord phase) {
  return makeTag(phase, kWatchItem) | kManyItems | static_cast<ShadowWord>(RaceMode::Read);
}
constexpr bool isWatched(ShadowWord word) {
  return word == kWatched || (word & (kManyItems - 1)) >> kItemShift == kWatchItem;
}
} // namespace shadow_word

constexpr RaceMode getAtomicRaceMode(MemoryScope scope, bool isLocal) {
  if (scope < MemoryScope::WorkGroup)
    return RaceMode::Write;
  return scope == MemoryScope::Device || isLocal ? RaceMode::Atomic : RaceMode::GroupAtomic;
}

/// Records an access in `word`, or returns false if it may race. Other groups' words below `expiryThreshold`
/// have expired.
[[gnu::always_inline]] inline bool recordAccess(ShadowWord& word, ShadowWord tag, RaceMode mode,
                                                ShadowWord expiryThreshold) {
  using namespace shadow_word;
  const auto bit = static_cast<ShadowWord>(mode);
  const ShadowWord modes = bit | bit << 4U;
  const ShadowWord intraGroupModes = mode == RaceMode::Read ? bit : mode == RaceMode::Write ? 0 : 0xC;
  const ShadowWord interGroupModes = mode == RaceMode::Read || mode == RaceMode::Atomic ? bit << 4U : 0;
  const ShadowWord oldWord = word;
  const ShadowWord difference = oldWord ^ tag;
  if (difference >> kEpochShift == 0) {
    if (difference >> kItemShift == 0)
      word = oldWord | modes;
    else if ((oldWord & kEpochModes & ~intraGroupModes) == 0) [[likely]]
      word = oldWord | modes | kManyItems;
    else
      return false;
  } else if (expiryThreshold != kOwnGroupOnly && difference >> (kGroupShift - 1) == 0) {
    word = tag | (oldWord & kLaunchModes) | modes;
  } else if (oldWord < expiryThreshold) {
    word = tag | modes;
  } else {
    if ((oldWord & kLaunchModes & ~interGroupModes) != 0)
      return false;
    word = oldWord | kManyGroups;
  }
  return true;
}

/// Like recordAccess(), for an asynchronous copy, which is ordered before all later accesses of its group.
inline bool recordCopyAccess(ShadowWord& word, ShadowWord phase, RaceMode mode, ShadowWord expiryThreshold) {
  const ShadowWord tag = shadow_word::makeTag(phase, kAsyncCopyItem);
  if (!recordAccess(word, tag, mode, expiryThreshold))
    return false;
  if ((word ^ tag) >> shadow_word::kItemShift == 0)
    word &= ~shadow_word::kEpochModes;
  return true;
}

/// The group numbers of one execution. Within a generation, they are higher than those of all earlier
/// executions.
struct GroupNumberRange {
  std::uint64_t generation;
  std::uint64_t first;

  static constexpr std::uint64_t kMaxCount = (shadow_word::kGroupNumberLimit + 1) / 2;
  static GroupNumberRange reserveRange(std::uint64_t count);
};

} // namespace clsim
