#include "features/search/step_order.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

namespace clsim {
namespace {

class StepOrderPolicy final : public SchedulePolicy {
public:
  explicit StepOrderPolicy(const StepOrder& order) : order_(order) {}

  [[nodiscard]] bool isPreemptive() const override { return true; }
  GroupId selectNextGroup(std::uint32_t started, std::uint32_t /*count*/) override {
    return order_.groupOrder[started];
  }

  WarpId selectNextWarp(const RunQueue& ready) override {
    const auto deferred = std::ranges::find_if(
        deferred_, [&](const ScheduleSegment& segment) { return ready.contains(segment.warp); });
    if (deferred != deferred_.end()) {
      last_ = deferred->warp;
      if (--deferred->stepCount == 0)
        deferred_.erase(deferred);
      return last_;
    }
    while (next_ < order_.steps.size()) {
      const WarpId warp = order_.steps[next_++];
      if (ready.contains(warp))
        return last_ = warp;
      if (const auto existing = std::ranges::find(deferred_, warp, &ScheduleSegment::warp);
          existing != deferred_.end())
        ++existing->stepCount;
      else
        deferred_.push_back({warp, 1});
    }
    return last_ = ready.contains(last_) ? last_ : ready.getLowest();
  }

private:
  const StepOrder& order_;
  std::size_t next_ = 0;
  std::vector<ScheduleSegment> deferred_; ///< Steps that were skipped because their warp was not ready.
  WarpId last_;
};

StepOrder getStepOrder(const TracedRun& tracedRun) {
  StepOrder order;
  for (const GroupStart& start : tracedRun.trace.starts)
    order.groupOrder.push_back(start.group);
  // A deadlock can prevent groups from starting.
  const std::uint64_t groupCount = tracedRun.searchRun.launch.range.getGroupCount();
  for (std::uint32_t group = 0; order.groupOrder.size() < groupCount; ++group)
    if (std::ranges::find(tracedRun.trace.starts, GroupId{group}, &GroupStart::group) ==
        tracedRun.trace.starts.end())
      order.groupOrder.push_back(GroupId{group});
  order.steps.reserve(tracedRun.trace.steps.size());
  for (const ScheduleStep& scheduleStep : tracedRun.trace.steps)
    order.steps.push_back(scheduleStep.warp);
  return order;
}

class StepOrderMutator {
public:
  StepOrderMutator(const TracedRun& tracedRun, bool hasQueuedGroups, Random& random)
      : tracedRun_(tracedRun), trace_(tracedRun.trace), hasQueuedGroups_(hasQueuedGroups), random_(random),
        order_(getStepOrder(tracedRun)) {}

  StepOrder mutate() {
    constexpr int kMaxAttempts = 4;
    for (int attemptsLeft = drawOneIn(4) ? 0 : kMaxAttempts; attemptsLeft > 0; --attemptsLeft)
      if (mutateForMismatch())
        return std::move(order_);
    if (hasQueuedGroups_ && drawOneIn(2))
      moveGroupStart(selectRandom(order_.groupOrder), selectRandom(order_.groupOrder), drawOneIn(2));
    else if (!trace_.steps.empty())
      shiftSteps(static_cast<StepIndex>(random_.drawBelow(trace_.steps.size())));
    return std::move(order_);
  }

private:
  bool drawOneIn(std::uint64_t odds) { return random_.drawBelow(odds) == 0; }

  template <class T>
  T selectRandom(const std::vector<T>& candidates) {
    return candidates[random_.drawBelow(candidates.size())];
  }

  /// Returns a random number below `bound`, with every order of magnitude equally likely.
  std::uint64_t drawLogUniform(std::uint64_t bound) {
    return random_.drawBelow(
        std::min(bound, std::uint64_t{1} << random_.drawBelow(std::bit_width(bound) + 1)));
  }

  [[nodiscard]] std::size_t getIndex(const AccessEvent& access) const {
    return &access - trace_.accesses.data();
  }

