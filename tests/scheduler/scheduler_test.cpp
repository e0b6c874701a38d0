// Unit tests of the scheduler. Each "kernel" is a C++ function that reports its shared accesses.

#include "scheduler/scheduler.hpp"

#include "core/random.hpp"
#include "scheduler/policies.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <string>

#include <gtest/gtest.h>

namespace clsim {
namespace {

const Site kRead{.operation = Operation::Load, .position = 1};
const Site kWrite{.operation = Operation::Store, .position = 2};
const Site kLatch{.operation = Operation::LoopLatch, .position = 3};
const Site kBarrier{.operation = Operation::Barrier, .position = 4};
const Site kOtherBarrier{.operation = Operation::Barrier, .position = 5};
const Site kLastRead{.operation = Operation::Load, .position = 6};
const Site kSubGroupBarrier{.operation = Operation::Barrier, .syncScope = SyncScope::SubGroup, .position = 7};

/// Hides a policy's preference, so that the scheduler calls it at every step.
class NoPreferencePolicy final : public SchedulePolicy {
public:
  explicit NoPreferencePolicy(std::unique_ptr<SchedulePolicy> policy) : policy_(std::move(policy)) {}

  [[nodiscard]] bool isPreemptive() const override { return policy_->isPreemptive(); }
  GroupId selectNextGroup(std::uint32_t startedCount, std::uint32_t groupCount) override {
    return policy_->selectNextGroup(startedCount, groupCount);
  }
  WarpId selectNextWarp(const RunQueue& ready) override { return policy_->selectNextWarp(ready); }

private:
  std::unique_ptr<SchedulePolicy> policy_;
};

class SchedulerTest : public ::testing::Test, public Workload {
protected:
  Scheduler::Outcome runKernel(std::uint64_t globalSize, std::uint64_t localSize,
                               const std::unique_ptr<SchedulePolicy>& policy,
                               std::function<void(Lane&)> kernel) {
    kernel_ = std::move(kernel);
    trace.clear();
    Scheduler instance(
        {.range = {.global = {globalSize, 1, 1}, .local = {localSize, 1, 1}}, .device = device}, *policy,
        *this);
    scheduler = &instance;
    const Scheduler::Outcome outcome = instance.run();
    scheduler = nullptr;
    return outcome;
  }

  /// Appends an entry to `trace`: "r1.0 " is a read by work-item 0 of group 1.
  void traceAccess(Lane& lane, const Site& site) {
    if (scheduler->needsAccessHook())
      scheduler->yieldBeforeAccess(lane, site);
    trace += (site.is<op::Load>() ? "r" : "w") + std::to_string(static_cast<unsigned>(lane.group->id)) + '.' +
             std::to_string(lane.index) + ' ';
  }

  std::function<void(Lane&)> makeReadWriteKernel() {
    return [this](Lane& lane) {
      traceAccess(lane, kRead);
      traceAccess(lane, kWrite);
    };
  }

  void runItem(Lane& lane) override { kernel_(lane); }
  void onDivergence(std::span<const Lane> /*participants*/, const Lane& /*waitingLane*/) override {
    ++divergenceCount;
  }

