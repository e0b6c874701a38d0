// Infers the order of the atomics on a counter from how their results were used.

#include "features/search/synthesis/steps.hpp"

#include "runtime/operations/arithmetic.hpp"

#include <algorithm>
#include <set>

namespace clsim {
namespace {

/// The atomics that one warp makes on a counter in one step, and the writes to observed cells that use their
/// results.
struct CounterUpdate {
  LogIndex atomic = 0;
  std::vector<LogIndex> writes;
  std::optional<std::int64_t> observedIndex; ///< The buffer index at which its first value was observed.
};

/// Orders the updates of each counter by the buffer index at which their values were observed.
class CounterOrderSolver {
public:
  explicit CounterOrderSolver(const CandidateExecution& execution)
      : execution_(execution), log_(execution.getLog()), counters_(collectUpdates()) {
    for (std::size_t cellIndex = 0; cellIndex < log_.cells.size() && !counters_.empty(); ++cellIndex)
      if (const CellGoal& goal = execution.goals[cellIndex];
          goal.observed != nullptr && log_.cells[cellIndex].lastWrite) {
        unmatchedGoals_[{goal.buffer, goal.index}] = &goal;
        indicesByValue_[{goal.buffer, goal.observed->number->bits}].insert(goal.index);
      }
  }

  std::vector<OrderingConstraint> solve() {
    std::vector<OrderingConstraint> constraints;
    // Local counters come first: they locate a group's values, which then gives the range that it reserved
    // globally.
    for (const FenceSpace space : {LocalMemory, GlobalMemory})
      for (auto& [counter, updates] : counters_)
        if (log_.cells[counter].space == space)
          addConstraints(updates, constraints);
    return constraints;
  }

private:
  void addConstraints(std::vector<CounterUpdate>& updates, std::vector<OrderingConstraint>& constraints) {
    // A long sequence of values has fewer false matches, and matching it first removes candidates for the
    // short ones.
    std::ranges::sort(updates, {},
                      [](const CounterUpdate& u) { return std::pair(~u.writes.size(), u.atomic); });
    for (CounterUpdate& update : updates)
      update.observedIndex = findObservedIndex(update);
    std::erase_if(updates, [](const CounterUpdate& update) { return !update.observedIndex; });
    std::ranges::sort(updates, {},
                      [](const CounterUpdate& u) { return std::pair(u.observedIndex, u.atomic); });
    for (std::size_t index = 1; index < updates.size(); ++index)
      constraints.push_back({updates[index - 1].atomic, updates[index].atomic});
  }

  struct UpdateRef {
    std::uint32_t counter;
    std::size_t updateIndex;
  };

  [[nodiscard]] const CellGoal& getGoal(LogIndex write) const {
    return execution_.goals[log_.accesses[write].cell];
  }

  /// Attributes each write to its work-item's last counter update, and to its group's last update of a global
  /// counter.
  [[nodiscard]] std::map<std::uint32_t, std::vector<CounterUpdate>> collectUpdates() const {
    std::map<std::uint32_t, std::vector<CounterUpdate>> counters;
    std::map<ItemId, UpdateRef> lastByItem;
    std::map<GroupId, UpdateRef> lastByGroup;
    for (LogIndex index = 0; index < log_.accesses.size(); ++index) {
      const LoggedAccess& access = log_.accesses[index];
      const ItemId item = access.id.item;
      if (access.isAtomic && access.reads && access.writes && access.site->as<op::Atomic>().isResultUsed) {
        std::vector<CounterUpdate>& updates = counters[access.cell];
        if (updates.empty() || execution_.getStep(updates.back().atomic) != execution_.getStep(index))
          updates.push_back({index});
        const UpdateRef updateRef{access.cell, updates.size() - 1};
        const bool isGlobal = log_.getCell(access).space == GlobalMemory;
        if (isGlobal)
          lastByGroup[item.group] = updateRef;
        if (UpdateRef& itemUpdate = lastByItem.try_emplace(item, updateRef).first->second;
            !isGlobal || log_.cells[itemUpdate.counter].space == GlobalMemory)
          itemUpdate = updateRef;
      } else if (access.writes && !access.isAtomic && getGoal(index).observed != nullptr) {
        const auto itemUpdate = lastByItem.find(item);
        const auto groupUpdate = lastByGroup.find(item.group);
        if (itemUpdate != lastByItem.end())
          counters[itemUpdate->second.counter][itemUpdate->second.updateIndex].writes.push_back(index);
        if (groupUpdate != lastByGroup.end() &&
            (itemUpdate == lastByItem.end() || log_.cells[itemUpdate->second.counter].space == LocalMemory))
          counters[groupUpdate->second.counter][groupUpdate->second.updateIndex].writes.push_back(index);
      }
    }
    return counters;
  }

