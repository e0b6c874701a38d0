#include "features/search/shrink.hpp"

#include "features/search/dependency_graph.hpp"

#include <algorithm>
#include <utility>

namespace clsim {
namespace {

/// A longer prefix is unreadable, so the equivalent seed is reported instead.
constexpr std::size_t kMaxReadablePrefixLength = 2000;
/// The limit on warps times steps up to which coalescing is fast.
constexpr std::uint64_t kMaxCoalescingWork = 1U << 26U;

/// Reorders the steps of a trace into long segments. It preserves their partial order, so it needs no reruns.
class StepCoalescer {
public:
  explicit StepCoalescer(const DependencyGraph& graph)
      : graph_(graph), done_(graph.getNodes().size()), successors_(graph.getNodes().size(), kNoStep),
        nextSteps_(graph.getWarps().size(), kNoStep) {
    for (StepIndex step = 0; step < graph.getNodes().size(); ++step) {
      const DependencyGraph::Node& node = graph.getNodes()[step];
      (node.previous == kNoStep ? nextSteps_[node.warp] : successors_[node.previous]) = step;
    }
  }

  std::vector<ScheduleSegment> computeSegments() {
    std::vector<ScheduleSegment> segments;
    for (;;) {
      RunnableSteps best;
      for (std::uint32_t warp = 0; warp < nextSteps_.size() && !best.endsWithoutConflict; ++warp)
        if (const RunnableSteps runnable = findRunnableSteps(warp);
            runnable.endsWithoutConflict || runnable.stepCount > best.stepCount)
          best = runnable;
      if (best.stepCount == 0)
        return segments;
      segments.push_back({graph_.getWarps()[best.warp], best.stepCount});
      for (StepIndex& step = nextSteps_[best.warp]; best.stepCount-- > 0; step = successors_[step])
        done_[step] = true;
    }
  }

private:
  struct RunnableSteps {
    std::uint32_t warp = 0;
    std::uint32_t stepCount = 0;
    bool endsWithoutConflict = false; ///< Ends at a barrier or the warp's exit.
  };

  [[nodiscard]] RunnableSteps findRunnableSteps(std::uint32_t warp) const {
    const auto areAllDone = [&](std::span<const StepIndex> steps) {
      return std::ranges::all_of(
          steps, [&](StepIndex step) { return done_[step] || graph_.getNodes()[step].warp == warp; });
    };
    RunnableSteps runnable{warp};
    for (StepIndex step = nextSteps_[warp]; step != kNoStep; step = successors_[step], ++runnable.stepCount) {
      const std::uint32_t syncEdge = graph_.getNodes()[step].syncEdge;
      if (syncEdge != DependencyGraph::kNoSyncEdge && !areAllDone(graph_.getSyncEdges()[syncEdge]))
        break;
      if (!areAllDone(graph_.getConflicts(step)))
        return runnable;
    }
    runnable.endsWithoutConflict = runnable.stepCount > 0;
    return runnable;
  }

  const DependencyGraph& graph_;
  std::vector<bool> done_;
  std::vector<StepIndex> successors_; ///< For each step, the next step of its warp.
  std::vector<StepIndex> nextSteps_;  ///< For each warp, its first step that is not done.
};

/// Removes warp switches from a traced schedule by coalescing, truncating and merging its segments.
class ScheduleShrinker {
public:
  ScheduleShrinker(const ScheduleRunner& runner, const RunPredicate& predicate, Trace trace,
                   std::uint64_t budget)
      : runner_(runner), predicate_(predicate), trace_(std::move(trace)), best_(trace_.getPrefix()),
        budget_(budget) {}

  SchedulePrefix shrink() {
    coalesceSteps();
    for (std::size_t previousCount = ~std::size_t{0}; best_.segments.size() < previousCount && budget_ > 0;) {
      previousCount = best_.segments.size();
      const SchedulePrefix fullPrefix = best_;
      bisectCount(fullPrefix.segments.size(),
                  [&](std::size_t keptCount) { return tryAccept(withSegmentCount(fullPrefix, keptCount)); });
      for (std::size_t index = 0; index < best_.segments.size() && budget_ > 0;)
        index += mergeWithNextSegment(index) ? 0 : 1;
      coalesceSteps();
    }
    return trimDefaultChoices();
  }

private:
  static SchedulePrefix withSegmentCount(SchedulePrefix prefix, std::size_t count) {
    prefix.segments.resize(count);
    return prefix;
  }

  /// Binary-searches for a small count, at most `passing`, that satisfies `passes`.
  template <class Passes>
  std::size_t bisectCount(std::size_t passing, const Passes& passes) {
    for (std::size_t failing = 0; failing < passing && budget_ > 0;)
      if (const std::size_t middle = (failing + passing) / 2; passes(middle))
        passing = middle;
      else
        failing = middle + 1;
    return passing;
  }

