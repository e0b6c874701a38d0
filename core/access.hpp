#pragma once

// The record of one memory access, which the runtime passes to the memory model and to observers.

#include "core/nd_range.hpp"
#include "core/operations.hpp"
#include "core/reordering.hpp"

#include <cstddef>
#include <cstdint>

namespace clsim {

/// The reserved linear local id of the accesses that a work-group's asynchronous copy makes.
inline constexpr std::uint32_t kAsyncCopyItem = 0x1FFF;

/// An in-bounds access to global or local memory.
struct Access {
  ItemId item;
  const MemorySite* site = nullptr;
  /// Parameters that alias one allocation all use the first one's id, and `offset` is relative to the
  /// allocation. A local object has one id, although each work-group has its own copy.
  ObjectId object = 0;
  ObjectId pointerObject = 0; ///< The object that the pointer is derived from.
  AddressSpace space = AddressSpace::Global;
  bool isImage = false; ///< Whether the allocation is accessed only as an image.
  std::uint64_t offset = 0;
  std::uint32_t size = 0;
  bool isRead = false;
  bool isWrite = false; ///< False for a failed compare-exchange.
  bool isAtomic = false;
  bool changesMemory = false;  ///< Whether the write changes the stored bytes.
  bool isDefined = true;       ///< Whether every bit of `data` is defined.
  bool readsUndefined = false; ///< An atomic update may read undefined bits and write defined ones.
  MemoryOrder order = MemoryOrder::Relaxed;
  MemoryScope scope = MemoryScope::WorkItem;
  const std::byte* data = nullptr; ///< The bytes written, or else read. Valid only during the callback.
  std::uint64_t warpStep = 0;      ///< Equal for the lanes of a warp that execute one access together.
  ShadowedValue oldValue;          ///< Memory's previous value. Set only in an observed or reordered run.
  ShadowedValue readValue;         ///< Set in the same runs as `oldValue`.
  Word operand = 0;                ///< `operand` and `expected` are set only for atomics.
  Word expected = 0;
  bool readsOutOfOrder = false; ///< Whether a reordering made `readValue` differ from `oldValue`.
  std::uint32_t writeDelay = 0; ///< See AccessReordering::writeDelay.

  [[nodiscard]] bool isShared() const {
    return space == AddressSpace::Global || space == AddressSpace::Local;
  }
  [[nodiscard]] FenceSpace getFenceSpace() const {
    return space == AddressSpace::Local ? LocalMemory : isImage ? ImageMemory : GlobalMemory;
  }
};

} // namespace clsim
