// Finds a schedule for each work-group separately, for a launch whose groups share no written memory.

#include "features/search/synthesis/steps.hpp"

#include "features/search/guided_search.hpp"
#include "features/search/parallel.hpp"
#include "features/search/reordering_search.hpp"

#include <algorithm>

namespace clsim {
namespace {

// In the unit of ScheduleRunner::computeCost().
constexpr std::uint64_t kBudget = 20'000'000;
constexpr std::uint64_t kPerGroupBudget = 1'000'000;

constexpr std::size_t kHoistSampleSize = 16;
/// Not derived from the thread count, on which the result must not depend.
constexpr std::size_t kGroupBatchSize = 2;

using Groups = std::vector<GroupId>;
/// The segments of one group, which can be applied to any group.
using GroupSchedule = std::vector<ScheduleSegment>;

GroupSchedule recordGroupSchedule(const ScheduleRunner& groupRunner, const RunOptions& schedule) {
  Trace trace;
  groupRunner.run(*makeReplayPolicy({}, resolveSchedule(groupRunner.getLaunch(), schedule)()), &trace);
  return trace.getPrefix().segments;
}

void appendSegments(const Groups& groups, const GroupSchedule& groupSchedule,
                    std::vector<ScheduleSegment>& segments) {
  for (const GroupId group : groups)
    for (const ScheduleSegment& segment : groupSchedule)
      segments.push_back({{group, segment.warp.index}, segment.stepCount});
}

/// Returns `stepCount` segments that run random warps of `group` in short bursts, as a GPU issues them.
SchedulePrefix makeBurstSchedule(GroupId group, std::uint32_t warpCount, std::size_t stepCount,
                                 Random& random) {
  constexpr std::uint64_t kMaxBurstLength = 6;
  SchedulePrefix prefix;
  while (prefix.segments.size() < stepCount)
    prefix.segments.push_back({{group, static_cast<std::uint32_t>(random.drawBelow(warpCount))},
                               static_cast<std::uint32_t>(1 + random.drawBelow(kMaxBurstLength))});
  return prefix;
}

class GroupSolver {
public:
  GroupSolver(SynthesisContext& context, const CandidateExecution& baseline)
      : context_(context), launchRunner_(context.runner) {
    const AccessLog& log = baseline.getLog();
    for (std::size_t cell = 0; cell < log.cells.size(); ++cell)
      if (const std::optional<LogIndex> last = log.cells[cell].lastWrite;
          last && baseline.goals[cell].observed != nullptr)
        goals_[log.accesses[*last].id.item.group].push_back(baseline.goals[cell]);
    for (const auto& [group, goals] : goals_)
      unsolved_.push_back(group);
  }

  SchedulePrefix solve(std::vector<std::vector<Hoist>> hoistSets) {
    if (unsolved_.empty())
      return {};
    const std::vector<GroupSchedule> baselines = recordBaselineSchedules();
    hoistSets.insert(hoistSets.begin(), std::vector<Hoist>());
    selectHoists(hoistSets, baselines.front());
    for (const GroupSchedule& groupSchedule : baselines)
      applyToUnsolved(groupSchedule);
    while (totalCost_ < kBudget && !launchRunner_.isCancelled() &&
           searchNextBatch(baselines.front().size())) {
    }
    for (const GroupId group : unsolved_)
      appendSegments({group},
                     closestSchedules_.contains(group) ? closestSchedules_[group] : baselines.front(),
                     prefix_.segments);
    if (launchRunner_.hasQueuedGroups())
      prefix_.groupOrder = getGroupStartOrder(prefix_.segments);
    prefix_.reorderings = Reorderings{hoists_};
    return prefix_;
  }

private:
  [[nodiscard]] std::vector<GroupSchedule> recordBaselineSchedules() const {
    const ScheduleRunner groupRunner(launchRunner_, {unsolved_.front()}, {});
    std::vector<GroupSchedule> schedules;
    for (const Schedule schedule : {Schedule::RoundRobin, Schedule::Forward, Schedule::Reverse})
      schedules.push_back(recordGroupSchedule(groupRunner, groupRunner.withSchedule(schedule)));
    context_.runCount += schedules.size();
    return schedules;
  }

  /// Returns the members of `groups` whose results match the observed values under `groupSchedule`.
  [[nodiscard]] Groups findSolvedGroups(const GroupSchedule& groupSchedule, const Groups& groups,
                                        std::vector<Hoist> hoists) const {
    SchedulePrefix prefix;
    appendSegments(groups, groupSchedule, prefix.segments);
    const Comparison comparison = compareWithObserved(
        ScheduleRunner(launchRunner_, groups, std::move(hoists)).runPrefix(prefix), context_.observed);
    ++context_.runCount;
    Groups solved;
    std::ranges::copy_if(groups, std::back_inserter(solved), [&](GroupId group) {
      return std::ranges::all_of(goals_.at(group), [&](const CellGoal& goal) {
        return goal.observed->compareWith(comparison.buffers[goal.buffer][goal.index]) !=
               ExpectedValue::MatchKind::Mismatch;
      });
    });
    return solved;
  }

