#include "features/search/trace.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace clsim {
namespace {

/// Forwards scheduling decisions to `policy`, and records them and the observed events in `trace`.
class TraceRecorder final : public SchedulePolicy, public Observer {
public:
  TraceRecorder(Trace& trace, SchedulePolicy& policy, std::uint32_t warpSize)
      : trace_(trace), policy_(policy), warpSize_(warpSize) {
    // Clearing keeps the capacity, since a search reuses one trace for thousands of runs.
    trace.steps.clear();
    trace.accesses.clear();
    trace.starts.clear();
    trace.barrierReleases.clear();
    trace.length = 0;
    trace.hasSpinWait = trace.hasYield = false;
  }

  [[nodiscard]] bool isPreemptive() const override { return policy_.isPreemptive(); }
  [[nodiscard]] std::uint32_t getGroupsToRun(std::uint32_t count) const override {
    return policy_.getGroupsToRun(count);
  }
  GroupId selectNextGroup(std::uint32_t started, std::uint32_t count) override {
    return policy_.selectNextGroup(started, count);
  }

  WarpId selectNextWarp(const RunQueue& ready) override {
    const WarpId warp = policy_.selectNextWarp(ready);
    ++trace_.length;
    if (trace_.isComplete()) {
      if (!trace_.steps.empty())
        trace_.steps.back().staysReady = ready.contains(trace_.steps.back().warp);
      trace_.steps.push_back({warp, static_cast<std::uint32_t>(trace_.accesses.size())});
    }
    return warp;
  }

  void onLaunchStarted(const KernelModel& kernel) override { trace_.kernel = &kernel; }

  void onGroupStarted(GroupId group, std::uint32_t slot) override {
    if (trace_.isComplete())
      trace_.starts.push_back({group, slot, getNextStep()});
  }

  void onItemEnded(ItemId /*item*/) override { trace_.steps.back().blocksOrExits = true; }

  void onAccess(const Access& access) override {
    ++trace_.length;
    if (!trace_.isComplete())
      return;
    Word value = 0;
    if (access.data != nullptr)
      std::memcpy(&value, access.data, std::min<std::size_t>(access.size, sizeof value));
    trace_.accesses.push_back({.site = access.site,
                               .offset = access.offset,
                               .value = value,
                               .item = access.item,
                               .step = getNextStep() - 1,
                               .size = access.size,
                               .object = access.object,
                               .isLocal = access.space == AddressSpace::Local,
                               .reads = access.isRead,
                               .writes = access.isWrite,
                               .isAtomic = access.isAtomic,
                               .isDefined = access.isDefined,
                               .readsUndefined = access.readsUndefined});
  }

  void onArrival(ItemId /*item*/, const Site& site) override {
    ScheduleStep& step = trace_.steps.back();
    step.blocksOrExits = true;
    step.hasAsyncCopy |= site.is<op::AsyncCopy>() || site.is<op::WaitEvents>();
  }

  void onRelease(GroupId group, std::span<const std::uint32_t> items, const Site& site,
                 unsigned /*flags*/) override {
    if (!trace_.isComplete() || items.empty())
      return;
    const auto [first, last] = std::ranges::minmax(items);
    // A counting barrier also depends on the exit of the work-items that it does not release.
    trace_.barrierReleases.push_back(
        site.syncScope == SyncScope::WorkGroup
            ? BarrierRelease{group, 0, ~std::uint32_t{0}, getNextStep()}
            : BarrierRelease{group, first / warpSize_, last / warpSize_, getNextStep()});
  }

  void onSpin(ItemId /*item*/, const Site& /*latch*/, bool sleeps) override {
    (sleeps ? trace_.hasSpinWait : trace_.hasYield) = true;
  }

  void onPrintf(ItemId /*item*/, const Site& /*site*/) override { trace_.steps.back().hasPrintf = true; }

private:
  [[nodiscard]] StepIndex getNextStep() const { return static_cast<StepIndex>(trace_.steps.size()); }

  Trace& trace_;
  SchedulePolicy& policy_;
  std::uint32_t warpSize_;
};

} // namespace

std::span<const AccessEvent> Trace::getAccesses(StepIndex step) const {
  const std::size_t end = step + 1 < steps.size() ? steps[step + 1].firstAccess : accesses.size();
  return std::span(accesses).first(end).subspan(steps[step].firstAccess);
}

SchedulePrefix Trace::getPrefix() const {
  SchedulePrefix prefix;
  for (const GroupStart& start : starts)
    prefix.groupOrder.push_back(start.group);
  for (std::size_t first = 0, last = 0; first < steps.size(); first = ++last) {
    while (last + 1 < steps.size() && steps[last + 1].warp == steps[first].warp)
      ++last;
    const auto count = static_cast<std::uint32_t>(last + 1 - first);
    prefix.segments.push_back(
        {steps[first].warp, steps[last].staysReady ? count : ScheduleSegment::kUntilBlocked});
  }
  return prefix;
}

const AccessEvent* Trace::findLastWrite(const AccessEvent& target, std::size_t end) const {
  while (end-- > 0)
    if (accesses[end].writes && accesses[end].overlaps(target))
      return &accesses[end];
  return nullptr;
}

RunResult runTraced(const Launch& launch, const RunOptions& options, RunRequest request,
                    std::uint32_t warpSize, Trace& trace) {
  TraceRecorder recorder(trace, *request.policy, warpSize);
  const std::array<Observer*, 2> observers = {&recorder, trace.log ? &*trace.log : nullptr};
  request.policy = &recorder;
  request.observers = std::span(observers).first(trace.log ? 2 : 1);
  return run(launch, options, request);
}

} // namespace clsim