  /// Returns the first index at which all the values of `update` were observed, at the offsets at which it
  /// wrote them.
  std::optional<std::int64_t> findObservedIndex(const CounterUpdate& update) {
    if (update.writes.empty())
      return std::nullopt;
    const LogIndex first = update.writes.front();
    if (const auto cached = matchedIndices_.find(first); cached != matchedIndices_.end())
      return cached->second;
    const std::size_t buffer = getGoal(first).buffer;
    const auto getPosition = [&](LogIndex write, std::uint64_t start) {
      return std::pair(buffer, start + getGoal(write).index - getGoal(first).index);
    };
    for (const std::uint64_t start : indicesByValue_[{buffer, log_.accesses[first].writtenValue.bits}]) {
      const bool matches = std::ranges::all_of(update.writes, [&](LogIndex write) {
        const auto goal = unmatchedGoals_.find(getPosition(write, start));
        return getGoal(write).buffer != buffer ||
               (goal != unmatchedGoals_.end() &&
                goal->second->isSatisfiedBy(log_.accesses[write].writtenValue));
      });
      if (!matches)
        continue;
      for (const LogIndex write : update.writes)
        if (getGoal(write).buffer == buffer) {
          unmatchedGoals_.erase(getPosition(write, start));
          matchedIndices_[write] = getPosition(write, start).second;
        }
      return start;
    }
    return std::nullopt;
  }

  const CandidateExecution& execution_;
  const AccessLog& log_;
  std::map<std::uint32_t, std::vector<CounterUpdate>> counters_; ///< Keyed by cell.
  std::map<std::pair<std::size_t, std::uint64_t>, const CellGoal*>
      unmatchedGoals_; ///< Keyed by buffer and index.
  std::map<std::pair<std::size_t, Word>, std::set<std::uint64_t>> indicesByValue_;
  std::map<LogIndex, std::uint64_t> matchedIndices_; ///< The index at which each write's value was observed.
};

/// Orders the atomics whose results were stored in observed cells: each directly follows the atomic that
/// produced the value that it returned.
std::vector<OrderingConstraint> inferOrderFromStoredValues(const CandidateExecution& execution) {
  const AccessLog& log = execution.getLog();
  const std::vector<LogIndex> previous = execution.computePreviousAccesses();
  std::map<LogIndex, Word> returnedValues;
  std::map<std::pair<std::uint32_t, Word>, LogIndex> producers;
  for (LogIndex index = 0; index < log.accesses.size(); ++index) {
    const LoggedAccess& write = log.accesses[index];
    if (!write.writes || write.isAtomic || execution.goals[write.cell].observed == nullptr)
      continue;
    LogIndex source = previous[index];
    while (log.accesses[source].reads && !log.accesses[source].isAtomic && previous[source] != source)
      source = previous[source];
    const LoggedAccess& atomic = log.accesses[source];
    if (!atomic.isAtomic || !atomic.reads || !atomic.writes)
      continue;
    const auto& site = atomic.site->as<op::Atomic>();
    const Word mask = makeByteMask(site.getByteCount());
    const Word returnedValue = (atomic.readValue.bits + execution.goals[write.cell].observed->number->bits -
                                write.writtenValue.bits) &
                               mask;
    returnedValues[source] = returnedValue;
    if (const Word newValue =
            computeAtomicResult(site.kind, site.type, returnedValue, atomic.operand, atomic.expected) & mask;
        newValue != returnedValue)
      producers[{atomic.cell, newValue}] = source;
  }
  std::vector<OrderingConstraint> constraints;
  for (const auto& [atomic, returnedValue] : returnedValues)
    if (const auto producer = producers.find({log.accesses[atomic].cell, returnedValue});
        producer != producers.end())
      constraints.push_back({producer->second, atomic});
  return constraints;
}

} // namespace

std::vector<OrderingConstraint> inferAtomicCounterOrder(const CandidateExecution& execution,
                                                        CounterValueUse use) {
  return use == CounterValueUse::AsIndex ? CounterOrderSolver(execution).solve()
                                         : inferOrderFromStoredValues(execution);
}

} // namespace clsim
