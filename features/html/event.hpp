#pragma once

// The events that a run view displays, recorded while a launch reruns.

#include "core/access.hpp"
#include "core/byte_set.hpp"
#include "core/finding.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace clsim {

/// A byte of memory with its initialization state.
struct TracedByte {
  std::byte bits{};
  bool isUninitialized = false;
  bool isPoison = false; ///< Uninitialized, and without a concrete value.

  friend bool operator==(TracedByte, TracedByte) = default;
};
using TracedBytes = std::vector<TracedByte>;

/// Returns the intersection of two ranges, which may be empty.
inline ByteRange intersectRanges(ByteRange first, ByteRange other) {
  const std::uint64_t begin = std::max(first.begin, other.begin);
  return {begin, std::max(begin, std::min(first.end, other.end))};
}

/// One action of a work-item. It is self-contained, so that neighboring events can be omitted.
struct TraceEvent {
  /// events.js lists these in the same order.
  enum class Kind : std::uint8_t { Read, Write, Atomic, Wait, Fence, Poll, Sleep, Print, Violation, End };

  /// The data of an access. Each list starts at the access's first byte, and may be truncated.
  struct Values {
    TracedBytes loaded;
    TracedBytes stored;
    TracedBytes current; ///< The contents of memory, if the read returned a different value.
  };

  Kind kind = Kind::End;
  std::uint64_t time = 0; ///< Its position among all events of the run, from 1.
  ItemId item;
  const Site* site = nullptr;
  std::uint64_t releaseTime = 0;            ///< For Wait: the time of release; 0 if it was never released.
  std::optional<FindingKind> violationKind; ///< For Kind::Violation.

  // The remaining fields are for accesses.
  ObjectId object = 0;        ///< As in Access: the first object that uses the allocation.
  ObjectId pointerObject = 0; ///< As in Access: the object that the pointer refers to.
  ByteRange bytes;
  ByteRange fullRange;     ///< The bytes of the entire access, of which `bytes` may be a part.
  std::uint64_t epoch = 0; ///< The number of the group's earlier barriers that fence this address space.
  bool writes = false;
  bool isDelayedWrite = false;
  Values values;

  [[nodiscard]] bool isAccess() const { return kind < Kind::Wait; }
  [[nodiscard]] bool isReordered() const { return isDelayedWrite || !values.current.empty(); }
  /// Returns whether different work-items access overlapping bytes, and at least one writes.
  [[nodiscard]] bool conflictsWith(const TraceEvent& other) const;
  /// Like conflictsWith(), but also requires that no barrier separates the accesses. Other synchronization is
  /// not known here, so use this only where the race detector has reported a race.
  [[nodiscard]] bool conflictsInSameEpoch(const TraceEvent& other) const;
  /// Returns the part of this access within `range`, with its values truncated to the displayed size.
  [[nodiscard]] TraceEvent restrictTo(ByteRange range) const;
};

} // namespace clsim
