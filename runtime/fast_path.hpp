#pragma once

// The common case of the AssumeDefined variant's hot operations, for an engine to inline with constant sizes.
// Each function either has the same effect as the slow path or falls back to it, and the slow path may safely
// repeat any partial work. tests/runtime/fast_path_test.cpp compares the two paths.

#include "core/kernel_model.hpp"
#include "core/pointer.hpp"
#include "runtime/operations/arithmetic.hpp"
#include "runtime/operations/entry_points.hpp"

#include <cstring>

namespace clsim::fast {

inline constexpr unsigned kUndoPageShift = 12;

/// Adds a read of `bits` at `pointer` to the poll hash, with which loops.cpp detects spin loops.
[[gnu::always_inline]] inline void hashRead(WorkItem& item, Word pointer, Word bits) {
  // The hash is nonlinear in the address, so that reading a[i] and a[n - i] gives a different sum in each
  // iteration.
  const __uint128_t product = __uint128_t{pointer ^ 0x2D358DCCAA6C78A5} * (bits ^ 0x8BB84B93962EACC9);
  item.pollHash += static_cast<Word>(product) ^ static_cast<Word>(product >> 64U);
}

/// Scrambles the poll hash if `changed`, so that an iteration that changes shared memory is not a repeat.
[[gnu::always_inline]] inline void hashChange(WorkItem& item, bool changed = true) {
  item.pollHash = changed ? item.pollHash * 0x5851F42D4C957F2D + 1 : item.pollHash;
}

template <class Integer>
[[gnu::always_inline]] inline Word loadAs(const void* source, std::size_t bytes = sizeof(Integer)) {
  Integer number = 0;
  std::memcpy(&number, source, bytes);
  return number;
}

template <class Integer>
[[gnu::always_inline]] inline void storeAs(void* destination, Word bits,
                                           std::size_t bytes = sizeof(Integer)) {
  const auto number = static_cast<Integer>(bits);
  std::memcpy(destination, &number, bytes);
}

// Speculative threads access a buffer and its init shadow only through the next three functions, which
// tests/sanitizers/ suppresses by name. The common sizes are special-cased to avoid a call to memcpy when
// `bytes` is not a constant.
[[gnu::always_inline]] inline Word loadBits(const void* source, std::size_t bytes) {
  return bytes == 4   ? loadAs<std::uint32_t>(source)
         : bytes == 8 ? loadAs<Word>(source)
         : bytes == 1 ? loadAs<std::uint8_t>(source)
                      : loadAs<Word>(source, bytes);
}

[[gnu::always_inline]] inline void storeBits(void* destination, Word bits, std::size_t bytes) {
  if (bytes == 4)
    storeAs<std::uint32_t>(destination, bits);
  else if (bytes == 8)
    storeAs<Word>(destination, bits);
  else if (bytes == 1)
    storeAs<std::uint8_t>(destination, bits);
  else
    storeAs<Word>(destination, bits, bytes);
}

[[gnu::always_inline]] inline void markInitialized(std::uint8_t* initShadow, std::size_t size) {
  std::memset(initShadow, 0xFF, size);
}

[[gnu::always_inline]] inline bool isInitialized(const std::uint8_t* initShadow, std::size_t size) {
  for (; size > 8; size -= 8, initShadow += 8)
    if (loadBits(initShadow, 8) != ~Word{0})
      return false;
  return loadBits(initShadow, size) == makeByteMask(size);
}

/// Yields if the schedule is preemptive. Returns whether the access may then take the fast path.
[[gnu::always_inline]] inline bool yieldToScheduler(WorkItem& item, const Site& site, Word base) {
  if (!item.accessFlags->hasAny()) [[likely]]
    return true;
  if (item.accessFlags->hasAny(AccessFlags::kPreemptive))
    yieldIfShared(item, site, base);
  return !item.accessFlags->hasAny(AccessFlags::kSlowPathOnly);
}

struct AccessShape {
  std::size_t size;
  std::size_t alignment;

