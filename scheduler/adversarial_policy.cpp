#include "scheduler/adversarial_policy.hpp"

#include "core/random.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace clsim {
namespace {

class AdversarialPolicy final : public SchedulePolicy {
public:
  AdversarialPolicy(std::shared_ptr<const std::vector<DelayPoint>> delayPoints, std::uint64_t seed)
      : delayPoints_(std::move(delayPoints)), random_(seed), isRandomized_(seed != 0),
        samplingPeriod_(isRandomized_ ? 1 + random_.drawBelow(kMaxSamplingPeriod) : 1) {}

  [[nodiscard]] bool isPreemptive() const override { return true; }

  WarpId selectNextWarp(const RunQueue& ready) override {
    for (WarpId warp = ready.contains(lastWarp_) ? lastWarp_ : ready.getLowest();;
         warp = ready.getNextAfter(warp)) {
      while (delayedWarps_.size() >= ready.size())
        if (const WarpId resumed = resumeDelayedWarp(); ready.contains(resumed))
          return scheduleWarp(resumed);
      const auto state = states_.find(warp);
      if (state != states_.end() && state->second.isDelayed)
        continue;
      const DelayPoint point{warp, state == states_.end() ? 0 : state->second.stepCount};
      if (!std::ranges::binary_search(*delayPoints_, point) || random_.drawBelow(samplingPeriod_) != 0)
        return scheduleWarp(warp);
      states_[warp].isDelayed = true;
      delayedWarps_.push_back(warp);
    }
  }

private:
  static constexpr std::uint64_t kMaxSamplingPeriod = 4;

  struct WarpState {
    std::uint64_t stepCount = 0;
    bool isDelayed = false;
  };

  WarpId resumeDelayedWarp() {
    if (isRandomized_)
      std::swap(delayedWarps_[random_.drawBelow(delayedWarps_.size())], delayedWarps_.back());
    const WarpId warp = delayedWarps_.back();
    delayedWarps_.pop_back();
    states_[warp].isDelayed = false;
    return warp;
  }

  /// Counts steps only for warps that have a delay point, so that memory use is independent of the launch
  /// size.
  WarpId scheduleWarp(WarpId warp) {
    const auto firstPoint = std::ranges::lower_bound(*delayPoints_, DelayPoint{warp, 0});
    if (firstPoint != delayPoints_->end() && firstPoint->warp == warp)
      ++states_[warp].stepCount;
    return lastWarp_ = warp;
  }

  std::shared_ptr<const std::vector<DelayPoint>> delayPoints_;
  Random random_;
  bool isRandomized_;
  /// Each delay point applies with a probability of 1 / `samplingPeriod_`.
  std::uint64_t samplingPeriod_;
  std::map<WarpId, WarpState> states_;
  std::vector<WarpId> delayedWarps_;
  WarpId lastWarp_;
};

} // namespace

std::unique_ptr<SchedulePolicy>
makeAdversarialPolicy(std::shared_ptr<const std::vector<DelayPoint>> delayPoints, std::uint64_t seed) {
  return std::make_unique<AdversarialPolicy>(std::move(delayPoints), seed);
}

} // namespace clsim