  /// Reverses a conflict that a random mismatched value depends on. Returns false if it finds none.
  bool mutateForMismatch() {
    if (tracedRun_.comparison.mismatches.empty())
      return false;
    const ValueMismatch mismatch = selectRandom(tracedRun_.comparison.mismatches);
    const BufferView& buffer = tracedRun_.comparison.buffers[mismatch.buffer];
    const AccessEvent* write = trace_.findLastWrite(
        tracedRun_.searchRun.getAccessRange(trace_, buffer, mismatch.index), trace_.accesses.size());
    if (write == nullptr)
      return false;
    const ScalarValue actual = buffer[mismatch.index];
    const double deficit = ScalarValue{actual.scalar, mismatch.observed->number->bits}.real() - actual.real();

    // Follow the value's data dependencies backward for a random number of accesses.
    const AccessEvent* source = write;
    while (!drawOneIn(source->writes ? 4 : 2)) {
      const AccessEvent* earlier =
          source->writes ? selectEarlierRead(*source) : trace_.findLastWrite(*source, getIndex(*source));
      if (earlier == nullptr)
        break;
      source = earlier;
    }
    if (hasQueuedGroups_ && source->isLocal && drawOneIn(2)) {
      changeSlotPredecessor(source->item.group);
      return true;
    }
    const AccessEvent* conflicting = selectConflictingAccess(*source, actual.scalar, deficit);
    if (conflicting != nullptr)
      swapAccesses(*source, *conflicting);
    return conflicting != nullptr;
  }

  /// Returns a random earlier read by the work-item of `write`, biased toward recent ones, or null.
  const AccessEvent* selectEarlierRead(const AccessEvent& write) {
    const AccessEvent* read = nullptr;
    for (std::size_t index = getIndex(write); index-- > 0;)
      if (const AccessEvent& access = trace_.accesses[index]; access.reads && access.item == write.item) {
        read = &access;
        if (drawOneIn(2))
          break;
      }
    return read;
  }

  /// Returns an access by another warp that conflicts with `source`, or null. It prefers a write of the value
  /// that would cancel `deficit` if the output changes by as much as `source` does.
  const AccessEvent* selectConflictingAccess(const AccessEvent& source, Scalar scalar, double deficit) {
    const auto getValue = [&](const AccessEvent& access) {
      return ScalarValue{scalar, access.value & makeByteMask(getScalarInfo(scalar).bytes)}.real();
    };
    std::vector<const AccessEvent*> conflicts;
    std::vector<const AccessEvent*> preferred;
    for (const AccessEvent& access : trace_.accesses)
      if ((access.writes || source.writes) && access.overlaps(source) &&
          trace_.getWarp(access) != trace_.getWarp(source)) {
        conflicts.push_back(&access);
        if (access.writes && getValue(access) == getValue(source) + deficit)
          preferred.push_back(&access);
      }
    std::vector<const AccessEvent*>& candidates = preferred.empty() || drawOneIn(4) ? conflicts : preferred;
    if (candidates.empty())
      return nullptr;
    // Prefer nearby accesses, since swapping with them changes the least.
    const auto nth = candidates.begin() + static_cast<std::ptrdiff_t>(drawLogUniform(candidates.size()));
    std::ranges::nth_element(candidates, nth, {}, [&](const AccessEvent* access) {
      return std::pair(std::abs(access - &source), access < &source);
    });
    return *nth;
  }

  void swapAccesses(const AccessEvent& source, const AccessEvent& conflicting) {
    const bool isConflictFirst = conflicting.step < source.step;
    if (hasQueuedGroups_ && source.item.group != conflicting.item.group && drawOneIn(2))
      moveGroupStart(source.item.group, conflicting.item.group, !isConflictFirst);
    // A read may instead move to just after an earlier write, to return that write's value.
    const bool keepAfterWrite = isConflictFirst && !source.writes && drawOneIn(2);
    const AccessEvent& early = isConflictFirst ? conflicting : source;
    const AccessEvent& late = isConflictFirst ? source : conflicting;
    const bool movesGroup = early.item.group != late.item.group;
    if (keepAfterWrite || drawOneIn(2))
      partitionSteps(early.step + (keepAfterWrite ? 1 : 0), late.step + 1, trace_.getWarp(late), movesGroup,
                     true);
    else
      partitionSteps(early.step, late.step + 1, trace_.getWarp(early), movesGroup, false);
  }

