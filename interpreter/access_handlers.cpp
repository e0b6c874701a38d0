// Handlers for loads and stores in the AssumeDefined variant. `a` is the base register, or the offset of a
// private object, and `b` is the index register. `c` is a store's first lane, or a load's may-poll flag.
//
// Code that needs a stack frame is out of line, so that the fast path needs none.

#include "interpreter/operation_handlers.hpp"
#include "runtime/fast_path.hpp"

#include <alloca.h>

#include <cassert>

namespace clsim {
namespace {

const MemorySite& getMemorySite(const Instruction& inst) {
  return static_cast<const MemorySite&>(*inst.details->site);
}

template <bool IsSignedInt>
Word computeDisplacement(const Instruction& inst, const Word* frame) {
  return (IsSignedInt ? static_cast<Word>(signExtend(frame[inst.b], 4)) : frame[inst.b]) *
         inst.addressing.scale;
}

[[gnu::noinline]] void callSlowPath(const Instruction& inst, Word* frame, WorkItem& item, Word displacement) {
  const InstructionDetails& details = *inst.details;
  auto* operands = static_cast<Word*>(alloca(details.operandCount * sizeof(Word)));
  gatherOperands(details, frame, operands);
  operands[kOperandIndices<op::Load>.displacement] = displacement;
  performSlowAccess(item, *details.site, {operands, details.operandCount},
                    {frame + inst.result, details.resultCount});
}

template <bool IsSignedInt>
[[gnu::noinline]] void handleSlowAccess(const Instruction* inst, Word* frame, WorkItem& item) {
  callSlowPath(*inst, frame, item, computeDisplacement<IsSignedInt>(*inst, frame));
  CLSIM_GO_TO(inst + 1);
}

/// `LaneCount` is 0 if the lane count must be read from the site.
template <class Lane, unsigned LaneCount, bool IsSignedInt>
struct AccessHandlers {
  static unsigned getLaneCount(const Instruction& inst) {
    return LaneCount != 0 ? LaneCount : getMemorySite(inst).laneCount;
  }

  static void readLanes(const Instruction& inst, Word* frame, const std::byte* source) {
    for (unsigned lane = 0; lane < getLaneCount(inst); ++lane)
      frame[inst.result + lane] = fast::loadBits(source + lane * sizeof(Lane), sizeof(Lane));
  }

  /// Returns whether memory changed.
  static bool writeLanes(const Instruction& inst, const Word* frame, std::byte* destination) {
    bool changed = false;
    for (unsigned lane = 0; lane < getLaneCount(inst); ++lane) {
      const auto bits = static_cast<Lane>(
          frame[LaneCount == 1 ? inst.c : inst.details->operands[kNamedOperandCount<op::Store> + lane]]);
      changed |= fast::loadBits(destination + lane * sizeof(Lane), sizeof(Lane)) != bits;
      fast::storeBits(destination + lane * sizeof(Lane), bits, sizeof(Lane));
    }
    return changed;
  }

  template <bool IsWrite>
  [[gnu::always_inline]] static void performShared(const Instruction* inst, Word* frame, WorkItem& item) {
    const Word base = frame[inst->a];
    const Word displacement = computeDisplacement<IsSignedInt>(*inst, frame);
    std::byte* address = fast::checkAccess(item, base, displacement,
                                           {sizeof(Lane) * getLaneCount(*inst), inst->addressing.limit},
                                           IsWrite ? RaceMode::Write : RaceMode::Read);
    if (address == nullptr) [[unlikely]]
      CLSIM_TAIL_CALL return handleSlowAccess<IsSignedInt>(inst, frame, item);
    if constexpr (IsWrite) {
      fast::hashChange(item, writeLanes(*inst, frame, address));
    } else {
      readLanes(*inst, frame, address);
      if (inst->c != 0 && fast::isShared(item, base))
        for (unsigned lane = 0; lane < getLaneCount(*inst); ++lane)
          fast::hashRead(item, base + displacement, frame[inst->result + lane]);
    }
    CLSIM_GO_TO(inst + 1);
  }

  template <bool IsWrite>
  [[gnu::noinline]] static void yieldAndPerform(const Instruction* inst, Word* frame, WorkItem& item) {
    if (!fast::yieldToScheduler(item, *inst->details->site, frame[inst->a]))
      CLSIM_TAIL_CALL return handleSlowAccess<IsSignedInt>(inst, frame, item);
    CLSIM_TAIL_CALL return performShared<IsWrite>(inst, frame, item);
  }

  template <bool IsWrite>
  static void handleShared(const Instruction* inst, Word* frame, WorkItem& item) {
    if (item.accessFlags->hasAny()) [[unlikely]]
      CLSIM_TAIL_CALL return yieldAndPerform<IsWrite>(inst, frame, item);
    CLSIM_TAIL_CALL return performShared<IsWrite>(inst, frame, item);
  }

  template <bool IsWrite>
  static void handlePrivate(const Instruction* inst, Word* frame, WorkItem& item) {
    const std::size_t alignment = LaneCount == 1 ? sizeof(Lane) : getMemorySite(*inst).alignment;
    std::byte* address = fast::preparePrivateAccess(item, {inst->a, inst->addressing.limit},
                                                    computeDisplacement<IsSignedInt>(*inst, frame),
                                                    {sizeof(Lane) * getLaneCount(*inst), alignment}, IsWrite);
    if (address == nullptr) [[unlikely]]
      CLSIM_TAIL_CALL return handleSlowAccess<IsSignedInt>(inst, frame, item);
    if constexpr (IsWrite)
      writeLanes(*inst, frame, address);
    else
      readLanes(*inst, frame, address);
    CLSIM_GO_TO(inst + 1);
  }

  static Handler selectHandler(bool isWrite, bool isPrivate) {
    if (isPrivate)
      return isWrite ? &handlePrivate<true> : &handlePrivate<false>;
    return isWrite ? &handleShared<true> : &handleShared<false>;
  }
};

template <bool IsSignedInt>
Handler findAccessHandler(const MemorySite& site, bool isPrivate) {
  const bool isWrite = site.is<op::Store>();
  const bool isScalar = site.laneCount == 1 && (!isPrivate || site.alignment == site.getByteCount());
  return visitUnsignedType(site.type, [&]<class Lane>(Lane) {
    if (sizeof(Lane) == 4 && site.laneCount == 4)
      return AccessHandlers<std::uint32_t, 4, IsSignedInt>::selectHandler(isWrite, isPrivate);
    return isScalar ? AccessHandlers<Lane, 1, IsSignedInt>::selectHandler(isWrite, isPrivate)
                    : AccessHandlers<Lane, 0, IsSignedInt>::selectHandler(isWrite, isPrivate);
  });
}

} // namespace

void selectAccessHandler(Instruction& instruction, const KernelModel& kernel, Indexing indexing) {
  const MemorySite& site = getMemorySite(instruction);
  assert(std::has_single_bit(site.alignment) && "the fast path tests alignment with a mask");
  const bool isPrivate = site.isKnownPrivateObject();
  const MemoryObject& object = kernel.objects[site.object];
  if (isPrivate)
    instruction.a = static_cast<Register>(object.privateOffset);
  if (site.is<op::Load>())
    instruction.c = site.mayPoll ? 1 : 0;
  instruction.addressing = {indexing.scale,
                            isPrivate ? static_cast<std::uint32_t>(object.size) : site.alignment};
  instruction.handler = indexing.isSignedInt ? findAccessHandler<true>(site, isPrivate)
                                             : findAccessHandler<false>(site, isPrivate);
}

} // namespace clsim
