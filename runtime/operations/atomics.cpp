// The slow path of atomic operations.

#include "builtins/floating_point.hpp"
#include "runtime/fast_path.hpp"
#include "runtime/operations/memory.hpp"

#include <atomic>

namespace clsim {
namespace {

Value combineDefinedness(Word bits, const Value& first, const Value& second, unsigned bytes) {
  return {bits, (first.undefinedBits | second.undefinedBits) != 0 ? makeByteMask(bytes) : 0,
          std::max(first.origin, second.origin)};
}

/// Returns the value that an atomic operation stores, with its definedness.
Value computeStoredValue(const op::Atomic& site, const Value& old, const Value& operand,
                         const Value& expected) {
  const AtomicKind kind = site.kind;
  if (kind == AtomicKind::Store || kind == AtomicKind::Exchange)
    return operand;
  const Word bits = computeAtomicResult(kind, site.type, old.bits, operand.bits, expected.bits);
  Value value = combineDefinedness(bits, old, operand, site.getByteCount());
  if (kind == AtomicKind::And || kind == AtomicKind::Or) {
    const Word flip = kind == AtomicKind::Or ? ~Word{0} : 0;
    value.undefinedBits = (old.undefinedBits | operand.undefinedBits) &
                          ((old.bits ^ flip) | old.undefinedBits) &
                          ((operand.bits ^ flip) | operand.undefinedBits);
    value.origin = value.undefinedBits != 0 ? value.origin : 0;
  }
  return kind == AtomicKind::CompareExchange ? combineDefinedness(bits, value, expected, site.getByteCount())
                                             : value;
}

/// Records the first atomic whose scope, and the first whose order, is too weak to synchronize. Race
/// diagnostics mention them.
void recordWeakAtomic(ViolationLog& violationLog, const op::Atomic& site, const Access& access) {
  if (access.space == AddressSpace::Global && access.scope != MemoryScope::Device)
    violationLog.narrowAtomic = violationLog.narrowAtomic != nullptr ? violationLog.narrowAtomic : &site;
  else if (violationLog.relaxedAtomic == nullptr &&
           (access.isRead ? !hasAcquireSemantics(access.order) : !hasReleaseSemantics(access.order)))
    violationLog.relaxedAtomic = &site;
}

template <class T>
void updateAtomically(std::byte* address, const op::Atomic& site, Word operand) {
  std::atomic_ref<T> value(*reinterpret_cast<T*>(address));
  T old = value.load(std::memory_order_relaxed);
  while (!value.compare_exchange_weak(
      old, static_cast<T>(computeAtomicResult(site.kind, site.type, old, operand, 0)),
      std::memory_order_relaxed)) {
  }
}

} // namespace

Word computeHalfAtomic(AtomicKind kind, Word oldBits, Word operandBits) noexcept {
  // The sum of two halves is exact in a double, so it is rounded only once.
  const Word result =
      computeFloatAtomic<double, Word>(kind, toWord(decodeHalf(oldBits)), toWord(decodeHalf(operandBits)));
  return encodeFloat(Scalar::Half, fromWord<double>(result));
}

void updateAcrossThreads(std::byte* address, const op::Atomic& site, Word operand) noexcept {
  if (site.getByteCount() == 4)
    updateAtomically<std::uint32_t>(address, site, operand);
  else
    updateAtomically<std::uint64_t>(address, site, operand);
}

Value Memory::performSpeculativeAtomic(WorkItem& item, ResolvedAccess& target,
                                       const op::Atomic::Operands<Value>& operands) {
  Access& access = target.access;
  const auto& site = access.site->as<op::Atomic>();
  access.isRead = access.isWrite = true;
  if (target.initShadow != nullptr && !fast::isInitialized(target.initShadow, access.size))
    components_.control.bailOut(BailoutReason::NeedsDefinednessTracking);
  if (access.scope != MemoryScope::Device || reinterpret_cast<std::uintptr_t>(target.data) % access.size != 0)
    components_.control.bailOut(BailoutReason::NeedsOneThread);
  fast::applyAtomic(item, site, target.data, true, site.kind, site.type, target.pointer,
                    operands.operand.bits, 0);
  publishAccess(item, target);
  return {};
}

Value Memory::performAtomic(WorkItem& item, const op::Atomic& site,
                            const op::Atomic::Operands<Value>& operands) {
  const AccessIntent intent = site.kind == AtomicKind::Load    ? AccessIntent::Read
                              : site.kind == AtomicKind::Store ? AccessIntent::Write
                                                               : AccessIntent::Update;
  std::optional<ResolvedAccess> target =
      resolveAccess(item, site, {operands.base, operands.displacement}, site.getByteCount(), intent);
  if (!target)
    return {};
  Access& access = target->access;
  access.isAtomic = true;
  access.scope = toMemoryScope(operands.scope.bits);
  if (item.isSpeculative && access.space == AddressSpace::Global)
    return performSpeculativeAtomic(item, *target, operands);

  access.operand = operands.operand.bits;
  access.expected = operands.expected.bits;
  access.data = target->data;
  Value old;
  std::optional<ByteSnapshot> snapshot;
  if (intent == AccessIntent::Write)
    recordPreviousValue(*target);
  else
    readVisibleLanes(item, *target, site.getByteCount(), {&old, 1}, snapshot);
  if (intent != AccessIntent::Write && access.isShared())
    fast::hashRead(item, target->pointer, old.bits);
  const bool failed = site.kind == AtomicKind::CompareExchange && old.bits != operands.expected.bits;
  access.isRead = intent != AccessIntent::Write;
  access.order = static_cast<MemoryOrder>(failed ? operands.failureOrder.bits : operands.order.bits);
  if (intent != AccessIntent::Read && !failed) {
    const Value value = computeStoredValue(site, old, operands.operand, operands.expected);
    storeLanes(item, *target, site.getByteCount(), {&value, 1});
  }
  if (access.isShared()) {
    recordWeakAtomic(components_.violationLog, site, access);
    publishAccess(item, *target);
  }
  return old;
}

} // namespace clsim
