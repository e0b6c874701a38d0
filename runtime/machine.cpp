#include "runtime/machine.hpp"

#include <algorithm>
#include <cassert>
#include <cfenv>
#include <cstring>

#include <fmt/core.h>

namespace clsim {
namespace {

/// Sets the default floating-point environment, because the host program may use another rounding or denormal
/// mode. Fibers inherit the environment in which they are created.
class DefaultFloatingPointScope {
public:
  DefaultFloatingPointScope() {
    std::fegetenv(&hostEnvironment_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPointScope() { std::fesetenv(&hostEnvironment_); }
  DefaultFloatingPointScope(const DefaultFloatingPointScope&) = delete;
  DefaultFloatingPointScope& operator=(const DefaultFloatingPointScope&) = delete;

private:
  std::fenv_t hostEnvironment_{};
};

constexpr std::size_t kObserverStackBytes = std::size_t{32} << 10U;

/// Returns one line for each resident group, to show after an interrupt.
std::vector<std::string> describeGroupStates(const Scheduler& scheduler) {
  std::map<GroupId, std::string> lines;
  for (const Group& group : scheduler.getGroupSlots()) {
    std::map<std::string, unsigned> counts;
    for (const Lane& lane : group.lanes) {
      const Site* site = lane.fiber == nullptr                ? nullptr
                         : lane.state == Lane::State::Waiting ? lane.site
                                                              : getWorkItem(lane).lastSlowLatch;
      const char* activity = lane.state == Lane::State::Waiting ? "waiting at"
                             : lane.isBlockedInLoop()           ? "polling in the loop at"
                                                                : "in or past the loop at";
      ++counts[lane.state == Lane::State::Exited ? "ended"
               : lane.fiber == nullptr           ? "not started"
               : site == nullptr
                   ? "running"
                   : fmt::format("{} {}:{}", activity, site->getLocation().file, site->getLocation().line)];
    }
    if (group.isResident && group.lanes.empty())
      lines[group.id] = "running";
    for (const auto& [activity, count] : counts)
      if (group.isResident)
        lines[group.id] += fmt::format("{}{} {}", lines[group.id].empty() ? "" : ", ", count, activity);
  }
  std::vector<std::string> groupStates;
  for (const auto& [group, line] : lines)
    groupStates.push_back(fmt::format("group {}: {}", static_cast<std::uint32_t>(group), line));
  return groupStates;
}

} // namespace

ExecutionResult executeLaunch(const LaunchContext& launch, const ExecutionRequest& request) {
  assert(request.shadowConfigs.size() >= launch.kernel.objects.size() + launch.sharedVirtualMemory.size() &&
         "every object needs a ShadowConfig");
  assert((request.watched == nullptr || request.writeLogRequest != nullptr) &&
         "watched words come with a WriteLogRequest");
  assert((request.speculation == nullptr ||
          (request.raceChecking == RaceChecking::Filter && request.observers.empty())) &&
         "a speculative thread runs only the race filter");
  assert((request.speculation == nullptr || launch.getSlotCount() == 1) &&
         "a speculative thread runs one group at a time");
  const DefaultFloatingPointScope environment;
  return Machine(launch, request).run();
}

Machine::ScratchLayout Machine::layOutScratch(const KernelModel& kernel, const KernelCode& code) {
  ScratchLayout layout{.iterations = sizeof(WorkItem)};
  layout.loops = layout.iterations + kernel.loopDepth * sizeof(std::uint64_t);
  layout.frame = layout.loops + kernel.loopDepth * sizeof(LoopState);
  layout.privateData = layout.frame + code.getFrameBytes();
  layout.privateInitShadow = layout.privateData + kernel.privateBytes;
  layout.end = layout.privateInitShadow + kernel.privateBytes;
  return layout;
}

Machine::Machine(const LaunchContext& context, const ExecutionRequest& request)
    : request_(request), scratchLayout_(layOutScratch(context.kernel, request.code)),
      groups_(context.getSlotCount()),
      groupFrames_(request.code.usesGroupLoops()
                       ? PageBuffer(getVolume(context.range.local) * request.code.getBytesAcrossBarriers())
                       : PageBuffer()),
      launch(context),
      scheduler({launch.range, launch.device, launch.kernel.loops, scratchLayout_.end,
                 request.code.getStackBytes() + (request.observers.empty() ? 0 : kObserverStackBytes),
                 request.speculation != nullptr ? &request.speculation->nextGroup : nullptr,
                 !request.observers.empty(), request.code.usesGroupLoops()},
                request.policy, *this) {
  accessFlags.set(AccessFlags::kPreemptive, scheduler.needsAccessHook());
  accessFlags.set(AccessFlags::kLockstep, scheduler.isLockstep());
  accessFlags.set(AccessFlags::kObserved,
                  request.raceChecking == RaceChecking::Full || !observers.empty() ||
                      launch.reorderings != nullptr ||
                      (launch.device.memory == MemoryRule::Weak && launch.kernel.hasFineGrainedSync));
}

ExecutionResult Machine::run() {
  if (launch.probes != nullptr)
    launch.probes->onExecutionStarted(launch.kernel);
  if (scheduler.run() == Scheduler::Outcome::Deadlock)
    recordDeadlock();
  if (result.status == RunStatus::Interrupted)
    result.groupStates = describeGroupStates(scheduler);
  result.raceCandidates = ordering.finish();
  assert((request_.speculation == nullptr || result.bailout != BailoutReason::None ||
          result.status != RunStatus::Completed ||
          (result.violationLog.violations.empty() && result.raceCandidates.empty())) &&
         "merging the threads' results would drop a violation or a race candidate");
  result.writtenObjects = objects.getWrittenObjects();
  if (result.bailout == BailoutReason::None && request_.raceChecking == RaceChecking::Filter)
    for (const TraceRequest& traceRequest : launch.traceRequests)
      result.touched.push_back(objects.computeTouchedBytes(traceRequest));
  for (std::size_t id = 0; id < objects.size(); ++id)
    result.objectBytes.push_back(objects[static_cast<ObjectId>(id)].size);
  result.footprints = objects.takeFootprints();
  return std::move(result);
}

[[gnu::noinline]] void Machine::prepareScratch(Fiber& fiber) {
  std::byte* scratch = fiber.scratch;
  assert(reinterpret_cast<std::uintptr_t>(scratch) % alignof(WorkItem) == 0 &&
         "scratch memory starts with a WorkItem");
  new (scratch) WorkItem{.accessFlags = &accessFlags,
                         .regionCount = static_cast<std::uint32_t>(launch.kernel.objects.size()),
                         .iterations = reinterpret_cast<std::uint64_t*>(scratch + scratchLayout_.iterations),
                         .loops = reinterpret_cast<LoopState*>(scratch + scratchLayout_.loops),
                         .machine = this,
                         .launchInputs = objects.getInputs().data(),
                         .privateData = scratch + scratchLayout_.privateData,
                         .privateInitShadow =
                             reinterpret_cast<std::uint8_t*>(scratch + scratchLayout_.privateInitShadow),
                         .isSpeculative = request_.speculation != nullptr};
  std::memset(scratch + scratchLayout_.privateData, 0, scratchLayout_.end - scratchLayout_.privateData);
  request_.code.prepareFrame(reinterpret_cast<Word*>(scratch + scratchLayout_.frame), objects.getInputs());
  fiber.isScratchNew = false;
}

void Machine::enterGroup(WorkItem& item, GroupState& group) {
  std::copy(group.inputs.begin() + input::kFirstGroupInput, group.inputs.end(),
            item.inputs.begin() + input::kFirstGroupInput);
  item.group = &group;
  item.regions = objects.getSlotMemory(group.slot).regions.data();
}

void Machine::runGroup(const Group& group, Fiber& fiber) {
  assert(request_.code.usesGroupLoops() && "per-item code must run on fibers");
  if (fiber.isScratchNew)
    prepareScratch(fiber);
  auto& item = *reinterpret_cast<WorkItem*>(fiber.scratch);
  GroupState& state = groups_[group.slot];
  enterGroup(item, state);
  item.id = {group.id, 0};
  std::ranges::copy(state.firstGlobalId, item.inputs.begin() + input::kGlobalId);
  item.steps = loops.computeSafeStepCount(
                   request_.code.getBytesAcrossBarriers() != 0 ? getVolume(launch.range.local) : 1) -
               1;
  item.refreshPhases();
  request_.code.run(item, groupFrames_.data<Word>());
}

void Machine::runItem(Lane& lane) {
  if (lane.fiber->isScratchNew)
    prepareScratch(*lane.fiber);
  WorkItem& item = getWorkItem(lane);
  GroupState& group = groups_[lane.group->slot];
  if (item.lane == nullptr || item.id.group != lane.group->id)
    enterGroup(item, group);
  item.lane = &lane;
  item.id = {lane.group->id, lane.index};
  lane.iterations = item.iterations;

  const std::uint64_t row = lane.index * group.reciprocals[0] >> 32U;
  const std::uint64_t layer = row * group.reciprocals[1] >> 32U;
  const Size3 local = {lane.index - row * group.inputs[input::kLocalSize],
                       row - layer * group.inputs[input::kLocalSize + 1], layer};
  for (unsigned d = 0; d < 3; ++d) {
    item.inputs[input::kLocalId + d] = local[d];
    item.inputs[input::kGlobalId + d] = group.firstGlobalId[d] + local[d];
  }
  item.inputs[input::kLocalLinearId] = lane.index;
  item.steps = item.budget = initialBudget_;
  item.pollHash = item.nextPrivateHashStep = 0;
  item.lastSlowLatch = nullptr;
  item.refreshPhases();

  request_.code.run(item, reinterpret_cast<Word*>(lane.fiber->scratch + scratchLayout_.frame));

  loops.onItemEnded();
  if (!accessFlags.hasAny(AccessFlags::kSlowPathOnly))
    return;
  if (item.readSetId != 0)
    spinMonitor.stopMonitoring(item);
  observers.notify(&Observer::onItemEnded, item.id);
}

void Machine::onGroupStart(const Group& group) {
  if (scheduler.getStartedGroupCount() == 1)
    observers.notify(&Observer::onLaunchStarted, launch.kernel);
  assert(group.slot < groups_.size() && "the scheduler has more slots than the launch");
  GroupState& state = groups_[group.slot];
  state.id = group.id;
  state.slot = group.slot;
  const NDRange& range = launch.range;
  const Size3 coordinates = range.getGroupCoordinates(group.id);
  for (unsigned d = 0; d < 3; ++d) {
    state.inputs[input::kGroupId + d] = coordinates[d];
    state.inputs[input::kLocalSize + d] =
        std::min(range.local[d], range.global[d] - coordinates[d] * range.local[d]);
    state.firstGlobalId[d] = coordinates[d] * range.local[d] + range.offset[d];
  }
  for (unsigned d = 0; d < 2; ++d)
    state.reciprocals[d] = 0xFFFF'FFFF / state.inputs[input::kLocalSize + d] + 1;
  state.returns.clear();
  state.lastEvent = 0;
  memory.onGroupStarted(group.id, group.slot);
  ordering.onGroupStarted(state);
  observers.notify(&Observer::onGroupStarted, group.id, group.slot);
  control.pollInterrupt();
}

void Machine::onGroupEnd(const Group& group, bool stopped) {
  if (stopped) {
    result.status = RunStatus::Deadlock;
    for (const Lane& lane : group.lanes)
      if (lane.fiber != nullptr && getWorkItem(lane).readSetId != 0)
        spinMonitor.stopMonitoring(getWorkItem(lane));
  }
  copiesInFlight.onGroupEnded(group.id, stopped);
  if (launch.targetDevice != nullptr && (stopped || ordering.hasRaceCandidates() || !result.printed.empty()))
    control.bailOut(BailoutReason::NeedsTargetDevice);
  if (request_.speculation != nullptr) {
    if (ordering.hasRaceCandidates() || !result.violationLog.violations.empty())
      control.bailOut(BailoutReason::NeedsOneThread);
    if (result.printed.size() >
        (result.printedEndOffsets.empty() ? 0 : result.printedEndOffsets.back().second))
      result.printedEndOffsets.emplace_back(group.id, result.printed.size());
  }
  ordering.onGroupEnded(group.id);
  observers.notify(&Observer::onGroupEnded, group.id);
  control.onGroupEnded();
}

void Machine::onArrival(const Lane& lane) {
  observers.notify(&Observer::onArrival, ItemId{lane.group->id, lane.index}, *lane.site);
}

void Machine::onRelease(const Group& group, std::span<Lane* const> lanes, bool diverged) {
  syncPoints.onReleased(group, lanes, diverged);
}

void Machine::onDivergence(std::span<const Lane> participants, const Lane& waitingLane) {
  syncPoints.onDiverged(groups_[waitingLane.group->slot], participants, waitingLane);
}

void Machine::recordDeadlock() {
  result.status = RunStatus::Deadlock;
  const std::uint64_t unstartedCount = launch.range.getGroupCount() - scheduler.getStartedGroupCount();
  for (const Group& group : scheduler.getGroupSlots())
    for (const Lane& lane : group.lanes) {
      if (!group.isResident || !lane.isBlockedInLoop())
        continue;
      const WorkItem& item = getWorkItem(lane);
      if (InfiniteLoop* example =
              reporter.recordOccurrence(item.id, InfiniteLoop{{FindingKind::Deadlock, item.lastSlowLatch},
                                                              unstartedCount,
                                                              spinMonitor.getAwaitedRead(item)}))
        for (const Lane& member : group.lanes)
          example->groupPositions.push_back(syncPoints.getPosition(groups_[group.slot], member));
    }
}

} // namespace clsim