  /// Returns whether `prefix` satisfies the predicate with no more segments than `best_`.
  bool satisfiesPredicate(const SchedulePrefix& prefix) {
    const SearchRun searchRun = runner_.runPrefix(prefix, &candidateTrace_);
    budget_ -= searchRun.isInterrupted() ? budget_ : std::min(budget_, runner_.computeCost(candidateTrace_));
    return !searchRun.isInterrupted() && candidateTrace_.isComplete() &&
           candidateTrace_.getPrefix().segments.size() <= best_.segments.size() && predicate_(searchRun);
  }

  bool tryAccept(const SchedulePrefix& prefix) {
    if (!satisfiesPredicate(prefix))
      return false;
    std::swap(trace_, candidateTrace_);
    best_ = trace_.getPrefix();
    return true;
  }

  void coalesceSteps() {
    const DependencyGraph graph(trace_, {.hasGroupCaches = runner_.getDevice().memory == MemoryRule::Weak});
    if (graph.getWarps().size() * graph.getNodes().size() <= kMaxCoalescingWork)
      tryAccept({best_.groupOrder, StepCoalescer(graph).computeSegments()});
  }

  /// Tries to merge segment `index` with the next segment of its warp, at the position of either.
  bool mergeWithNextSegment(std::size_t index) {
    const SchedulePrefix previous = best_;
    const auto first = previous.segments.begin() + static_cast<std::ptrdiff_t>(index);
    const auto second =
        std::ranges::find(first + 1, previous.segments.end(), first->warp, &ScheduleSegment::warp);
    if (second == previous.segments.end() || first->stepCount == ScheduleSegment::kUntilBlocked)
      return false;
    for (const auto& [target, removed] : {std::pair(first, second), std::pair(second, first)}) {
      SchedulePrefix merged = previous;
      merged.segments[target - previous.segments.begin()].stepCount =
          second->stepCount == ScheduleSegment::kUntilBlocked ? ScheduleSegment::kUntilBlocked
                                                              : first->stepCount + second->stepCount;
      merged.segments.erase(merged.segments.begin() + (removed - previous.segments.begin()));
      if (tryAccept(merged) && best_.segments.size() < previous.segments.size())
        return true;
    }
    return false;
  }

  /// Returns `best_` without the group order and the trailing segments that the predicate does not need.
  SchedulePrefix trimDefaultChoices() {
    SchedulePrefix prefix = best_;
    // These few runs shorten the replay the most, so they ignore the budget.
    budget_ = ~std::uint64_t{0};
    if (!runner_.hasQueuedGroups() || std::ranges::is_sorted(prefix.groupOrder) ||
        satisfiesPredicate({{}, prefix.segments}))
      prefix.groupOrder.clear();
    // An empty prefix would select the non-interleaving forward schedule, whose steps are longer.
    const std::size_t minCount = prefix.groupOrder.empty() ? 1 : 0;
    return withSegmentCount(prefix, bisectCount(prefix.segments.size(), [&](std::size_t keptCount) {
                              return keptCount >= minCount &&
                                     satisfiesPredicate(withSegmentCount(prefix, keptCount));
                            }));
  }

  const ScheduleRunner& runner_;
  const RunPredicate& predicate_;
  Trace trace_;
  Trace candidateTrace_;
  SchedulePrefix best_; ///< The complete schedule of `trace_`.
  std::uint64_t budget_;
};

} // namespace

RunOptions shrinkSchedule(const ScheduleRunner& runner, const RunOptions& schedule,
                          const RunPredicate& predicate, std::uint64_t budget) {
  const SchedulePrefix userPrefix = getSchedulePrefix(schedule);
  const bool hasPrefix = !userPrefix.empty();
  const Schedule policy = resolveDeviceModel(schedule).schedule;
  if (runner.isCancelled() || runner.isLarge() || userPrefix.reorderings ||
      (!hasPrefix && (policy == Schedule::Forward || policy == Schedule::Reverse)))
    return schedule;
  for (const Schedule serial : {Schedule::Forward, Schedule::Reverse})
    if (const SearchRun searchRun = runner.run(runner.withSchedule(serial));
        !searchRun.isInterrupted() && predicate(searchRun))
      return runner.withSchedule(serial);

  Trace trace;
  if (runner.run(schedule, &trace).isInterrupted() || !trace.isComplete() || trace.steps.empty() ||
      (!hasPrefix && runner.computeCost(trace) > budget))
    return schedule;
  RunOptions shrunk =
      runner.withSchedule(ScheduleShrinker(runner, predicate, std::move(trace), budget).shrink());
  return hasPrefix || shrunk.choices.size() <= kMaxReadablePrefixLength ? shrunk : schedule;
}

} // namespace clsim