  /// Returns whether an access at `offset` is aligned and ends at or before `limit`.
  [[nodiscard, gnu::always_inline]] bool fits(std::uint64_t offset, std::uint64_t limit) const {
    // The rotation moves any misaligned low bits to the top, which makes the index exceed the limit.
    if (const int shift = std::countr_zero(size); size == alignment)
      return std::rotr(offset, shift) < limit >> shift;
    return offset < limit && offset + size <= limit && (offset & (alignment - 1)) == 0;
  }
};

[[gnu::always_inline]] inline bool isInUndoLog(const Region& region, std::uint64_t offset,
                                               AccessShape shape) {
  const std::uint64_t first = region.start + offset;
  return region.savedPages[first >> kUndoPageShift] != 0 &&
         (shape.size == shape.alignment ||
          region.savedPages[(first + shape.size - 1) >> kUndoPageShift] != 0);
}

/// Checks an access to `region`, and records it in the shadows. Returns the address of its bytes, or null if
/// it needs the slow path or `region` is not of `kind`.
[[gnu::always_inline]] inline std::byte* checkRegionAccess(const Region& region, RegionKind kind,
                                                           std::uint64_t offset, AccessShape shape,
                                                           RaceMode mode, ShadowWord tag) {
  const bool reads = mode != RaceMode::Write;
  const bool writes = mode != RaceMode::Read;
  const std::uint64_t limit = !writes ? region.readLimit : reads ? region.atomicLimit : region.writeLimit;
  // Branch-free, so that the JIT can hoist the limit out of loops.
  if (!shape.fits(offset, limit * (region.kind == kind ? 1 : 0))) [[unlikely]]
    return nullptr;
  const bool hasInitShadow = !kind.isGlobal || region.initShadow != nullptr;
  if (reads && hasInitShadow && !isInitialized(region.initShadow + offset, shape.size)) [[unlikely]]
    return nullptr;
  if (writes && kind.isGlobal && !isInUndoLog(region, offset, shape)) [[unlikely]]
    return nullptr;
  if (region.shadowWords != nullptr) {
    if (((shape.size == shape.alignment ? shape.size : offset | shape.size) &
         ((1U << kind.granuleShift) - 1)) != 0) [[unlikely]]
      return nullptr;
    ShadowWord* shadowWord = region.shadowWords + (offset >> kind.granuleShift);
    std::size_t remainingCount = shape.size >> kind.granuleShift;
    do {
      if (!recordAccess(*shadowWord++, tag, mode,
                        kind.isGlobal ? region.minLiveWord : shadow_word::kOwnGroupOnly)) [[unlikely]]
        return nullptr;
    } while (--remainingCount != 0);
  }
  if (!reads && hasInitShadow)
    markInitialized(region.initShadow + offset, shape.size);
  if (region.data == nullptr)
    __builtin_unreachable(); // Lets the compiler remove the caller's null check.
  return region.data + offset;
}

/// Like checkRegionAccess, for a read of a region that the kernel never writes.
[[gnu::always_inline]] inline std::byte* checkReadOnlyAccess(const Region& region, std::uint64_t offset,
                                                             AccessShape shape) {
  if (!shape.fits(offset, region.readOnlyLimit)) [[unlikely]]
    return nullptr;
  if (region.initShadow != nullptr && !isInitialized(region.initShadow + offset, shape.size)) [[unlikely]]
    return nullptr;
  if (region.data == nullptr)
    __builtin_unreachable();
  return region.data + offset;
}

/// Like checkRegionAccess, for the region that the pointer `base` refers to.
[[gnu::always_inline]] inline std::byte* checkAccess(WorkItem& item, Word base, Word displacement,
                                                     AccessShape shape, RaceMode mode) {
  if (getObjectId(base) >= item.regionCount) [[unlikely]]
    return nullptr;
  const Region& region = item.regions[getObjectId(base)];
  return checkRegionAccess(region, region.kind, getObjectOffset(base, displacement), shape, mode,
                           item.getTag(region.kind.isGlobal));
}

/// For a Load outside private memory. Returns the bytes to read, or null if the caller must use
/// performSlowAccess. If the site may be in a spin loop and isShared() is true, the caller must pass each
/// lane to hashRead.
[[gnu::always_inline]] inline const std::byte* prepareLoad(WorkItem& item, const Site& site, Word base,
                                                           Word displacement, AccessShape shape) {
  return yieldToScheduler(item, site, base) ? checkAccess(item, base, displacement, shape, RaceMode::Read)
                                            : nullptr;
}

[[gnu::always_inline]] inline bool isShared(const WorkItem& item, Word base) {
  return item.regions[getObjectId(base)].isShared;
}

/// Like prepareLoad, for a Store. If the site may be in a spin loop, the caller must call hashChange with
/// whether any lane changes memory.
[[gnu::always_inline]] inline std::byte* prepareStore(WorkItem& item, const Site& site, Word base,
                                                      Word displacement, AccessShape shape) {
  return yieldToScheduler(item, site, base) ? checkAccess(item, base, displacement, shape, RaceMode::Write)
                                            : nullptr;
}

/// The byte range of an object in a work-item's private memory.
struct PrivateObject {
  std::uint32_t start;
  std::uint32_t size;

