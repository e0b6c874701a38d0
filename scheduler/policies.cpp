#include "scheduler/policies.hpp"

#include "core/random.hpp"

#include <optional>
#include <unordered_map>

namespace clsim {
namespace {

class ForwardPolicy final : public SchedulePolicy {
public:
  [[nodiscard]] bool isPreemptive() const override { return false; }
  [[nodiscard]] Preference getPreference() const override { return Preference::Lowest; }
  WarpId selectNextWarp(const RunQueue& ready) override { return ready.getLowest(); }
};

class ReversePolicy final : public SchedulePolicy {
public:
  [[nodiscard]] bool isPreemptive() const override { return false; }
  [[nodiscard]] Preference getPreference() const override { return Preference::Highest; }
  GroupId selectNextGroup(std::uint32_t startedCount, std::uint32_t groupCount) override {
    return GroupId{groupCount - 1 - startedCount};
  }
  WarpId selectNextWarp(const RunQueue& ready) override { return ready.getHighest(); }
};

class RoundRobinPolicy final : public SchedulePolicy {
public:
  [[nodiscard]] bool isPreemptive() const override { return true; }
  WarpId selectNextWarp(const RunQueue& ready) override {
    lastWarp_ = lastWarp_ ? ready.getNextAfter(*lastWarp_) : ready.getLowest();
    return *lastWarp_;
  }

private:
  std::optional<WarpId> lastWarp_;
};

class RandomPolicy final : public SchedulePolicy {
public:
  explicit RandomPolicy(std::uint64_t seed) : random_(seed) {}

  [[nodiscard]] bool isPreemptive() const override { return true; }

  // An incremental Fisher-Yates shuffle that stores only the entries that have moved.
  GroupId selectNextGroup(std::uint32_t startedCount, std::uint32_t groupCount) override {
    const auto index =
        static_cast<std::uint32_t>(startedCount + random_.drawBelow(groupCount - startedCount));
    const std::uint32_t group = getEntry(index);
    movedEntries_.insert_or_assign(index, getEntry(startedCount));
    movedEntries_.erase(startedCount);
    return GroupId{group};
  }

  WarpId selectNextWarp(const RunQueue& ready) override { return ready.sampleUniformly(random_); }

private:
  [[nodiscard]] std::uint32_t getEntry(std::uint32_t index) const {
    const auto entry = movedEntries_.find(index);
    return entry == movedEntries_.end() ? index : entry->second;
  }

  Random random_;
  std::unordered_map<std::uint32_t, std::uint32_t> movedEntries_;
};

} // namespace

std::unique_ptr<SchedulePolicy> makeForwardPolicy() {
  return std::make_unique<ForwardPolicy>();
}

std::unique_ptr<SchedulePolicy> makeReversePolicy() {
  return std::make_unique<ReversePolicy>();
}

std::unique_ptr<SchedulePolicy> makeRoundRobinPolicy() {
  return std::make_unique<RoundRobinPolicy>();
}

std::unique_ptr<SchedulePolicy> makeRandomPolicy(std::uint64_t seed) {
  return std::make_unique<RandomPolicy>(seed);
}

} // namespace clsim
