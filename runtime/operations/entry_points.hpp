#pragma once

// The functions that an engine calls to perform an operation. Any of them may switch fibers, or end the
// execution and not return.

#include "runtime/work_item.hpp"

#include <span>

namespace clsim {

/// Performs any operation of the TrackDefinedness variant.
void perform(WorkItem& item, const Site& site, std::span<const Value> operands,
             std::span<Value> results) noexcept;

/// Performs any operation of the AssumeDefined variant.
void performAssumingDefined(WorkItem& item, const Site& site, std::span<const Word> operands,
                            std::span<Word> results) noexcept;

// The slow paths of fast_path.hpp.

/// Lets the scheduler switch work-items before an access to shared memory.
void yieldBeforeAccess(WorkItem& item, const Site& site) noexcept;
/// Calls yieldBeforeAccess if `pointer` may refer to shared memory.
inline void yieldIfShared(WorkItem& item, const Site& site, Word pointer) {
  if (getObjectId(pointer) >= item.regionCount || item.regions[getObjectId(pointer)].isShared)
    yieldBeforeAccess(item, site);
}
/// Performs a Load, Store or Atomic of the AssumeDefined variant. The caller must have yielded already.
void performSlowAccess(WorkItem& item, const Site& site, std::span<const Word> operands,
                       std::span<Word> results) noexcept;
/// The slow path of a loop latch; see Loops::finishIteration.
void finishIteration(WorkItem& item, const Site& latch, bool repeats, bool changed) noexcept;
void waitAtBarrier(WorkItem& item, const op::Barrier& site, Word flags, Word scope) noexcept;
void reportArithmetic(WorkItem& item, const op::CheckArithmetic& site, Word left, Word right) noexcept;
/// Applies a commutative atomic whose result is unused to memory that other threads also update.
void updateAcrossThreads(std::byte* address, const op::Atomic& site, Word operand) noexcept;
/// Perform ImageRead and ImageWrite for the AssumeDefined variant. `words` holds the operands, followed by
/// space for the results.
void readImage(WorkItem& item, const op::ImageRead& site, Word* words) noexcept;
void writeImage(WorkItem& item, const op::ImageWrite& site, Word* words) noexcept;

// For code that runs whole groups.

/// The number of words of state that a work-item needs to detect a spin loop.
inline constexpr unsigned kSpinStateWordCount = 4;

/// Applies the memory ordering of a barrier. Call when all work-items of the group have reached it.
void passBarrier(WorkItem& item, const op::Barrier& site, Word flags, Word scope) noexcept;
/// Checks for an interrupt, or bails out to fibers if `stepsLeft` is 0. Call periodically in a long loop.
void pollInterrupt(WorkItem& item, Word stepsLeft) noexcept;
/// Aborts the execution, and requests one with a fiber for each work-item.
[[noreturn]] void bailOutToFibers(WorkItem& item) noexcept;

/// Aborts the execution, and requests one with the TrackDefinedness variant.
[[noreturn]] void bailOutToTrackDefinedness(WorkItem& item) noexcept;

} // namespace clsim