  /// Moves the steps of warp `moved`, or of its group, to the front or the back of the range [begin, end).
  void partitionSteps(std::size_t begin, std::size_t end, WarpId moved, bool movesGroup, bool toFront) {
    const std::span range = std::span(order_.steps).first(end).subspan(begin);
    std::vector<WarpId> tail;
    const auto partition = std::ranges::partition_copy(
        std::vector(range.begin(), range.end()), range.begin(), std::back_inserter(tail),
        [&](WarpId warp) { return (movesGroup ? warp.group == moved.group : warp == moved) == toFront; });
    std::ranges::copy(tail, partition.out1);
  }

  /// Shifts the steps of a warp or its group earlier or later by a random amount, starting at step `from`.
  void shiftSteps(StepIndex from) {
    const WarpId moved = order_.steps[from];
    const bool movesGroup = order_.groupOrder.size() > 1 && !drawOneIn(4);
    const auto amount =
        static_cast<std::int64_t>(1 + drawLogUniform(order_.steps.size())) * (drawOneIn(2) ? 1 : -1);
    const std::size_t until =
        drawOneIn(2) ? order_.steps.size() : from + 1 + drawLogUniform(order_.steps.size());
    std::vector<std::pair<std::int64_t, WarpId>> timedSteps;
    for (std::size_t step = 0; step < order_.steps.size(); ++step) {
      const WarpId warp = order_.steps[step];
      const bool isMoved =
          step >= from && step < until && (movesGroup ? warp.group == moved.group : warp == moved);
      timedSteps.emplace_back(static_cast<std::int64_t>(step) + (isMoved ? amount : 0), warp);
    }
    std::ranges::sort(timedSteps);
    std::ranges::transform(timedSteps, order_.steps.begin(), &std::pair<std::int64_t, WarpId>::second);
  }

  /// Moves another group next to `group` in the start order, to change the stale local memory that it
  /// inherits from its slot. Groups with nearby ids matter most.
  void changeSlotPredecessor(GroupId group) {
    const std::uint64_t count = order_.groupOrder.size();
    const std::uint64_t distance = 1 + drawLogUniform(count - 1);
    const auto other = static_cast<std::uint32_t>(
        (static_cast<std::uint64_t>(group) + (drawOneIn(2) ? distance : count - distance)) % count);
    if (drawOneIn(2))
      moveGroupStart(group, GroupId{other}, drawOneIn(2));
    else
      moveGroupStart(GroupId{other}, group, drawOneIn(2));
  }

  void moveGroupStart(GroupId moved, GroupId anchor, bool after) {
    if (moved == anchor)
      return;
    std::erase(order_.groupOrder, moved);
    order_.groupOrder.insert(std::ranges::find(order_.groupOrder, anchor) + (after ? 1 : 0), moved);
  }

  const TracedRun& tracedRun_;
  const Trace& trace_;
  bool hasQueuedGroups_;
  Random& random_;
  StepOrder order_;
};

} // namespace

std::unique_ptr<SchedulePolicy> makeStepOrderPolicy(const StepOrder& order) {
  return std::make_unique<StepOrderPolicy>(order);
}

StepOrder mutateStepOrder(const TracedRun& tracedRun, bool hasQueuedGroups, Random& random) {
  return StepOrderMutator(tracedRun, hasQueuedGroups, random).mutate();
}

StepOrder staggerGroups(const TracedRun& tracedRun, Random& random) {
  constexpr std::uint64_t kTick = 64;
  StepOrder order = getStepOrder(tracedRun);
  const std::uint64_t spread = kTick << random.drawBelow(std::bit_width(order.steps.size()) + 1);
  const std::uint64_t jitter = std::uint64_t{1} << random.drawBelow(8);
  std::map<GroupId, std::uint64_t> startTimes;
  for (const GroupId group : order.groupOrder)
    startTimes[group] = random.drawBelow(spread);
  std::ranges::sort(order.groupOrder, {}, [&](GroupId group) { return std::pair(startTimes[group], group); });

  std::map<WarpId, std::uint64_t> elapsed;
  std::vector<std::pair<std::uint64_t, WarpId>> timedSteps;
  for (const WarpId warp : order.steps)
    timedSteps.emplace_back(startTimes[warp.group] + (elapsed[warp] += kTick + random.drawBelow(jitter)),
                            warp);
  std::ranges::sort(timedSteps);
  std::ranges::transform(timedSteps, order.steps.begin(), &std::pair<std::uint64_t, WarpId>::second);
  return order;
}

} // namespace clsim
