#include "runtime/operations/entry_points.hpp"

#include "runtime/checks/code_check.hpp"
#include "runtime/checks/runtime_checks.hpp"
#include "runtime/checks/uninitialized.hpp"
#include "runtime/fast_path.hpp"
#include "runtime/machine.hpp"

#include <algorithm>
#include <alloca.h>

namespace clsim {
namespace {

void performProbe(WorkItem& item, const op::Probe& site, const op::Probe::Operands<Word>& args) {
  if (ProbeSink* sink = item.machine->launch.probes;
      sink != nullptr && !sink->onProbe(item.id, site, args.left, args.right))
    item.machine->control.halt(RunStatus::StepLimit);
}

/// Routes each operation to the component of the Machine that performs it.
class Dispatcher {
public:
  Dispatcher(WorkItem& item, std::span<const Value> operands, std::span<Value> results)
      : machine_(*item.machine), item_(item), operands_(operands), results_(results) {}

  void perform(const Site& site) {
    if (site.is<op::Load, op::Store, op::Atomic>()) {
      yieldIfShared(item_, site, getAddress().base.bits);
      return performAccess(site);
    }
    visitSite(site, [this]<class Op>(const Op& typedSite) {
      if constexpr (!std::is_same_v<Op, op::Load> && !std::is_same_v<Op, op::Store> &&
                    !std::is_same_v<Op, op::Atomic>)
        perform(typedSite, unpackOperands<Op>(operands_));
    });
  }

  /// Performs a Load, Store or Atomic. The caller must have yielded already.
  void performAccess(const Site& site) {
    if (site.is<op::Load>())
      performAccess(site.as<op::Load>());
    else if (site.is<op::Store>())
      performAccess(site.as<op::Store>());
    else
      performAccess(site.as<op::Atomic>());
  }

private:
  template <class Op>
  using Args = const OperandStruct<Op, Value>&;

  // Loads and stores are too frequent to copy their operands.
  [[nodiscard]] KernelAddress getAddress() const {
    return {operands_[kOperandIndices<op::Load>.base], operands_[kOperandIndices<op::Load>.displacement]};
  }
  void performAccess(const op::Load& site) {
    machine_.memory.read(item_, site, getAddress(), getScalarInfo(site.type).bytes, results_);
  }
  void performAccess(const op::Store& site) {
    machine_.memory.write(item_, site, getAddress(), getScalarInfo(site.type).bytes,
                          getTrailingLanes<op::Store>(operands_));
  }
  void performAccess(const op::Atomic& site) {
    results_.front() = machine_.memory.performAtomic(item_, site, unpackOperands<op::Atomic>(operands_));
  }

  void perform(const op::Copy& site, Args<op::Copy> args) { machine_.memory.copy(item_, site, args); }
  void perform(const op::Fill& site, Args<op::Fill> args) { machine_.memory.fill(item_, site, args); }
  void perform(const op::Declare& site, NoOperands) {
    machine_.memory.declare(item_, site, machine_.launch.kernel.objects[site.object]);
  }
  void perform(const op::PointerSpace& /*site*/, Args<op::PointerSpace> args) {
    results_.front() = {static_cast<Word>(machine_.addresses.getAddressSpace(args.pointer.bits)),
                        args.pointer.undefinedBits != 0 ? ~Word{0} : 0, args.pointer.origin};
  }

  void perform(const op::Fence& site, Args<op::Fence> args) {
    if (const op::Fence*& first = machine_.result.violationLog.legacyFence; site.isLegacy && first == nullptr)
      first = &site;
    machine_.syncPoints.performFence(item_, site, static_cast<unsigned>(args.flags.bits),
                                     static_cast<MemoryOrder>(args.order.bits),
                                     toMemoryScope(args.scope.bits));
  }
  void perform(const op::Barrier& site, Args<op::Barrier> args) {
    requireDefined(machine_.reporter, item_.id, site, args.flags, ValueUse::Branch);
    machine_.syncPoints.performBarrier(item_, site, args.flags.bits, args.scope.bits);
  }
  void perform(const op::Collective& site, Args<op::Collective> /*args*/) { arriveAndWait(site); }
  void perform(const op::AsyncCopy& site, Args<op::AsyncCopy> /*args*/) { arriveAndWait(site); }
  void perform(const op::WaitEvents& site, Args<op::WaitEvents> /*args*/) { arriveAndWait(site); }
  void arriveAndWait(const Site& site) {
    machine_.syncPoints.arriveAndWait(item_, site, operands_, results_);
  }

