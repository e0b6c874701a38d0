// C entry points to the runtime's fast paths, for compiled kernels. The build compiles this file to bitcode,
// which is inlined into each kernel with constants for the site's properties. Every parameter is a pointer or
// a word, so that the IR signatures do not depend on the calling convention.

#include "runtime/fast_path.hpp"

namespace clsim {

extern "C" {

Word clsimGetItemInput(const WorkItem& item, Word index) {
  return item.inputs[index];
}

Word clsimGetLaunchInput(const WorkItem& item, Word index) {
  return item.launchInputs[index];
}

Word clsimGetAccessFlags(const WorkItem& item) {
  return item.accessFlags->bits;
}

Word clsimIsNarrowScope(Word scope) {
  return toMemoryScope(scope) != MemoryScope::Device ? 1 : 0;
}

Word clsimGetTag(const WorkItem& item, Word isGlobal) {
  return item.getTag(isGlobal != 0);
}

// These four return the address to access, or null if the runtime must perform the access.

std::byte* clsimCheckAccess(WorkItem& item, Word base, Word displacement, Word size, Word alignment,
                            Word mode) {
  return fast::checkAccess(item, base, displacement, {size, alignment}, static_cast<RaceMode>(mode));
}

/// With a constant region kind, most of the tests and the loop over shadow words fold away.
std::byte* clsimCheckRegionAccess(const Region& region, Word granuleShift, Word isGlobal, Word offset,
                                  Word size, Word alignment, Word mode, ShadowWord tag) {
  return fast::checkRegionAccess(region, {static_cast<std::uint8_t>(granuleShift), isGlobal != 0}, offset,
                                 {size, alignment}, static_cast<RaceMode>(mode), tag);
}

std::byte* clsimCheckReadOnlyAccess(const Region& region, Word offset, Word size, Word alignment) {
  return fast::checkReadOnlyAccess(region, offset, {size, alignment});
}

std::byte* clsimCheckPrivateAccess(std::byte& data, std::uint8_t* initShadow, Word objectSize, Word offset,
                                   Word size, Word alignment, Word isWrite) {
  return fast::checkPrivateAccess(initShadow, objectSize, offset, {size, alignment}, isWrite != 0)
             ? &data + offset
             : nullptr;
}

void clsimRecordRead(WorkItem& item, Word base, Word displacement, Word bits) {
  if (fast::isShared(item, base))
    fast::hashRead(item, base + displacement, bits);
}

void clsimRecordChange(WorkItem& item, Word changed) {
  fast::hashChange(item, changed != 0);
}

Word clsimApplyAtomic(WorkItem& item, const op::Atomic& site, std::byte* address, Word isGlobal, Word kind,
                      Word type, Word pointer, Word operand, Word expected, Word mayPoll) {
  return fast::applyAtomic(item, site, address, isGlobal != 0, static_cast<AtomicKind>(kind),
                           static_cast<Scalar>(type), pointer, operand, expected, mayPoll != 0);
}

void clsimEnterLoop(WorkItem& item, Word depth) {
  fast::enterLoop(item, depth);
}

void clsimHandleLatch(WorkItem& item, const Site& site, Word depth, Word hasSharedEffects, Word mayPoll,
                      Word changed) {
  fast::performLatch(item, site, depth, hasSharedEffects != 0, mayPoll != 0, changed != 0);
}

[[gnu::flatten]] Word clsimIsArithmeticViolation(Word check, Word type, Word target, Word left, Word right) {
  return Word{isArithmeticViolation(static_cast<ArithmeticCheck>(check), static_cast<Scalar>(type),
                                    static_cast<Scalar>(target), left, right)};
}

// For group loops, in which one WorkItem represents each work-item in sequence.

Word clsimGetStepLimit(const WorkItem& item) {
  return item.steps;
}

Word clsimGetPhase(const WorkItem& item, Word isGlobal) {
  return item.phases[isGlobal];
}

Word clsimMakeTag(ShadowWord phase, Word linearId) {
  return shadow_word::makeTag(phase, static_cast<std::uint32_t>(linearId));
}

void clsimSetLocalId(WorkItem& item, Word linearId) {
  item.id.local = static_cast<std::uint32_t>(linearId);
}

void clsimSetPrivateMemory(WorkItem& item, std::byte* data, Word bytes) {
  item.privateData = data;
  item.privateInitShadow = reinterpret_cast<std::uint8_t*>(data + bytes);
}

/// Returns whether the loop at `depth` polls: each of its last two iterations repeated the one before it.
/// Only then would a fiber yield.
Word clsimIsPolling(WorkItem& item, Word depth, Word changed) {
  std::uint64_t& repeats = item.loops[depth].readSetId;
  repeats = fast::repeatsLastIteration(item, depth, changed != 0) ? repeats + 1 : 0;
  return repeats > 1 ? 1 : 0;
}

/// Returns the address of word `index` of the state that clsimIsPolling uses.
Word* clsimGetPollWord(WorkItem& item, Word depth, Word index) {
  static_assert(kSpinStateWordCount == 4);
  LoopState& loop = item.loops[depth];
  return index == 0   ? &item.pollHash
         : index == 1 ? &loop.pollHashAtStart
         : index == 2 ? &loop.iterationHash
                      : &loop.readSetId;
}

} // extern "C"

} // namespace clsim
