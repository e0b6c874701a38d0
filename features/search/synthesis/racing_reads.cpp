// Infers from the observed values what each racing read returned, and derives ordering constraints.

#include "features/search/synthesis/steps.hpp"

#include "features/search/parallel.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

namespace clsim {
namespace {

/// A work-item's reads beyond this count share the mask bit of the last varied one.
constexpr unsigned kMaxVariedReads = 5;
/// Not derived from the thread count, on which the result must not depend.
constexpr std::size_t kMaskBatchSize = 2;
constexpr std::size_t kMaxConstraintCount = 1U << 22U;

struct RacingRead {
  LogIndex read = 0;
  ShadowedValue oldValue; ///< The value if the read precedes every write that it races with.
  std::optional<LogIndex> conflictingWrite; ///< The racing write, if there is exactly one.
};

std::vector<LogIndex> getWrites(const AccessLog& log, const LoggedCell& cell) {
  std::vector<LogIndex> writes;
  std::ranges::copy_if(cell.accesses, std::back_inserter(writes),
                       [&](LogIndex index) { return log.accesses[index].writes; });
  return writes;
}

/// Tracks the accesses to one cell in log order, to find the last write that is guaranteed to be visible to
/// each.
class VisibleWriteTracker {
public:
  std::optional<LogIndex> recordAccess(const LoggedAccess& access, LogIndex index, std::uint32_t warpSize) {
    GroupState& group = groups_[access.id.item.group];
    if (std::exchange(group.phase, access.phase) != access.phase)
      group.beforeBarrier = group.latest;
    std::optional<LogIndex>& warpWrite = warps_[{access.id.item.group, access.id.item.local / warpSize}];
    const std::optional<LogIndex> visible = std::max(warpWrite, group.beforeBarrier);
    if (access.writes)
      warpWrite = group.latest = index;
    return visible;
  }

private:
  struct GroupState {
    std::uint32_t phase = 0;
    std::optional<LogIndex> latest;
    std::optional<LogIndex> beforeBarrier; ///< The latest write before the last barrier.
  };

  std::map<GroupId, GroupState> groups_;
  std::map<WarpId, std::optional<LogIndex>> warps_;
};

/// Returns the non-atomic reads that race with a write, sorted by AccessId.
std::vector<RacingRead> findRacingReads(const SynthesisContext& context, const AccessLog& log) {
  std::vector<RacingRead> reads;
  for (const LoggedCell& cell : log.cells) {
    if (cell.accesses.size() < 2 || !cell.lastWrite || cell.size > sizeof(Word))
      continue;
    const std::vector<LogIndex> writes = getWrites(log, cell);
    VisibleWriteTracker tracker;
    for (const LogIndex index : cell.accesses) {
      const LoggedAccess& access = log.accesses[index];
      const std::optional<LogIndex> visibleWrite = tracker.recordAccess(access, index, context.getWarpSize());
      const ShadowedValue oldValue =
          visibleWrite ? log.accesses[*visibleWrite].writtenValue : cell.initialValue;
      if (!access.reads || access.isAtomic)
        continue;
      const auto isRacing = [&](LogIndex write) { return context.isRace(access, log.accesses[write]); };
      if (const auto conflictingWrite = std::ranges::find_if(writes, isRacing);
          conflictingWrite != writes.end())
        reads.push_back({index, oldValue,
                         std::any_of(conflictingWrite + 1, writes.end(), isRacing)
                             ? std::nullopt
                             : std::optional(*conflictingWrite)});
    }
  }
  std::ranges::sort(reads, {}, [&](const RacingRead& read) { return log.accesses[read.read].id; });
  return reads;
}

/// Tries masks that select the old or the new value for each racing read, in order of increasing population
/// count, until every work-item's results match.
class CombinationSearch {
public:
  CombinationSearch(SynthesisContext& context, const CandidateExecution& execution)
      : context_(context), execution_(execution), log_(execution.getLog()),
        reads_(findRacingReads(context, log_)) {
    for (const RacingRead& read : reads_)
      if (read.conflictingWrite)
        ++items_[log_.accesses[read.read].id.item].readCount;
    for (std::size_t cell = 0; cell < log_.cells.size(); ++cell)
      if (const std::optional<LogIndex> last = log_.cells[cell].lastWrite;
          last && execution.goals[cell].observed != nullptr)
        if (const auto item = items_.find(log_.accesses[*last].id.item); item != items_.end())
          item->second.goals.push_back(&execution.goals[cell]);
  }

  SchedulePrefix findBestPrefix() {
    unsigned variedCount = 0;
    for (const auto& [id, item] : items_)
      variedCount = std::max(variedCount, item.goals.empty() ? 0 : std::min(item.readCount, kMaxVariedReads));
    std::vector<unsigned> masks(std::size_t{1} << variedCount);
    std::iota(masks.begin(), masks.end(), 0);
    std::ranges::sort(masks, {}, [](unsigned mask) { return std::pair(std::popcount(mask), mask); });

    bool hasUnsolved = scoreMask(0, execution_.comparison);
    for (std::size_t next = 1; hasUnsolved && next < masks.size(); next += kMaskBatchSize) {
      std::vector<Comparison> comparisons(std::min(kMaskBatchSize, masks.size() - next));
      forEachIndex(comparisons.size(), context_.runner.getOptions().threads, [&](std::uint64_t index) {
        comparisons[index] = context_.runAndCompare(makeForcedPrefix(masks[next + index]));
        return true;
      });
      for (std::size_t index = 0; index < comparisons.size(); ++index)
        hasUnsolved = scoreMask(masks[next + index], comparisons[index]) && !context_.runner.isCancelled();
    }
    return makeForcedPrefix(std::nullopt);
  }

private:
  struct ReaderState {
    unsigned readCount = 0;
    std::vector<const CellGoal*> goals;
    unsigned bestMask = 0;
    Distance distance = kMaxDistance;
  };

