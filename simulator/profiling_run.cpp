#include "simulator/profiling_run.hpp"

#include "runtime/observer.hpp"
#include "simulator/launch_run.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

namespace clsim {
namespace {

/// Bounds the memory of a profiling run. Later conflicts are missed, which only makes the schedule less
/// targeted.
constexpr std::uint64_t kMaxProfiledAccessCount = 1U << 20U;

/// Schedules forward, one access per step, and records the earlier step of each pair of conflicting accesses.
class ConflictProfiler final : public SchedulePolicy, public Observer {
public:
  [[nodiscard]] bool isPreemptive() const override { return true; }

  WarpId selectNextWarp(const RunQueue& ready) override {
    ++profile_.stepCount;
    const WarpId warp = ready.getLowest();
    if (isProfiling())
      currentStep_ = {warp, stepCounts_[warp]++};
    return warp;
  }

  void onRelease(GroupId group, std::span<const std::uint32_t> /*items*/, const Site& site,
                 unsigned flags) override {
    if (!isProfiling() || site.syncScope != SyncScope::WorkGroup)
      return;
    epochs_[{group, true}] += (flags & kLocalFence) != 0 ? 1 : 0;
    epochs_[{group, false}] += (flags & ~kLocalFence) != 0 ? 1 : 0;
  }

  void onAccess(const Access& access) override {
    if (!isProfiling())
      return;
    ++accessCount_;
    const bool isLocal = access.space == AddressSpace::Local;
    const ProfiledAccess profiled{currentStep_, epochs_[{access.item.group, isLocal}]};
    AddressHistory& history =
        histories_[{access.object, isLocal ? access.item.group : GroupId{}, access.offset}];
    recordConflict(history.lastWrite, profiled);
    if (!access.isWrite) {
      history.reads.push_back(profiled);
      return;
    }
    // A warp's read is no delay point once that warp has written the address: delaying the write separates
    // the two.
    for (const ProfiledAccess& read : history.reads)
      recordConflict(read, profiled);
    history.reads.clear();
    history.lastWrite = profiled;
  }

  ProfilingRun takeProfile() {
    std::ranges::sort(profile_.delayPoints);
    profile_.delayPoints.erase(std::ranges::unique(profile_.delayPoints).begin(), profile_.delayPoints.end());
    return std::move(profile_);
  }

private:
  struct ProfiledAccess {
    DelayPoint step;
    std::uint64_t epoch = 0; ///< The number of barriers of its group that have ordered this address space.
  };
  struct AddressHistory {
    std::optional<ProfiledAccess> lastWrite;
    std::vector<ProfiledAccess> reads; ///< Since `lastWrite`.
  };

  [[nodiscard]] bool isProfiling() const { return accessCount_ < kMaxProfiledAccessCount; }

  void recordConflict(const std::optional<ProfiledAccess>& earlier, const ProfiledAccess& later) {
    if (earlier && earlier->step.warp != later.step.warp &&
        (earlier->step.warp.group != later.step.warp.group || earlier->epoch == later.epoch))
      profile_.delayPoints.push_back(earlier->step);
  }

  ProfilingRun profile_;
  DelayPoint currentStep_;
  std::uint64_t accessCount_ = 0;
  std::map<WarpId, std::uint64_t> stepCounts_;
  std::map<std::pair<GroupId, bool>, std::uint64_t> epochs_;
  std::map<std::tuple<ObjectId, GroupId, std::uint64_t>, AddressHistory> histories_;
};

} // namespace

Launch cloneWithInferredSizes(const Launch& launch, const RunOptions& options) {
  Launch copy = launch.clone();
  if (std::ranges::any_of(copy.arguments, isAutoSized))
    setInferredSizes(
        copy, runResolved(launch.clone(), options, {}, resolveSchedule(launch, options)).inferredSizes);
  return copy;
}

ProfilingRun makeProfilingRun(const Launch& launch, const RunOptions& options) {
  RunOptions forwardOptions = options;
  forwardOptions.schedule = Schedule::Forward;
  forwardOptions.choices.clear();
  forwardOptions.checks = CheckSet::makeNone();
  const Launch copy = cloneWithInferredSizes(launch, forwardOptions);
  ConflictProfiler profiler;
  Observer* const observer = &profiler;
  runResolved(copy, forwardOptions, {.policy = &profiler, .observers = {&observer, 1}}, nullptr);
  return profiler.takeProfile();
}

} // namespace clsim
