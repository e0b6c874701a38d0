#include "scheduler/pct_policy.hpp"

#include "core/random.hpp"
#include "scheduler/policies.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

namespace clsim {
namespace {

class PctPolicy final : public SchedulePolicy {
public:
  PctPolicy(std::uint64_t seed, std::uint32_t changeCount, std::uint64_t stepCount)
      : groupPolicy_(makeRandomPolicy(seed)) {
    Random random(~seed);
    prioritySeed_ = random.drawBits();
    changePoints_.resize(std::min<std::uint64_t>(changeCount, stepCount));
    for (std::uint64_t& point : changePoints_)
      point = 1 + random.drawBelow(stepCount);
    std::ranges::sort(changePoints_, std::greater{});
  }

  [[nodiscard]] bool isPreemptive() const override { return true; }
  GroupId selectNextGroup(std::uint32_t startedCount, std::uint32_t groupCount) override {
    return groupPolicy_->selectNextGroup(startedCount, groupCount);
  }

  WarpId selectNextWarp(const RunQueue& ready) override {
    // Only the warp that just ran can have left `ready`, so comparing sizes detects whether any has joined.
    if (!heap_.empty() && !ready.contains(heap_.front().second)) {
      std::ranges::pop_heap(heap_);
      heap_.pop_back();
    }
    if (heap_.size() != ready.size() || !ready.contains(heap_.front().second))
      rebuildHeap(ready);
    for (; !changePoints_.empty() && changePoints_.back() == step_; changePoints_.pop_back()) {
      std::ranges::pop_heap(heap_);
      heap_.back().first = loweredPriorities_[heap_.back().second] = -static_cast<std::int64_t>(step_);
      std::ranges::push_heap(heap_);
    }
    ++step_;
    return heap_.front().second;
  }

private:
  [[nodiscard]] std::int64_t getPriority(WarpId warp) const {
    if (const auto entry = loweredPriorities_.find(warp); entry != loweredPriorities_.end())
      return entry->second;
    const std::uint64_t id = static_cast<std::uint64_t>(warp.group) << 32U | warp.index;
    return static_cast<std::int64_t>(mixBits(prioritySeed_ + id) >> 1U);
  }

  void rebuildHeap(const RunQueue& ready) {
    heap_.clear();
    for (const WarpId warp : ready.toVector())
      heap_.emplace_back(getPriority(warp), warp);
    std::ranges::make_heap(heap_);
  }

  std::unique_ptr<SchedulePolicy> groupPolicy_;
  std::uint64_t prioritySeed_ = 0;
  std::uint64_t step_ = 0;
  /// The remaining steps that lower a priority, in descending order.
  std::vector<std::uint64_t> changePoints_;
  std::map<WarpId, std::int64_t> loweredPriorities_;
  std::vector<std::pair<std::int64_t, WarpId>> heap_; ///< The runnable warps, by priority.
};

} // namespace

std::unique_ptr<SchedulePolicy> makePctPolicy(std::uint64_t seed, std::uint32_t changeCount,
                                              std::uint64_t stepCount) {
  return std::make_unique<PctPolicy>(seed, changeCount, stepCount);
}

} // namespace clsim
