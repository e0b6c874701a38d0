#pragma once

// The data races that RaceDetector reports.

#include "core/access.hpp"

namespace clsim {

/// The reason that a race is only a warning, or None. Ordered from most to least severe.
enum class BenignRaceKind : std::uint8_t {
  None,
  FencedVolatile, ///< Volatile accesses that would be ordered if `mem_fence` had device scope.
  VolatileRead,   ///< A volatile read that races with an atomic write.
  SameValue,      ///< Stores of the same value, or such a store and a read of the reader's own store.
};

struct RacingAccess {
  ItemId item;
  const MemorySite* site = nullptr;
  ObjectId pointerObject = 0;
  bool isWrite = false;
  bool isAtomic = false;
  MemoryScope scope = MemoryScope::WorkItem;
};

/// All races between an earlier and a later site on one object, with the most severe example.
struct Race {
  RacingAccess earlier;
  RacingAccess later;
  ObjectId object = 0;
  FenceSpace space = GlobalMemory;
  std::uint64_t offset = 0; ///< The offset of the later access.
  std::uint32_t size = 0;
  BenignRaceKind benignKind = BenignRaceKind::None;
  const Site* interveningSync = nullptr; ///< A sync point between the accesses that did not order them.
  /// The fence flags of `interveningSync`.
  unsigned syncFlags = 0;
  std::uint64_t count = 0;   ///< The number of later accesses that raced with the earlier site.
  bool isInterGroup = false; ///< These three flags describe all occurrences, not only the example.
  bool isIntraGroup = false;
  bool isInterWarp = false;
};

} // namespace clsim