  static PrivateObject fromObject(const MemoryObject& object) {
    return {static_cast<std::uint32_t>(object.privateOffset), static_cast<std::uint32_t>(object.size)};
  }
};

/// Returns whether an access is within a private object of `size` bytes, and reads only initialized bytes.
/// Marks written bytes in the object's `initShadow`.
[[gnu::always_inline]] inline bool checkPrivateAccess(std::uint8_t* initShadow, std::uint64_t size,
                                                      Word offset, AccessShape shape, bool writes) {
  if (!shape.fits(offset, size)) [[unlikely]]
    return false;
  if (writes)
    markInitialized(initShadow + offset, shape.size);
  return writes || isInitialized(initShadow + offset, shape.size);
}

/// For a site whose private object is known statically. Returns null if the access needs the slow path.
[[gnu::always_inline]] inline std::byte* preparePrivateAccess(WorkItem& item, PrivateObject object,
                                                              Word offset, AccessShape shape, bool writes) {
  if (!checkPrivateAccess(item.privateInitShadow + object.start, object.size, offset, shape, writes))
      [[unlikely]]
    return nullptr;
  return item.privateData + object.start + offset;
}

/// Applies an Atomic operation to an `address` that has passed the access checks. Returns the old value.
[[gnu::always_inline]] inline Word applyAtomic(WorkItem& item, const op::Atomic& site, std::byte* address,
                                               bool isGlobal, AtomicKind kind, Scalar type, Word pointer,
                                               Word operand, Word expected, bool mayPoll = true) {
  if (isGlobal && item.isSpeculative) {
    updateAcrossThreads(address, site, operand);
    // Hash a constant, so that any loop that could spin on one thread is also detected here.
    if (mayPoll)
      hashRead(item, pointer, 0);
    return 0;
  }
  const Word old = loadBits(address, getScalarInfo(type).bytes);
  const Word updated = computeAtomicResult(kind, type, old, operand, expected);
  storeBits(address, updated, getScalarInfo(type).bytes);
  if (mayPoll && kind != AtomicKind::Store)
    hashRead(item, pointer, old);
  hashChange(item, mayPoll && updated != old);
  return old;
}

/// Checks and applies an Atomic operation. `kind` and `type` must be those of `site`.
[[gnu::always_inline]] inline Word performAtomic(WorkItem& item, const op::Atomic& site, AtomicKind kind,
                                                 Scalar type, const op::Atomic::Operands<Word>& operands) {
  const auto [base, displacement, operand, expected, order, failureOrder, scope] = operands;
  const unsigned bytes = getScalarInfo(type).bytes;
  const MemoryScope memoryScope = toMemoryScope(scope);
  std::byte* address = nullptr;
  if (yieldToScheduler(item, site, base) && memoryScope == MemoryScope::Device)
    address = checkAccess(item, base, displacement, {bytes, bytes}, RaceMode::Atomic);
  if (address == nullptr) [[unlikely]] {
    const auto operandList = packOperands<op::Atomic, Word>(operands);
    Word result = 0;
    performSlowAccess(item, site, operandList, {&result, 1});
    return result;
  }
  return applyAtomic(item, site, address, item.regions[getObjectId(base)].kind.isGlobal, kind, type,
                     base + displacement, operand, expected);
}

[[gnu::always_inline]] inline void enterLoop(WorkItem& item, std::uint32_t depth) {
  item.iterations[depth] = 0;
  LoopState& loop = item.loops[depth];
  loop.pollHashAtStart = item.pollHash;
  loop.iterationHash = ~Word{0};
  loop.readSetId = 0;
}

/// Returns whether this iteration read the same values as the previous one, and changed no shared memory.
[[gnu::always_inline]] inline bool repeatsLastIteration(WorkItem& item, std::uint32_t depth, bool changed) {
  LoopState& loop = item.loops[depth];
  const Word iterationHash = item.pollHash - loop.pollHashAtStart;
  const bool repeats = iterationHash == loop.iterationHash && (iterationHash != 0 || !changed);
  loop.pollHashAtStart = item.pollHash;
  loop.iterationHash = iterationHash;
  return repeats;
}

/// Ends a loop iteration. `depth`, `hasSharedEffects` and `mayPoll` are the properties of the loop. `changed`
/// is whether the iteration changed a register variable.
[[gnu::always_inline]] inline void performLatch(WorkItem& item, const Site& site, std::uint32_t depth,
                                                bool hasSharedEffects, bool mayPoll, bool changed) {
  ++item.iterations[depth];
  const bool repeats = mayPoll ? repeatsLastIteration(item, depth, changed) : !changed;
  if (--item.budget == 0 || repeats || (hasSharedEffects && item.accessFlags->hasAny(AccessFlags::kLockstep)))
      [[unlikely]]
    finishIteration(item, site, repeats, changed);
}

} // namespace clsim::fast
