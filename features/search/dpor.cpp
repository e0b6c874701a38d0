#include "features/search/dpor.hpp"

#include "core/kernel_model.hpp"
#include "features/search/dependency_graph.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace clsim {
namespace {

/// The limit on steps times warps, which is the size of a run's vector clocks and of its ready sets.
constexpr std::uint64_t kMaxClockEntries = 1U << 22U;

/// A warp whose next step, with these footprints, leads only to runs that are already covered.
struct SleepSetEntry {
  WarpId warp;
  Footprints footprints;
};

/// The scheduling decision before one step of the current run.
struct ChoicePoint {
  WarpId selected;
  std::vector<WarpId> ready;
  std::vector<WarpId> backtrackSet; ///< The warps that later runs must select here.
  std::vector<SleepSetEntry> sleepSet;

  [[nodiscard]] bool isReady(WarpId warp) const { return std::ranges::binary_search(ready, warp); }
  [[nodiscard]] bool isInSleepSet(WarpId warp) const {
    return std::ranges::find(sleepSet, warp, &SleepSetEntry::warp) != sleepSet.end();
  }
  [[nodiscard]] bool isCovered(WarpId warp) const {
    return warp == selected || isInSleepSet(warp) ||
           std::ranges::find(backtrackSet, warp) != backtrackSet.end();
  }
};

/// A depth-first search of the schedules for one group start order. It is also the policy that runs them.
class ScheduleTree final : public SchedulePolicy {
public:
  ScheduleTree(std::span<const GroupId> groupOrder, SharedState sharedState, const Trace& trace)
      : groupOrder_(groupOrder), sharedState_(sharedState), trace_(trace) {}

  [[nodiscard]] bool isPreemptive() const override { return true; }
  GroupId selectNextGroup(std::uint32_t started, std::uint32_t /*count*/) override {
    return groupOrder_[started];
  }

  WarpId selectNextWarp(const RunQueue& ready) override {
    const std::size_t step = trace_.steps.size();
    if (step < path_.size())
      return path_[step].selected;
    readyEntryCount_ += ready.size();
    if (step > path_.size() || isTooLarge())
      return ready.getLowest();

    ChoicePoint choicePoint{.ready = ready.toVector()};
    if (step > 0) {
      collectFootprints(trace_, step - 1, sharedState_, footprints_);
      for (const SleepSetEntry& entry : path_.back().sleepSet)
        if (!haveConflict(entry.footprints, footprints_))
          choicePoint.sleepSet.push_back(entry);
    }
    const auto firstAwake = std::ranges::find_if(
        choicePoint.ready, [&](WarpId candidate) { return !choicePoint.isInSleepSet(candidate); });
    // If every ready warp is in the sleep set, the rest of the run is redundant and the path ends here.
    if (firstAwake == choicePoint.ready.end())
      return ready.getLowest();
    choicePoint.selected =
        step > 0 && ready.contains(path_.back().selected) ? path_.back().selected : *firstAwake;
    path_.push_back(std::move(choicePoint));
    return path_.back().selected;
  }

  [[nodiscard]] bool isTooLarge() const {
    return readyEntryCount_ > kMaxClockEntries || !trace_.isComplete();
  }

  /// Returns a lower bound on the number of remaining runs.
  [[nodiscard]] std::uint64_t countPendingRuns() const {
    return std::transform_reduce(
        path_.begin(), path_.end(), std::uint64_t{0}, std::plus{},
        [](const ChoicePoint& choicePoint) { return choicePoint.backtrackSet.size(); });
  }

