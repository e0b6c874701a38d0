// A loop is polling if an iteration reads the same addresses and values as the previous one, and changes no
// shared memory. The fast path detects that from the work-item's poll hash. SpinLoopMonitor then records the
// read set of the next iteration. If that one polls too, the work-item yields. If its private state is also
// unchanged, it sleeps, because only another work-item's write can change its behavior.

#include "runtime/operations/loops.hpp"

#include "core/random.hpp"
#include "runtime/fast_path.hpp"

#include <cassert>

namespace clsim {
namespace {

constexpr std::uint64_t kMaxBudget = 1024;
/// A work-item yields each time it has taken this many steps.
constexpr std::uint64_t kYieldInterval = std::uint64_t{1} << 21U;
/// Work-items that wait for each other reach the per-item step limit together, which could take hours. By
/// default, kMaxCombinedSteps therefore limits their total since any work-item last ended. The first
/// kUncountedSteps of each work-item are excluded.
constexpr std::uint64_t kUncountedSteps = 16 * kMaxBudget;
constexpr std::uint64_t kMaxCombinedSteps = 2 * kDefaultMaxSteps;
/// Above this total, long loops stop yielding, so that a finite one can end before kMaxCombinedSteps.
constexpr std::uint64_t kMaxYieldingSteps = kDefaultMaxSteps / 2;

/// Returns whether to test a repeated `iteration` for spinning. A loop that cannot poll may still be
/// infinite. If its state is in memory, every iteration appears to repeat, so a long loop is classified only
/// in the first 4 of every kPeriod iterations.
bool shouldClassify(const Loop& loop, std::uint64_t iteration) {
  constexpr std::uint64_t kPeriod = 4096;
  return loop.mayPoll || !loop.hasSharedEffects || iteration < kPeriod || iteration % kPeriod < 4;
}

Word hashPrivateMemory(const WorkItem& item, std::uint64_t bytes) {
  Word hash = 1;
  for (std::uint64_t offset = 0; offset < bytes; offset += sizeof(Word))
    hash = mixBits(hash) + fast::loadBits(item.privateData + offset, sizeof(Word));
  return hash | 1U;
}

} // namespace

std::uint32_t Loops::computeNextBudget(std::uint64_t stepsTaken) const {
  return static_cast<std::uint32_t>(std::min(kMaxBudget - 1, launch_.options.maxSteps - stepsTaken) + 1);
}

std::uint64_t Loops::computeSafeStepCount(std::uint64_t concurrentItemCount) const {
  if (const DeviceModel* targetDevice = launch_.targetDevice)
    concurrentItemCount =
        std::min<std::uint64_t>(targetDevice->residentGroups, launch_.range.getGroupCount()) *
        getVolume(launch_.range.local);
  const std::uint64_t maxSteps = launch_.options.maxSteps;
  const std::uint64_t combinedLimit = maxSteps == kDefaultMaxSteps
                                          ? std::max(kUncountedSteps, kMaxCombinedSteps / concurrentItemCount)
                                          : kYieldInterval;
  return std::min({maxSteps, kYieldInterval - 1, combinedLimit - 1}) + 1;
}

void Loops::reportStepLimit(const WorkItem& item, const Site& latch, bool isCombinedLimit) {
  reporter_.recordOccurrence(
      item.id, StepLimitViolation{{FindingKind::StepLimit, &latch},
                                  isCombinedLimit ? kMaxCombinedSteps : launch_.options.maxSteps,
                                  isCombinedLimit});
  control_.halt(RunStatus::StepLimit);
}

/// Checks the step limits and refills `item.budget`. Returns whether the work-item must yield.
bool Loops::renewBudget(WorkItem& item, const Site& latch) {
  assert(item.budget == 0 && "item.steps counts the whole budget as spent");
  const std::uint64_t maxSteps = launch_.options.maxSteps;
  const bool isDefault = maxSteps == kDefaultMaxSteps;
  control_.pollInterrupt();
  if (launch_.targetDevice != nullptr && item.steps + kMaxBudget >= computeSafeStepCount(1))
    control_.bailOut(BailoutReason::NeedsTargetDevice);
  if (item.steps > maxSteps)
    reportStepLimit(item, latch, false);
  stepsSinceItemEnded_ += item.steps > kUncountedSteps ? kMaxBudget : 0;
  if (isDefault && stepsSinceItemEnded_ > kMaxCombinedSteps)
    reportStepLimit(item, latch, true);
  const bool yields =
      item.steps % kYieldInterval == 0 && (!isDefault || stepsSinceItemEnded_ < kMaxYieldingSteps);
  item.budget = computeNextBudget(item.steps);
  item.steps += item.budget;
  return yields;
}

/// Returns whether private memory is unchanged since the previous iteration, and saves its hash in `state`.
bool Loops::isPrivateMemoryUnchanged(WorkItem& item, LoopState& state, bool isConsecutive) const {
  const std::uint64_t step = item.steps - item.budget;
  const Word previousHash = isConsecutive ? state.privateHash : 0;
  state.privateHash =
      step >= item.nextPrivateHashStep ? hashPrivateMemory(item, launch_.kernel.privateBytes) : 0;
  if (previousHash != 0 && state.privateHash != 0 && previousHash != state.privateHash)
    item.nextPrivateHashStep = 2 * step;
  return previousHash != 0 && previousHash == state.privateHash;
}

Loops::IterationResult Loops::classifyRepeatedIteration(WorkItem& item, const Loop& loop, bool changed) {
  LoopState& state = item.loops[loop.depth];
  const bool reads = loop.mayPoll && state.iterationHash != 0;
  // A loop without shared effects depends on no other work-item, so it needs no read set.
  if (item.readSetId == 0 && loop.hasSharedEffects)
    spinMonitor_.startMonitoring(item);
  const std::uint64_t readSetId = loop.hasSharedEffects ? item.readSetId : ~std::uint64_t{0};
  const bool wasMonitored =
      state.readSetId == readSetId && state.iteration + 1 == item.iterations[loop.depth];
  if (changed)
    state.privateHash = 0;
  const bool spins = !changed && isPrivateMemoryUnchanged(item, state, wasMonitored);
  IterationResult result;
  if (wasMonitored && (spins || reads)) {
    result.progress = spins ? LoopProgress::Spinning : LoopProgress::Polling;
    if (state.syncCounts != item.syncCounts)
      result.syncScope =
          state.syncCounts[0] != item.syncCounts[0] ? SyncScope::WorkGroup : SyncScope::SubGroup;
  }
  if (loop.hasSharedEffects)
    spinMonitor_.resetAccessCount(item);
  state.readSetId = readSetId;
  state.iteration = item.iterations[loop.depth];
  state.syncCounts = item.syncCounts;
  return result;
}

void Loops::finishIteration(WorkItem& item, const Site& latch, bool repeats, bool changed) {
  const Loop& loop = launch_.kernel.loops[latch.loop];
  IterationResult result;
  item.lastSlowLatch = &latch;
  const bool mustYield = item.budget == 0 && renewBudget(item, latch);
  if (repeats && shouldClassify(loop, item.iterations[loop.depth]))
    result = classifyRepeatedIteration(item, loop, changed);
  if (mustYield && result.progress == LoopProgress::Advancing)
    result.progress = LoopProgress::Polling;
  if (result.progress != LoopProgress::Advancing && launch_.targetDevice != nullptr)
    control_.bailOut(BailoutReason::NeedsTargetDevice);
  if (result.progress != LoopProgress::Advancing && item.isSpeculative)
    control_.bailOut(BailoutReason::NeedsOneThread);
  if (result.progress != LoopProgress::Advancing)
    observers_.notify(&Observer::onSpin, item.id, latch, result.progress == LoopProgress::Spinning);
  if (result.syncScope) {
    item.lane->sharedProgress = std::exchange(result.progress, LoopProgress::Advancing);
    item.lane->sharedScope = *result.syncScope;
  }
  if (result.progress != LoopProgress::Advancing || (loop.hasSharedEffects && scheduler_.isLockstep()))
    scheduler_.yieldAtLatch(*item.lane, latch, result.progress);
}

} // namespace clsim