  void perform(const op::Printf& site, Args<op::Printf> /*args*/) {
    yieldBeforeAccess(item_, site);
    results_.front() = machine_.memory.performPrintf(item_, site, operands_, machine_.result.printed);
    machine_.observers.notify(&Observer::onPrintf, item_.id, site);
  }
  void perform(const op::ImageRead& site, Args<op::ImageRead> args) {
    std::ranges::copy(machine_.images.read(item_, site, args), results_.begin());
  }
  void perform(const op::ImageWrite& site, Args<op::ImageWrite> args) {
    machine_.images.write(item_, site, args);
  }
  void perform(const op::ImageQuery& site, Args<op::ImageQuery> args) {
    results_.front() = {machine_.images.queryProperty(site, args.image.bits)};
  }

  void perform(const op::LoopEntry& site, NoOperands) {
    fast::enterLoop(item_, machine_.launch.kernel.loops[site.loop].depth);
  }
  void perform(const op::LoopLatch& site, Args<op::LoopLatch> args) {
    const Loop& loop = machine_.launch.kernel.loops[site.loop];
    fast::performLatch(item_, site, loop.depth, loop.hasSharedEffects, loop.mayPoll, args.changed.bits != 0);
  }
  void perform(const op::Return& site, NoOperands) {
    item_.group->returns.resize(item_.lane->group->lanes.size());
    item_.group->returns[item_.id.local] = &site;
  }

  void perform(const op::Check& site, Args<op::Check> args) {
    performCheck(machine_.reporter, item_.id, site, args);
  }
  void perform(const op::CheckArithmetic& site, Args<op::CheckArithmetic> args) {
    const auto& [left, right] = args;
    if ((left.undefinedBits | right.undefinedBits) == 0 &&
        isArithmeticViolation(site.check, site.type, site.target, left.bits, right.bits))
      reportArithmetic(machine_.reporter, item_.id, site, left.bits, right.bits);
  }
  void perform(const op::CheckDefined& site, Args<op::CheckDefined> args) {
    requireDefined(machine_.reporter, item_.id, site, args.condition, ValueUse::Branch);
  }
  void perform(const op::GuardDefined& /*site*/, Args<op::GuardDefined> args) {
    if (args.undefinedBits.bits != 0)
      bailOutToTrackDefinedness(item_);
  }
  void perform(const op::FirstLoad& /*site*/, Args<op::FirstLoad> args) { results_.front() = args.value; }

  void perform(const op::RestrictCheck& site, Args<op::RestrictCheck> args) {
    if ((args.pointer.undefinedBits | args.bytes.undefinedBits) == 0)
      machine_.restrictChecker.checkAccess(item_, site, args.pointer.bits, args.bytes.bits);
  }

  void perform(const op::Trace& site, NoOperands) {
    machine_.observers.notify(&Observer::onTrace, item_.id, site, operands_,
                              machine_.scheduler.getWarpStep());
  }
  void perform(const op::Count& site, Args<op::Count> args) {
    machine_.observers.notify(&Observer::onCount, item_.id, site, args.amount.bits,
                              machine_.scheduler.getWarpStep());
  }
  void perform(const op::Probe& site, Args<op::Probe> args) {
    performProbe(item_, site, {args.left.bits, args.right.bits});
  }

  Machine& machine_;
  WorkItem& item_;
  std::span<const Value> operands_;
  std::span<Value> results_;
};

/// The fast path of the TrackDefinedness variant, for a Load or Store whose operands and memory are defined.
/// Returns false if the access needs the slow path.
bool tryDefinedAccess(WorkItem& item, const MemorySite& site, std::span<const Value> operands,
                      std::span<Value> results) {
  if (item.accessFlags->hasAny() || std::ranges::any_of(operands, &Value::undefinedBits))
    return false;
  const Value& base = operands[kOperandIndices<op::Load>.base];
  const Value& displacement = operands[kOperandIndices<op::Load>.displacement];
  const bool writes = site.is<op::Store>();
  const unsigned bytes = getScalarInfo(site.type).bytes;
  const fast::AccessShape shape{site.getByteCount(), site.alignment};
  std::byte* address =
      site.isKnownPrivateObject()
          ? fast::preparePrivateAccess(
                item, fast::PrivateObject::fromObject(item.machine->launch.kernel.objects[site.object]),
                displacement.bits, shape, writes)
          : fast::checkAccess(item, base.bits, displacement.bits, shape,
                              writes ? RaceMode::Write : RaceMode::Read);
  if (address == nullptr)
    return false;

  const bool mayPoll = site.mayPoll && !site.isKnownPrivateObject() && fast::isShared(item, base.bits);
  for (std::size_t lane = 0; lane < site.laneCount; ++lane, address += bytes) {
    const Word old = fast::loadBits(address, bytes);
    if (writes) {
      const Word stored = getTrailingLanes<op::Store>(operands)[lane].bits & makeByteMask(bytes);
      fast::storeBits(address, stored, bytes);
      fast::hashChange(item, mayPoll && stored != old);
    } else {
      results[lane] = {old};
      if (mayPoll)
        fast::hashRead(item, base.bits + displacement.bits, old);
    }
  }
  return true;
}

/// Calls `function` with `operands` converted to Values, and bails out if a result is undefined. The Values
/// are on the stack because the fiber may never return to free them.
template <class Function>
void callWithValues(WorkItem& item, std::span<const Word> operands, std::span<Word> results,
                    Function function) {
  const std::size_t count = operands.size() + results.size();
  auto* values = static_cast<Value*>(alloca((count + 1) * sizeof(Value)));
  for (std::size_t i = 0; i < count; ++i)
    new (values + i) Value{.bits = i < operands.size() ? operands[i] : 0};
  const std::span<Value> outputs(values + operands.size(), results.size());
  item.machine->runGuarded([&] { function(std::span<const Value>(values, operands.size()), outputs); });
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (outputs[i].undefinedBits != 0)
      bailOutToTrackDefinedness(item);
    results[i] = outputs[i].bits;
  }
}

} // namespace