  /// Finds the pairs of steps that are ordered only by their own conflict, and adds a backtrack point that
  /// reverses each.
  void addBacktrackPoints(const DependencyGraph& graph) {
    const std::size_t warpCount = graph.getWarps().size();
    clocks_.assign((path_.size() + graph.getSyncEdges().size()) * warpCount, 0);
    const auto getClock = [&](std::size_t row) {
      return std::span(clocks_).subspan(row * warpCount, warpCount);
    };
    const auto joinClocks = [&](std::size_t into, std::size_t from) {
      std::ranges::transform(getClock(into), getClock(from), getClock(into).begin(), std::ranges::max);
    };
    std::vector<bool> isEdgeComputed(graph.getSyncEdges().size());
    dependencyEnds_.assign(path_.size(), 0);

    for (StepIndex step = 0; step < path_.size(); ++step) {
      const DependencyGraph::Node& node = graph.getNodes()[step];
      if (node.previous != kNoStep)
        joinClocks(step, node.previous);
      if (node.syncEdge != DependencyGraph::kNoSyncEdge) {
        if (!isEdgeComputed[node.syncEdge])
          for (const StepIndex arrival : graph.getSyncEdges()[node.syncEdge])
            joinClocks(path_.size() + node.syncEdge, arrival);
        isEdgeComputed[node.syncEdge] = true;
        joinClocks(step, path_.size() + node.syncEdge);
      }
      std::vector<StepIndex> races;
      for (const StepIndex other : graph.getConflicts(step))
        if (getClock(step)[graph.getNodes()[other].warp] <= other) {
          races.push_back(other);
          joinClocks(step, other);
        }
      dependencyEnds_[step] = std::ranges::max(getClock(step));
      getClock(step)[node.warp] = step + 1;
      if (step >= firstNewStep_)
        for (const StepIndex other : races)
          addBacktrackPoint(other, step);
    }
  }

  /// Moves to the next schedule. Returns false if there is none.
  bool advance() {
    while (!path_.empty() && path_.back().backtrackSet.empty())
      path_.pop_back();
    if (path_.empty())
      return false;
    firstNewStep_ = static_cast<StepIndex>(path_.size() - 1);
    ChoicePoint& choicePoint = path_.back();
    collectFootprints(trace_, firstNewStep_, sharedState_, footprints_);
    choicePoint.sleepSet.push_back(
        {std::exchange(choicePoint.selected, choicePoint.backtrackSet.back()), footprints_});
    choicePoint.backtrackSet.pop_back();
    readyEntryCount_ = 0;
    return true;
  }

private:
  /// Ensures that some run reverses the race between steps `first` and `second`. Such a run must replace
  /// `first` by an initial: a step up to `second` that depends on no step since `first`.
  void addBacktrackPoint(StepIndex first, StepIndex second) {
    std::vector<WarpId> initials;
    if (dependencyEnds_[second] == first + 1)
      initials.push_back(path_[second].selected);
    for (StepIndex step = first + 1; step < second; ++step)
      if (dependencyEnds_[step] <= first)
        initials.push_back(path_[step].selected);

    ChoicePoint& choicePoint = path_[first];
    // The graph has no edge to a spinning warp from the step that wakes it, so an initial may not be ready.
    if (!std::ranges::all_of(initials, [&](WarpId warp) { return choicePoint.isReady(warp); })) {
      for (const WarpId warp : choicePoint.ready)
        if (!choicePoint.isCovered(warp))
          choicePoint.backtrackSet.push_back(warp);
    } else if (std::ranges::none_of(initials, [&](WarpId warp) { return choicePoint.isCovered(warp); })) {
      choicePoint.backtrackSet.push_back(initials.front());
    }
  }

  std::span<const GroupId> groupOrder_;
  SharedState sharedState_;
  const Trace& trace_;
  std::vector<ChoicePoint> path_;
  StepIndex firstNewStep_ = 0; ///< The first step that differs from the previous run.
  std::uint64_t readyEntryCount_ = 0;
  /// The vector clock of each step and then of each sync edge: per warp, one past its latest preceding step.
  std::vector<StepIndex> clocks_;
  std::vector<StepIndex> dependencyEnds_; ///< For each step, one past the latest step that it depends on.
  Footprints footprints_;
};

/// Searches one ScheduleTree for each group start order that can change the result.
class DporSearch {
public:
  DporSearch(const ScheduleRunner& runner, std::uint64_t maxRunCount, const RunVisitor& visitor)
      : runner_(runner), remainingRuns_(maxRunCount), visitor_(visitor),
        sharedState_{.hasGroupCaches = runner.getDevice().memory == MemoryRule::Weak} {
    if (runner.getDevice().memory == MemoryRule::Weak)
      trace_.log.emplace();
  }