  DeviceModel device;
  Scheduler* scheduler = nullptr;
  std::string trace;
  unsigned divergenceCount = 0;

private:
  std::function<void(Lane&)> kernel_;
};

TEST_F(SchedulerTest, ForwardAndReverseRunEachItemToCompletion) {
  runKernel(4, 2, makeForwardPolicy(), makeReadWriteKernel());
  EXPECT_EQ(trace, "r0.0 w0.0 r0.1 w0.1 r1.0 w1.0 r1.1 w1.1 ");
  runKernel(4, 2, makeReversePolicy(), makeReadWriteKernel());
  EXPECT_EQ(trace, "r1.1 w1.1 r1.0 w1.0 r0.1 w0.1 r0.0 w0.0 ");
}

TEST_F(SchedulerTest, RoundRobinAlternatesAccessesOfResidentGroups) {
  device.residentGroups = 2;
  runKernel(3, 1, makeRoundRobinPolicy(), makeReadWriteKernel());
  EXPECT_EQ(trace, "r0.0 r1.0 w0.0 w1.0 r2.0 w2.0 ");
}

TEST_F(SchedulerTest, RandomScheduleIsDeterministicPerSeed) {
  std::set<std::string> traces;
  for (const unsigned seed : {1U, 2U, 3U, 1U, 2U, 3U}) {
    runKernel(8, 2, makeRandomPolicy(seed), makeReadWriteKernel());
    EXPECT_EQ(std::ranges::count(trace, 'w'), 8);
    traces.insert(trace);
  }
  EXPECT_EQ(traces.size(), 3U);
}

TEST_F(SchedulerTest, WarpReadsBeforeWritingAndLowestLaneWritesLast) {
  device.warpSize = 2;
  runKernel(4, 4, makeForwardPolicy(), makeReadWriteKernel());
  EXPECT_EQ(trace, "r0.0 r0.1 w0.1 w0.0 r0.2 r0.3 w0.3 w0.2 ");
}

TEST_F(SchedulerTest, DivergentLanesReconvergeAfterBranch) {
  device.warpSize = 32;
  runKernel(2, 2, makeForwardPolicy(), [this](Lane& lane) {
    if (lane.index == 1)
      traceAccess(lane, kWrite);
    traceAccess(lane, kLastRead);
  });
  EXPECT_EQ(trace, "w0.1 r0.0 r0.1 ");
}

TEST_F(SchedulerTest, BarrierBlocksOnlyItsOwnGroup) {
  runKernel(4, 2, makeForwardPolicy(), [this](Lane& lane) {
    traceAccess(lane, kWrite);
    scheduler->arriveAndWait(lane, kBarrier);
    traceAccess(lane, kLastRead);
  });
  EXPECT_EQ(trace, "w0.0 w0.1 r0.0 r0.1 w1.0 w1.1 r1.0 r1.1 ");
  EXPECT_EQ(divergenceCount, 0U);
}

TEST_F(SchedulerTest, DivergenceStopsGroupOnlyUnderStrictBarriers) {
  device.residentGroups = 1;
  const auto kernel = [this](Lane& lane) {
    scheduler->arriveAndWait(lane,
                             lane.index == 1 && lane.group->id == GroupId{0} ? kOtherBarrier : kBarrier);
    traceAccess(lane, kLastRead);
  };
  runKernel(4, 2, makeForwardPolicy(), kernel);
  EXPECT_EQ(trace, "r1.0 r1.1 ");
  device.barriers = BarrierRule::Counting;
  runKernel(4, 2, makeForwardPolicy(), kernel);
  EXPECT_EQ(trace, "r0.0 r0.1 r1.0 r1.1 ");
  EXPECT_EQ(divergenceCount, 2U);
}

TEST_F(SchedulerTest, SpinningLaneDeadlocksOnlyInLockstep) {
  Lane* sleepingLane = nullptr;
  const auto kernel = [&](Lane& lane) {
    if (lane.index == 0)
      return scheduler->yieldAtLatch(*(sleepingLane = &lane), kLatch, LoopProgress::Spinning);
    traceAccess(lane, kLastRead);
    scheduler->wakeLane(*sleepingLane);
  };
  EXPECT_EQ(runKernel(2, 2, makeForwardPolicy(), kernel), Scheduler::Outcome::Finished);
  device.warpSize = 32;
  EXPECT_EQ(runKernel(2, 2, makeForwardPolicy(), kernel), Scheduler::Outcome::Deadlock);
  device.independentLanes = true;
  EXPECT_EQ(runKernel(2, 2, makeForwardPolicy(), kernel), Scheduler::Outcome::Finished);
}

TEST_F(SchedulerTest, PollingLaneResumesWhenNoOtherCanRun) {
  runKernel(2, 1, makeForwardPolicy(), [this](Lane& lane) {
    if (lane.group->id == GroupId{0})
      scheduler->yieldAtLatch(lane, kLatch, LoopProgress::Polling);
    traceAccess(lane, kLastRead);
  });
  EXPECT_EQ(trace, "r1.0 r0.0 ");
}

TEST_F(SchedulerTest, SequentialRunsMatchPerStepSelection) {
  device.subGroupSize = 2;
  device.barriers = BarrierRule::Counting;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::vector<Lane*> sleepingLanes;
    const auto kernel = [&](Lane& lane) {
      Random sharedRandom(seed);
      Random laneRandom(seed << 8U | static_cast<unsigned>(lane.group->id) << 4U | lane.index);
      for (unsigned step = 0; step < 6; ++step) {
        traceAccess(lane, kRead);
        const std::uint64_t commonAction = sharedRandom.drawBelow(5);
        const std::uint64_t action = laneRandom.drawBelow(8) == 0 ? laneRandom.drawBelow(8) : commonAction;
        if (action < 4) {
          scheduler->arriveAndWait(lane, action == 3 ? kSubGroupBarrier : kBarrier);
        } else if (action == 4 && !sleepingLanes.empty()) {
          scheduler->wakeLane(*sleepingLanes.back());
          sleepingLanes.pop_back();
        } else if (action == 5) {
          scheduler->yieldAtLatch(*sleepingLanes.emplace_back(&lane), kLatch, LoopProgress::Spinning);
        } else if (action == 6) {
          scheduler->yieldAtLatch(lane, kLatch, LoopProgress::Polling);
        } else if (action == 7) {
          return;
        }
      }
    };
    const auto runAndTrace = [&](const std::unique_ptr<SchedulePolicy>& policy) {
      sleepingLanes.clear();
      const Scheduler::Outcome outcome = runKernel(16, 4, policy, kernel);
      return std::pair(outcome, trace);
    };
    device.residentGroups = 1 + seed % 3;
    for (const auto policy : {makeForwardPolicy, makeReversePolicy})
      ASSERT_EQ(runAndTrace(policy()), runAndTrace(std::make_unique<NoPreferencePolicy>(policy())))
          << "seed " << seed;
  }
}

TEST_F(SchedulerTest, NonBlockingItemsShareOneFiber) {
  std::set<const Fiber*> fibers;
  runKernel(4096, 64, makeForwardPolicy(), [&](Lane& lane) { fibers.insert(lane.fiber); });
  EXPECT_EQ(fibers.size(), 1U);
}

TEST_F(SchedulerTest, RethrowsWorkloadExceptionToCaller) {
  EXPECT_THROW(runKernel(2, 2, makeForwardPolicy(), [](Lane&) { throw std::bad_alloc(); }), std::bad_alloc);
}

TEST(RunQueue, KeepsWarpsSortedAcrossWordsAndSlots) {
  RunQueue ready(2, 130);
  ready.addGroup(GroupId{7}, 0);
  ready.addGroup(GroupId{3}, 1);
  ready.insertAll(1, 130);
  ready.insert(0, 64);
  ready.erase(1, 0);
  const std::vector<WarpId> warps = ready.toVector();
  ASSERT_EQ(warps.size(), 130U);
  EXPECT_EQ(ready.getLowest(), (WarpId{GroupId{3}, 1}));
  EXPECT_EQ(ready.getHighest(), (WarpId{GroupId{7}, 64}));
  for (std::uint32_t rank = 0; rank < warps.size(); ++rank) {
    EXPECT_EQ(ready.getByRank(rank), warps[rank]);
    EXPECT_EQ(ready.getNextAfter(warps[rank]), warps[(rank + 1) % warps.size()]);
  }
}

} // namespace
} // namespace clsim