void perform(WorkItem& item, const Site& site, std::span<const Value> operands,
             std::span<Value> results) noexcept {
  if (!site.is<op::Load, op::Store>() ||
      !tryDefinedAccess(item, static_cast<const MemorySite&>(site), operands, results))
    item.machine->runGuarded([&] { Dispatcher(item, operands, results).perform(site); });
}

void performAssumingDefined(WorkItem& item, const Site& site, std::span<const Word> operands,
                            std::span<Word> results) noexcept {
  // In instrumented code, most operations are probes.
  if (site.is<op::Probe>())
    return item.machine->runGuarded(
        [&] { performProbe(item, site.as<op::Probe>(), unpackOperands<op::Probe>(operands)); });
  callWithValues(item, operands, results,
                 [&](auto in, auto out) { Dispatcher(item, in, out).perform(site); });
}

void performSlowAccess(WorkItem& item, const Site& site, std::span<const Word> operands,
                       std::span<Word> results) noexcept {
  callWithValues(item, operands, results,
                 [&](auto in, auto out) { Dispatcher(item, in, out).performAccess(site); });
}

void yieldBeforeAccess(WorkItem& item, const Site& site) noexcept {
  if (item.accessFlags->hasAny(AccessFlags::kPreemptive))
    item.machine->runGuarded([&] { item.machine->scheduler.yieldBeforeAccess(*item.lane, site); });
}

void finishIteration(WorkItem& item, const Site& latch, bool repeats, bool changed) noexcept {
  item.machine->runGuarded([&] { item.machine->loops.finishIteration(item, latch, repeats, changed); });
}

void waitAtBarrier(WorkItem& item, const op::Barrier& site, Word flags, Word scope) noexcept {
  item.machine->runGuarded([&] { item.machine->syncPoints.performBarrier(item, site, flags, scope); });
}

void reportArithmetic(WorkItem& item, const op::CheckArithmetic& site, Word left, Word right) noexcept {
  item.machine->runGuarded([&] { reportArithmetic(item.machine->reporter, item.id, site, left, right); });
}

void readImage(WorkItem& item, const op::ImageRead& site, Word* words) noexcept {
  constexpr std::size_t kOperandCount = kNamedOperandCount<op::ImageRead>;
  const std::span<Word, op::ImageRead::getResultCount()> color(words + kOperandCount,
                                                               op::ImageRead::getResultCount());
  if (!item.machine->images.tryFastRead(item, site, words, color))
    performAssumingDefined(item, site, {words, kOperandCount}, color);
}

void writeImage(WorkItem& item, const op::ImageWrite& site, Word* words) noexcept {
  if (!item.machine->images.tryFastWrite(item, site, words))
    performAssumingDefined(item, site, {words, kNamedOperandCount<op::ImageWrite>}, {});
}

void passBarrier(WorkItem& item, const op::Barrier& site, Word flags, Word scope) noexcept {
  // A barrier with a wider scope is also a fence for each work-item.
  if (toMemoryScope(scope) > MemoryScope::WorkGroup)
    bailOutToFibers(item);
  Machine& machine = *item.machine;
  machine.runGuarded([&] {
    machine.ordering.onGroupBarrier(*item.group, site, machine.launch.kernel.getOrderedSpaces(flags));
  });
  item.refreshPhases();
}

void pollInterrupt(WorkItem& item, Word stepsLeft) noexcept {
  if (stepsLeft == 0)
    bailOutToFibers(item);
  item.machine->runGuarded([&] { item.machine->control.pollInterrupt(); });
}

void bailOutToFibers(WorkItem& item) noexcept {
  item.machine->control.bailOut(BailoutReason::NeedsFibers);
}

void bailOutToTrackDefinedness(WorkItem& item) noexcept {
  item.machine->control.bailOut(BailoutReason::NeedsDefinednessTracking);
}

} // namespace clsim