  void selectHoists(const std::vector<std::vector<Hoist>>& hoistSets, const GroupSchedule& lockStepSchedule) {
    Groups sample;
    for (std::size_t index = 0; index < unsolved_.size(); index += unsolved_.size() / kHoistSampleSize + 1)
      sample.push_back(unsolved_[index]);
    std::vector<std::size_t> scores(hoistSets.size());
    forEachIndex(hoistSets.size(), launchRunner_.getOptions().threads, [&](std::uint64_t setIndex) {
      scores[setIndex] = findSolvedGroups(lockStepSchedule, sample, hoistSets[setIndex]).size();
      return true;
    });
    hoists_ = hoistSets[std::ranges::max_element(scores) - scores.begin()];
  }

  void applyToUnsolved(const GroupSchedule& groupSchedule) {
    if (unsolved_.empty())
      return;
    totalCost_ += unsolved_.size() * groupSchedule.size() * context_.getWarpSize();
    const Groups solved = findSolvedGroups(groupSchedule, unsolved_, hoists_);
    appendSegments(solved, groupSchedule, prefix_.segments);
    std::erase_if(unsolved_, [&](GroupId group) { return std::ranges::binary_search(solved, group); });
  }

  /// Returns the observed values, restricted to those that `group` writes last.
  [[nodiscard]] std::vector<ObservedBuffer> getObservedForGroup(GroupId group) const {
    std::vector<ObservedBuffer> groupObserved;
    for (const ObservedBuffer& buffer : context_.observed)
      groupObserved.push_back({buffer.name, buffer.type});
    for (const CellGoal& goal : goals_.at(group)) {
      std::vector<ExpectedValue>& values = groupObserved[goal.buffer].values;
      values.resize(std::max<std::size_t>(values.size(), goal.index + 1));
      values[goal.index] = *goal.observed;
    }
    return groupObserved;
  }

  /// Searches the next unsolved groups, and returns whether there were any. A group whose search fails can
  /// still be solved by another group's schedule.
  bool searchNextBatch(std::size_t stepCount) {
    struct GroupResult {
      GroupSchedule closest;
      std::uint64_t cost = 0;
      bool matches = false;
    };
    Groups groups;
    for (const GroupId group : unsolved_)
      if (groups.size() < kGroupBatchSize && !closestSchedules_.contains(group))
        groups.push_back(group);
    const auto warpCount = static_cast<std::uint32_t>(
        (getVolume(launchRunner_.getLaunch().range.local) - 1) / context_.getWarpSize() + 1);
    std::vector<GroupResult> results(groups.size());
    forEachIndex(groups.size(), launchRunner_.getOptions().threads, [&](std::uint64_t index) {
      const ScheduleRunner groupRunner(launchRunner_, {groups[index]}, hoists_);
      const std::vector<ObservedBuffer> observed = getObservedForGroup(groups[index]);
      GuidedSearch search(groupRunner, observed, launchRunner_.getOptions().seed);
      Random random(static_cast<std::uint64_t>(groups[index]));
      // The guided search needs many observed values as feedback, and a reduction has only one, so every
      // other run is random.
      while (search.getDistance().mismatchCount != 0 && search.getTotalCost() < kPerGroupBudget &&
             !groupRunner.isCancelled())
        if (search.getRunCount() % 2 == 0)
          search.runIteration();
        else
          search.evaluate(
              groupRunner.withSchedule(makeBurstSchedule(groups[index], warpCount, stepCount, random)));
      context_.runCount += search.getRunCount();
      results[index] = {recordGroupSchedule(groupRunner, search.getClosestSchedule()), search.getTotalCost(),
                        search.getDistance().mismatchCount == 0};
      return true;
    });
    for (std::size_t index = 0; index < groups.size(); ++index) {
      totalCost_ += results[index].cost;
      if (results[index].matches && std::ranges::binary_search(unsolved_, groups[index]))
        applyToUnsolved(results[index].closest);
      closestSchedules_[groups[index]] = results[index].closest;
    }
    return !groups.empty();
  }

  SynthesisContext& context_;
  const ScheduleRunner& launchRunner_;
  std::map<GroupId, std::vector<CellGoal>> goals_;
  Groups unsolved_;                                   ///< Sorted.
  std::map<GroupId, GroupSchedule> closestSchedules_; ///< For the groups that have been searched.
  std::vector<Hoist> hoists_;
  SchedulePrefix prefix_;
  std::uint64_t totalCost_ = 0;
};

} // namespace

Sharing computeSharing(const AccessLog& log) {
  Sharing sharing = Sharing::None;
  for (const LoggedCell& cell : log.cells)
    for (std::size_t index = 1; cell.lastWrite && index < cell.accesses.size(); ++index) {
      const LoggedAccess& a = log.accesses[cell.accesses[index - 1]];
      const LoggedAccess& b = log.accesses[cell.accesses[index]];
      if (a.id.item.group != b.id.item.group)
        return Sharing::BetweenGroups;
      if ((a.writes || b.writes) && !a.isOrderedWith(b))
        sharing = Sharing::WithinGroups;
    }
  return sharing;
}

SchedulePrefix solveGroupByGroup(SynthesisContext& context, const CandidateExecution& baseline,
                                 bool mayHoist) {
  return GroupSolver(context, baseline)
      .solve(mayHoist ? findCandidateHoists(baseline.getLog()) : std::vector<std::vector<Hoist>>());
}

} // namespace clsim
