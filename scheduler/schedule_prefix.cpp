#include "scheduler/schedule_prefix.hpp"

#include <algorithm>
#include <utility>

namespace clsim {
namespace {

class ReplayPolicy final : public SchedulePolicy {
public:
  ReplayPolicy(SchedulePrefix prefix, std::unique_ptr<SchedulePolicy> fallback)
      : prefix_(std::move(prefix)), listedGroups_(prefix_.groupOrder), fallback_(std::move(fallback)) {
    std::ranges::sort(listedGroups_);
  }

  [[nodiscard]] bool isPreemptive() const override { return true; }

  GroupId selectNextGroup(std::uint32_t startedCount, std::uint32_t groupCount) override {
    if (startedCount < prefix_.groupOrder.size())
      return prefix_.groupOrder[startedCount];
    for (;;)
      if (const GroupId group = fallback_->selectNextGroup(fallbackGroupCount_++, groupCount);
          !std::ranges::binary_search(listedGroups_, group))
        return group;
  }

  WarpId selectNextWarp(const RunQueue& ready) override {
    for (; segmentIndex_ < prefix_.segments.size(); ++segmentIndex_, stepsTaken_ = 0) {
      const ScheduleSegment& segment = prefix_.segments[segmentIndex_];
      if ((segment.stepCount == ScheduleSegment::kUntilBlocked || stepsTaken_++ < segment.stepCount) &&
          ready.contains(segment.warp))
        return segment.warp;
    }
    return fallback_->selectNextWarp(ready);
  }

private:
  SchedulePrefix prefix_;
  std::vector<GroupId> listedGroups_;
  std::unique_ptr<SchedulePolicy> fallback_;
  std::uint32_t fallbackGroupCount_ = 0;
  std::size_t segmentIndex_ = 0;
  std::uint32_t stepsTaken_ = 0;
};

} // namespace

std::unique_ptr<SchedulePolicy> makeReplayPolicy(SchedulePrefix prefix,
                                                 std::unique_ptr<SchedulePolicy> fallback) {
  return std::make_unique<ReplayPolicy>(std::move(prefix), std::move(fallback));
}

} // namespace clsim