  bool run() {
    if (runner_.getLaunch().range.getGroupCount() > Trace::kMaxLength)
      return false;
    std::vector<GroupId> groups(runner_.getLaunch().range.getGroupCount());
    for (std::uint32_t group = 0; group < groups.size(); ++group)
      groups[group] = GroupId{group};
    // The start order matters only if groups wait for slots and can observe each other.
    const SearchStatus status = searchTree(groups, runner_.hasQueuedGroups());
    return status == SearchStatus::GroupsInteract ? searchAllStartOrders(std::move(groups))
                                                  : status == SearchStatus::Complete;
  }

private:
  enum class SearchStatus : std::uint8_t { Complete, Aborted, GroupsInteract };

  /// Searches each sequence of queued groups once. The initially resident groups start together, so their
  /// order is irrelevant. `permutation` lists the queued groups first.
  bool searchAllStartOrders(std::vector<GroupId> permutation) {
    const std::uint32_t slotCount = runner_.getDevice().residentGroups;
    std::uint64_t orderCount = 1;
    for (std::uint64_t factor = permutation.size(); factor > slotCount; --factor)
      if (__builtin_mul_overflow(orderCount, factor, &orderCount) || orderCount > remainingRuns_)
        return false;
    sharedState_.hasSharedSlots = slotCount > 1;
    const auto firstResident = permutation.end() - slotCount;
    do {
      std::vector<GroupId> groupOrder(firstResident, permutation.end());
      groupOrder.insert(groupOrder.end(), permutation.begin(), firstResident);
      if (searchTree(groupOrder, false) != SearchStatus::Complete)
        return false;
      std::reverse(firstResident, permutation.end());
    } while (std::ranges::next_permutation(permutation).found);
    return true;
  }

  SearchStatus searchTree(std::span<const GroupId> groupOrder, bool stopIfGroupsInteract) {
    ScheduleTree tree(groupOrder, sharedState_, trace_);
    do {
      if (tree.countPendingRuns() >= remainingRuns_)
        return SearchStatus::Aborted;
      --remainingRuns_;
      const SearchRun searchRun = runner_.run(tree, &trace_);
      if (searchRun.isInterrupted() || !visitor_(searchRun, trace_) || tree.isTooLarge() ||
          !canBeReduced(searchRun))
        return SearchStatus::Aborted;
      const DependencyGraph graph(trace_, sharedState_);
      if (graph.getWarps().size() * (graph.getNodes().size() + graph.getSyncEdges().size()) >
          kMaxClockEntries)
        return SearchStatus::Aborted;
      if (stopIfGroupsInteract && doGroupsInteract(graph))
        return SearchStatus::GroupsInteract;
      tree.addBacktrackPoints(graph);
    } while (tree.advance());
    return SearchStatus::Complete;
  }

  /// Returns whether the dependency graph of the run is a sound basis for the reduction.
  [[nodiscard]] bool canBeReduced(const SearchRun& searchRun) const {
    // A divergent sub-group stops its group partway, and one that waits for a spinning lane resumes only when
    // nothing else can run.
    const bool isBlocked = searchRun.result.status == RunStatus::Deadlock || trace_.hasSpinWait;
    return searchRun.result.status != RunStatus::StepLimit && !trace_.hasYield &&
           !(isBlocked && trace_.kernel->usesSubGroups);
  }

  [[nodiscard]] bool doGroupsInteract(const DependencyGraph& graph) const {
    const auto readsStaleLocal = [](const AccessEvent& access) {
      return access.isLocal && access.readsUndefined;
    };
    if (trace_.hasSpinWait || (runner_.getDevice().localInit == LocalInit::Stale &&
                               std::ranges::any_of(trace_.accesses, readsStaleLocal)))
      return true;
    for (StepIndex step = 0; step < trace_.steps.size(); ++step)
      for (const StepIndex other : graph.getConflicts(step))
        if (trace_.steps[other].warp.group != trace_.steps[step].warp.group)
          return true;
    return false;
  }

  const ScheduleRunner& runner_;
  std::uint64_t remainingRuns_;
  const RunVisitor& visitor_;
  SharedState sharedState_;
  Trace trace_;
};

} // namespace

bool exploreExhaustively(const ScheduleRunner& runner, std::uint64_t maxRunCount, const RunVisitor& visitor) {
  return DporSearch(runner, maxRunCount, visitor).run();
}

} // namespace clsim