  /// Updates the best mask of each work-item. Returns whether any work-item still has a mismatch.
  bool scoreMask(unsigned mask, const Comparison& comparison) {
    bool hasUnsolved = false;
    for (auto& [id, item] : items_) {
      Distance distance;
      for (const CellGoal* goal : item.goals) {
        const ExpectedValue::MatchKind match =
            goal->observed->compareWith(comparison.buffers[goal->buffer][goal->index]);
        distance.mismatchCount += match == ExpectedValue::MatchKind::Mismatch ? 1 : 0;
        distance.uninitializedCount += match == ExpectedValue::MatchKind::Undefined ? 1 : 0;
      }
      if (distance < item.distance)
        std::tie(item.distance, item.bestMask) = std::tie(distance, mask);
      hasUnsolved = hasUnsolved || item.distance != Distance{};
    }
    return hasUnsolved;
  }

  [[nodiscard]] ShadowedValue getNewValue(LogIndex write) const {
    const LoggedAccess& access = log_.accesses[write];
    const CellGoal& goal = execution_.goals[access.cell];
    return goal.observed != nullptr && log_.getCell(access).lastWrite == write ? goal.getValue()
                                                                               : access.writtenValue;
  }

  /// Forces each racing read as `mask` selects, or as its work-item's best mask does if `mask` is unset.
  [[nodiscard]] SchedulePrefix makeForcedPrefix(std::optional<unsigned> mask) const {
    std::vector<AccessReordering> forcedReads;
    unsigned readIndex = 0;
    for (const RacingRead& read : reads_) {
      const LoggedAccess& access = log_.accesses[read.read];
      readIndex = forcedReads.empty() || forcedReads.back().access.item != access.id.item ? 0 : readIndex;
      const bool isNew = read.conflictingWrite && ((mask ? *mask : items_.at(access.id.item).bestMask) >>
                                                       std::min(readIndex++, kMaxVariedReads - 1) &
                                                   1U) != 0;
      forcedReads.push_back(
          log_.makeForcedRead(access, isNew ? getNewValue(*read.conflictingWrite) : read.oldValue));
    }
    return withAccessReorderings(std::move(forcedReads));
  }

  SynthesisContext& context_;
  const CandidateExecution& execution_;
  const AccessLog& log_;
  std::vector<RacingRead> reads_;
  std::map<ItemId, ReaderState> items_;
};

/// Adds constraints that make a write of the observed value the last to each cell. Returns the work-items
/// whose writes can still be visible in the result.
std::set<ItemId> selectFinalWrites(const SynthesisContext& context, const CandidateExecution& execution,
                                   std::vector<OrderingConstraint>& constraints) {
  const AccessLog& log = execution.getLog();
  std::set<ItemId> visibleItems;
  for (std::size_t cell = 0; cell < log.cells.size(); ++cell) {
    const std::vector<LogIndex> writes = getWrites(log, log.cells[cell]);
    const auto racesWithLast = [&](LogIndex write) {
      return !log.accesses[write].isAtomic &&
             context.isRace(log.accesses[write], log.accesses[writes.back()]);
    };
    if (std::ranges::none_of(writes, racesWithLast)) {
      for (const LogIndex write : writes)
        visibleItems.insert(log.accesses[write].id.item);
      continue;
    }
    const CellGoal& goal = execution.goals[cell];
    const auto finalWrite = std::find_if(writes.rbegin(), writes.rend(), [&](LogIndex write) {
      return goal.observed != nullptr && goal.isSatisfiedBy(log.accesses[write].writtenValue);
    });
    if (finalWrite == writes.rend())
      continue;
    visibleItems.insert(log.accesses[*finalWrite].id.item);
    for (const LogIndex write : writes)
      if (context.isRace(log.accesses[write], log.accesses[*finalWrite]))
        constraints.push_back({write, *finalWrite, false});
  }
  return visibleItems;
}

} // namespace

std::optional<CandidateExecution> solveRacingReads(SynthesisContext& context,
                                                   const CandidateExecution& baseline) {
  std::vector<AccessReordering> staleReads;
  for (const RacingRead& read : findRacingReads(context, baseline.getLog()))
    staleReads.push_back(
        baseline.getLog().makeForcedRead(baseline.getLog().accesses[read.read], read.oldValue));
  if (staleReads.empty())
    return std::nullopt;
  CandidateExecution staleExecution = context.runLogged(withAccessReorderings(std::move(staleReads)));
  return staleExecution.isUsable()
             ? context.runLogged(CombinationSearch(context, staleExecution).findBestPrefix())
             : std::move(staleExecution);
}

RaceConstraints computeRaceConstraints(const SynthesisContext& context, const CandidateExecution& solved) {
  const AccessLog& log = solved.getLog();
  RaceConstraints result;
  const std::set<ItemId> visibleItems = selectFinalWrites(context, solved, result.constraints);
  for (const RacingRead& read : findRacingReads(context, log)) {
    const LoggedAccess& access = log.accesses[read.read];
    if (!visibleItems.contains(access.id.item))
      continue;
    result.forcedReads.push_back(log.makeForcedRead(access, access.readValue));
    if (read.conflictingWrite && access.readValue != read.oldValue) {
      result.constraints.push_back({*read.conflictingWrite, read.read});
    } else if (result.constraints.size() < kMaxConstraintCount) {
      for (const LogIndex other : log.getCell(access).accesses)
        if (context.isRace(access, log.accesses[other]) &&
            log.accesses[other].writtenValue != access.readValue)
          result.constraints.push_back({read.read, other, false});
    }
  }
  return result;
}

} // namespace clsim
